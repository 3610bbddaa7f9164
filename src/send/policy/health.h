/*
 * Whether an endpoint takes data, and when it may be tried again. All of a queue's jobs share this.
 * It does no input or output, and every time is monotonic.
 */
#pragma once

#include "base/backoff.h"
#include "send/policy/worklist.h"
#include "spool/queue/ledger.h"

struct endpoint_health {
    enum queue_state failure_state; /* QUEUE_OK unless the endpoint takes nothing */
    char failure[LEDGER_TEXT_SIZE];
    uint64_t accepted; /* requests of which the endpoint has stored something */
    int64_t accepted_at;

    uint64_t random;
    struct backoff backoff;       /* for all but the retry job */
    struct backoff retry_backoff; /* for the retry job */
    int64_t resume_at;            /* the end of a wait that the server asked for */
    int64_t search_at; /* rate limit for long searches: they may not send before this time */
};

/* An endpoint that is taken to work. `seed` is for the random part of each wait. */
struct endpoint_health health_new(uint64_t seed);

static inline bool health_is_stalled(const struct endpoint_health *health)
{
    return health->failure_state != QUEUE_OK;
}

/* Records that the endpoint takes nothing, or that the queue cannot be used. */
void health_stall(struct endpoint_health *health, enum queue_state state, const char *error);

/* Lengthens one of its two back-offs, unless that is running: jobs side by side see one failure. */
void health_back_off(struct endpoint_health *health, struct backoff *backoff,
                     enum queue_state state, int64_t now);

/* Records that the endpoint has judged some lines, and has `stored` some or not. */
void health_set_working(struct endpoint_health *health, bool stored, int64_t now);

/* Records that the queue can be used again. */
void health_clear_disk_error(struct endpoint_health *health);

/* Charges a failed request to the rate limit for long searches. */
void health_charge_search(struct endpoint_health *health, int64_t now);

/* Whether the endpoint has stored other data since `mark`, lately, and has not failed since. */
bool health_has_accepted_since(const struct endpoint_health *health, uint64_t mark, int64_t now);

/* Whether a rate limit that is hit now only sets the pace of an endpoint that works. */
bool health_is_paced(const struct endpoint_health *health, int64_t now);

/* When a job may next send, and when the retry job may. `is_new` is for a file's first turn. */
int64_t health_due(const struct endpoint_health *health);
int64_t health_retry_due(const struct endpoint_health *health, bool is_new);

/* Ends every back-off. With `by_operator`, also a wait that the server asked for. */
void health_wake(struct endpoint_health *health, bool by_operator);
