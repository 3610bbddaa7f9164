/*
 * Feeds the probe engine with OSD ops on a million objects, whose popularity follows Zipf's law.
 * usage: engine EXPONENT
 * Prints: events a second, the same for an exact count in the project's own hash table, how many
 * of the true top 100 it found, and the KiB of memory that it and the exact count took.
 */
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/log.h"
#include "probe/engine/engine.h"
#include "probe/source/ceph/osd.h"

#define QUERY "SELECT ops, write_bytes, latency WHERE client_id != 1 GROUP BY object_id LIMIT 100"
#define PREFIX "object."

enum {
    KEYS = 1000000,
    EVENTS = 30000000,
    TOP = 100,
    DIGITS = 7,
    WRITE_SIZE = 4096,
};

static uint32_t *draw_keys(double exponent, uint32_t *counts)
{
    uint32_t *keys = xcalloc(EVENTS, sizeof *keys);
    double *sums = xcalloc(KEYS, sizeof *sums);
    unsigned short seed[3] = {1, 2, 3};

    for (size_t i = 0; i < KEYS; i++)
        sums[i] = (i > 0 ? sums[i - 1] : 0) + pow((double)(i + 1), -exponent);
    for (size_t i = 0; i < EVENTS; i++) {
        const double point = erand48(seed) * sums[KEYS - 1];
        uint32_t low = 0;
        for (uint32_t high = KEYS - 1; low < high;) {
            const uint32_t middle = (low + high) / 2;
            if (sums[middle] < point)
                low = middle + 1;
            else
                high = middle;
        }
        /* The first round has each key once, the rarest first, so the table starts full of them. */
        keys[i] = i < KEYS ? (uint32_t)(KEYS - 1 - i) : low;
        counts[keys[i]]++;
    }
    free(sums);
    return keys;
}

static struct span name_of(uint32_t key)
{
    static char name[] = PREFIX "0000000";

    for (size_t i = 1; i <= DIGITS; i++, key /= 10)
        name[sizeof name - 1 - i] = (char)('0' + key % 10);
    return (struct span){name, sizeof name - 1};
}

static double processor_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static size_t allocated(void)
{
    const struct mallinfo2 heap = mallinfo2();

    return heap.uordblks + heap.hblkhd;
}

static int compare_counts(const void *left, const void *right)
{
    const uint32_t first = *(const uint32_t *)left;
    const uint32_t second = *(const uint32_t *)right;

    return (first < second) - (first > second);
}

static int count_found(const struct result *result, const uint32_t *counts)
{
    uint32_t *sorted = memcpy(xcalloc(KEYS, sizeof *sorted), counts, KEYS * sizeof *sorted);
    int found = 0;

    qsort(sorted, KEYS, sizeof *sorted, compare_counts);
    for (size_t i = 0; i < result->count; i++)
        found +=
            counts[strtoul(result->rows[i].keys[0] + strlen(PREFIX), NULL, 10)] >= sorted[TOP - 1];
    free(sorted);
    return found;
}

struct cost {
    double rate;
    size_t memory;
};

static struct cost run_engine(const uint32_t *keys, struct result *result)
{
    struct osd_detail detail = {.op.client = span_of("client.4300")};
    const struct event event = {
        .ops = 1, .write_bytes = WRITE_SIZE, .latency = MILLISECOND, .detail = &detail};
    struct error error;
    const size_t before = allocated();
    const double start = processor_seconds();
    struct engine *engine = NULL;

    if (!query_parse(&result->query, span_of(QUERY), &error) ||
        (engine = engine_new(&result->query, NULL, &error)) == NULL)
        log_fatal("%s", error.text);
    for (size_t i = 0; i < EVENTS; i++) {
        detail.object = name_of(keys[i]);
        engine_offer(engine, &event);
    }
    engine_get_result(engine, result);
    const struct cost cost = {EVENTS / (processor_seconds() - start), allocated() - before};
    engine_free(engine);
    return cost;
}

static struct cost run_exact(const uint32_t *keys)
{
    const struct event event = {.ops = 1, .write_bytes = WRITE_SIZE, .latency = MILLISECOND};
    const size_t before = allocated();
    const double start = processor_seconds();
    struct map map = {0};

    for (size_t i = 0; i < EVENTS; i++) {
        const struct span name = name_of(keys[i]);
        struct counters *counters = map_get(&map, name);
        if (counters == NULL) {
            counters = xcalloc(1, sizeof *counters);
            map_put(&map, name, counters);
        }
        counters_count(counters, NULL, &event, 1);
    }
    const struct cost cost = {EVENTS / (processor_seconds() - start), allocated() - before};
    map_free(&map, free);
    return cost;
}

int main(int argc, char **argv)
{
    uint32_t *counts = xcalloc(KEYS, sizeof *counts);
    uint32_t *keys = draw_keys(argc > 1 ? strtod(argv[1], NULL) : 1, counts);
    struct result result = {0};
    const struct cost engine = run_engine(keys, &result);
    const struct cost exact = run_exact(keys);

    printf("%.0f %.0f %d %zu %zu\n", engine.rate, exact.rate, count_found(&result, counts),
           engine.memory / KIB, exact.memory / KIB);
    result_free(&result);
    free(keys);
    free(counts);
    return 0;
}
