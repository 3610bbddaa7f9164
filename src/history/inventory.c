#include "history/inventory.h"

/* These are examples for people to read. */
enum {
    KEY_LIMIT = 20,
    NAME_LIMIT = 200, /* of tags, and of fields */
};

static struct inventory_entry *get_entry(struct inventory *inventory, struct span measurement)
{
    struct inventory_entry *entry = map_get(&inventory->entries, measurement);

    if (entry != NULL)
        return entry;
    char *name = name_unescaped(measurement);
    entry = map_get(&inventory->by_name, span_of(name));
    if (entry == NULL) {
        entry = xcalloc(1, sizeof *entry);
        entry->range = NO_TIME;
        map_put(&inventory->by_name, span_of(name), entry);
        strlist_add(&inventory->names, name);
    }
    map_put(&inventory->entries, measurement, entry);
    free(name);
    return entry;
}

static void add_name(struct strlist *names, struct span written)
{
    char *name = name_unescaped(written);

    if (names->count < NAME_LIMIT && !strlist_has(names, name))
        strlist_add(names, name);
    free(name);
}

/* Returns the measurement's entry if the series is new, so that the caller adds its fields. */
static struct inventory_entry *add_points(struct inventory *inventory, struct span key,
                                          uint64_t count, struct time_range range)
{
    const struct span measurement = line_measurement(key);
    struct inventory_entry *entry = get_entry(inventory, measurement);
    struct span tags = span_after(key, measurement.length);

    entry->points += count;
    entry->range = time_range_union(entry->range, range);
    if (map_get(&entry->series, key) != NULL)
        return NULL;
    map_put(&entry->series, key, entry);
    if (entry->keys.count < KEY_LIMIT)
        strlist_add_span(&entry->keys, key);
    for (struct span name, value; line_next_tag(&tags, &name, &value);)
        add_name(&entry->tags, name);
    return entry;
}

struct inventory_reading {
    struct inventory *inventory;
    struct selection *selection;
    bool wants_minutes;
    struct file_set set;
    struct shape_table shapes;
};

static bool accept_series(struct span key, void *context)
{
    return selection_has_series(((struct inventory_reading *)context)->selection, key);
}

static bool add_line(const struct line *line, void *context)
{
    const struct inventory_reading *reading = context;
    const struct time_range time = {line->timestamp, line->timestamp};
    struct span fields = line->fields;

    if (!selection_has_time(reading->selection, line->key, line->timestamp))
        return true;
    struct inventory_entry *entry = add_points(reading->inventory, line->key, 1, time);
    for (struct field field; entry != NULL && line_next_field(&fields, &field);)
        add_name(&entry->fields, field.name);
    return true;
}

static bool add_minute(const struct minute_point *minute, void *context)
{
    const struct inventory_reading *reading = context;
    const struct time_range time = {minute->time, minute->time};

    if (!selection_has_time(reading->selection, minute->key, minute->time))
        return true;
    struct inventory_entry *entry = add_points(reading->inventory, minute->key, 1, time);
    reading->inventory->minutes = time_range_union(reading->inventory->minutes, time);
    for (size_t i = 0; entry != NULL && i < minute->count; i++)
        add_name(&entry->fields, minute->fields[i].name);
    return true;
}

/* Reduces `block` to its wanted rows. False if it is damaged. */
static bool count_rows(const struct inventory_reading *reading, const struct set_file *file,
                       const struct segment *segment, struct segment_block *block,
                       struct error *damage)
{
    const struct segment_block whole = *block;
    struct block_rows *rows = block_rows_new(segment, &whole);
    const struct archive_row *row = &rows->cursor.row;

    block->rows = 0;
    block->range = NO_TIME;
    while (block_rows_next(rows, damage)) {
        if (!time_range_has(file->wanted, row->time) ||
            (segment->tier == TIER_MINUTES && file_set_has_seconds(&reading->set, file, row)))
            continue;
        block->rows++;
        block->range = time_range_union(block->range, (struct time_range){row->time, row->time});
    }
    const bool is_intact = !rows->is_damaged;
    block_rows_free(rows);
    return is_intact;
}

static void add_blocks(struct inventory_reading *reading, const struct set_file *file,
                       const struct segment *segment)
{
    struct inventory *inventory = reading->inventory;
    const bool has_some_seconds = file_set_has_some_seconds(&reading->set, file);
    struct error damage;
    bool is_intact = true;

    for (size_t i = 0; i < segment->series_count; i++) {
        const struct segment_series *series = &segment->series[i];
        const size_t count = accept_series(series->key, reading) ? series->count : 0;
        for (size_t each = 0; each < count; each++) {
            struct segment_block block = series->blocks[each];
            if (!time_ranges_overlap(block.range, file->wanted))
                continue;
            if (has_some_seconds || block.range.first < file->wanted.first ||
                block.range.last > file->wanted.last)
                is_intact &= count_rows(reading, file, segment, &block, &damage);
            if (block.rows == 0)
                continue;
            if (segment->tier == TIER_MINUTES)
                inventory->minutes = time_range_union(inventory->minutes, block.range);
            struct inventory_entry *entry =
                add_points(inventory, series->key, block.rows, block.range);
            for (size_t field = 0; entry != NULL && field < block.shape->count; field++)
                add_name(&entry->fields, block.shape->fields[field].name);
        }
    }
    if (!is_intact)
        file_set_log_damage(file, &damage);
}

static enum fetch_result add_file(struct inventory_reading *reading, const struct set_file *file,
                                  struct buf *text, struct error *error)
{
    enum fetch_result result = FETCH_OK;
    struct segment segment;

    if (file->segment == NULL) {
        result = file_set_fetch(&reading->set, file, text, error);
        struct span rest = buf_span(text);
        for (struct line line; line_next_spooled(&rest, &line);)
            if (time_range_has(file->wanted, line.timestamp) && accept_series(line.key, reading))
                add_line(&line, reading);
    } else if (file->segment->tier == TIER_SECONDS || reading->wants_minutes) {
        result = file_set_open_segment(&reading->set, file, &reading->shapes, &segment, error);
        if (result == FETCH_OK)
            add_blocks(reading, file, &segment);
        segment_close(&segment);
    }
    return result;
}

/* Only the reader can count a point once that is there twice, or follow a drive's names. */
static enum fetch_result read_once(struct inventory_reading *reading,
                                   const struct history_query *query, struct error *error)
{
    const struct history_query each_point = {query->spool_dir,
                                             query->range,
                                             accept_series,
                                             add_line,
                                             reading,
                                             reading->wants_minutes ? add_minute : NULL,
                                             .on_progress = query->on_progress};
    enum fetch_result result = FETCH_OK;
    struct buf text = {0};

    if (!file_set_open(&reading->set, query->spool_dir, query->range, error))
        return FETCH_FAILED;
    if (reading->set.may_repeat || reading->set.archive.count == 0 ||
        reading->selection->drives.by_name.count > 0)
        return history_read(&each_point, error) ? FETCH_OK : FETCH_FAILED;
    for (size_t i = 0; i < reading->set.count && result != FETCH_GONE && result != FETCH_FAILED;
         i++)
        result = add_file(reading, &reading->set.files[i], &text, error);
    buf_free(&text);
    return result;
}

bool inventory_read(struct inventory *inventory, const struct history_query *query,
                    struct selection *selection, struct error *error)
{
    struct inventory_reading reading = {inventory, selection, query->visit_minute != NULL};
    enum fetch_result result = FETCH_GONE;

    while (result == FETCH_GONE) {
        inventory_free(inventory);
        inventory->minutes = NO_TIME;
        result = read_once(&reading, query, error);
        file_set_close(&reading.set);
    }
    shape_table_free(&reading.shapes);
    return result != FETCH_FAILED;
}

const struct inventory_entry *inventory_find(const struct inventory *inventory, const char *name)
{
    return map_get(&inventory->by_name, span_of(name));
}

static void free_entry(void *value)
{
    struct inventory_entry *entry = value;

    map_free(&entry->series, NULL);
    strlist_free(&entry->keys);
    strlist_free(&entry->tags);
    strlist_free(&entry->fields);
    free(entry);
}

void inventory_free(struct inventory *inventory)
{
    map_free(&inventory->entries, NULL);
    map_free(&inventory->by_name, free_entry);
    strlist_free(&inventory->names);
}
