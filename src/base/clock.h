/* Time. Every time and duration in the program is an int64_t of nanoseconds. */
#pragma once

#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* One moment on both clocks: wall time for timestamps, monotonic time for rates and waits. */
struct instant {
    int64_t wall;
    int64_t mono;
};

/* Since 1970. It can step either way. */
int64_t clock_wall(void);

/* Since an arbitrary moment. It never steps, and is the same in every process. */
int64_t clock_mono(void);

/* Since boot. Unlike the monotonic clock, it includes the time that the machine was suspended. */
int64_t clock_boot(void);

/* The monotonic clock without NTP's corrections, as ZFS uses it. */
int64_t clock_raw(void);

struct instant clock_now(void);

/* A wait in the whole milliseconds that timers take: rounded up, and 0 if it is negative. */
uint64_t clock_timeout(int64_t wait);

/* Blocks the calling thread. */
void clock_sleep(int64_t duration);
