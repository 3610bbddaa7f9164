/*
 * A library to preload, which sets a program's wall clock back a little.
 *
 * Two agents sample in the same millisecond. Their reads of /proc/diskstats then contend for the
 * lock on the kernel's list of devices, and each pays about a sixth more than it would alone.
 */
#include <dlfcn.h>
#include <stddef.h>
#include <time.h>

enum {
    NANOSECONDS_IN_SECOND = 1000000000,
    DELAY = NANOSECONDS_IN_SECOND / 4,
};

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now)
{
    static int (*read_clock)(clockid_t, struct timespec *);

    if (read_clock == NULL)
        *(void **)&read_clock = dlsym(RTLD_NEXT, "clock_gettime");
    const int result = read_clock(clock, now);
    if (result != 0 || clock != CLOCK_REALTIME)
        return result;
    now->tv_nsec -= DELAY;
    if (now->tv_nsec < 0) {
        now->tv_nsec += NANOSECONDS_IN_SECOND;
        now->tv_sec--;
    }
    return 0;
}
