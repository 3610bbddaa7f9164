#include "collectors/linux/cpu_times.h"

#include <sys/param.h>

/* USER_HZ, which the kernel's interface fixes whatever its timer runs at. */
#define TICKS_PER_SECOND 100.0

/* Time is booked in lumps, so an interval may hold more than its share; but not this much more. */
#define MAX_TICKS(elapsed) ((2 * (elapsed) + 1) * TICKS_PER_SECOND)

bool cpu_times_percentages(const struct cpu_times *before, const struct cpu_times *after,
                           double elapsed, double shares[CPU_STATE_COUNT])
{
    double net = 0;
    double total = 0;

    /*
     * The kernel rebooks iowait as idle, and some hypervisors make steal fall: a fall counts as 0.
     */
    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++) {
        const uint64_t from = before->ticks[state];
        const uint64_t to = after->ticks[state];
        shares[state] = to > from ? (double)(to - from) : 0;
        if (state != CPU_STEAL && state != CPU_IOWAIT)
            net += to > from ? shares[state] : -(double)(from - to);
    }
    /* The kernel counts a guest's time as the user's too. */
    shares[CPU_USER] = MAX(shares[CPU_USER] - shares[CPU_GUEST], 0);
    shares[CPU_NICE] = MAX(shares[CPU_NICE] - shares[CPU_GUEST_NICE], 0);

    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++)
        total += shares[state];
    const bool was_reset = net < -total;
    if (total == 0 || total > MAX_TICKS(elapsed) || was_reset)
        return false;
    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++)
        shares[state] *= 100 / total;
    return true;
}
