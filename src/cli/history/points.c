#include "cli/history/points.h"

#include "base/codec/json_build.h"
#include "base/text.h"
#include "line/encode.h"

bool history_add_line(struct buf *out, const struct line *line, struct selection *selection)
{
    const size_t start = out->length;
    struct span rest = line->fields;
    char separator = ' ';

    if (selection->fields.count == 0) {
        buf_add_span(out, line->text);
        buf_add_char(out, '\n');
        return true;
    }
    buf_add_span(out, line->key);
    for (struct field field; line_next_field(&rest, &field);) {
        if (selection_has_field(selection, field.name)) {
            buf_add_char(out, separator);
            buf_add_span(out, span_between(field.name.data, span_end(field.value)));
            separator = ',';
        }
    }
    if (separator == ' ') {
        out->length = start;
        return false;
    }
    line_add_timestamp(out, line->timestamp);
    return true;
}

static void add_string(struct buf *out, struct span escaped,
                       void (*unescape)(struct buf *out, struct span escaped))
{
    struct buf text = {0};

    unescape(&text, escaped);
    json_add_encoded(out, json_text(buf_span(&text)), 0);
    buf_free(&text);
}

static void add_name(struct buf *out, struct span name)
{
    if (out->data[out->length - 1] != '{')
        buf_add_text(out, ", ");
    add_string(out, name, line_add_unescaped);
    buf_add_text(out, ": ");
}

/* Integers are copied, since neither a double nor jansson holds them all. */
static void add_value(struct buf *out, const struct field *field)
{
    struct span digits = {field->value.data, field->value.length - 1};

    if (field->type == FIELD_STRING) {
        add_string(out, field->value, line_add_unquoted);
    } else if (field->type == FIELD_BOOLEAN) {
        buf_add_text(out, line_field_number(field) != 0 ? "true" : "false");
    } else if (field->type == FIELD_FLOAT) {
        line_add_exact(out, line_field_number(field));
    } else {
        if (span_strip_prefix(&digits, "-"))
            buf_add_char(out, '-');
        while (digits.length > 1 && digits.data[0] == '0')
            digits = span_after(digits, 1);
        buf_add_span(out, digits);
    }
}

bool history_add_json(struct buf *out, const struct line *line, struct selection *selection)
{
    const size_t start = out->length;
    struct span tags = span_after(line->key, line->measurement.length);
    struct span rest = line->fields;
    bool any = false;

    buf_format(out, "{\"time\": \"%s\", \"timestamp\": %lld, \"measurement\": ",
               text_time(line->timestamp).text, (long long)line->timestamp);
    add_string(out, line->measurement, line_add_unescaped);
    buf_add_text(out, ", \"tags\": {");
    for (struct span name, value; line_next_tag(&tags, &name, &value);) {
        add_name(out, name);
        add_string(out, value, line_add_unescaped);
    }
    buf_add_text(out, "}, \"fields\": {");
    for (struct field field; line_next_field(&rest, &field);) {
        if (selection_has_field(selection, field.name)) {
            add_name(out, field.name);
            add_value(out, &field);
            any = true;
        }
    }
    buf_add_text(out, "}}");
    if (!any)
        out->length = start;
    return any;
}
