#include "line/intake.h"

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

static void discard_rest_of_line(struct intake *intake, struct span *input)
{
    const char *end = memchr(input->data, '\n', input->length);

    intake->discarding = end == NULL;
    *input = span_between(end != NULL ? end + 1 : span_end(*input), span_end(*input));
}

static bool take_lines(struct intake *intake, struct span *input, bool last)
{
    struct span rest = last ? *input : whole_lines(*input);
    bool go_on = true;

    while (go_on && rest.length > 0) {
        struct line line;
        const char *problem = NULL;
        span_strip_bom(&rest); /* files that were joined have one each */
        if (rest.length == 0)
            break;
        const enum line_kind kind = line_parse(&rest, &line, &problem);
        if (kind == LINE_OPEN && !last && input->length <= LINE_LENGTH_LIMIT)
            break;
        *input = span_between(rest.data, span_end(*input));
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
    if (intake->discarding)
        discard_rest_of_line(intake, input);
    if (!take_lines(intake, input, last))
        return false;
    if (input->length <= LINE_LENGTH_LIMIT + strlen("\r"))
        return true;

    const struct span line = *input;
    intake->line_number++;
    discard_rest_of_line(intake, input);
    return intake->on_bad(intake, line, "line longer than 1 MiB");
}
