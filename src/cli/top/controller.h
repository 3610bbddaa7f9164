/* The state of `top`, and what each key does to it. */
#pragma once

#include "cli/top/screen.h"
#include "probe/periodic.h"

enum {
    TRAIL_LIMIT = 32,
};

/* Fill in the options but for their callback, and the picture's names; zero the rest. */
struct session {
    struct live_options options;
    struct picture picture; /* its result's query is the one that runs */
    struct live *live;
    struct query trail[TRAIL_LIMIT]; /* the queries that were narrowed */
    size_t depth;
    bool done;
};

/* Starts the first query. From then on, the session draws each result that comes. */
bool session_start(struct session *session, const struct query *query, struct error *error);

/* Acts on a key of terminal_key's. */
void session_press(struct session *session, int key);

void session_free(struct session *session);
