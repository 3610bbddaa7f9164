/* Turning lines into a sample set. Every byte of a backlog passes through here. */
#include "base/clock.h"
#include "send/protocol/prometheus/sample_set.h"

/* Each field repeats the labels of its line, so a legal line could take gigabytes. */
#define LINE_SIZE_LIMIT (16 * MIB)

#define TOO_LARGE \
    "remote write repeats the tags for each field, which would make this point larger than 16 MiB"
#define ONLY_STRINGS "remote write carries only numbers, and these points have only strings"

enum {
    MIN_FIELD_SIZE = 4, /* as in "a=1," */
};

/* A numeric field of the last line of a series. The next line nearly always has the same. */
struct known_field {
    struct span name; /* with its "=" */
    uint32_t metric;
};

/* The lines that have one series key. */
struct series_reader {
    uint32_t number;
    struct known_field *fields;
    size_t field_count;
    size_t field_capacity;

    struct span last_fields; /* of its last line, as text */
    uint32_t last_line;
    size_t last_samples; /* where that line's samples start */
};

/* A metric's `end` counts its samples, until they are put in order. */
struct set_reader {
    struct sample_set *set;
    uint32_t number; /* of the set, in the metric log */
    struct map series;
    size_t series_capacity;
    size_t metric_capacity;
    struct sample *samples; /* in the order of the lines */
    size_t sample_count;
    size_t sample_capacity;
};

static void settle_line(const struct sample_set *set, uint32_t line, enum fate fate,
                        const char *why)
{
    outcome_set(set->outcome, line, fate);
    outcome_explain(set->outcome, fate, why);
}

static struct series_reader *get_series(struct set_reader *reader, const struct line *line)
{
    struct sample_set *set = reader->set;
    struct series_reader *series = map_get(&reader->series, line->key);

    if (series == NULL) {
        series = xcalloc(1, sizeof *series);
        series->number = (uint32_t)set->series_count;
        map_put(&reader->series, line->key, series);
        set->series =
            xgrow(set->series, set->series_count, &reader->series_capacity, sizeof *set->series);
        set->series[set->series_count++] = metric_labels_encode(line, &set->labels);
    }
    return series;
}

static void free_series(void *value)
{
    struct series_reader *series = value;

    free(series->fields);
    free(series);
}

/* Lines that are spelled differently share a metric if their final name and labels are the same. */
static uint32_t get_metric(struct set_reader *reader, const struct series_reader *series,
                           const struct line *line, struct span field)
{
    struct sample_set *set = reader->set;
    const struct metric_name *name = metric_names_get(&set->names, line, field);
    const uint64_t hashes[] = {htole64(name->hash), htole64(set->series[series->number].hash)};
    const uint32_t record =
        metric_log_find(set->log, span_hash((struct span){(const char *)hashes, sizeof hashes}));
    struct metric_state *state = &set->log->states[record];

    if (state->set != reader->number) {
        state->set = reader->number;
        state->number = (uint32_t)set->metric_count;
        set->metrics =
            xgrow(set->metrics, set->metric_count, &reader->metric_capacity, sizeof *set->metrics);
        set->metrics[set->metric_count++] = (struct metric){name, series->number, record};
    }
    return state->number;
}

static bool is_too_large(const struct sample_set *set, const struct series_reader *series,
                         const struct line *line)
{
    const struct encoded_labels *labels = &set->series[series->number];
    const size_t repeated = labels->end - labels->start + line->measurement.length;
    struct span rest = line->fields;
    size_t count = 0;

    if (repeated * (rest.length / MIN_FIELD_SIZE) <= LINE_SIZE_LIMIT)
        return false;
    for (struct field field; line_next_field(&rest, &field);)
        count++;
    return repeated * count > LINE_SIZE_LIMIT;
}

static uint64_t bits_of(double value)
{
    uint64_t bits = 0;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Takes the next field as the one at `position` of its series. False if it is a string. */
static bool read_other_field(struct set_reader *reader, struct series_reader *series,
                             const struct line *line, size_t position, struct span *rest,
                             double *value)
{
    struct field field;

    line_next_field(rest, &field);
    if (field.type == FIELD_STRING)
        return false;
    *value = line_field_number(&field);

    const struct span name = {field.name.data, field.name.length + 1};
    if (position < series->field_count && span_equal(series->fields[position].name, name))
        return true;
    series->fields =
        xgrow(series->fields, position, &series->field_capacity, sizeof *series->fields);
    series->fields[position] =
        (struct known_field){name, get_metric(reader, series, line, field.name)};
    series->field_count = MAX(series->field_count, position + 1);
    return true;
}

/* Returns how many samples it has written to `out`. */
static uint32_t read_fields(struct set_reader *reader, struct series_reader *series,
                            const struct line *line, uint32_t index, struct sample *out)
{
    uint32_t count = 0;

    for (struct span rest = line->fields; rest.length > 0 && rest.data[0] != ' ';) {
        double value = 0;
        if ((count < series->field_count &&
             line_take_plain_field(&rest, series->fields[count].name, &value)) ||
            read_other_field(reader, series, line, count, &rest, &value)) {
            out[count] = (struct sample){bits_of(value), index, series->fields[count].metric};
            count++;
        } else {
            reader->set->lines[index].strings++;
        }
    }
    return count;
}

/* An idle device repeats its line, which then need not be parsed. */
static uint32_t repeat_fields(const struct set_reader *reader, const struct series_reader *series,
                              uint32_t index, struct sample *out)
{
    struct sample_line *lines = reader->set->lines;
    const struct sample *last = reader->samples + series->last_samples;
    const uint32_t count = lines[series->last_line].unsettled;

    for (uint32_t i = 0; i < count; i++)
        out[i] = (struct sample){last[i].value, index, last[i].link};
    lines[index].strings = lines[series->last_line].strings;
    return count;
}

static void set_time(struct sample_line *lines, uint32_t index, int64_t timestamp)
{
    struct sample_line *line = &lines[index];

    line->time = timestamp / MILLISECOND - (timestamp % MILLISECOND < 0 ? 1 : 0);
    line->nanosecond = (int32_t)(timestamp % MILLISECOND);
    line->frame =
        index > 0 && line[-1].time == line->time ? line[-1].frame : write_request_frame(line->time);
}

static void read_line(struct set_reader *reader, const struct line *line, uint32_t index)
{
    struct sample_set *set = reader->set;
    struct series_reader *series = get_series(reader, line);
    const size_t most = reader->sample_count + line->fields.length;

    set_time(set->lines, index, line->timestamp);
    if (is_too_large(set, series, line)) {
        settle_line(set, index, FATE_REFUSED, TOO_LARGE);
        return;
    }
    if (most > reader->sample_capacity) {
        reader->sample_capacity = 2 * most;
        reader->samples = xrealloc(reader->samples, 2 * most, sizeof *reader->samples);
    }
    struct sample *out = reader->samples + reader->sample_count;
    const uint32_t count =
        series->last_fields.length > 0 && span_equal(line->fields, series->last_fields)
            ? repeat_fields(reader, series, index, out)
            : read_fields(reader, series, line, index, out);

    for (uint32_t i = 0; i < count; i++)
        set->metrics[out[i].link].end++;
    set->lines[index].unsettled = count;
    series->last_fields = line->fields;
    series->last_line = index;
    series->last_samples = reader->sample_count;
    reader->sample_count += count;
    if (count == 0) {
        set->outcome->skipped_fields += set->lines[index].strings;
        settle_line(set, index, FATE_REJECTED, ONLY_STRINGS);
    }
}

/* Putting the samples in order */

/* A counting sort by metric, which keeps the order of the lines. */
static void gather_samples(const struct set_reader *reader)
{
    struct sample_set *set = reader->set;
    uint32_t start = 0;

    set->samples = xrealloc(NULL, reader->sample_count, sizeof *set->samples);
    for (struct metric *metric = set->metrics; metric < set->metrics + set->metric_count;
         metric++) {
        const uint32_t count = metric->end;
        metric->next = metric->end = start;
        start += count;
    }
    for (size_t i = 0; i < reader->sample_count; i++) {
        const struct sample sample = reader->samples[i];
        set->samples[set->metrics[sample.link].end++] = (struct sample){sample.value, sample.line};
    }
}

static int compare_samples(const void *left, const void *right, void *context)
{
    const struct sample_line *lines = context;
    const struct sample *one = left;
    const struct sample *other = right;

    if (lines[one->line].time != lines[other->line].time)
        return lines[one->line].time < lines[other->line].time ? -1 : 1;
    return (one->line > other->line) - (one->line < other->line);
}

static bool times_rise(const struct sample_set *set, const struct metric *metric)
{
    for (uint32_t i = metric->next + 1; i < metric->end; i++)
        if (sample_time(set, i) <= sample_time(set, i - 1))
            return false;
    return true;
}

/*
 * A server would take the first of several samples in one millisecond, and drop the others with no
 * word. An exact repeat of a point is no loss, and shares the fate of the first.
 */
static void set_rivals_aside(struct sample_set *set, struct metric *metric)
{
    uint32_t end = metric->next + 1;

    for (uint32_t i = end; i < metric->end; i++) {
        const struct sample sample = set->samples[i];
        const struct sample kept = set->samples[end - 1];
        if (set->lines[sample.line].time != set->lines[kept.line].time ||
            (sample.value == kept.value &&
             set->lines[sample.line].nanosecond == set->lines[kept.line].nanosecond)) {
            set->samples[end++] = sample;
        } else {
            set->rivals = xgrow(set->rivals, set->rival_count, &set->rival_capacity, sizeof sample);
            set->rivals[set->rival_count++] = (struct sample){sample.value, sample.line, kept.link};
            set->samples[end - 1].link = (uint32_t)set->rival_count;
        }
    }
    metric->end = end;
}

static int compare_metrics(const void *left, const void *right)
{
    const struct metric *one = left;
    const struct metric *other = right;

    if (one->series != other->series)
        return one->series < other->series ? -1 : 1;
    return (one->next > other->next) - (one->next < other->next);
}

static void order_metrics(struct sample_set *set)
{
    bool by_series = true;

    for (struct metric *metric = set->metrics; metric < set->metrics + set->metric_count;
         metric++) {
        by_series = by_series && (metric == set->metrics || metric[-1].series <= metric->series);
        if (times_rise(set, metric))
            continue;
        qsort_r(set->samples + metric->next, metric->end - metric->next, sizeof *set->samples,
                compare_samples, set->lines);
        set_rivals_aside(set, metric);
    }
    if (!by_series)
        qsort(set->metrics, set->metric_count, sizeof *set->metrics, compare_metrics);
}

void sample_set_read(struct sample_set *set, struct span text, int64_t now)
{
    const size_t count = set->outcome->line_count;
    struct set_reader reader = {set, ++set->log->sets};
    uint32_t index = 0;

    set->names = (struct metric_names){set->log, now};
    set->lines = xcalloc(count, sizeof *set->lines);
    for (struct line line; index < count && line_next_spooled(&text, &line); index++)
        read_line(&reader, &line, index);
    for (; index < count; index++)
        settle_line(set, index, FATE_REFUSED, "its file has a line that is not line protocol");
    map_free(&reader.series, free_series);
    gather_samples(&reader);
    free(reader.samples);
    order_metrics(set);
}
