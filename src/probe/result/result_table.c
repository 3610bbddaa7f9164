/* A result as a table for a terminal. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/containers/grid.h"
#include "base/text.h"
#include "probe/result/result.h"

static void print_rows(const struct result *result, struct buf *out)
{
    const struct query *query = &result->query;
    struct grid grid = {query->group_count + query->value_count, query->group_count};

    for (size_t i = 0; i < query->group_count; i++)
        grid_add(&grid, query->groups[i]->name);
    for (size_t i = 0; i < query->value_count; i++)
        grid_add(&grid, query->values[i].name.text);
    for (size_t n = 0; n < result->count; n++) {
        const struct row *row = &result->rows[n];

        for (size_t i = 0; i < query->group_count; i++)
            grid_add(&grid, row->keys[i]);
        for (const struct value *value = query->values; value < query->values + query->value_count;
             value++)
            grid_add(&grid, value_format(value, result_value(result, row, value)).text);
    }
    grid_render(&grid, SIZE_MAX, out);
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

    for (size_t i = 0; i < result->count; i++)
        counters_add(&sum, &result->rows[i].counters);
    if (sum.errors > 0)
        strlist_format(notes, "%" PRIu64 " of these operations failed%s", sum.errors,
                       selected ? "" : "; select errors to see where");
    if (selected && sum.outcomes < sum.ops)
        strlist_format(notes,
                       "operations with an unknown outcome, which errors leaves out: %" PRIu64,
                       sum.ops - sum.outcomes);
}

void result_list_notes(const struct result *result, struct strlist *notes)
{
    for (size_t i = 0; i < result->notes.count; i++)
        strlist_add(notes, result->notes.items[i]);
    note_errors(result, notes);
    if (result->ungrouped > 0)
        strlist_format(
            notes, "events left out because they have none of the GROUP BY attributes: %" PRIu64,
            result->ungrouped);
    if (result->error_bound > 0)
        strlist_format(notes, "there were too many groups to hold, so each may lack up to %.0f %s",
                       result->error_bound, result_error_value(&result->query));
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
