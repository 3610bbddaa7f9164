/* statspool.conf and its drop-ins as sections of keys and values, not yet interpreted. */
#pragma once

#include "base/containers/strlist.h"
#include "base/error.h"
#include "config/tolerance.h"

/* Where something was written. */
struct origin {
    const char *file; /* owned by the struct sections; one pointer for each file */
    int line;
};

#define ORIGIN_FORMAT "%s:%d"
#define ORIGIN_ARGS(origin) (origin).file, (origin).line

struct entry {
    char *key;
    char *value;
    struct origin origin;
};

/* [KIND] or [KIND NAME]. Sections with the same header are one, with the entries in order. */
struct section {
    char *kind; /* in lower case */
    char *name; /* "" if it has none */
    struct origin origin;
    struct entry *entries;
    size_t count;
    size_t capacity;
};

struct sections {
    struct section *items;
    size_t count;
    size_t capacity;
    struct strlist files;
    struct tolerance *tolerance; /* set by the caller; NULL allows no error */
};

/* Reads `path` and the drop-ins in statspool.conf.d beside it. Free the result in any case. */
bool sections_read(struct sections *sections, const char *path, bool required, struct error *error);

/* Adds the sections of one file's text. */
bool sections_parse(struct sections *sections, const char *path, struct span text,
                    struct error *error);

/* The section with this header, or NULL. Letter case does not matter. */
const struct section *sections_find(const struct sections *sections, const char *kind,
                                    const char *name);

/* Puts the file, line and header of a section before the message in `error`. Returns false. */
bool fail_in_section(const struct section *section, struct error *error);

void sections_free(struct sections *sections);

/* Whether any file sets this key there, in any letter case. */
bool section_has_key(const struct section *section, const char *key);
