/* The arithmetic on a CPU's row of /proc/stat. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In the order of the columns. */
enum cpu_state {
    CPU_USER,
    CPU_NICE,
    CPU_SYSTEM,
    CPU_IDLE,
    CPU_IOWAIT,
    CPU_IRQ,
    CPU_SOFTIRQ,
    CPU_STEAL,
    CPU_GUEST,
    CPU_GUEST_NICE,
    CPU_STATE_COUNT,
};

/* In hundredths of a second. */
struct cpu_times {
    uint64_t ticks[CPU_STATE_COUNT];
};

/* Each state's percentage of the time between two readings. False if they are implausible. */
bool cpu_times_percentages(const struct cpu_times *before, const struct cpu_times *after,
                           double elapsed, double percentages[CPU_STATE_COUNT]);
