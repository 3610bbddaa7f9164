/*
 * Paths into a JSON document: steps between dots. A step is a member's name, an array's index, or
 * a shell pattern for either. Each "^" in front starts one object further out.
 */
#pragma once

#include "collectors/json/document.h"

/* The step that stands for the name or index of a value in its container. */
#define PATH_KEY "@key"

/* A value, with the chain of containers that leads to it. */
struct json_cursor {
    const struct json_node *value;
    const char *key;                  /* its name or index in `parent`; "" if there is none */
    const struct json_cursor *parent; /* NULL for a document */
    bool by_pattern;                  /* a wildcard matched it, not a step that spells it out */
};

/* Called for each match, which is valid during the call only. Returns whether to continue. */
typedef bool cursor_visitor(const struct json_cursor *cursor, void *context);

/* Checks a path as a user wrote it. */
bool path_check(const char *path, struct error *error);

/* Applies the "^"s of `*path` to `from`, and removes them. NULL if that leaves the document. */
const struct json_cursor *path_start(const struct json_cursor *from, const char **path);

/*
 * Visits the matches of a `path` that has no "^". An empty path matches `from`. False if a named
 * member is missing; a pattern that matches nothing is not an error.
 */
bool path_follow(const struct json_cursor *from, const char *path, cursor_visitor *visit,
                 void *context);

/* Visits the members of an object or array. False if the visitor said to stop. */
bool cursor_each(const struct json_cursor *container, cursor_visitor *visit, void *context);

/* Appends the keys after `from` that lead to `cursor`, each after a "_" unless `out` is empty. */
void cursor_add_name(struct buf *out, const struct json_cursor *from,
                     const struct json_cursor *cursor);
