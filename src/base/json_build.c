#include "base/json_build.h"

#include "base/text.h"

json_t *jsonmake_text(const char *text)
{
    char *printable = text_printable(text);
    json_t *string = must_have(json_string(printable));

    free(printable);
    return string;
}

void jsonmake_append(json_t *array, json_t *value)
{
    must_have(json_array_append_new(array, value) == 0 ? array : NULL);
}

void jsonmake_set(json_t *object, const char *key, json_t *value)
{
    must_have(json_object_set_new(object, key, value) == 0 ? object : NULL);
}
