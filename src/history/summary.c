#include "history/summary.h"

#include <math.h>

#include "base/clock.h"

/* Each divides the next. After the last, the interval doubles. */
static const int64_t INTERVALS[] = {
    100 * MILLISECOND, SECOND,      5 * SECOND, 10 * SECOND, 30 * SECOND, MINUTE,    5 * MINUTE,
    10 * MINUTE,       30 * MINUTE, HOUR,       2 * HOUR,    6 * HOUR,    12 * HOUR, DAY,
};

/* A longer interval could overflow. This one cuts all of time into a few dozen. */
#define MAX_INTERVAL (4096 * DAY)

static int64_t interval_start(int64_t time, int64_t interval)
{
    if (interval == 0)
        return time;
    const int64_t offset = (time % interval + interval) % interval;
    return time >= INT64_MIN + offset ? time - offset : INT64_MIN;
}

double summary_peak(bool lower_is_worse, double one, double other)
{
    return lower_is_worse ? fmin(one, other) : fmax(one, other);
}

struct summary_cell summary_cell(const struct summary_row *row, size_t column)
{
    return column < row->count ? row->cells[column] : (struct summary_cell){NAN};
}

/* Takes ownership of the value's text. */
static void add_value(const struct summary *summary, struct summary_row *row, size_t column,
                      struct summary_cell value)
{
    if (column >= row->count) {
        row->cells = xrealloc(row->cells, summary->column_count, sizeof *row->cells);
        while (row->count < summary->column_count)
            row->cells[row->count++] = (struct summary_cell){NAN};
    }
    struct summary_cell *cell = &row->cells[column];
    cell->number =
        summary_peak(summary->columns[column].field->lower_is_worse, cell->number, value.number);
    if (value.text != NULL) {
        free(cell->text);
        cell->text = value.text;
    }
}

static void merge_rows(const struct summary *summary, struct summary_series *series)
{
    size_t count = 0;

    for (size_t i = 0; i < series->count; i++) {
        struct summary_row row = series->rows[i];
        row.time = interval_start(row.time, summary->interval);
        if (count == 0 || series->rows[count - 1].time != row.time) {
            series->rows[count++] = row;
            continue;
        }
        for (size_t column = 0; column < row.count; column++)
            add_value(summary, &series->rows[count - 1], column, row.cells[column]);
        free(row.cells);
    }
    series->count = count;
}

static void lengthen_interval(struct summary *summary)
{
    size_t step = 0;
    size_t count = 0;

    while (step < COUNT_OF(INTERVALS) && INTERVALS[step] <= summary->interval)
        step++;
    summary->interval = step < COUNT_OF(INTERVALS) ? INTERVALS[step] : 2 * summary->interval;
    for (size_t i = 0; i < summary->time_count; i++) {
        const int64_t time = interval_start(summary->times[i], summary->interval);
        if (count == 0 || summary->times[count - 1] != time)
            summary->times[count++] = time;
    }
    summary->time_count = count;
    for (size_t i = 0; i < summary->series_count; i++)
        merge_rows(summary, summary->series[i]);
}

static void add_time(struct summary *summary, int64_t timestamp)
{
    const int64_t time = interval_start(timestamp, summary->interval);

    if (summary->time_count == 0)
        summary->range.first = timestamp;
    summary->range.last = timestamp;
    if (summary->time_count == 0 || summary->times[summary->time_count - 1] != time)
        summary->times[summary->time_count++] = time;
    while (summary->time_count > SUMMARY_TIME_LIMIT)
        lengthen_interval(summary);
}

static struct summary_row *get_row(struct summary *summary, const struct line *line)
{
    struct summary_series *series = map_get(&summary->by_key, line->key);

    add_time(summary, line->timestamp);
    if (series == NULL) {
        series = xcalloc(1, sizeof *series);
        series->key = xstrndup(line->key.data, line->key.length);
        map_put(&summary->by_key, line->key, series);
        summary->series = xgrow(summary->series, summary->series_count, &summary->series_capacity,
                                sizeof(struct summary_series *));
        summary->series[summary->series_count++] = series;
    }
    const int64_t time = summary->times[summary->time_count - 1];
    if (series->count == 0 || series->rows[series->count - 1].time != time) {
        series->rows = xgrow(series->rows, series->count, &series->capacity, sizeof *series->rows);
        series->rows[series->count++] = (struct summary_row){time};
    }
    return &series->rows[series->count - 1];
}

/* Fields nearly always come in the same order, so the search starts at `*column`. */
static bool find_column(struct summary *summary, const struct field *found, size_t *column)
{
    const struct span written = found->name;
    static const struct field_info UNKNOWN = {0};

    for (size_t i = 0; i < summary->column_count; i++) {
        const size_t at = (*column + i) % summary->column_count;
        if (span_is(written, summary->columns[at].written)) {
            *column = at;
            return true;
        }
    }
    if (summary->column_count == SUMMARY_COLUMN_LIMIT) {
        summary->columns_omitted = true;
        return false;
    }
    char *name = name_unescaped(written);
    /* Collectors write no integers, so such a field is another program's, whatever its name. */
    const struct field_info *field =
        found->type == FIELD_FLOAT ? summary->find_field(summary->measurement, name, summary->owner)
                                   : NULL;
    *column = summary->column_count++;
    summary->columns[*column] = (struct summary_column){xstrndup(written.data, written.length),
                                                        name, field != NULL ? field : &UNKNOWN};
    return true;
}

void summary_add(struct summary *summary, const struct line *line)
{
    struct summary_row *row = NULL;
    struct span rest = line->fields;
    size_t column = 0;

    if (summary->measurement == NULL)
        summary->measurement = name_unescaped(line->measurement);
    if (summary->series_count > 0 &&
        !span_equal(line->measurement, line_measurement(span_of(summary->series[0]->key)))) {
        summary->has_others = true;
        return;
    }
    for (struct field field; line_next_field(&rest, &field);) {
        if (!selection_has_field(summary->selection, field.name) ||
            !find_column(summary, &field, &column))
            continue;
        if (row == NULL)
            row = get_row(summary, line);
        add_value(summary, row, column++,
                  field.type == FIELD_STRING ? (struct summary_cell){NAN, field_string(&field)}
                                             : (struct summary_cell){line_field_number(&field)});
    }
}

static size_t count_rows(const struct summary *summary)
{
    size_t rows = 0;

    for (size_t i = 0; i < summary->series_count; i++)
        rows += summary->series[i]->count;
    return rows;
}

/* Intervals are aligned, so even a short range may lie in two, however long they are. */
void summary_fit(struct summary *summary, size_t limit)
{
    while (count_rows(summary) > limit && summary->time_count > 2 &&
           summary->interval < MAX_INTERVAL)
        lengthen_interval(summary);
}

static int compare_keys(const void *left, const void *right)
{
    return strverscmp((*(struct summary_series *const *)left)->key,
                      (*(struct summary_series *const *)right)->key);
}

void summary_sort(struct summary *summary)
{
    if (summary->series_count > 1)
        qsort(summary->series, summary->series_count, sizeof(struct summary_series *),
              compare_keys);
}

static void free_series(void *value)
{
    struct summary_series *series = value;

    for (size_t i = 0; i < series->count; i++) {
        for (size_t column = 0; column < series->rows[i].count; column++)
            free(series->rows[i].cells[column].text);
        free(series->rows[i].cells);
    }
    free(series->rows);
    free(series->key);
    free(series);
}

void summary_free(struct summary *summary)
{
    free(summary->measurement);
    for (size_t i = 0; i < summary->column_count; i++) {
        free(summary->columns[i].written);
        free(summary->columns[i].name);
    }
    map_free(&summary->by_key, free_series);
    free(summary->series);
}
