#include "pipeline/schedule.h"

/* Rates over less than this part of an interval would be mostly noise. */
enum {
    MIN_FIRST_PART = 10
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
    schedule->last_timestamp = align(schedule, now.wall);
    const int64_t next = align(schedule, now.wall + interval / MIN_FIRST_PART) + interval;
    schedule->due = now.mono + next - now.wall;
    return (struct tick){.timestamp = schedule->last_timestamp, .mono = now.mono, .priming = true};
}

bool schedule_next(struct schedule *schedule, struct instant now, struct tick *tick, uint64_t *late)
{
    const int64_t interval = schedule->interval;
    const int64_t timestamp = align(schedule, now.wall + interval / EARLY_PART);
    const bool is_new = timestamp != schedule->last_timestamp;

    *late += (uint64_t)(MAX(now.mono - schedule->due + interval / 2, 0) / interval);
    *tick = (struct tick){.timestamp = timestamp, .mono = now.mono};
    schedule->last_timestamp = timestamp;
    schedule->due = now.mono + timestamp + interval - now.wall;
    return is_new;
}
