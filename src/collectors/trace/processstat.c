/* processstat: the processes that do the most I/O, and on which device. */
#include <inttypes.h>

#include "collectors/trace/process_tracer.h"
#include "collectors/trace/trace.h"
#include "host/cgroup_names.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"comm", "The process's name, of which the kernel keeps 15 bytes"},
    {"cgroup", "Its path in the version 2 hierarchy, or id:N if that was removed before the sample"},
    {"device", "The kernel's name. I/O on a volume is counted again on what lies below it"},
    {0},
};

static const struct field_info FIELDS[] = {
    {"reads", RATE(PER_SECOND), "Reads submitted, before any are merged"},
    {"writes", RATE(PER_SECOND), "The same for writes"},
    {"read_bytes", RATE(BYTES_PER_SECOND), "Bytes read"},
    {"write_bytes", RATE(BYTES_PER_SECOND), "Bytes written"},
    {"wait", GAUGE(MILLISECONDS), "Mean time from submission to end. Left out if none has ended"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"processstat", "The 20 pairs of a process and a device with the most I/O",
     TAG_LIST, FIELDS},
    {0},
};
/* clang-format on */

#define OVERFLOW_TOPIC "processes"

enum {
    POINT_LIMIT = 20,
};

/* The ways in which a process can be doing much. On a slow drive, only the last may show it. */
enum load {
    LOAD_OPERATIONS,
    LOAD_BYTES,
    LOAD_TIME,
    LOAD_COUNT,
};

struct process_row {
    struct process_key key;
    struct process_counts counts;
    double share; /* its largest of the node's loads */
};

struct processstat {
    struct process_tracer *tracer;
    struct cgroup_names cgroups;
    int64_t sampled; /* monotonic time */
    uint64_t overflows;

    /* Of this sample. */
    struct process_row *rows;
    size_t count;
    size_t capacity;
};

static double mean_time(const struct process_counts *counts)
{
    return counts->timed > 0 ? (double)counts->time / (double)counts->timed : NAN;
}

static double load_of(const struct process_counts *counts, enum load load)
{
    const __u64 *amounts = load == LOAD_BYTES ? counts->bytes : counts->operations;

    return (double)(load == LOAD_TIME ? counts->time : amounts[BLOCK_READ] + amounts[BLOCK_WRITE]);
}

static void add_row(const struct process_key *key, const struct process_counts *counts, void *owner)
{
    struct collector *collector = owner;
    struct processstat *state = collector->state;
    struct process_row row = {*key, *counts};

    if (!collector_selects(collector, row.counts.device))
        return;
    /* A worker's name has its CPU and its number, which say nothing. After a name is garbage. */
    size_t length = strnlen(row.key.comm, sizeof row.key.comm - 1);
    if (length == sizeof row.key.comm - 1)
        length = text_whole_characters((struct span){row.key.comm, length}).length;
    if (strncmp(row.key.comm, "kworker/", strlen("kworker/")) == 0)
        length = strlen("kworker");
    memset(row.key.comm + length, 0, sizeof row.key.comm - length);
    state->rows = xgrow(state->rows, state->count, &state->capacity, sizeof row);
    state->rows[state->count++] = row;
}

static int compare_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct process_key));
}

static int compare_shares(const void *left, const void *right)
{
    const double left_share = ((const struct process_row *)left)->share;
    const double right_share = ((const struct process_row *)right)->share;

    return (left_share < right_share) - (left_share > right_share);
}

static void merge_equal_rows(struct processstat *state)
{
    size_t last = 0;

    qsort(state->rows, state->count, sizeof *state->rows, compare_keys);
    for (size_t i = 1; i < state->count; i++) {
        const struct process_counts *more = &state->rows[i].counts;
        struct process_counts *sum = &state->rows[last].counts;
        if (compare_keys(&state->rows[last], &state->rows[i]) != 0) {
            state->rows[++last] = state->rows[i];
            continue;
        }
        for (size_t op = 0; op < DIRECTION_COUNT; op++) {
            sum->operations[op] += more->operations[op];
            sum->bytes[op] += more->bytes[op];
        }
        sum->timed += more->timed;
        sum->time += more->time;
    }
    state->count = last + 1;
}

static void rank_rows(struct processstat *state)
{
    for (enum load load = 0; load < LOAD_COUNT; load++) {
        double total = 0;
        for (size_t i = 0; i < state->count; i++)
            total += load_of(&state->rows[i].counts, load);
        for (size_t i = 0; total > 0 && i < state->count; i++) {
            struct process_row *row = &state->rows[i];
            row->share = fmax(row->share, load_of(&row->counts, load) / total);
        }
    }
    qsort(state->rows, state->count, sizeof *state->rows, compare_shares);
}

static void write_point(struct collector *collector, const struct process_row *row, double elapsed)
{
    struct processstat *state = collector->state;
    const struct process_counts *counts = &row->counts;
    struct buf comm = {0};

    text_add_storable(&comm, span_of(row->key.comm));
    const struct tag tags[] = {
        {"comm", buf_text(&comm)},
        {"cgroup", cgroup_names_get(&state->cgroups, row->key.cgroup, (int64_t)counts->began)},
        {"device", counts->device},
    };

    point_begin_tagged(collector, "processstat", tags, COUNT_OF(tags));
    point_rounded(collector, "reads", (double)counts->operations[BLOCK_READ] / elapsed);
    point_rounded(collector, "writes", (double)counts->operations[BLOCK_WRITE] / elapsed);
    point_rounded(collector, "read_bytes", (double)counts->bytes[BLOCK_READ] / elapsed);
    point_rounded(collector, "write_bytes", (double)counts->bytes[BLOCK_WRITE] / elapsed);
    point_rounded(collector, "wait", mean_time(counts) / MILLISECOND);
    point_end(collector);
    buf_free(&comm);
}

static void note_overflows(struct collector *collector)
{
    struct processstat *state = collector->state;
    const uint64_t overflows = process_tracer_overflows(state->tracer);

    if (overflows != state->overflows)
        status_alert(
            collector->status, OVERFLOW_TOPIC,
            "more than %d pairs of a process and a device did I/O in the last interval, so "
            "%" PRIu64 " operations were not counted; shorten the interval",
            PROCESS_ROW_LIMIT, overflows - state->overflows);
    else
        status_clear(collector->status, OVERFLOW_TOPIC);
    state->overflows = overflows;
}

static enum sample_result sample_processstat(struct collector *collector, struct error *error)
{
    struct processstat *state = collector->state;
    const double elapsed = (double)(collector->tick.mono - state->sampled) / SECOND;

    state->sampled = collector->tick.mono;
    state->count = 0;
    if (!process_tracer_take(state->tracer, add_row, collector, error))
        return SAMPLE_FAILED;
    note_overflows(collector);
    if (collector->tick.priming || state->count == 0)
        return SAMPLE_DONE;
    merge_equal_rows(state);
    rank_rows(state);
    for (size_t i = 0; i < state->count && i < POINT_LIMIT; i++)
        write_point(collector, &state->rows[i], elapsed);
    return SAMPLE_DONE;
}

static bool open_processstat(struct collector *collector, struct error *error)
{
    struct processstat *state = collector->state;

    cgroup_names_open(&state->cgroups, collector->root->path);
    state->tracer = process_tracer_attach(collector->root, error);
    return state->tracer != NULL || collector_unavailable(error);
}

static void close_processstat(struct collector *collector)
{
    struct processstat *state = collector->state;

    process_tracer_free(state->tracer);
    cgroup_names_free(&state->cgroups);
    free(state->rows);
}

const struct collector_type PROCESSSTAT = {
    .name = "processstat",
    .stays_local = true, /* its series have no bound */
    .measurements = MEASUREMENTS,
    .automatic = true,
    .interval = "10s",
    .exclude = TRACE_EXCLUDE,
    .capabilities = TRACE_CAPABILITIES,
    .state_size = sizeof(struct processstat),
    .open = open_processstat,
    .sample = sample_processstat,
    .close = close_processstat,
};
