#include "probe/result/merge.h"

#include <math.h>

#include "base/clock.h"
#include "base/containers/map.h"

enum {
    WIDENING = 10,
    LEAST_WIDE_LIMIT = 1000,
};

/* A row of the sum, while parts are being added. */
struct merged_row {
    size_t index;
    double covered; /* the sum of bound_of for the parts that have it */
    double weight;  /* of its average, if that is a latency */
};

struct merger {
    struct result *sum;
    struct map rows;
    struct buf key;
    uint64_t most_groups;
};

/*
 * Version 1.0 refuses a query that selects errors. A host sends all of a row's counters whatever is
 * selected, so the name can be left out, unless rows are sorted by it.
 */
static void drop_errors_value(struct query *query)
{
    size_t kept = 0;

    if (!query->source->always_counts_errors || query->sort.kind == VALUE_ERRORS)
        return;
    for (size_t i = 0; i < query->value_count; i++)
        if (query->values[i].kind != VALUE_ERRORS)
            query->values[kept++] = query->values[i];
    if (kept == 0)
        query->values[kept++] = query->sort;
    query->value_count = kept;
}

void merge_widen(struct query *wide, const struct query *query)
{
    query_copy(wide, query);
    drop_errors_value(wide);
    if (query->limit > 0 && query->limit < INT32_MAX / WIDENING)
        wide->limit = MAX(query->limit * WIDENING, LEAST_WIDE_LIMIT);
}

bool merge_accepts(const struct query *query, const struct result *part)
{
    const struct query *other = &part->query;
    bool same = other->source == query->source && other->group_count == query->group_count &&
                other->moving == query->moving &&
                strcmp(other->sort.name.text, query->sort.name.text) == 0;

    for (size_t i = 0; same && i < query->group_count; i++)
        same = other->groups[i] == query->groups[i];
    return same;
}

/* The most that a group can have had on a host that does not list it, in result_error_value. */
static double bound_of(const struct result *part)
{
    const struct query *query = &part->query;
    double cut_off = 0;

    if (part->count > 0 && part->groups > part->count) {
        /* An order by latency says nothing of how busy the rest were. */
        cut_off = query_sorts_by_latency(query)
                      ? (double)part->events * (double)query->sample
                      : MAX(result_rank(part, &part->rows[part->count - 1]), 0);
        if (!query_sorts_by_latency(query) && (query->moving || !value_is_total(&query->sort)))
            cut_off *= (double)part->duration / SECOND;
    }
    return part->error_bound + ceil(cut_off);
}

static struct merged_row *find_row(struct merger *merger, const struct row *row)
{
    const size_t key_count = merger->sum->query.group_count;

    merger->key.length = 0;
    for (size_t i = 0; i < key_count; i++) {
        if (row->keys[i] != NULL)
            buf_format(&merger->key, "=%s", row->keys[i]);
        buf_add_char(&merger->key, '\0');
    }
    struct merged_row *merged = map_get(&merger->rows, buf_span(&merger->key));
    if (merged != NULL)
        return merged;

    merged = xcalloc(1, sizeof *merged);
    merged->index = merger->sum->count;
    map_put(&merger->rows, buf_span(&merger->key), merged);
    struct row *added = result_add_row(merger->sum);
    for (size_t i = 0; i < key_count; i++)
        added->keys[i] = row->keys[i] != NULL ? xstrdup(row->keys[i]) : NULL;
    return merged;
}

static void add_row(struct merger *merger, const struct row *row, double bound)
{
    struct merged_row *merged = find_row(merger, row);
    struct row *sum = &merger->sum->rows[merged->index];

    counters_add(&sum->counters, &row->counters);
    sum->error += row->error;
    merged->covered += bound;
    if (row->histogram != NULL) {
        if (sum->histogram == NULL)
            sum->histogram = xcalloc(1, sizeof *sum->histogram);
        histogram_add(sum->histogram, row->histogram);
    }
    if (query_sorts_by_latency(&merger->sum->query)) {
        const double weight = (double)MAX(row->counters.ops, 1);
        merged->weight += weight;
        sum->average += (row->average - sum->average) * weight / merged->weight;
    } else {
        sum->average += row->average;
    }
}

/*
 * The share of events seen on all hosts together, times the mean share of daemons that answer. A
 * silent daemon's events cannot be counted, so in that mean an idle host weighs as much as any.
 */
static struct coverage merge_coverage(const struct result *const *parts, size_t count)
{
    struct coverage sum = {0};
    double answering = 0;

    for (size_t i = 0; i < count; i++) {
        const struct coverage *part = &parts[i]->coverage;
        answering +=
            coverage_seen_share(part) > 0 ? MIN(part->share / coverage_seen_share(part), 1) : 1;
        sum.seen += part->seen;
        sum.expected += part->expected;
    }
    sum.share = count > 0 ? coverage_seen_share(&sum) * answering / (double)count : 0;
    return sum;
}

static void add_part(struct merger *merger, const struct result *part)
{
    struct result *sum = merger->sum;
    const double bound = bound_of(part);

    sum->start = MIN(sum->start, part->start);
    sum->duration = MAX(sum->duration, part->duration);
    sum->events += part->events;
    sum->ungrouped += part->ungrouped;
    sum->error_bound += bound;
    merger->most_groups = MAX(merger->most_groups, part->groups);
    for (size_t i = 0; i < part->count; i++)
        add_row(merger, &part->rows[i], bound);
}

/* A row may lack something of each part that does not list it. */
static bool add_missing_bound(struct span key, void *value, void *context)
{
    const struct merged_row *merged = value;
    struct result *sum = context;

    (void)key;
    sum->rows[merged->index].error += sum->error_bound - merged->covered;
    return true;
}

void merge_results(struct result *sum, const struct query *query, const struct result *const *parts,
                   size_t count)
{
    struct merger merger = {.sum = sum};

    *sum = (struct result){.start = count > 0 ? parts[0]->start : clock_wall(),
                           .coverage = merge_coverage(parts, count)};
    query_copy(&sum->query, query);
    for (size_t i = 0; i < count; i++)
        add_part(&merger, parts[i]);
    map_filter(&merger.rows, add_missing_bound, sum);
    sum->groups = MAX(merger.most_groups, sum->count);
    result_sort(sum);
    map_free(&merger.rows, free);
    buf_free(&merger.key);
}
