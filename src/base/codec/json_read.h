/* Reading JSON with jansson. An `object` may be NULL, or a value of another kind. */
#pragma once

#include <jansson.h>
#include <math.h>

#include "base/span.h"

/* Like json_loadb. Where an integer is past jansson's 63 bits, all integers are read as reals. */
json_t *json_parse_span(struct span text, size_t flags, json_error_t *problem);

/* The member `key` if it is a string, or NULL. */
static inline const char *json_get_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* The same, with `otherwise` in place of NULL. */
static inline const char *json_get_text_or(const json_t *object, const char *key,
                                           const char *otherwise)
{
    const char *text = json_get_string(object, key);

    return text != NULL ? text : otherwise;
}

/* The same, with "" in place of NULL. */
static inline const char *json_get_text(const json_t *object, const char *key)
{
    return json_get_text_or(object, key, "");
}

/* The member `key` if it is a number, or NAN. */
static inline double json_get_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}
