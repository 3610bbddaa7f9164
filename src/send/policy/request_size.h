/*
 * How much text to put in a request. It does no input or output.
 *
 * A reply takes a fixed latency, plus a time that grows with the request. Two requests of different
 * sizes tell the two apart. The size is then chosen so that the second part takes about two
 * seconds, or as long as the latency if that is more. So a server that is late whatever the size
 * gets larger requests, and a narrow link gets smaller ones, which keep fresh data moving.
 */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "base/mem.h"

struct request_size {
    int64_t timeout; /* the endpoint's */
    size_t max;      /* the protocol's */
    size_t target;
    int64_t latency;

    size_t reference_size; /* of the last request that differed much from the one before; or 0 */
    int64_t reference_time;
    unsigned similar; /* requests since then that were slow, and of about that size */

    size_t ceiling;       /* learnt from a refusal for size */
    int64_t ceiling_ends; /* monotonic time at which larger requests are tried again */

    size_t throttle;         /* a limit learnt from repeated 429s, or `max` */
    unsigned since_throttle; /* requests that were answered since it was lowered */
    unsigned throttled;      /* 429s in a row */
};

/* Starts with a modest size, and nothing known of the link. */
struct request_size request_size_new(int64_t timeout, size_t max);

/* The size to fill a request up to, at monotonic time `now`. */
size_t request_size_target(const struct request_size *sizing, int64_t now);

/* The size above which a single file is sent in pieces. */
size_t request_size_limit(const struct request_size *sizing, int64_t now);

/* Whether requests are as large as they may be, and still spend much of their time waiting. */
bool request_size_is_latency_bound(const struct request_size *sizing, int64_t now);

/* Learns from a request of `size` bytes that was answered after `elapsed`. */
void request_size_answered(struct request_size *sizing, size_t size, int64_t elapsed);

/* Learns from one that timed out or got a server error, for which its size may be to blame. */
void request_size_failed(struct request_size *sizing, size_t size);

/* Learns from one that ran into a rate limit. */
void request_size_throttled(struct request_size *sizing, size_t size);

/* Tries larger requests again after a refusal for size. */
void request_size_forget_limits(struct request_size *sizing);

/* Learns from one that was refused as too large. Returns whether the limit is now below `size`. */
bool request_size_refused(struct request_size *sizing, size_t size, int64_t now);
