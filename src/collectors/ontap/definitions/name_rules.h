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

struct name_rule {
    char *name;
    struct strlist words;
    regex_t *pattern;     /* NULL, or one whose first group picks a part of the text */
    enum label_kind kind; /* for a label */
    bool is_inherited;    /* through `like`, so its own file may replace it */
    struct origin origin;
};

/* A zeroed list is empty. */
struct name_rules {
    struct name_rule *items;
    size_t count;
    size_t capacity;
};

/* Binds `name` in place of what an earlier file said. An empty `value` only removes. */
bool name_rules_set(struct name_rules *list, const char *name, const char *value,
                    struct origin origin, struct error *error);

/* The rule of this name, or NULL. */
struct name_rule *name_rules_find(const struct name_rules *list, const char *name);

/* The same, or else the first rule whose name is a pattern that matches, such as *_total. */
const struct name_rule *name_rules_match(const struct name_rules *list, const char *name);

/* The part of `text` that the pattern picks: all of it without one, none if it does not match. */
struct span name_rule_pick(const struct name_rule *rule, const char *text);

/* Whether a rule comes from a file that is built in, rather than from the user's. */
bool name_rule_is_builtin(const struct name_rule *rule);

void name_rules_free(struct name_rules *list);
