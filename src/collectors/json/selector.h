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

/* Gets a number, with the field's name as it is before escaping. Returns whether to go on. */
typedef bool number_visitor(struct span name, long double number, void *context);

/*
 * Visits each number at or below what it leads to from `row`. A boolean counts as 1 or 0, and a
 * string if it holds a number and nothing else. `name` is room to work in.
 */
void selector_each_number(struct selector item, const struct json_cursor *row, struct buf *name,
                          number_visitor *visit, void *context);
