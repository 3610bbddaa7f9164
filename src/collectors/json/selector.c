#include "collectors/json/selector.h"

#include <math.h>

#include "line/encode.h"

struct flattening {
    struct selector item;
    const struct json_cursor *start;
    struct buf *name;
    number_visitor *visit;
    void *context;
};

struct selector selector_parse(const char *text)
{
    const char *sign = strchr(text, '=');

    if (sign == NULL)
        return (struct selector){span_of(""), text};
    return (struct selector){span_between(text, sign), sign + 1};
}

/* Tags */

void selector_add_tag_name(struct buf *out, struct selector item)
{
    struct span steps = span_of(item.path + strspn(item.path, "^@"));
    struct span step;

    buf_add_span(out, item.name);
    while (item.name.length == 0 && span_next(&steps, '.', &step)) {
        buf_add_span(out, step);
        buf_add_text(out, steps.length > 0 ? "_" : "");
    }
}

/* Firmware pads names with NULs, which a tag cannot hold. They become spaces. */
static void add_string(struct buf *out, const json_t *string)
{
    struct buf text = {0};

    buf_add_span(&text, (struct span){json_string_value(string), json_string_length(string)});
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '\0')
            text.data[i] = ' ';
    buf_add_span(out, span_trim(buf_span(&text)));
    buf_free(&text);
}

/* Stops at the first value that can be a tag. */
static bool add_as_text(const struct json_cursor *cursor, void *out)
{
    const json_t *value = cursor->value;

    if (json_is_string(value))
        add_string(out, value);
    else if (json_is_integer(value))
        buf_format(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        line_add_exact(out, json_real_value(value));
    else if (json_is_boolean(value))
        buf_add_text(out, json_is_true(value) ? "true" : "false");
    else
        return true;
    return false;
}

void selector_add_tag_value(struct buf *out, struct selector item, const struct json_cursor *row)
{
    const struct json_cursor *start = path_start(row, &item.path);

    if (start != NULL && strcmp(item.path, PATH_KEY) == 0)
        buf_add_text(out, start->key);
    else if (start != NULL)
        path_follow(start, item.path, add_as_text, out);
}

/* Fields */

/* Programs put a counter in quotes when it may not fit a double. A long double holds 64 bits. */
static bool read_number(const json_t *value, long double *number)
{
    const char *text = json_string_value(value);
    char *end = NULL;

    if (json_is_integer(value))
        *number = (long double)json_integer_value(value);
    else if (json_is_real(value))
        *number = json_real_value(value);
    else if (json_is_boolean(value))
        *number = json_is_true(value) ? 1 : 0;
    else if (text != NULL && strspn(text, "0123456789.+-eE") == json_string_length(value))
        *number = strtold(text, &end);
    else
        return false;
    return text == NULL || (end > text && *end == '\0' && isfinite((double)*number));
}

static bool flatten(const struct json_cursor *cursor, void *context)
{
    const struct flattening *flattening = context;
    struct buf *name = flattening->name;
    const size_t outer_length = name->length;
    long double number = 0;
    bool keep_going = true;

    /* A match's name is already complete. The values inside it append their keys. */
    if (cursor != flattening->start)
        cursor_add_name(name, cursor->parent, cursor);
    if (read_number(cursor->value, &number))
        keep_going = flattening->visit(buf_span(name), number, flattening->context);
    else
        keep_going = cursor_each(cursor, flatten, context);
    name->length = outer_length;
    return keep_going;
}

/* A NAME stands for the steps in front of the path's first pattern. */
static bool flatten_match(const struct json_cursor *match, void *context)
{
    struct flattening inner = *(const struct flattening *)context;
    const struct json_cursor *named = match;

    for (const struct json_cursor *cursor = match; cursor != inner.start; cursor = cursor->parent)
        if (cursor->by_pattern || inner.item.name.length == 0)
            named = cursor->parent;
    inner.name->length = 0;
    buf_add_span(inner.name, inner.item.name);
    cursor_add_name(inner.name, named, match);
    inner.start = match;
    return flatten(match, &inner);
}

void selector_each_number(struct selector item, const struct json_cursor *row, struct buf *name,
                          number_visitor *visit, void *context)
{
    const struct json_cursor *start = path_start(row, &item.path);
    struct flattening flattening = {item, start, name, visit, context};

    if (start != NULL)
        path_follow(start, item.path, flatten_match, &flattening);
}
