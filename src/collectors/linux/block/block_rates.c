#include "collectors/linux/block/block_rates.h"

#include <sys/param.h>

/* diskstats counts in these whatever the device's own sector size. */
#define SECTOR_SIZE 512.0
#define MS_PER_SECOND 1000.0

/* No device has more requests under way, so no time counter can rise faster. */
#define DEEPEST_QUEUE 65536.0

static bool is_time(enum block_column column)
{
    return column == BLOCK_READ_MS || column == BLOCK_WRITE_MS || column == BLOCK_BUSY_MS ||
           column == BLOCK_QUEUE_MS;
}

/*
 * Times are 32 bits wide even on 64-bit kernels. A fall is a wrap only if the rise is believable.
 */
static bool rise_of(enum block_column column, uint64_t from, uint64_t to, double elapsed,
                    double *rise)
{
    if (to >= from) {
        *rise = (double)(to - from);
        return true;
    }
    *rise = (uint32_t)(to - from);
    return is_time(column) && from <= UINT32_MAX &&
           *rise <= MIN(elapsed * MS_PER_SECOND * DEEPEST_QUEUE, INT32_MAX);
}

static double average(double total, double count)
{
    return count > 0 ? total / count : 0;
}

bool block_rates_between(const struct block_counters *before, const struct block_counters *after,
                         double elapsed, struct block_rates *rates)
{
    const double elapsed_ms = elapsed * MS_PER_SECOND;
    double rise[BLOCK_COLUMN_COUNT] = {0};

    for (enum block_column i = 0; i < BLOCK_COLUMN_COUNT; i++)
        if (i != BLOCK_IN_FLIGHT &&
            !rise_of(i, before->column[i], after->column[i], elapsed, &rise[i]))
            return false;
    *rates = (struct block_rates){
        .reads = rise[BLOCK_READS] / elapsed,
        .read_merges = rise[BLOCK_READ_MERGES] / elapsed,
        .read_bytes = rise[BLOCK_READ_SECTORS] * SECTOR_SIZE / elapsed,
        .writes = rise[BLOCK_WRITES] / elapsed,
        .write_merges = rise[BLOCK_WRITE_MERGES] / elapsed,
        .write_bytes = rise[BLOCK_WRITE_SECTORS] * SECTOR_SIZE / elapsed,
        .read_wait = average(rise[BLOCK_READ_MS], rise[BLOCK_READS]),
        .write_wait = average(rise[BLOCK_WRITE_MS], rise[BLOCK_WRITES]),
        .wait = average(rise[BLOCK_READ_MS] + rise[BLOCK_WRITE_MS],
                        rise[BLOCK_READS] + rise[BLOCK_WRITES]),
        .queue_depth = rise[BLOCK_QUEUE_MS] / elapsed_ms,
        /* The kernel's busy time can run ahead of the clock. */
        .utilization = MIN(rise[BLOCK_BUSY_MS] / elapsed_ms * 100, 100),
    };
    return true;
}
