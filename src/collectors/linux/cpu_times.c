#include "collectors/linux/cpu_times.h"

#include <sys/param.h>

/* USER_HZ, which the kernel's interface fixes whatever its timer runs at. */
#define TICKS_PER_SECOND 100.0

/* The kernel accounts time in batches, so an interval can exceed its length, but not this much. */
#define MAX_TICKS(elapsed) ((2 * (elapsed) + 1) * TICKS_PER_SECOND)

bool cpu_times_percentages(const struct cpu_times *before, const struct cpu_times *after,
                           double elapsed, double percentages[CPU_STATE_COUNT])
{
    double net_change = 0;
    double total = 0;

    /*
     * The kernel can move time from iowait to idle, and some hypervisors make steal decrease. A
     * decrease counts as 0.
     */
    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++) {
        const uint64_t from = before->ticks[state];
        const uint64_t to = after->ticks[state];
        percentages[state] = to > from ? (double)(to - from) : 0;
        if (state != CPU_STEAL && state != CPU_IOWAIT)
            net_change += to > from ? percentages[state] : -(double)(from - to);
    }
    /* The kernel includes guest time in user and nice. */
    percentages[CPU_USER] = MAX(percentages[CPU_USER] - percentages[CPU_GUEST], 0);
    percentages[CPU_NICE] = MAX(percentages[CPU_NICE] - percentages[CPU_GUEST_NICE], 0);

    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++)
        total += percentages[state];
    const bool was_reset = net_change < -total;
    if (total == 0 || total > MAX_TICKS(elapsed) || was_reset)
        return false;
    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++)
        percentages[state] *= 100 / total;
    return true;
}
