/* Building JSON with jansson. Each of these ends the process if memory runs out. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* A new string with the printable form of any text. */
json_t *json_printable(const char *text);

/* Each puts a value that was just made, and may be NULL for that reason, in its new owner. */
void json_append_new(json_t *array, json_t *value);
void json_set_new(json_t *object, const char *key, json_t *value);

/* Appends `message` as one line of compact JSON, and drops the reference to it. */
void json_add_line(struct buf *out, json_t *message);
