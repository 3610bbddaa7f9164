/* Building JSON with jansson. Each of these ends the process if memory runs out. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* A new string with the printable form of any text. */
json_t *json_printable(const char *text);

/* A new string with exactly `text`. JSON holds only UTF-8, so other text gets its printable form.
 */
json_t *json_text(struct span text);

/* Each puts a value that was just made, and may be NULL for that reason, in its new owner. */
void json_append_new(json_t *array, json_t *value);
void json_set_new(json_t *object, const char *key, json_t *value);

/*
 * Appends `value` as JSON, with json_dumps's `flags`, and drops the reference to it. All that is
 * not printable ASCII is escaped, so the result is safe on a terminal as it is.
 */
void json_add_encoded(struct buf *out, json_t *value, size_t flags);

/* The same as one line of compact JSON. */
void json_add_line(struct buf *out, json_t *message);
