/* gaps and reboot: times for which a node has no points, and a node that went down unannounced. */
#include "diagnosis/checks/checks.h"

enum {
    MIN_MISSED_POINTS = 3
};

/* Collectors publish at different moments, so the newest points of one may be this much older. */
#define PUBLISHING_LAG MINUTE

/* The uptime may lag the clock by this much with no reboot, as when the clock is stepped. */
#define UPTIME_TOLERANCE 30.0

const char *const HOST_FIELDS[] = {"uptime", NULL};
const char *const HEALTH_FIELDS[] = {"stopped", NULL};

static const struct sign_type GAP = {
    CHECK_GAPS,
    "gap",
    SIGN_EVENT,
    SEVERITY_WARNING,
    "See the system's log for a reboot, a stop of the agent, a full spool or a step of the clock.",
    1};

static const struct sign_type UNCLEAN = {
    CHECK_REBOOT, "unclean", SIGN_EVENT, SEVERITY_WARNING,
    "Look for a panic, a watchdog or a loss of power in the last boot's log and in that of the "
    "management controller."};

static int64_t shortest_gap(const struct diagnosis_engine *engine,
                            const struct point_source *source)
{
    return MAX(engine->limits->gaps_time, MIN_MISSED_POINTS * MIN(source->period, DAY));
}

static struct sign_type stop_of(const struct point_source *source)
{
    return (struct sign_type){CHECK_GAPS,
                              source->type->name,
                              SIGN_STATE,
                              SEVERITY_WARNING,
                              "Unless it was switched off, run \"statspool status\" for the cause.",
                              TICK};
}

void gaps_take(struct diagnosis_engine *engine, const struct point_source *source, int64_t time)
{
    if (!source->type->is_steady || source->period == 0)
        return;
    const int64_t from = source->last + source->period;

    engine_has_checked(engine, CHECK_GAPS);
    if (time - from < shortest_gap(engine, source))
        return;
    const struct sign_type stop = stop_of(source);
    struct subject *host = subject_host(engine);

    if (sign_find(host, &stop) != NULL)
        sign_clear(engine, host, &stop, time);
    else if (from > engine->breaks.gap_end)
        sign_say(sign_raise(engine, host, &GAP, from, time),
                 "a gap: the history has no points of %s for %s", source->type->name,
                 text_approx_duration(time - from).text);
    engine->breaks.gap_end = time;
}

void gaps_tick(struct diagnosis_engine *engine)
{
    for (size_t i = 0; i < engine->source_count; i++) {
        const struct point_source *source = &engine->sources[i];
        if (!source->type->is_steady || source->last == 0 || source->period == 0)
            continue;
        const struct sign_type stop = stop_of(source);
        /* One that has not come back with a restart of the agent, or within a day, is off. */
        if (source->last >= MAX(engine->running_since, engine->last - DAY) &&
            engine->last - source->last - PUBLISHING_LAG >= shortest_gap(engine, source) &&
            engine->breaks.stopped < source->last)
            sign_say(sign_raise(engine, subject_host(engine), &stop, source->last, engine->last),
                     "%s has stopped: it has had no points for %s, while other collectors go on",
                     source->type->name, text_approx_duration(engine->last - source->last).text);
        else if (engine->open_count > 0)
            sign_clear(engine, subject_host(engine), &stop, engine->now);
    }
}

void host_take(struct diagnosis_engine *engine, struct point_series *series,
               const struct point_values *values)
{
    struct node_breaks *breaks = &engine->breaks;
    const int64_t time = values->line->timestamp;
    const double uptime = values->slots[0];
    const double passed = (double)(time - breaks->uptime_at) / SECOND;

    if (!(uptime >= 0))
        return;
    engine_has_checked(engine, CHECK_REBOOT);
    /* A step of the clock leaves the uptime growing as before. */
    if (breaks->uptime_at > 0 && uptime < passed + UPTIME_TOLERANCE &&
        (uptime < breaks->uptime ||
         uptime > breaks->uptime + UPTIME_TOLERANCE + (double)series->period / SECOND) &&
        uptime < breaks->uptime + passed - UPTIME_TOLERANCE && breaks->stopped < breaks->uptime_at)
        sign_say(sign_raise(engine, series->subject, &UNCLEAN, breaks->uptime_at, time),
                 "the node has rebooted, %s",
                 breaks->has_recorder ? "uncleanly: the agent was not told to stop"
                                      : "perhaps uncleanly: nothing shows that it was shut down");
    breaks->uptime = uptime;
    breaks->uptime_at = time;
}

void health_take(struct diagnosis_engine *engine, struct point_series *series,
                 const struct point_values *values)
{
    (void)series;
    engine->breaks.has_recorder = true;
    if (values->slots[0] > 0)
        engine->breaks.stopped = values->line->timestamp;
}
