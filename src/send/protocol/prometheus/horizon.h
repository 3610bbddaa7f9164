/*
 * Finding a store's horizon: the time before which it takes no sample. It does no input or output.
 *
 * Real samples cannot be used to look for it, since one that is stored shuts out the earlier ones
 * of its series. So a stale marker of a metric of our own is sent instead, which no query returns.
 * Prometheus's horizon is an hour before its newest sample, so a marker that is stored could move
 * it. None is therefore sent more than an hour ahead of the samples that wait.
 *
 * Times of samples and markers are milliseconds since 1970. Each `now` is monotonic.
 */
#pragma once

#include "send/protocol/prometheus/sample_set.h"

/* What the reply to a marker says of its time. */
enum marker_answer {
    MARKER_INSIDE,
    MARKER_TOO_OLD,
    MARKER_UNEXPLAINED, /* refused, in no known words */
};

/* A zeroed one is not known. */
struct horizon {
    int64_t refused_at; /* when something was last found to be outside, or 0 */
    int64_t outside;    /* the newest time that is known to be refused */
    int64_t inside;     /* the oldest that is known to be taken, or INT64_MAX */
    bool is_proved;     /* the server has named age as the cause */
    char reason[LEDGER_TEXT_SIZE];

    int64_t stride;       /* of the next marker, while `inside` is not known */
    int64_t moving_since; /* when it was first seen to pass `inside`, or 0 */
};

/* What bounds the next marker. */
struct marker_limits {
    int64_t harmless; /* the server has a sample this new already */
    int64_t latest;   /* no marker may be later */
    int64_t present;
    bool more_follows; /* the samples go on beyond those that are at hand */
};

enum horizon_step {
    HORIZON_CLEAR,   /* the oldest sample is worth sending */
    HORIZON_ASK,     /* send a marker */
    HORIZON_CONCEDE, /* it moves faster than it can be found, so `outside` was moved ahead of it */
};

/* Whether there is one to heed. It is forgotten soon, since the server may have been replaced. */
bool horizon_is_known(struct horizon *horizon, int64_t now);

/* Records that a sample or a marker was refused for its age, or was taken. */
void horizon_refused(struct horizon *horizon, int64_t time, bool is_proved, const char *reason,
                     int64_t now);
void horizon_passed(struct horizon *horizon, int64_t time);

/* What to do before sending `pending`, which is all later than `outside`. May set `*marker`. */
enum horizon_step horizon_next(struct horizon *horizon, const struct sample_set *set,
                               struct slice pending, struct marker_limits limits, int64_t now,
                               int64_t *marker);

/* Learns from the reply to that marker. */
void horizon_learn(struct horizon *horizon, int64_t marker, enum marker_answer answer,
                   const char *reply, int64_t now);

/*
 * A control tells what a refusal in unknown words is about. If a marker of the same age is taken,
 * some series is at fault. If only a later one is, there is a horizon. If none is, the server
 * refuses everything, and nothing may be blamed on the data.
 */
enum control_state {
    CONTROL_IDLE,
    CONTROL_SCOUTING,   /* later and later markers are sent */
    CONTROL_CONFIRMING, /* one was taken. The first goes again, in case the server has recovered */
    CONTROL_PASSED,
    CONTROL_FAILED,
};

struct control {
    enum control_state state;
    int64_t origin; /* the time of the oldest refused sample */
    int64_t scout;
};

/* Whether a marker is to be sent, and if so sets `*marker`. */
bool control_next(const struct control *control, int64_t *marker);

/* Learns from the reply to it. If that shows a horizon, the control is idle again. */
void control_learn(struct control *control, struct horizon *horizon, enum marker_answer answer,
                   const char *reply, int64_t latest, int64_t now);
