#include "line/ingest.h"

#include "base/clock.h"
#include "line/encode.h"

/* InfluxDB keeps the outermost values for itself. */
#define EARLIEST_STAMP (INT64_MIN + 2)
#define LATEST_STAMP (INT64_MAX - 1)

int64_t intake_precision(struct span name)
{
    if (span_is_word(name, "ns"))
        return 1;
    if (span_is_word(name, "us"))
        return MICROSECOND;
    if (span_is_word(name, "ms"))
        return MILLISECOND;
    return span_is_word(name, "s") ? SECOND : 0;
}

static bool add_point(struct intake *intake, const struct line *line)
{
    int64_t stamp = intake->now - intake->now % intake->precision;

    if (line->stamped && (__builtin_mul_overflow(line->stamp, intake->precision, &stamp) ||
                          stamp < EARLIEST_STAMP || stamp > LATEST_STAMP))
        return intake->on_bad(intake, line->text, "time outside range");
    buf_add_span(&intake->text, line->key);
    buf_add_char(&intake->text, ' ');
    buf_add_span(&intake->text, line->fields);
    line_add_stamp(&intake->text, stamp);
    intake->points++;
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
static struct span whole_lines(struct span input)
{
    const char *last_end = memrchr(input.data, '\n', input.length);

    return span_between(input.data, last_end != NULL ? last_end + 1 : input.data);
}

static enum skipping skip_byte(enum skipping state, char byte)
{
    if (state == SKIP_ESCAPED || (state == SKIP_AFTER_EQUALS && byte == '"'))
        return SKIP_STRING;
    if (state == SKIP_STRING && byte != '"')
        return byte == '\\' ? SKIP_ESCAPED : SKIP_STRING;
    if (byte == '\n')
        return SKIP_NOTHING;
    return byte == '=' ? SKIP_AFTER_EQUALS : SKIP_TEXT;
}

/* Goes on to a line end outside any string, since the text in one must not be read as points. */
static void skip_long_line(struct intake *intake, struct span *input)
{
    for (; intake->skipping != SKIP_NOTHING && input->length > 0; *input = span_after(*input, 1)) {
        const bool ends_line = input->data[0] == '\n';
        intake->skipping = ends_line && intake->quote_is_stray
                               ? SKIP_NOTHING
                               : skip_byte(intake->skipping, input->data[0]);
        intake->line_number += ends_line && intake->skipping != SKIP_NOTHING ? 1 : 0;
        intake->awaits_quote =
            intake->skipping >= SKIP_STRING && (intake->awaits_quote || ends_line);
        intake->quote_is_stray = intake->quote_is_stray && intake->awaits_quote;
    }
}

/* Takes lines from `rest` until only `leave` bytes are left, or a string may go on beyond it. */
static bool take_lines(struct intake *intake, struct span *rest, size_t leave, bool last)
{
    bool go_on = true;

    while (go_on && rest->length > leave) {
        struct span behind = *rest;
        struct line line = {.text = {rest->data, 0}};
        const char *problem = NULL;
        span_strip_bom(&behind); /* files that were joined have one each */
        const enum line_kind kind =
            behind.length > 0 ? line_parse(&behind, &line, &problem) : LINE_BLANK;
        intake->awaits_quote = kind == LINE_OPEN && !last && !intake->quote_is_stray;
        if (intake->awaits_quote)
            break;
        *rest = behind;
        intake->quote_is_stray = false;
        intake->line_number++;
        if (kind == LINE_POINT)
            go_on = add_point(intake, &line);
        else if (kind != LINE_BLANK)
            go_on = intake->on_bad(intake, line.text, problem);
        else if (span_contains(span_trim(line.text), "\r"))
            go_on = intake->on_bad(intake, line.text, "comment may hide points");
        intake->line_number += count_line_ends(line.text);
    }
    return go_on;
}

bool intake_feed(struct intake *intake, struct span *input, bool last)
{
    skip_long_line(intake, input);
    struct span lines = last ? *input : whole_lines(*input);
    const bool go_on = take_lines(intake, &lines, 0, last);

    *input = span_between(lines.data, span_end(*input));
    if (!go_on || input->length <= LINE_LENGTH_LIMIT + strlen("\r"))
        return go_on;
    intake->line_number++;
    intake->skipping = SKIP_TEXT;
    if (!intake->on_bad(intake, *input,
                        intake->awaits_quote ? "unbalanced quotes, or a line longer than 1 MiB"
                                             : "line longer than 1 MiB"))
        return false;
    skip_long_line(intake, input);
    return true;
}

void intake_stop_waiting(struct intake *intake)
{
    intake->quote_is_stray = intake->awaits_quote;
}

bool intake_take(struct intake *intake, struct span *input, size_t size)
{
    return take_lines(intake, input, input->length - MIN(size, input->length), true);
}
