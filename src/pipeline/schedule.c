#include "pipeline/schedule.h"

/* Rates over less than this part of an interval would be mostly noise. */
enum {
    SHORTEST_FIRST_PART = 10
};

/* A clock that is being slewed wakes us a little early; this part of an interval allows for it. */
enum {
    EARLY_PART = 50
};

static int64_t align(const struct schedule *schedule, int64_t wall)
{
    return wall - wall % schedule->interval;
}

struct tick schedule_start(struct schedule *schedule, int64_t interval, struct instant now)
{
    schedule->interval = interval;
    schedule->last_stamp = align(schedule, now.wall);
    const int64_t next = align(schedule, now.wall + interval / SHORTEST_FIRST_PART) + interval;
    schedule->due = now.mono + next - now.wall;
    return (struct tick){.stamp = schedule->last_stamp, .mono = now.mono, .priming = true};
}

bool schedule_next(struct schedule *schedule, struct instant now, struct tick *tick, uint64_t *late)
{
    const int64_t interval = schedule->interval;
    const int64_t stamp = align(schedule, now.wall + interval / EARLY_PART);
    const bool is_new = stamp != schedule->last_stamp;

    *late += (uint64_t)(MAX(now.mono - schedule->due + interval / 2, 0) / interval);
    *tick = (struct tick){.stamp = stamp, .mono = now.mono};
    schedule->last_stamp = stamp;
    schedule->due = now.mono + stamp + interval - now.wall;
    return is_new;
}
