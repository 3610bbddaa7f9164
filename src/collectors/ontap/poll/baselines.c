#include "collectors/ontap/poll/baselines.h"

#include "base/clock.h"

enum {
    INSTANCE_LIMIT = 250000,
    COLUMN_LIMIT = 4096,
    CELL_LIMIT = 4000000,
    NAME_LIMIT = 1024,
    /* An instance that is away for this many polls keeps its marks, in case it returns in a dip. */
    ABSENCE_LIMIT = 60,
};

struct baseline_column {
    char *counter;
    char *label; /* NULL for a scalar */
    size_t position;
    size_t index;
};

/* A number, if there is one. Packed, because there is one for each number of each instance. */
struct __attribute__((packed)) cell {
    uint64_t sample;
    bool is_set;
};

/* Apart from the cells, because few counters ever have any. */
struct cell_marks {
    uint64_t marks[HISTORY_MARKS];
};

struct baseline_instance {
    struct cell *cells;       /* the baselines, by column */
    struct cell_marks *marks; /* likewise; NULL until a cell has one */
    size_t width;
    int64_t time;       /* of the baselines */
    uint64_t last_seen; /* the number of the commit, from 1 */

    char *staged_labels; /* NULL unless it has a staged row */
    size_t staged_start; /* its place in the staged cells */
    size_t staged_width;
    int64_t staged_time;
    bool staged_partial;
};

/* Where one column's values come from. */
struct column_mapping {
    const struct counter_plan_field *field;
    size_t column;
    size_t base; /* the number of columns if there is none */
};

static struct baseline_column *add_column(struct baselines *baselines,
                                          const struct perf_number *number)
{
    struct baseline_column *column = xcalloc(1, sizeof *column);

    column->counter = xstrdup(number->counter);
    if (number->outer != NULL)
        column->label = xformat("%s_%s", number->outer, number->label);
    else if (number->label != NULL)
        column->label = xstrdup(number->label);
    column->index = baselines->width;
    baselines->columns = xgrow(baselines->columns, baselines->width, &baselines->column_capacity,
                               sizeof(struct baseline_column *));
    baselines->columns[baselines->width++] = column;
    map_put(&baselines->columns_by_name, buf_span(&baselines->name), column);
    return column;
}

/* The column for a number, new if need be, or NULL past a limit. It is usually that at `hint`. */
static struct baseline_column *column_for(struct baselines *baselines,
                                          const struct perf_number *number, size_t hint)
{
    const char *parts[] = {number->counter, number->outer, number->label};

    if (hint < baselines->width && number->label == NULL &&
        baselines->columns[hint]->label == NULL &&
        strcmp(baselines->columns[hint]->counter, number->counter) == 0)
        return baselines->columns[hint];
    baselines->name.length = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] != NULL)
            buf_add(&baselines->name, parts[i], strlen(parts[i]) + 1);
    struct baseline_column *column =
        map_get(&baselines->columns_by_name, buf_span(&baselines->name));
    if (column != NULL || baselines->width == COLUMN_LIMIT || baselines->name.length > NAME_LIMIT)
        return column;
    return add_column(baselines, number);
}

static void *grow_zeroed(void *items, size_t count, size_t new_count, size_t size)
{
    char *grown = xrealloc(items, new_count, size);

    memset(grown + count * size, 0, (new_count - count) * size);
    return grown;
}

static void widen(struct baseline_instance *instance, size_t width)
{
    if (instance->width >= width)
        return;
    instance->cells = grow_zeroed(instance->cells, instance->width, width, sizeof(struct cell));
    if (instance->marks != NULL)
        instance->marks =
            grow_zeroed(instance->marks, instance->width, width, sizeof(struct cell_marks));
    instance->width = width;
}

/* Gives the instance that was staged last a cell for each column so far. Returns the first. */
static struct cell *widen_staged(struct baselines *baselines, struct baseline_instance *instance)
{
    struct buf *cells = &baselines->staged_cells;
    const size_t size = (baselines->width - instance->staged_width) * sizeof(struct cell);

    if (size > 0) {
        memset(buf_room(cells, size), 0, size);
        cells->length += size;
        instance->staged_width = baselines->width;
    }
    return (struct cell *)cells->data + instance->staged_start;
}

static bool stage_numbers(struct baselines *baselines, struct baseline_instance *instance,
                          const struct perf_row *row, struct error *error)
{
    for (size_t i = 0; i < row->count; i++) {
        struct baseline_column *column = column_for(baselines, &row->numbers[i], i);
        if (column == NULL)
            return fail(error, "more than %d counters and array elements, or a name over %d bytes",
                        COLUMN_LIMIT, NAME_LIMIT);
        column->position = row->numbers[i].position;
        struct cell *cell = &widen_staged(baselines, instance)[column->index];
        if (!cell->is_set)
            *cell = (struct cell){row->numbers[i].sample, true};
    }
    return baselines->instances.count * baselines->width <= CELL_LIMIT ||
           fail(error, "more than %d numbers", CELL_LIMIT);
}

bool baselines_add(struct baselines *baselines, struct span key, struct span labels,
                   const struct perf_row *row, struct error *error)
{
    struct baseline_instance *instance = map_get(&baselines->instances, key);

    if (instance == NULL) {
        if (baselines->instances.count == INSTANCE_LIMIT)
            return fail(error, "more than %d instances", INSTANCE_LIMIT);
        instance = xcalloc(1, sizeof *instance);
        map_put(&baselines->instances, key, instance);
    }
    if (instance->staged_labels != NULL)
        return true;
    baselines->staged = xgrow(baselines->staged, baselines->staged_count,
                              &baselines->staged_capacity, sizeof(struct baseline_instance *));
    baselines->staged[baselines->staged_count++] = instance;
    instance->staged_partial = row->quality != ROW_COMPLETE;
    instance->staged_start = baselines->staged_cells.length / sizeof(struct cell);
    instance->staged_width = 0;
    instance->staged_time = row->time;
    instance->staged_labels = label_set_copy(labels);
    return stage_numbers(baselines, instance, row, error);
}

/* A scalar base serves every element of an array; an array is matched by position. */
static size_t find_base(const struct baselines *baselines, const char *base, size_t position)
{
    for (size_t i = 0; base != NULL && i < baselines->width; i++) {
        const struct baseline_column *column = baselines->columns[i];
        if ((column->label == NULL || column->position == position) &&
            strcmp(column->counter, base) == 0)
            return i;
    }
    return baselines->width;
}

/* Adds the fields' columns to `table`, and returns a mapping for each. */
static struct column_mapping *map_columns(const struct baselines *baselines,
                                          const struct counter_plan *plan,
                                          struct value_table *table)
{
    struct column_mapping *mappings = NULL;
    size_t capacity = 0;

    for (size_t i = 0; i < plan->count; i++) {
        const struct counter_plan_field *field = &plan->fields[i];
        for (size_t j = 0; j < baselines->width; j++) {
            const struct baseline_column *column = baselines->columns[j];
            if (strcmp(column->counter, field->counter->name) != 0)
                continue;
            mappings = xgrow(mappings, table->width, &capacity, sizeof *mappings);
            mappings[table->width] = (struct column_mapping){
                field, j, find_base(baselines, field->counter->base, column->position)};
            char *name = column->label != NULL ? xformat("%s_%s", field->name, column->label)
                                               : xstrdup(field->name);
            const double unit = counter_unit_seconds(field->counter) / field->scale;
            table_add_column(table, (struct table_column){name, field->formula.type, unit});
        }
    }
    return mappings;
}

static struct counter_history load_history(const struct baseline_instance *instance, size_t column)
{
    const struct cell *cell = &instance->cells[column];
    struct counter_history history = {.baseline = cell->sample, .has_baseline = cell->is_set};

    if (instance->marks != NULL)
        memcpy(history.marks, instance->marks[column].marks, sizeof history.marks);
    return history;
}

static void store_history(struct baseline_instance *instance, size_t column,
                          const struct counter_history *history)
{
    instance->cells[column] = (struct cell){history->baseline, history->has_baseline};
    /* Marks are filled from the first, so a history that gets any has that one. */
    if (instance->marks == NULL && history->marks[0] != 0)
        instance->marks = xcalloc(instance->width, sizeof *instance->marks);
    if (instance->marks != NULL)
        memcpy(instance->marks[column].marks, history->marks, sizeof history->marks);
}

/* Moves an instance on to its staged row, and fills in a change for each column. */
static void advance(const struct baselines *baselines, struct baseline_instance *instance,
                    struct change *changes)
{
    const struct cell *staged = (const struct cell *)baselines->staged_cells.data;
    const bool was_away = instance->last_seen != baselines->commits;

    widen(instance, baselines->width);
    for (size_t i = 0; i < baselines->width; i++) {
        const struct cell cell =
            i < instance->staged_width ? staged[instance->staged_start + i] : (struct cell){0};
        struct counter_history history = load_history(instance, i);
        const bool usable = cell.is_set && !instance->staged_partial;
        if (was_away || !usable)
            history_interrupt(&history);
        if (usable)
            changes[i] = history_advance(&history, cell.sample);
        else
            changes[i].kind = instance->staged_partial ? CHANGE_PARTIAL : CHANGE_ABSENT;
        store_history(instance, i, &history);
    }
    instance->time = instance->staged_time;
    instance->last_seen = baselines->commits + 1;
}

/* Fills a row's `count` mapped values, and the queue's length behind them. */
static void compute(const struct column_mapping *mappings, size_t count,
                    const struct change *changes, double seconds, struct value_table *table,
                    struct counter_value *values)
{
    for (size_t i = 0; i < count; i++) {
        const struct change counter = changes[mappings[i].column];
        const struct change base = changes[mappings[i].base];
        values[i] = counter_value(&mappings[i].field->formula, counter, base, seconds);
        values[i].number *= mappings[i].field->scale;
        if (mappings[i].field->in_queue)
            value_merge(&values[count],
                        counter_queue_length(counter, base, seconds,
                                             table->columns[i].unit * mappings[i].field->scale),
                        COUNTER_RATE);
    }
}

static void free_column(void *pointer)
{
    struct baseline_column *column = pointer;

    free(column->counter);
    free(column->label);
    free(column);
}

static void free_instance(void *pointer)
{
    struct baseline_instance *instance = pointer;

    free(instance->staged_labels);
    free(instance->marks);
    free(instance->cells);
    free(instance);
}

static bool keep_recent(struct span key, void *value, void *context)
{
    const struct baselines *baselines = context;
    const struct baseline_instance *instance = value;

    (void)key;
    if (instance->last_seen != 0 && baselines->commits - instance->last_seen <= ABSENCE_LIMIT)
        return true;
    free_instance(value);
    return false;
}

static bool keep_committed(struct span name, void *value, void *context)
{
    const struct baselines *baselines = context;
    struct baseline_column *column = value;

    (void)name;
    if (column->index < baselines->committed_width)
        return true;
    free_column(column);
    return false;
}

/* Columns that a failed poll brought go with it, or one bad reply would count against the limit for
 * ever. */
void baselines_abandon(struct baselines *baselines)
{
    for (size_t i = 0; i < baselines->staged_count; i++) {
        struct baseline_instance *instance = baselines->staged[i];
        free(instance->staged_labels);
        instance->staged_labels = NULL;
    }
    buf_free(&baselines->staged_cells);
    baselines->staged_count = 0;
    baselines->width = baselines->committed_width;
    map_filter(&baselines->columns_by_name, keep_committed, baselines);
    map_filter(&baselines->instances, keep_recent, baselines);
}

void baselines_commit(struct baselines *baselines, const struct counter_plan *plan,
                      struct value_table *table)
{
    struct column_mapping *mappings = map_columns(baselines, plan, table);
    struct change *changes = xcalloc(baselines->width + 1, sizeof *changes);
    const size_t mapped = table->width;

    table_add_column(table, (struct table_column){xstrdup(QUEUE_FIELD), COUNTER_RATE});
    for (size_t i = 0; i < baselines->staged_count; i++) {
        struct baseline_instance *instance = baselines->staged[i];
        const double seconds = (double)(instance->staged_time - instance->time) / SECOND;
        advance(baselines, instance, changes);
        if (baselines->commits == 0 || mappings == NULL)
            continue;
        compute(mappings, mapped, changes, seconds, table,
                table_add_row(table, instance->staged_labels));
        instance->staged_labels = NULL;
    }
    baselines->commits++;
    baselines->committed_width = baselines->width;
    baselines_abandon(baselines);
    free(changes);
    free(mappings);
}

void baselines_free(struct baselines *baselines)
{
    free(baselines->columns);
    free(baselines->staged);
    buf_free(&baselines->staged_cells);
    map_free(&baselines->columns_by_name, free_column);
    map_free(&baselines->instances, free_instance);
    buf_free(&baselines->name);
}
