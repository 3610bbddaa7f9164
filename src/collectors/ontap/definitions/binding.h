/* The lines of an object file that give a name its meaning: KIND.NAME = WORD... [~ PATTERN]. */
#pragma once

#include <regex.h>

#include "config/sections.h"

struct binding {
    char *name;
    struct strlist words;
    regex_t *pattern; /* NULL, or one whose first group picks a part of the text */
    bool is_text;     /* for a label: a string field rather than a tag */
    struct origin origin;
};

/* A zeroed list is empty. */
struct bindings {
    struct binding *items;
    size_t count;
    size_t capacity;
};

/* Binds `name` in place of what an earlier file said. An empty `value` only removes. */
bool bindings_set(struct bindings *list, const char *name, const char *value, struct origin origin,
                  struct error *error);

/* The binding of this name, or NULL. */
struct binding *bindings_find(const struct bindings *list, const char *name);

/* The part of `text` that the pattern picks: all of it without one, none if it does not match. */
struct span binding_pick(const struct binding *binding, const char *text);

void bindings_free(struct bindings *list);
