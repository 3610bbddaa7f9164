#include "send/protocol/prometheus/horizon.h"

#include "base/clock.h"
#include "base/text.h"

#define LIFETIME MINUTE

/* In milliseconds. */
#define MAX_STRIDE (HOUR / MILLISECOND)
#define FIRST_STRIDE_WHEN_MOVING (SECOND / MILLISECOND)
#define RECENT (30 * MINUTE / MILLISECOND)
#define LONGEST_BACKLOG (2 * DAY / MILLISECOND)

bool horizon_is_known(struct horizon *horizon, int64_t now)
{
    if (horizon->refused_at != 0 && now - horizon->refused_at > LIFETIME)
        *horizon = (struct horizon){0};
    return horizon->refused_at != 0;
}

void horizon_refused(struct horizon *horizon, int64_t time, bool is_proved, const char *reason,
                     int64_t now)
{
    if (!horizon_is_known(horizon, now))
        *horizon = (struct horizon){.outside = time, .inside = INT64_MAX, .stride = MAX_STRIDE};
    if (time >= horizon->inside) {
        horizon->inside = INT64_MAX;
        horizon->stride = FIRST_STRIDE_WHEN_MOVING;
        horizon->moving_since = horizon->moving_since != 0 ? horizon->moving_since : now;
    }
    horizon->refused_at = now;
    horizon->outside = MAX(horizon->outside, time);
    horizon->is_proved = is_proved;
    text_copy_truncated(horizon->reason, sizeof horizon->reason, span_of(reason));
}

void horizon_passed(struct horizon *horizon, int64_t time)
{
    horizon->inside = MIN(horizon->inside, time);
    horizon->moving_since = 0;
}

/* The latest time at which a marker does no harm, or while the horizon moves, a nearer one. */
static int64_t reach(struct horizon *horizon, int64_t oldest, struct marker_limits limits)
{
    const int64_t stride = horizon->stride;

    horizon->stride = MIN(2 * stride, MAX_STRIDE);
    return MIN(stride < MAX_STRIDE ? oldest + stride : MAX(oldest + stride, limits.harmless),
               limits.latest);
}

enum horizon_step horizon_next(struct horizon *horizon, const struct sample_set *set,
                               struct slice pending, struct marker_limits limits, int64_t now,
                               int64_t *marker)
{
    const int64_t oldest = slice_oldest(set, pending);
    const bool is_bracketed = horizon->inside != INT64_MAX;

    if (oldest >= horizon->inside ||
        (oldest - horizon->outside > RECENT && oldest > limits.present - RECENT))
        return HORIZON_CLEAR;
    if (is_bracketed && horizon->moving_since != 0 &&
        horizon->inside - oldest <= (now - horizon->moving_since) / MILLISECOND) {
        horizon->outside = horizon->inside - 1;
        return HORIZON_CONCEDE;
    }
    const int64_t target = MAX(oldest, is_bracketed ? oldest + (horizon->inside - oldest) / 2
                                                    : reach(horizon, oldest, limits));
    /* A time between two samples would tell no more than the earlier of them. */
    const bool looks_ahead =
        limits.more_follows && slice_oldest_after(set, pending, target) == INT64_MAX;

    *marker = looks_ahead ? target : slice_newest_until(set, pending, target);
    return HORIZON_ASK;
}

/* A server that has words for age, and uses others, may object to the marker itself. */
void horizon_learn(struct horizon *horizon, int64_t marker, enum marker_answer answer,
                   const char *reply, int64_t now)
{
    if (answer == MARKER_TOO_OLD || (answer == MARKER_UNEXPLAINED && !horizon->is_proved))
        horizon_refused(horizon, marker, answer == MARKER_TOO_OLD, reply, now);
    else
        horizon->inside = MIN(horizon->inside, marker);
}

bool control_next(const struct control *control, int64_t *marker)
{
    *marker = control->state == CONTROL_SCOUTING ? control->scout : control->origin;
    return control->state == CONTROL_SCOUTING || control->state == CONTROL_CONFIRMING;
}

void control_learn(struct control *control, struct horizon *horizon, enum marker_answer answer,
                   const char *reply, int64_t latest, int64_t now)
{
    int64_t marker = 0;

    control_next(control, &marker);
    if (answer == MARKER_INSIDE) {
        control->state = marker == control->origin ? CONTROL_PASSED : CONTROL_CONFIRMING;
    } else if (answer == MARKER_TOO_OLD || control->state == CONTROL_CONFIRMING) {
        horizon_refused(horizon, marker, answer == MARKER_TOO_OLD, reply, now);
        if (control->state == CONTROL_CONFIRMING)
            horizon->inside = MIN(horizon->inside, control->scout);
        control->state = CONTROL_IDLE;
    } else if (marker >= latest) {
        control->state = CONTROL_FAILED;
    } else {
        control->scout = MIN(MAX(marker + MAX_STRIDE, latest - LONGEST_BACKLOG), latest);
    }
}
