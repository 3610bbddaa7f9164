#include "collectors/json/selector.h"

#include <fnmatch.h>
#include <math.h>

#include "line/encode.h"

struct flattening {
    struct selector item;
    const struct json_cursor *start;
    const struct field_visitor *visitor;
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

static struct span text_of(const struct json_node *scalar)
{
    return (struct span){scalar->text, scalar->length};
}

/* Whether a number has a fraction or an exponent. Such a one is read as a double. */
static bool is_real(const struct json_node *value)
{
    return value->kind == TOKEN_NUMBER && strspn(value->text, "-0123456789") < value->length;
}

/* Stops at the first value that can be a tag. Firmware pads names with NULs, which become spaces.
 */
static bool add_as_text(const struct json_cursor *cursor, void *out)
{
    const struct json_node *value = cursor->value;
    struct buf text = {0};

    if (value->kind >= TOKEN_NULL)
        return true;
    const double real = is_real(value) ? strtod(value->text, NULL) : NAN;
    if (isfinite(real))
        line_add_exact(&text, real);
    else
        buf_add_span(&text, text_of(value));
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '\0')
            text.data[i] = ' ';
    buf_add_span(out, span_trim(buf_span(&text)));
    buf_free(&text);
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
bool selector_parse_number(struct span text, long double *number)
{
    char *end = NULL;

    if (text.length == 0 || strspn(text.data, "0123456789.+-eE") != text.length)
        return false;
    *number = strtold(text.data, &end);
    return end == span_end(text) && isfinite((double)*number);
}

/* The text after the "=" of the first of `values` that matches, or NULL. */
static const char *look_up_value(const char *const *values, const char *text)
{
    for (; values != NULL && *values != NULL; values++) {
        const char *sign = strrchr(*values, '=');
        char *pattern = xstrndup(*values, (size_t)(sign - *values));
        const bool matches = fnmatch(pattern, text, 0) == 0;
        free(pattern);
        if (matches)
            return sign + 1;
    }
    return NULL;
}

static void visit_string(const struct field_visitor *visitor, struct span text,
                         const char *named_path)
{
    long double number = 0;

    if (!selector_parse_number(text, &number)) {
        const char *replacement = look_up_value(visitor->values, text.data);
        if (replacement == NULL && named_path != NULL)
            visitor->on_text(named_path, visitor->context);
        if (replacement == NULL || !selector_parse_number(span_of(replacement), &number))
            return;
    }
    visitor->on_number(buf_span(visitor->name), number, visitor->context);
}

/* Takes a number or a boolean. One that no double can hold is left out, as inf is. */
static void visit_number(const struct field_visitor *visitor, const struct json_node *value)
{
    int64_t integer = json_node_is_true(value) ? 1 : 0;
    long double number = 0;

    if (value->kind == TOKEN_BOOLEAN || span_to_i64(text_of(value), &integer))
        number = (long double)integer;
    else
        number = is_real(value) ? strtod(value->text, NULL) : strtold(value->text, NULL);
    if (isfinite((double)number))
        visitor->on_number(buf_span(visitor->name), number, visitor->context);
}

static bool flatten(const struct json_cursor *cursor, void *context)
{
    const struct flattening *flattening = context;
    const struct field_visitor *visitor = flattening->visitor;
    const struct json_node *value = cursor->value;
    const size_t outer_length = visitor->name->length;
    const bool is_named = cursor == flattening->start && !cursor->by_pattern;

    /* A match's name is already complete. The values inside it append their keys. */
    if (cursor != flattening->start)
        cursor_add_name(visitor->name, cursor->parent, cursor);
    if (value->kind == TOKEN_STRING)
        visit_string(visitor, text_of(value), is_named ? flattening->item.path : NULL);
    else if (value->kind < TOKEN_NULL)
        visit_number(visitor, value);
    else
        cursor_each(cursor, flatten, context);
    visitor->name->length = outer_length;
    return true;
}

/* A NAME stands for the steps in front of the path's first wildcard. */
static bool flatten_match(const struct json_cursor *match, void *context)
{
    struct flattening inner = *(const struct flattening *)context;
    struct buf *name = inner.visitor->name;
    const struct json_cursor *named = match;

    for (const struct json_cursor *cursor = match; cursor != inner.start; cursor = cursor->parent)
        if (cursor->by_pattern || inner.item.name.length == 0)
            named = cursor->parent;
    name->length = 0;
    buf_add_span(name, inner.item.name);
    cursor_add_name(name, named, match);
    inner.start = match;
    return flatten(match, &inner);
}

void selector_each_number(struct selector item, const struct json_cursor *row,
                          const struct field_visitor *visitor)
{
    const struct json_cursor *start = path_start(row, &item.path);
    struct flattening flattening = {item, start, visitor};

    if (start != NULL)
        path_follow(start, item.path, flatten_match, &flattening);
}
