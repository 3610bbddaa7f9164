/* Building JSON with jansson. Each of these ends the process if memory runs out. */
#pragma once

#include <jansson.h>

/* A new string with the printable form of any text. */
json_t *jsonmake_text(const char *text);

/* Each puts a value that was just made, and may be NULL for that reason, in its new owner. */
void jsonmake_append(json_t *array, json_t *value);
void jsonmake_set(json_t *object, const char *key, json_t *value);
