/*
 * Settings as table rows. A module declares a struct and a table that ends in a zeroed row; the
 * table then drives parsing, checking, printing and freeing.
 */
#pragma once

#include "config/sections.h"

/* After a secret's key, for the name of an environment variable that holds the value. */
#define SETTING_VARIABLE_SUFFIX "_env"

struct setting;

/* What a value is. config/setting_types.h has the usual ones. */
struct setting_type {
    /* Replaces `value`. The message says what is accepted. */
    bool (*parse)(const struct setting *setting, const char *text, void *value,
                  struct error *error);
    /* Appends the value as it would be written; secrets only if `reveal`. False if it is unset. */
    bool (*print)(const struct setting *setting, const void *value, bool reveal, struct buf *out);
    /* Optional. Frees what the value owns. */
    void (*release)(void *value);
    /* It may come from KEY_file or KEY_env, and only its own child gets it. */
    bool is_secret;
    /* What stands for the value in a process that will not use it. A secret must have one. */
    const char *placeholder;
};

struct setting {
    const char *key;
    const struct setting_type *type;
    size_t offset;            /* of the value in the module's struct */
    const char *default_text; /* the default as it would be written; NULL leaves the value zeroed */
    int64_t min;              /* for numbers, durations and sizes */
    int64_t max;              /* likewise; 0 for no limit */
    const char *const *words; /* for choices; ends in NULL */
};

/* The start of a row for `member` of `struct owner`, which is also the key. */
#define SETTING(owner, member, kind) \
    .key = #member, .type = &(kind), .offset = offsetof(struct owner, member)

/* The same for a member of one of its members. */
/* NOLINTBEGIN(bugprone-macro-parentheses): offsetof takes no parentheses there */
#define SETTING_IN(owner, part, member, kind) \
    .key = #member, .type = &(kind), .offset = offsetof(struct owner, part.member)
/* NOLINTEND(bugprone-macro-parentheses) */

enum {
    SETTINGS_PARTS = 4
};

/* The tables of one section, each with the zeroed struct that it fills. Unused parts are zero. */
struct settings {
    struct {
        const struct setting *rows;
        void *values;
    } parts[SETTINGS_PARTS];
    struct tolerance *tolerance; /* for settings_apply; NULL allows no error */
};

/* A row, with where its value is. */
struct bound_setting {
    const struct setting *row;
    void *value;
    size_t part;
};

/* Steps through the rows of all parts, starting from a zeroed `bound`. False after the last. */
bool settings_next(const struct settings *settings, struct bound_setting *bound);

/* Finds the row for a key or one of its twins, in any letter case. */
bool settings_find(const struct settings *settings, const char *key, struct bound_setting *bound);

/* Whether KEY_env accepts this text. */
bool setting_is_variable_name(const char *text);

/* Gives each setting its default. */
void settings_init(const struct settings *settings);

/* Sets one value, by its key or its _file or _env twin. */
bool settings_set(const struct settings *settings, const char *key, const char *text,
                  struct error *error);

/* Sets all of a section's values. `section` may be NULL. Errors name the file and line. */
bool settings_apply(const struct settings *settings, const struct section *section,
                    struct error *error);

/* Whether a later file sets the same key, so that this entry has no effect. */
bool entry_is_overridden(const struct section *section, const struct entry *entry);

/* Appends "key = value" for each value that is set. */
void settings_print(const struct settings *settings, bool reveal, struct buf *out);

/* Frees what the values own. */
void settings_free(const struct settings *settings);
