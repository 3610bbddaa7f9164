#include "collectors/linux/block/block_rates.h"

#include <math.h>
#include <sys/param.h>

/* diskstats counts in these whatever the device's own sector size. */
#define SECTOR_SIZE 512.0
#define MS_PER_SECOND 1000.0

/* No device has more requests in flight, so no time counter can rise faster. */
#define MAX_QUEUE_DEPTH 65536.0

bool block_counters_are_complete(const struct block_counters *counters)
{
    return counters->count == BLOCK_DISCARDS || counters->count == BLOCK_FLUSHES ||
           counters->count == BLOCK_COLUMN_COUNT;
}

static bool is_time(enum block_column column)
{
    return column == BLOCK_READ_MS || column == BLOCK_WRITE_MS || column == BLOCK_BUSY_MS ||
           column == BLOCK_QUEUE_MS || column == BLOCK_DISCARD_MS || column == BLOCK_FLUSH_MS;
}

/* Times are 32 bits wide even on 64-bit kernels. A decrease is a wrap only if that is plausible. */
static bool increase_of(enum block_column column, uint64_t from, uint64_t to, double elapsed,
                        double *increase)
{
    if (to >= from) {
        *increase = (double)(to - from);
        return true;
    }
    *increase = (uint32_t)(to - from);
    return is_time(column) && from <= UINT32_MAX &&
           *increase <= MIN(elapsed * MS_PER_SECOND * MAX_QUEUE_DEPTH, INT32_MAX);
}

bool block_activity_between(const struct block_counters *before, const struct block_counters *after,
                            double elapsed, struct block_activity *activity)
{
    const uint64_t in_flight = after->column[BLOCK_IN_FLIGHT];

    if (before->count != after->count)
        return false;
    for (enum block_column i = 0; i < BLOCK_COLUMN_COUNT; i++) {
        double *increase = &activity->column[i];
        *increase = NAN;
        if (i < after->count && i != BLOCK_IN_FLIGHT &&
            !increase_of(i, before->column[i], after->column[i], elapsed, increase))
            return false;
    }
    /* A driver that miscounts takes it below zero, which the kernel prints as a huge number. */
    if (in_flight <= INT32_MAX)
        activity->column[BLOCK_IN_FLIGHT] = (double)in_flight;
    return true;
}

static double average(double total, double count)
{
    return count > 0 ? total / count : 0;
}

struct block_rates block_rates_of(const struct block_activity *activity, double elapsed)
{
    const double elapsed_ms = elapsed * MS_PER_SECOND;
    const double *column = activity->column;

    return (struct block_rates){
        .reads = column[BLOCK_READS] / elapsed,
        .read_merges = column[BLOCK_READ_MERGES] / elapsed,
        .read_bytes = column[BLOCK_READ_SECTORS] * SECTOR_SIZE / elapsed,
        .writes = column[BLOCK_WRITES] / elapsed,
        .write_merges = column[BLOCK_WRITE_MERGES] / elapsed,
        .write_bytes = column[BLOCK_WRITE_SECTORS] * SECTOR_SIZE / elapsed,
        .discards = column[BLOCK_DISCARDS] / elapsed,
        .discard_bytes = column[BLOCK_DISCARD_SECTORS] * SECTOR_SIZE / elapsed,
        .flushes = column[BLOCK_FLUSHES] / elapsed,
        .read_wait = average(column[BLOCK_READ_MS], column[BLOCK_READS]),
        .write_wait = average(column[BLOCK_WRITE_MS], column[BLOCK_WRITES]),
        .wait = average(column[BLOCK_READ_MS] + column[BLOCK_WRITE_MS],
                        column[BLOCK_READS] + column[BLOCK_WRITES]),
        .in_flight = column[BLOCK_IN_FLIGHT],
        .queue_depth = column[BLOCK_QUEUE_MS] / elapsed_ms,
        /* The kernel's busy time can run ahead of the clock. */
        .utilization = MIN(column[BLOCK_BUSY_MS] / elapsed_ms * 100, 100),
    };
}
