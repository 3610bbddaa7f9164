#include "base/codec/json_read.h"

json_t *json_parse_span(struct span text, size_t flags, json_error_t *problem)
{
    json_t *json = json_loadb(text.data, text.length, flags, problem);

    if (json == NULL && json_error_code(problem) == json_error_numeric_overflow)
        return json_loadb(text.data, text.length, flags | JSON_DECODE_INT_AS_REAL, problem);
    return json;
}
