/* The items of a mapping's lists: "PATH" or "NAME=PATH". */
#pragma once

#include "collectors/json/path.h"

struct selector {
    struct span name; /* empty if it has none */
    const char *path;
};

struct selector selector_parse(const char *text);

/* Appends its name as a tag: NAME, or else the path with "_" for each dot. */
void selector_add_tag_name(struct buf *out, struct selector item);

/* Appends the value that it leads to from `row`, as a tag's text, if there is one. */
void selector_add_tag_value(struct buf *out, struct selector item, const struct json_cursor *row);

/* What a selector's values are passed to. */
struct field_visitor {
    /* Gets a number, with the field's name before escaping. */
    void (*on_number)(struct span name, long double number, void *context);
    /* Gets the path of a string that is not a number, if the selector names that very member. */
    void (*on_text)(const char *path, void *context);
    void *context;
    const char *const *values; /* as in struct mapping */
    struct buf *name;          /* scratch space */
};

/*
 * Visits each number at or below what the selector leads to from `row`. A boolean counts as 1 or 0.
 * A string counts if it holds a number and nothing else, or if it matches one of `values`.
 */
void selector_each_number(struct selector item, const struct json_cursor *row,
                          const struct field_visitor *visitor);

/* Reads `text` as a finite decimal number. */
bool selector_parse_number(struct span text, long double *number);
