#include "pipeline/sink/rollup.h"

#include "base/containers/map.h"
#include "line/encode.h"
#include "pipeline/sink/rollup_aggregate.h"

/* Rollups move on in pieces of this size, so that a minute's worth is never held at once. */
#define PIECE_SIZE (16 * KIB)

/* A quiet series is kept this long, so that a slow source's late points still join their minute. */
enum {
    SWEEPS_TO_FORGET = 3 * MINUTE / ROLLUP_SWEEP_INTERVAL
};

/* A series with more fields than fit is split over lines, which the database merges again. */
#define LINE_SPLIT_SIZE (256 * KIB)

/* A series with more fields than this gets an index of them, once they change their order. */
enum {
    LINEAR_SEARCH_LIMIT = 32
};

struct rollup_field {
    char *name; /* with its escapes */
    size_t length;
    int64_t timestamp; /* of its last value */
    struct aggregate aggregate;
};

struct rollup_series {
    int64_t minute; /* the start of the minute that is being aggregated */
    int64_t first_minute;
    bool unsent;
    bool revisited; /* the clock stepped back into this minute, which was sent before */
    unsigned quiet_sweeps;
    struct rollup_field *fields;
    size_t count;
    size_t capacity;
    struct map index;  /* the positions of the first `index.count` fields, by name */
    int64_t timestamp; /* of its last point */
};

struct rollup {
    struct sink sink;
    struct sink *next;
    struct map series; /* by key */
    struct buf text;   /* rollups on their way to `next` */
    size_t points;
    int64_t now;           /* during a sweep */
    int64_t latest_minute; /* during rollup_has_ended */
};

typedef void aggregate_writer(const struct aggregate *aggregate, struct span name, struct buf *out);

static int64_t minute_of(int64_t timestamp)
{
    return timestamp - timestamp % MINUTE;
}

static struct span name_of(const struct rollup_field *entry)
{
    return (struct span){entry->name, entry->length};
}

static struct rollup_series *find_series(struct rollup *rollup, struct span key, int64_t minute)
{
    struct rollup_series *series = map_get(&rollup->series, key);

    if (series == NULL) {
        series = xcalloc(1, sizeof *series);
        *series = (struct rollup_series){.minute = minute, .first_minute = minute};
        map_put(&rollup->series, key, series);
    }
    return series;
}

/* The position of a field, or the number of fields if there is none of this name. */
static size_t search_fields(struct rollup_series *series, struct span name)
{
    if (series->count <= LINEAR_SEARCH_LIMIT) {
        size_t position = 0;
        while (position < series->count && !span_equal(name_of(&series->fields[position]), name))
            position++;
        return position;
    }
    while (series->index.count < series->count) {
        size_t *position = xcalloc(1, sizeof *position);
        *position = series->index.count;
        map_put(&series->index, name_of(&series->fields[*position]), position);
    }
    const size_t *position = map_get(&series->index, name);
    return position != NULL ? *position : series->count;
}

static void add_field(struct rollup_series *series, struct span name)
{
    /* Most series are small and never change, so those get no room to spare. */
    if (series->count == series->capacity) {
        series->capacity += series->count < LINEAR_SEARCH_LIMIT ? 1 : series->count / 2;
        series->fields = xrealloc(series->fields, series->capacity, sizeof *series->fields);
    }
    series->fields[series->count++] = (struct rollup_field){
        .name = memcpy(xcalloc(name.length + 1, 1), name.data, name.length),
        .length = name.length,
    };
}

/* Fields nearly always come in the same order, so the one at `*next` is tried first. */
static struct rollup_field *find_field(struct rollup_series *series, struct span name, size_t *next)
{
    size_t position = *next;

    if (position == series->count || !span_equal(name_of(&series->fields[position]), name))
        position = search_fields(series, name);
    if (position == series->count)
        add_field(series, name);
    *next = position + 1;
    return &series->fields[position];
}

static void free_series(void *value)
{
    struct rollup_series *series = value;

    for (size_t i = 0; i < series->count; i++)
        free(series->fields[i].name);
    map_free(&series->index, free);
    free(series->fields);
    free(series);
}

/* Sending */

/* Appends a series' aggregates, and returns how many lines that took. */
static size_t add_lines(struct buf *out, struct span key, const struct rollup_series *series,
                        aggregate_writer *add_aggregate, int64_t timestamp)
{
    size_t lines = 0;

    for (size_t i = 0; i < series->count;) {
        const size_t start = out->length;
        buf_add_span(out, key);
        for (; i < series->count && out->length - start - key.length < LINE_SPLIT_SIZE; i++)
            add_aggregate(&series->fields[i].aggregate, name_of(&series->fields[i]), out);
        if (out->length == start + key.length) {
            out->length = start;
            break;
        }
        out->data[start + key.length] = ' ';
        line_add_timestamp(out, timestamp);
        lines++;
    }
    return lines;
}

static void flush_output(struct rollup *rollup)
{
    if (rollup->points > 0)
        rollup->next->write_lines(rollup->next, LINES_ROLLUP, buf_span(&rollup->text),
                                  rollup->points);
    rollup->text.length = 0;
    rollup->points = 0;
}

static void send_minute(struct rollup *rollup, struct span key, struct rollup_series *series)
{
    if (series->unsent)
        rollup->points += add_lines(&rollup->text, key, series, aggregate_print, series->minute);
    series->unsent = false;
    if (rollup->text.length >= PIECE_SIZE)
        flush_output(rollup);
}

/* Accumulating */

/* Only the fields of the last point are kept, so that names which come and go do not pile up. */
static void reset_fields(struct rollup_series *series)
{
    size_t kept = 0;

    for (size_t i = 0; i < series->count; i++) {
        struct rollup_field *field = &series->fields[i];
        field->aggregate.count = 0;
        if (field->timestamp == series->timestamp)
            series->fields[kept++] = *field;
        else
            free(field->name);
    }
    if (kept == series->count)
        return;
    map_free(&series->index, free);
    series->count = kept;
    series->capacity = kept + 1;
    series->fields = xrealloc(series->fields, series->capacity, sizeof *series->fields);
}

/* The rest of a revisited minute is not sent, since it would overwrite the complete rollup. */
static void start_minute(struct rollup_series *series, int64_t minute)
{
    series->revisited = minute < series->minute && minute >= series->first_minute;
    series->first_minute = MIN(series->first_minute, minute);
    series->minute = minute;
    reset_fields(series);
}

static void add_point(struct rollup *rollup, const struct line *line)
{
    const int64_t minute = minute_of(line->timestamp);
    struct rollup_series *series = find_series(rollup, line->key, minute);
    struct span rest = line->fields;
    size_t next = 0;

    if (minute != series->minute) {
        send_minute(rollup, line->key, series);
        start_minute(series, minute);
    }
    for (struct field field; line_next_field(&rest, &field);) {
        struct rollup_field *entry = find_field(series, field.name, &next);
        /* The database keeps one value for each timestamp, so a repeat must not count twice. */
        if (entry->aggregate.count == 0 || entry->timestamp != line->timestamp)
            aggregate_add(&entry->aggregate, &field);
        entry->timestamp = line->timestamp;
    }
    series->timestamp = line->timestamp;
    series->unsent = !series->revisited;
    series->quiet_sweeps = 0;
}

static void write_lines(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    struct rollup *rollup = CONTAINER_OF(sink, struct rollup, sink);
    struct line line;

    rollup->next->write_lines(rollup->next, kind, text, points);
    while (kind == LINES_COLLECTED && line_next_spooled(&text, &line))
        add_point(rollup, &line);
    flush_output(rollup);
}

static void commit(struct sink *sink, commit_callback *callback, void *owner)
{
    struct sink *next = CONTAINER_OF(sink, struct rollup, sink)->next;

    next->commit(next, callback, owner);
}

static const char *refusal(struct sink *sink, enum lines_kind kind)
{
    struct sink *next = CONTAINER_OF(sink, struct rollup, sink)->next;

    return next->refusal(next, kind);
}

struct rollup *rollup_new(struct sink *next)
{
    struct rollup *rollup = xcalloc(1, sizeof *rollup);

    rollup->sink = (struct sink){write_lines, commit, refusal};
    rollup->next = next;
    return rollup;
}

struct sink *rollup_sink(struct rollup *rollup)
{
    return &rollup->sink;
}

static bool sweep_series(struct span key, void *value, void *context)
{
    struct rollup *rollup = context;
    struct rollup_series *series = value;
    const bool gone = series->quiet_sweeps == SWEEPS_TO_FORGET;

    if (gone || (series->quiet_sweeps > 0 && series->minute < minute_of(rollup->now)))
        send_minute(rollup, key, series);
    series->quiet_sweeps++;
    if (gone)
        free_series(series);
    return !gone;
}

void rollup_sweep(struct rollup *rollup, int64_t now)
{
    rollup->now = now;
    map_filter(&rollup->series, sweep_series, rollup);
    flush_output(rollup);
}

static bool find_latest_minute(struct span key, void *value, void *context)
{
    struct rollup *rollup = context;
    const struct rollup_series *series = value;

    (void)key;
    rollup->latest_minute = MAX(rollup->latest_minute, series->minute);
    return true;
}

bool rollup_has_ended(struct rollup *rollup, int64_t now)
{
    rollup->latest_minute = INT64_MIN;
    map_filter(&rollup->series, find_latest_minute, rollup);
    return rollup->latest_minute < minute_of(now);
}

static bool drain_series(struct span key, void *series, void *rollup)
{
    send_minute(rollup, key, series);
    return true;
}

void rollup_drain(struct rollup *rollup)
{
    map_filter(&rollup->series, drain_series, rollup);
    flush_output(rollup);
}

/* Saving: lines for each series, with the timestamp of its last point */

static bool save_series(struct span key, void *value, void *out)
{
    const struct rollup_series *series = value;
    int64_t last = series->minute;

    for (size_t i = 0; i < series->count; i++)
        if (series->fields[i].aggregate.count > 0)
            last = MAX(last, series->fields[i].timestamp);
    if (series->unsent)
        add_lines(out, key, series, aggregate_save, last);
    return true;
}

void rollup_save(struct rollup *rollup, struct buf *out)
{
    map_filter(&rollup->series, save_series, out);
}

static bool restore_series(struct rollup *rollup, const struct line *line)
{
    struct rollup_series *series = find_series(rollup, line->key, minute_of(line->timestamp));
    size_t next = 0;

    series->unsent = true;
    series->quiet_sweeps = 1;
    series->timestamp = line->timestamp;
    for (struct span fields = line->fields; fields.length > 0;) {
        struct aggregate aggregate;
        struct span name;
        if (!aggregate_restore(&fields, &aggregate, &name))
            return false;
        struct rollup_field *entry = find_field(series, name, &next);
        entry->aggregate = aggregate;
        entry->timestamp = line->timestamp;
    }
    return true;
}

/* Release 1.0 saved lines of any length, which line_parse would refuse. */
static bool next_saved_line(struct span *saved, struct line *line)
{
    const char *end = memchr(saved->data, '\n', saved->length);
    const char *problem = NULL;

    if (end != NULL && (size_t)(end - saved->data) >= LINE_LENGTH_LIMIT)
        return line_next_spooled(saved, line);
    return line_parse(saved, line, &problem) == LINE_POINT && line->has_timestamp;
}

bool rollup_restore(struct rollup *rollup, struct span saved)
{
    while (saved.length > 0) {
        struct line line;
        if (!next_saved_line(&saved, &line) || !restore_series(rollup, &line))
            return false;
    }
    return true;
}

void rollup_free(struct rollup *rollup)
{
    map_free(&rollup->series, free_series);
    buf_free(&rollup->text);
    free(rollup);
}
