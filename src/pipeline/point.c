#include "pipeline/point.h"

#include "base/log.h"

/* Points move on in pieces that stay in the processor's cache. */
#define FLUSH_SIZE (16 * KIB)

/* A note stays as it is for this long, so that a value which comes and goes is logged seldom. */
#define NOTE_TIME HOUR

enum {
    NODE_TAG_COUNT = 2
};

static const char *const NOTE_TOPICS[POINT_NOTE_COUNT] = {"range", "duplicates"};

/* Whether the note is to be written now. */
static bool note_is_due(struct collector *collector, enum point_note note)
{
    int64_t *until = &collector->writer.notes_until[note];
    const bool is_due = *until == 0;

    if (collector->tick.priming)
        return false;
    *until = collector->tick.mono + NOTE_TIME;
    return is_due;
}

void point_start_sample(struct collector *collector)
{
    struct point_writer *writer = &collector->writer;

    hash_set_clear(&writer->keys);
    for (enum point_note note = 0; note < POINT_NOTE_COUNT; note++) {
        if (writer->notes_until[note] != 0 && collector->tick.mono > writer->notes_until[note]) {
            status_remove(collector->status, NOTE_TOPICS[note]);
            writer->notes_until[note] = 0;
        }
    }
}

static const struct catalogue_entry *find_entry(const struct catalogue *catalogue, const char *name)
{
    for (size_t i = 0; i < catalogue->count; i++)
        if (strcmp(catalogue->entries[i]->measurement.name, name) == 0)
            return catalogue->entries[i];
    log_fatal("the measurement %s is not in the catalogue", name);
}

void point_key(struct collector *collector, struct series_key *key, const char *measurement,
               const struct tag *tags, size_t count)
{
    const struct catalogue_entry *entry = find_entry(&collector->catalogue, measurement);
    const struct node *node = collector->spec->node;
    struct tag *all = xcalloc(count + NODE_TAG_COUNT + node->tag_keys.count, sizeof *all);
    size_t total = 0;

    key->measurement = &entry->measurement;
    for (size_t i = 0; i < count; i++) {
        if (key->measurement->other_tags == NULL &&
            measurement_tag(key->measurement, tags[i].key) == NULL)
            log_fatal("the tag %s of %s is not in the catalogue", tags[i].key, measurement);
        all[total++] = tags[i];
    }
    if (!key->measurement->of_cluster) {
        all[total++] = (struct tag){"hostname", node->hostname};
        all[total++] = (struct tag){"server", node->server};
    }
    for (size_t i = 0; i < node->tag_keys.count; i++)
        all[total++] = (struct tag){node->tag_keys.items[i], node->tag_values.items[i]};
    key->text.length = 0;
    line_add_key(&key->text, entry->name, all, total);
    if (key->text.length > LINE_KEY_LIMIT) {
        status_alert(collector->status, "series",
                     "a series of %s is left out: its tags pass the limit of %zu bytes",
                     entry->name, LINE_KEY_LIMIT);
        key->text.length = 0;
    }
    free(all);
}

void point_begin(struct collector *collector, const struct series_key *key)
{
    struct point_writer *writer = &collector->writer;

    writer->measurement = key->measurement;
    writer->line_start = writer->text.length;
    writer->key_length = key->text.length;
    writer->separator = ' ';
    buf_add_span(&writer->text, buf_span(&key->text));
}

void point_begin_tagged(struct collector *collector, const char *measurement,
                        const struct tag *tags, size_t count)
{
    point_key(collector, &collector->writer.scratch_key, measurement, tags, count);
    point_begin(collector, &collector->writer.scratch_key);
}

static struct span current_key(const struct point_writer *writer)
{
    return (struct span){writer->text.data + writer->line_start, writer->key_length};
}

/* NULL for a field from outside, and for any field of a point with no key. */
static const struct field_info *find_field(const struct point_writer *writer, const char *name)
{
    if (writer->key_length == 0)
        return NULL;
    const struct field_info *field = measurement_field(writer->measurement, name);

    if (field == NULL && writer->measurement->other_fields == NULL)
        log_fatal("the field %s of %s is not in the catalogue", name, writer->measurement->name);
    return field;
}

static char *add_field_name(struct point_writer *writer, const char *name)
{
    const size_t length = strlen(name);
    char *at = buf_room(&writer->text, length + 2 + LINE_NUMBER_SIZE);

    *at++ = writer->separator;
    at = mempcpy(at, name, length);
    *at++ = '=';
    writer->separator = ',';
    writer->text.length = (size_t)(at - writer->text.data);
    return at;
}

char *point_number_begin(struct collector *collector, const struct field_info *field,
                         const char *name, double value)
{
    if (!isfinite(value))
        return NULL;
    if (field == NULL || quantity_allows(&field->quantity, value))
        return add_field_name(&collector->writer, name);
    if (note_is_due(collector, NOTE_RANGE))
        status_info(collector->status, NOTE_TOPICS[NOTE_RANGE],
                    "values that cannot be true are left out, such as %s=%.15g of %.*s", name,
                    value, SPAN_ARGS(current_key(&collector->writer)));
    return NULL;
}

static char *begin_number(struct collector *collector, const char *name, double value)
{
    return point_number_begin(collector, find_field(&collector->writer, name), name, value);
}

void point_rounded(struct collector *collector, const char *name, double value)
{
    char *at = begin_number(collector, name, value);

    if (at != NULL)
        point_number_end(collector, line_put_rounded(at, value));
}

void point_unsigned(struct collector *collector, const char *name, uint64_t value)
{
    char *at = begin_number(collector, name, (double)value);

    if (at != NULL)
        point_number_end(collector, line_put_unsigned(at, value));
}

void point_exact(struct collector *collector, const char *name, double value)
{
    if (begin_number(collector, name, value) != NULL)
        line_add_exact(&collector->writer.text, value);
}

void point_text(struct collector *collector, const char *name, struct span text)
{
    find_field(&collector->writer, name);
    add_field_name(&collector->writer, name);
    line_add_string(&collector->writer.text, text);
}

void point_fields(struct collector *collector, struct span fields)
{
    buf_add_char(&collector->writer.text, collector->writer.separator);
    buf_add_span(&collector->writer.text, fields);
    collector->writer.separator = ',';
}

/* The points of a sample share their timestamp, so it is turned into digits only once. */
static struct span line_ending(struct point_writer *writer, int64_t timestamp)
{
    char *ending = writer->ending;

    if (writer->ending_length == 0 || timestamp != writer->ending_timestamp) {
        writer->ending_length = (size_t)(line_put_timestamp(ending, timestamp) - ending);
        writer->ending_timestamp = timestamp;
    }
    return (struct span){ending, writer->ending_length};
}

static bool is_wanted(const struct collector *collector)
{
    return point_has_fields(collector) && collector->writer.key_length > 0 &&
           !collector->tick.priming;
}

void point_end_at(struct collector *collector, int64_t timestamp)
{
    struct point_writer *writer = &collector->writer;

    if (!is_wanted(collector)) {
        writer->text.length = writer->line_start;
        return;
    }
    buf_add_span(&writer->text, line_ending(writer, timestamp));
    writer->points++;
    if (writer->text.length >= FLUSH_SIZE)
        point_flush(collector);
}

/* The lowest number that a key does not have yet, given that it has 1 and has no gaps. */
static uint64_t next_duplicate(const struct hash_set *keys, struct span key)
{
    uint64_t taken = 1;
    uint64_t step = 1;

    for (; hash_set_has(keys, key, taken + step); step *= 2)
        taken += step;
    for (step /= 2; step > 0; step /= 2)
        taken += hash_set_has(keys, key, taken + step) ? step : 0;
    return taken + 1;
}

/* A database would keep only the last of two points with one key and time. */
static void tell_apart(struct collector *collector)
{
    struct point_writer *writer = &collector->writer;
    const struct span key = current_key(writer);
    const uint64_t number = next_duplicate(&writer->keys, key);
    const size_t key_end = writer->line_start + key.length;

    hash_set_add(&writer->keys, key, number);
    if (note_is_due(collector, NOTE_DUPLICATES))
        status_info(collector->status, NOTE_TOPICS[NOTE_DUPLICATES],
                    "several things have one name, so all but the first get the tag " DUPLICATE_TAG
                    ": %.*s",
                    SPAN_ARGS(key));
    /* InfluxDB refuses a point that has a tag twice. */
    const char *suffix = span_contains(key, "," DUPLICATE_TAG "=") ? "_" : "";
    char *fields = xstrndup(writer->text.data + key_end, writer->text.length - key_end);

    writer->text.length = key_end;
    buf_format(&writer->text, "," DUPLICATE_TAG "%s=%ju%s", suffix, (uintmax_t)number, fields);
    free(fields);
}

void point_end(struct collector *collector)
{
    struct point_writer *writer = &collector->writer;

    if (is_wanted(collector) && !hash_set_add(&writer->keys, current_key(writer), 1))
        tell_apart(collector);
    point_end_at(collector, collector->tick.timestamp);
}

void point_flush(struct collector *collector)
{
    struct point_writer *writer = &collector->writer;

    collector_forward(collector, LINES_COLLECTED, buf_span(&writer->text), writer->points);
    writer->text.length = 0;
    writer->points = 0;
}

void point_writer_free(struct point_writer *writer)
{
    buf_free(&writer->text);
    buf_free(&writer->scratch_key.text);
    hash_set_free(&writer->keys);
}
