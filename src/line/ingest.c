#include "line/ingest.h"

#include "base/clock.h"
#include "line/encode.h"

/* InfluxDB reserves the lowest and highest values. */
#define MIN_TIMESTAMP (INT64_MIN + 2)
#define MAX_TIMESTAMP (INT64_MAX - 1)

#define DETECTION_RANGE (365 * DAY)

int64_t ingest_precision(struct span name)
{
    if (span_is_nocase(name, "ns"))
        return 1;
    if (span_is_nocase(name, "us"))
        return MICROSECOND;
    if (span_is_nocase(name, "ms"))
        return MILLISECOND;
    return span_is_nocase(name, "s") ? SECOND : 0;
}

/* The unit that puts `timestamp` within a year of `now`, or else 1. At most one unit can. */
static int64_t detect_precision(int64_t timestamp, int64_t now)
{
    for (int64_t unit = MICROSECOND; unit <= SECOND; unit *= 1000)
        if (timestamp >= (now - DETECTION_RANGE) / unit &&
            timestamp <= (now + DETECTION_RANGE) / unit)
            return unit;
    return 1;
}

/* Whether a line with a timestamp has single spaces, and no sign or leading zero in that. */
static bool is_tidy(const struct line *line)
{
    const char *after_fields = span_end(line->fields);

    return line->fields.data == span_end(line->key) + 1 && after_fields[0] == ' ' &&
           after_fields[1] >= '1' && after_fields[1] <= '9';
}

static void add_fields(struct buf *out, const struct line *line)
{
    const char *copied = line->fields.data;
    struct span rest = line->fields;

    for (struct field field; line->has_bare_point && line_next_field(&rest, &field);) {
        if (field.type != FIELD_FLOAT)
            continue;
        buf_add_span(out, span_between(copied, field.value.data));
        line_add_decimal(out, field.value);
        copied = span_end(field.value);
    }
    buf_add_span(out, span_between(copied, span_end(line->fields)));
}

static bool add_point(struct ingest *ingest, const struct line *line)
{
    int64_t timestamp = ingest->now - ingest->now % ingest->precision;
    const int64_t unit = ingest->detects_precision ? detect_precision(line->timestamp, ingest->now)
                                                   : ingest->precision;

    if (line->has_timestamp && (__builtin_mul_overflow(line->timestamp, unit, &timestamp) ||
                                timestamp < MIN_TIMESTAMP || timestamp > MAX_TIMESTAMP))
        return ingest->on_bad(ingest, line->text, "time outside range");
    if (line->has_timestamp && unit == 1 && is_tidy(line) && !line->has_bare_point) {
        buf_add_span(&ingest->text, line->text);
        buf_add_char(&ingest->text, '\n');
    } else {
        buf_add_span(&ingest->text, line->key);
        buf_add_char(&ingest->text, ' ');
        add_fields(&ingest->text, line);
        line_add_timestamp(&ingest->text, timestamp);
    }
    ingest->points++;
    return true;
}

static size_t count_line_ends(struct span text)
{
    size_t count = 0;

    for (struct span piece; span_next(&text, '\n', &piece);)
        count += text.length > 0 ? 1 : 0;
    return count;
}

/* The start of `input` up to its last line end. */
static struct span complete_lines(struct span input)
{
    const char *last_end = memrchr(input.data, '\n', input.length);

    return span_between(input.data, last_end != NULL ? last_end + 1 : input.data);
}

static enum skip_state skip_byte(enum skip_state state, char byte)
{
    if (state == SKIP_ESCAPED || (state == SKIP_AFTER_EQUALS && byte == '"'))
        return SKIP_STRING;
    if (state == SKIP_STRING && byte != '"')
        return byte == '\\' ? SKIP_ESCAPED : SKIP_STRING;
    if (byte == '\n')
        return SKIP_NOTHING;
    return byte == '=' ? SKIP_AFTER_EQUALS : SKIP_TEXT;
}

/* Skips to a line end outside any string, since a string's text must not be read as points. */
static void skip_long_line(struct ingest *ingest, struct span *input)
{
    for (; ingest->skip_state != SKIP_NOTHING && input->length > 0;
         *input = span_after(*input, 1)) {
        const bool ends_line = input->data[0] == '\n';
        ingest->skip_state = ends_line && ingest->quote_is_stray
                                 ? SKIP_NOTHING
                                 : skip_byte(ingest->skip_state, input->data[0]);
        ingest->line_number += ends_line && ingest->skip_state != SKIP_NOTHING ? 1 : 0;
        ingest->awaits_quote =
            ingest->skip_state >= SKIP_STRING && (ingest->awaits_quote || ends_line);
        ingest->quote_is_stray = ingest->quote_is_stray && ingest->awaits_quote;
    }
}

/* Parses lines from `rest` until `leave` bytes remain, or until a string is still open. */
static bool parse_lines(struct ingest *ingest, struct span *rest, size_t leave, bool last)
{
    bool keep_going = true;

    while (keep_going && rest->length > leave) {
        struct span after = *rest;
        struct line line = {.text = {rest->data, 0}};
        const char *problem = NULL;
        span_strip_bom(&after); /* concatenated files have one each */
        const enum line_kind kind =
            after.length > 0 ? line_parse(&after, &line, &problem) : LINE_BLANK;
        ingest->awaits_quote = kind == LINE_OPEN && !last && !ingest->quote_is_stray;
        if (ingest->awaits_quote)
            break;
        *rest = after;
        ingest->quote_is_stray = false;
        ingest->line_number++;
        if (kind == LINE_POINT)
            keep_going = add_point(ingest, &line);
        else if (kind != LINE_BLANK)
            keep_going = ingest->on_bad(ingest, line.text, problem);
        else if (span_contains(span_trim(line.text), "\r"))
            keep_going = ingest->on_bad(ingest, line.text, "comment may hide points");
        ingest->line_number += count_line_ends(line.text);
    }
    return keep_going;
}

bool ingest_feed(struct ingest *ingest, struct span *input, bool last)
{
    skip_long_line(ingest, input);
    struct span lines = last ? *input : complete_lines(*input);
    const bool keep_going = parse_lines(ingest, &lines, 0, last);

    *input = span_between(lines.data, span_end(*input));
    if (!keep_going || input->length <= LINE_LENGTH_LIMIT + strlen("\r"))
        return keep_going;
    ingest->line_number++;
    ingest->skip_state = SKIP_TEXT;
    if (!ingest->on_bad(ingest, *input,
                        ingest->awaits_quote ? "unbalanced quotes, or a line longer than 1 MiB"
                                             : "line longer than 1 MiB"))
        return false;
    skip_long_line(ingest, input);
    return true;
}

void ingest_stop_waiting(struct ingest *ingest)
{
    ingest->quote_is_stray = ingest->awaits_quote;
}

bool ingest_chunk(struct ingest *ingest, struct span *input, size_t size)
{
    return parse_lines(ingest, input, input->length - MIN(size, input->length), true);
}
