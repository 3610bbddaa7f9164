#include "base/clock.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/log.h"

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    if (clock_gettime(clock, &now) != 0)
        log_fatal("cannot read the clock: %s", strerror(errno));
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_mono(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_boot(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

int64_t clock_raw(void)
{
    return read_clock(CLOCK_MONOTONIC_RAW);
}

struct instant clock_now(void)
{
    return (struct instant){.wall = clock_wall(), .mono = clock_mono()};
}

uint64_t clock_timeout(int64_t wait)
{
    return wait <= 0 ? 0 : (uint64_t)((wait - 1) / MILLISECOND + 1);
}

void clock_sleep(int64_t duration)
{
    struct timespec left = {.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};

    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}
