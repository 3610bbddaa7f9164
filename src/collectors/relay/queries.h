/*
 * The InfluxQL that clients send before their first write, to find or create their database.
 *
 * A relay accepts writes under any database and retention policy, so each such name is as good as
 * created. It lists the names that clients have created or used, since some clients check that.
 * It holds no data that could be queried, and refuses every other statement.
 */
#pragma once

#include "base/containers/strlist.h"

/* The names that SHOW lists. A zeroed struct is empty. */
struct known_names {
    struct strlist databases;
    struct strlist policies;
};

/* Adds a name, unless it is empty, too long, there already, or the list is full. */
void known_names_add(struct strlist *names, struct span name);

void known_names_free(struct known_names *names);

/* Appends the JSON reply to statements with ";" between them. False if any is not supported. */
bool queries_answer(struct known_names *names, struct span query, struct buf *reply);
