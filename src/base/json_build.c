#include "base/json_build.h"

#include "base/text.h"

json_t *json_printable(const char *text)
{
    char *printable = text_printable(text);
    json_t *string = check_alloc(json_string(printable));

    free(printable);
    return string;
}

void json_append_new(json_t *array, json_t *value)
{
    check_alloc(json_array_append_new(array, value) == 0 ? array : NULL);
}

void json_set_new(json_t *object, const char *key, json_t *value)
{
    check_alloc(json_object_set_new(object, key, value) == 0 ? object : NULL);
}

void json_add_line(struct buf *out, json_t *message)
{
    char *text = check_alloc(json_dumps(message, JSON_COMPACT));

    buf_format(out, "%s\n", text);
    free(text);
    json_decref(message);
}
