#include "base/codec/json_build.h"

#include "base/text.h"

json_t *json_printable(const char *text)
{
    char *printable = text_printable(text);
    json_t *string = check_alloc(json_string(printable));

    free(printable);
    return string;
}

json_t *json_text(struct span text)
{
    json_t *string = json_stringn(text.data, text.length);
    struct buf spelled = {0};

    if (string != NULL)
        return string;
    text_add_printable(&spelled, text);
    string = check_alloc(json_string(buf_text(&spelled)));
    buf_free(&spelled);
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

/* DEL is the one control character that jansson leaves as it is. It can only be in a string. */
void json_add_encoded(struct buf *out, json_t *value, size_t flags)
{
    char *text = check_alloc(json_dumps(value, flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII));
    const char *rest = text;

    for (const char *del = NULL; (del = strchr(rest, '\x7f')) != NULL; rest = del + 1) {
        buf_add_span(out, span_between(rest, del));
        buf_add_text(out, "\\u007F");
    }
    buf_add_text(out, rest);
    free(text);
    json_decref(value);
}

void json_add_line(struct buf *out, json_t *message)
{
    json_add_encoded(out, message, JSON_COMPACT);
    buf_add_char(out, '\n');
}
