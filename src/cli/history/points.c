#include "cli/history/points.h"

#include "base/codec/json_build.h"
#include "line/encode.h"

/* Keeps what was appended since `start` only if it has a field. */
static void end_point(struct point_printer *printer, size_t start, bool has_field)
{
    if (!has_field)
        printer->out.length = start;
    printer->has_printed = printer->has_printed || has_field;
}

void print_point_as_line(struct point_printer *printer, const struct line *line)
{
    struct buf *out = &printer->out;
    const size_t start = out->length;
    struct span rest = line->fields;
    char separator = ' ';

    if (printer->selection->fields.count == 0) {
        buf_add_span(out, line->text);
        buf_add_char(out, '\n');
        end_point(printer, start, true);
        return;
    }
    buf_add_span(out, line->key);
    for (struct field field; line_next_field(&rest, &field);) {
        if (selection_has_field(printer->selection, field.name)) {
            buf_add_char(out, separator);
            buf_add_span(out, span_between(field.name.data, span_end(field.value)));
            separator = ',';
        }
    }
    line_add_timestamp(out, line->timestamp);
    end_point(printer, start, separator == ',');
}

enum {
    STATISTIC_COUNT = 3
};

static double statistic_of(const struct minute_field *field, size_t statistic)
{
    return (double[STATISTIC_COUNT]){field->mean, field->min, field->max}[statistic];
}

/* The prefixes keep a summary from passing for a point, if the lines are written somewhere. */
void print_minute_as_line(struct point_printer *printer, const struct minute_point *minute)
{
    static const char *const PREFIXES[STATISTIC_COUNT] = {"mean_", "min_", "max_"};
    struct buf *out = &printer->out;
    const size_t start = out->length;
    char separator = ' ';

    buf_add_span(out, minute->key);
    for (size_t i = 0; i < minute->count; i++) {
        const struct minute_field *field = &minute->fields[i];
        if (!selection_has_field(printer->selection, field->name))
            continue;
        for (size_t each = 0; each < (field->text != NULL ? 1 : STATISTIC_COUNT); each++) {
            buf_add_char(out, separator);
            buf_add_text(out, field->text != NULL ? "last_" : PREFIXES[each]);
            buf_add_span(out, field->name);
            buf_add_char(out, '=');
            if (field->text != NULL)
                buf_add_text(out, field->text);
            else
                line_add_exact(out, statistic_of(field, each));
            separator = ',';
        }
    }
    line_add_timestamp(out, minute->time);
    end_point(printer, start, separator == ',');
}

static void add_encoded(struct buf *out, struct span escaped,
                        void (*unescape)(struct buf *out, struct span escaped))
{
    struct buf text = {0};

    unescape(&text, escaped);
    json_add_encoded(out, json_text(buf_span(&text)), 0);
    buf_free(&text);
}

/* Nearly every name needs no escape in either syntax, and is only copied. */
static void add_string(struct buf *out, struct span name)
{
    char *at = buf_room(out, name.length + 2);

    *at++ = '"';
    for (size_t i = 0; i < name.length; i++) {
        const unsigned char byte = (unsigned char)name.data[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') {
            add_encoded(out, name, line_add_unescaped);
            return;
        }
        *at++ = (char)byte;
    }
    *at = '"';
    out->length += name.length + 2;
}

static void add_name(struct buf *out, struct span name)
{
    if (out->data[out->length - 1] != '{')
        buf_add_text(out, ", ");
    add_string(out, name);
    buf_add_text(out, ": ");
}

/* Integers are copied, since neither a double nor jansson holds them all. */
static void add_value(struct buf *out, const struct field *field)
{
    struct span digits = {field->value.data, field->value.length - 1};

    if (field->type == FIELD_STRING) {
        add_encoded(out, field->value, line_add_unquoted);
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

/* All of an object up to its first field. */
static void begin_object(struct point_printer *printer, struct span key, int64_t time)
{
    struct buf *out = &printer->out;
    const struct span measurement = line_measurement(key);
    struct span tags = span_after(key, measurement.length);

    if (printer->time_text.text[0] == '\0' || printer->time != time) {
        printer->time = time;
        printer->time_text = text_time(time);
    }
    buf_add_text(out, printer->has_printed ? ",{\"time\": \"" : " {\"time\": \"");
    buf_add_text(out, printer->time_text.text);
    buf_add_text(out, "\", \"timestamp\":");
    line_add_timestamp(out, time);
    out->length--; /* its line end */
    buf_add_text(out, ", \"measurement\": ");
    add_string(out, measurement);
    buf_add_text(out, ", \"tags\": {");
    for (struct span name, value; line_next_tag(&tags, &name, &value);) {
        add_name(out, name);
        add_string(out, value);
    }
    buf_add_text(out, "}, \"fields\": {");
}

void print_point_as_json(struct point_printer *printer, const struct line *line)
{
    struct buf *out = &printer->out;
    const size_t start = out->length;
    struct span rest = line->fields;
    bool any = false;

    begin_object(printer, line->key, line->timestamp);
    for (struct field field; line_next_field(&rest, &field);) {
        if (selection_has_field(printer->selection, field.name)) {
            add_name(out, field.name);
            add_value(out, &field);
            any = true;
        }
    }
    buf_add_text(out, "}}\n");
    end_point(printer, start, any);
}

void print_minute_as_json(struct point_printer *printer, const struct minute_point *minute)
{
    static const char *const ENDINGS[STATISTIC_COUNT] = {"}, \"min\": {", "}, \"max\": {",
                                                         "}, \"interval\": \"1m\"}\n"};
    struct buf *out = &printer->out;
    const size_t start = out->length;
    bool any = false;

    begin_object(printer, minute->key, minute->time);
    for (size_t each = 0; each < STATISTIC_COUNT; each++) {
        for (size_t i = 0; i < minute->count; i++) {
            const struct minute_field *field = &minute->fields[i];
            if ((field->text != NULL && each > 0) ||
                !selection_has_field(printer->selection, field->name))
                continue;
            add_name(out, field->name);
            if (field->text != NULL)
                add_encoded(out, span_of(field->text), line_add_unquoted);
            else
                line_add_exact(out, statistic_of(field, each));
            any = true;
        }
        buf_add_text(out, ENDINGS[each]);
    }
    end_point(printer, start, any);
}
