/*
 * Paths into a JSON document: steps between dots. A step is a member's name, an array's index, or
 * a shell pattern for either. Each "^" in front starts one object further out.
 */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"

/* The step that stands for the name or index of a value in its container. */
#define PATH_KEY "@key"

/* A value, and the way back from it. */
struct json_cursor {
    json_t *value;
    const char *key;                  /* its name or index in `parent`; "" if there is none */
    const struct json_cursor *parent; /* NULL for a document */
    bool by_pattern;                  /* it was reached by a step that is a pattern */
};

/* Gets each place that is found, valid during the call only. Returns whether to go on. */
typedef bool cursor_visitor(const struct json_cursor *place, void *context);

/* Checks a path as a user wrote it. */
bool path_check(const char *path, struct error *error);

/* Applies the "^"s of `*path` to `from`, and removes them. NULL if that leaves the document. */
const struct json_cursor *path_start(const struct json_cursor *from, const char **path);

/*
 * Visits what a `path` with no "^" leads to; an empty one leads to `from`. False if it ran into a
 * name that is not there. A pattern that matches nothing is no such fault.
 */
bool path_follow(const struct json_cursor *from, const char *path, cursor_visitor *visit,
                 void *context);

/* Visits the members of an object or array. False if the visitor said to stop. */
bool cursor_each(const struct json_cursor *container, cursor_visitor *visit, void *context);

/* Appends the keys after `from` that lead to `place`, each behind a "_" unless `out` is empty. */
void cursor_add_name(struct buf *out, const struct json_cursor *from,
                     const struct json_cursor *place);
