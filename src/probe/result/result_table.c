/* A result as a table for a terminal. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "probe/result/result.h"

#define GAP "  "

/* The text in a column of a row, or of the heading if `row` is NULL. The caller frees it. */
static char *cell_of(const struct result *result, const struct row *row, size_t column)
{
    const struct query *query = &result->query;

    if (column < query->group_count) {
        if (row == NULL)
            return xstrdup(query->groups[column]->name);
        return text_printable(row->keys[column] != NULL ? row->keys[column] : "-");
    }
    const struct value *value = &query->values[column - query->group_count];
    if (row == NULL)
        return xstrdup(value->name.text);
    return xstrdup(value_format(value, result_value(result, row, value)).text);
}

static void print_cell(const struct result *result, const struct row *row, size_t column,
                       size_t width, struct buf *out)
{
    char *text = cell_of(result, row, column);
    const int padding = (int)(width - text_width(span_of(text)));

    buf_add_text(out, column > 0 ? GAP : "");
    if (column < result->query.group_count)
        buf_format(out, "%s%*s", text, padding, "");
    else
        buf_format(out, "%*s%s", padding, "", text);
    free(text);
}

static void print_rows(const struct result *result, struct buf *out)
{
    const size_t columns = result->query.group_count + result->query.value_count;
    size_t widths[QUERY_GROUPS + QUERY_VALUES] = {0};

    for (size_t line = 0; line <= result->count; line++) {
        for (size_t column = 0; column < columns; column++) {
            char *text = cell_of(result, line > 0 ? &result->rows[line - 1] : NULL, column);
            const size_t width = text_width(span_of(text));
            widths[column] = MAX(widths[column], width);
            free(text);
        }
    }
    for (size_t line = 0; line <= result->count; line++) {
        for (size_t column = 0; column < columns; column++)
            print_cell(result, line > 0 ? &result->rows[line - 1] : NULL, column, widths[column],
                       out);
        buf_add_char(out, '\n');
    }
}

static void print_summary(const struct result *result, struct buf *out)
{
    const struct query *query = &result->query;

    /* Rounded down, so that 100 % means all. */
    buf_format(out, "\nduration %.1f s, events %" PRIu64 ", coverage %.1f %%",
               (double)result->duration / SECOND, result->events,
               floor(result->coverage.share * 1000) / 10);
    if (query->sample > 1)
        buf_format(out, ", scaled up from 1 in %" PRIu64, query->sample);
    if (result->groups > result->count)
        buf_format(out, ", %zu of %" PRIu64 " groups", result->count, result->groups);
    buf_add_char(out, '\n');
}

/* Failed operations must not pass for healthy ones, nor unknown outcomes for successes. */
static void note_errors(const struct result *result, struct strlist *notes)
{
    const bool selected = query_measures(&result->query, VALUE_BIT(VALUE_ERRORS));
    struct counters sum = {0};
    char *note = NULL;

    for (size_t i = 0; i < result->count; i++)
        counters_add(&sum, &result->rows[i].counters);
    if (sum.errors > 0) {
        note = xformat("%" PRIu64 " of these operations failed%s", sum.errors,
                       selected ? "" : "; select errors to see where");
        strlist_add(notes, note);
        free(note);
    }
    if (selected && sum.outcomes < sum.ops) {
        note = xformat("operations with an unknown outcome, which errors leaves out: %" PRIu64,
                       sum.ops - sum.outcomes);
        strlist_add(notes, note);
        free(note);
    }
}

void result_list_notes(const struct result *result, struct strlist *notes)
{
    char *ungrouped =
        xformat("events left out because they have none of the GROUP BY attributes: %" PRIu64,
                result->ungrouped);
    char *inexact = xformat("there were too many groups to hold, so each may lack up to %.0f %s",
                            result->error_bound, result_error_value(&result->query));

    for (size_t i = 0; i < result->notes.count; i++)
        strlist_add(notes, result->notes.items[i]);
    note_errors(result, notes);
    if (result->ungrouped > 0)
        strlist_add(notes, ungrouped);
    if (result->error_bound > 0)
        strlist_add(notes, inexact);
    free(inexact);
    free(ungrouped);
}

static void print_lines(const struct strlist *lines, const char *prefix, struct buf *out)
{
    for (size_t i = 0; i < lines->count; i++) {
        buf_add_text(out, prefix);
        text_add_printable(out, span_of(lines->items[i]));
        buf_add_char(out, '\n');
    }
}

void result_print(const struct result *result, struct buf *out)
{
    struct strlist stuck = {0};
    struct strlist notes = {0};

    stuck_list_describe(&result->stuck, &stuck);
    result_list_notes(result, &notes);
    print_rows(result, out);
    print_summary(result, out);
    print_lines(&stuck, "", out);
    print_lines(&notes, "note: ", out);
    strlist_free(&notes);
    strlist_free(&stuck);
}
