#include "archive/intake.h"

#include "archive/format/minute.h"
#include "line/series_selector.h"

/* Rows may take this much, and more for each series, so that a block has more than a few. */
#define ROW_ALLOWANCE (2 * MIB)
#define ALLOWANCE_PER_SERIES ((size_t)256)

/* For keys and the names of fields. */
#define NAME_ALLOWANCE (32 * MIB)

/*
 * A row is its time, as the change of the step from one row to the next; then REPEAT, or its
 * shape's index plus 1 and its values. A value is its decimals and digits, or TEXT and its bytes.
 */
enum {
    REPEAT = 0,
    TEXT = DIGIT_LIMIT + 1,
};

struct intake_series {
    struct intake_series *successor; /* the one whose line came after this one's last */
    bool is_wanted;
    uint64_t place; /* among the series of the file */
    struct buf rows;
    size_t row_count;
    size_t value_count;

    /* Of the last row. */
    const struct shape *shape;
    struct buf fields;
    int64_t time;
    int64_t step;

    size_t key_length;
    char key[];
};

static struct span key_of(const struct intake_series *series)
{
    return (struct span){series->key, series->key_length};
}

static struct intake_series *find_series(struct intake *intake, const struct line *line)
{
    struct intake_series *series = map_get(&intake->by_key, line->key);

    if (series != NULL)
        return series;
    char *measurement = name_unescaped(line->measurement);

    series = xcalloc(1, sizeof *series + line->key.length);
    series->is_wanted = strlist_matches(intake->measurements, measurement);
    series->key_length = line->key.length;
    memcpy(series->key, line->key.data, line->key.length);
    free(measurement);
    /* The next series of a measurement most likely has the same fields. */
    series->shape = intake->latest != NULL ? intake->latest->shape : NULL;
    map_put(&intake->by_key, line->key, series);
    intake->series =
        xgrow(intake->series, intake->count, &intake->capacity, sizeof(struct intake_series *));
    intake->series[intake->count++] = series;
    intake->key_size += line->key.length;
    intake->has_skipped = intake->has_skipped || !series->is_wanted;
    return series;
}

static inline void pack_value(struct buf *out, const struct field_value *value)
{
    pack_unsigned(out, value->text != NULL ? TEXT : value->decimals);
    if (value->text != NULL)
        pack_bytes(out, value_text(value));
    else
        pack_signed(out, value->digits);
}

static inline bool skip_byte(struct span *rest, char byte)
{
    if (rest->length == 0 || rest->data[0] != byte)
        return false;
    *rest = span_after(*rest, 1);
    return true;
}

/* The usual case: plain numbers, under the same names as last time. */
static bool pack_plain_row(struct buf *out, const struct shape *shape, struct span fields)
{
    pack_unsigned(out, shape->index + 1);
    for (size_t i = 0; i < shape->count; i++) {
        const struct shape_field *field = &shape->fields[i];
        struct field_value value;
        if ((i > 0 && !skip_byte(&fields, ',')) || field->type > FIELD_UNSIGNED ||
            fields.length < field->name.length ||
            memcmp(fields.data, field->name.data, field->name.length) != 0)
            return false;
        fields = span_after(fields, field->name.length);
        if (!skip_byte(&fields, '=') || !value_take_plain(&fields, &value) ||
            (field->suffix != 0 && !skip_byte(&fields, field->suffix)))
            return false;
        pack_value(out, &value);
    }
    return fields.length == 0;
}

/* Returns the row's shape, or NULL if the line is not valid. */
static const struct shape *pack_any_row(struct buf *out, struct shape_table *shapes,
                                        struct span fields)
{
    struct buf text = {0};
    struct span rest = fields;
    struct field field;

    /* In a line that is not valid, the scanner may make no progress. It then finds no name. */
    while (line_next_field(&rest, &field) && field.name.length > 0)
        shape_text_add(&text, &field);
    const struct shape *shape = rest.length == 0 ? shape_table_get(shapes, buf_span(&text)) : NULL;
    buf_free(&text);
    if (shape == NULL)
        return NULL;
    pack_unsigned(out, shape->index + 1);
    for (size_t i = 0; i < shape->count && line_next_field(&fields, &field); i++) {
        field.value.length -= shape->fields[i].suffix != 0 ? 1 : 0;
        const struct field_value value = value_of_field(field.value);
        pack_value(out, &value);
    }
    return shape;
}

static bool pack_fields(struct intake *intake, struct intake_series *series, struct span fields)
{
    struct buf *out = &series->rows;
    const size_t start = out->length;

    if (series->row_count > 0 && span_equal(fields, buf_span(&series->fields))) {
        pack_unsigned(out, REPEAT);
        return true;
    }
    if (series->shape == NULL || !pack_plain_row(out, series->shape, fields)) {
        out->length = start;
        series->shape = pack_any_row(out, &intake->shapes, fields);
        if (series->shape == NULL)
            return false;
    }
    series->value_count += series->shape->count;
    series->fields.length = 0;
    buf_add_span(&series->fields, fields);
    return true;
}

static void add_row(struct intake *intake, struct intake_series *series, const struct line *line)
{
    const size_t start = series->rows.length;
    const int64_t step = wrapping_difference(line->timestamp, series->time);

    pack_signed(&series->rows, wrapping_difference(step, series->step));
    if (!pack_fields(intake, series, line->fields)) {
        series->rows.length = start;
        return;
    }
    /* A batch may begin in the middle of a sample, so the next one shows the order of the series.
     */
    if (intake->row_count++ == 0)
        intake->first_time = line->timestamp;
    if (series->row_count == 0 || (series->time == intake->first_time && step > 0))
        series->place = intake->row_count;
    series->time = line->timestamp;
    series->step = step;
    series->row_count++;
    intake->row_size += series->rows.length - start;
}

/* A collector writes its series in the same order each time, which spares looking them up. */
void intake_add(struct intake *intake, struct span text)
{
    while (text.length > 0) {
        struct intake_series *series = intake->latest != NULL ? intake->latest->successor : NULL;
        struct line line;
        if (series == NULL || !line_take_with_key(&text, key_of(series), &line)) {
            if (!line_next_spooled(&text, &line) || line.key.length == 0)
                continue;
            series = find_series(intake, &line);
        }
        if (intake->latest != NULL)
            intake->latest->successor = series;
        intake->latest = series;
        if (series->is_wanted)
            add_row(intake, series, &line);
    }
}

bool intake_is_full(const struct intake *intake)
{
    return intake->row_size >= ROW_ALLOWANCE + intake->count * ALLOWANCE_PER_SERIES ||
           intake->key_size + intake->shapes.size >= NAME_ALLOWANCE;
}

/* Each row's `order` is its place in the order of arrival. Returns whether that is time order. */
static bool unpack_rows(const struct intake *intake, const struct intake_series *series,
                        struct archive_row *rows, struct field_value *values)
{
    struct unpacker in = {buf_span(&series->rows)};
    struct archive_row row = {series->shape};
    int64_t step = 0;
    bool is_sorted = true;

    for (size_t i = 0; i < series->row_count; i++, row.order++) {
        step = wrapping_sum(step, unpack_signed(&in));
        row.time = wrapping_sum(row.time, step);
        const uint64_t shape = unpack_unsigned(&in);
        if (shape != REPEAT) {
            row.shape = intake->shapes.items[shape - 1];
            row.values = values;
            for (size_t field = 0; field < row.shape->count; field++) {
                const uint8_t decimals = (uint8_t)unpack_unsigned(&in);
                *values++ = decimals == TEXT
                                ? value_of_text(unpack_bytes(&in))
                                : (struct field_value){unpack_signed(&in), .decimals = decimals};
            }
        }
        is_sorted = is_sorted && (i == 0 || rows[i - 1].time <= row.time);
        rows[i] = row;
    }
    return is_sorted;
}

static int compare_rows(const void *left, const void *right)
{
    const struct archive_row *one = left;
    const struct archive_row *other = right;

    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return one->order < other->order ? -1 : 1;
}

/* Rows that repeat their values within a minute, as those of an idle drive do, are added at once.
 */
static void write_minutes(struct segment_writer *writer, const struct archive_row *rows,
                          size_t count, int64_t number)
{
    struct field_value *columns = NULL;
    size_t capacity = 0;

    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct archive_row *row = &rows[first];
        const int64_t minute = minute_of(row->time);
        for (end++;
             end < count && rows[end].values == row->values && minute_of(rows[end].time) == minute;)
            end++;
        if (row->shape->count > capacity) {
            capacity = row->shape->count;
            columns = xrealloc(columns, capacity * MINUTE_COLUMNS, sizeof *columns);
        }
        size_t repeats = end - first;
        if (!minute_of_points(row, repeats, columns)) {
            minute_of_points(row, 1, columns);
            for (; repeats > 1; repeats--)
                segment_add(writer, &(struct archive_row){row->shape, minute, number, columns});
        }
        segment_add(writer, &(struct archive_row){row->shape, minute, number, columns});
    }
    free(columns);
}

static int compare_places(const void *left, const void *right)
{
    const uint64_t one = (*(struct intake_series *const *)left)->place;
    const uint64_t other = (*(struct intake_series *const *)right)->place;

    return (one > other) - (one < other);
}

void intake_write(struct intake *intake, struct segment_writer *const writers[TIER_COUNT],
                  int64_t number)
{
    if (intake->count > 1)
        qsort(intake->series, intake->count, sizeof(struct intake_series *), compare_places);
    for (size_t i = 0; i < intake->count; i++) {
        const struct intake_series *series = intake->series[i];
        struct archive_row *rows = xrealloc(NULL, series->row_count, sizeof *rows);
        struct field_value *values = xrealloc(NULL, series->value_count, sizeof *values);
        size_t count = 0;

        if (!unpack_rows(intake, series, rows, values))
            qsort(rows, series->row_count, sizeof *rows, compare_rows);
        for (size_t row = 0; row < series->row_count; row++)
            if (writers[TIER_SECONDS] == NULL || segment_add(writers[TIER_SECONDS], &rows[row]))
                rows[count++] = rows[row];
        if (writers[TIER_MINUTES] != NULL)
            write_minutes(writers[TIER_MINUTES], rows, count, number);
        for (enum tier tier = 0; tier < TIER_COUNT; tier++)
            if (writers[tier] != NULL)
                segment_end_series(writers[tier], key_of(series));
        free(values);
        free(rows);
    }
}

void intake_clear(struct intake *intake)
{
    for (size_t i = 0; i < intake->count; i++) {
        buf_free(&intake->series[i]->rows);
        buf_free(&intake->series[i]->fields);
        free(intake->series[i]);
    }
    free(intake->series);
    map_free(&intake->by_key, NULL);
    shape_table_free(&intake->shapes);
    *intake = (struct intake){intake->measurements};
}
