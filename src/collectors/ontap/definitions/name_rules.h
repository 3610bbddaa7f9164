/* The lines of an object file that give a name its meaning: KIND.NAME = WORD... [~ PATTERN]. */
#pragma once

#include <regex.h>

#include "config/sections.h"

/* What embed.sh puts before the name of each built-in file. */
#define BUILTIN_PREFIX "built-in "

enum label_kind {
    LABEL_TAG,
    LABEL_TEXT,     /* a string field */
    LABEL_TIEBREAK, /* a tag of only those instances whose other tags are the same */
};

struct binding {
    char *name;
    struct strlist words;
    regex_t *pattern;     /* NULL, or one whose first group picks a part of the text */
    enum label_kind kind; /* for a label */
    bool is_inherited;    /* through `like`, so its own file may replace it */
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

/* Whether a binding comes from a file that is built in, rather than from the user's. */
bool binding_is_builtin(const struct binding *binding);

void bindings_free(struct bindings *list);
