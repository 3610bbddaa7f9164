#include "send/policy/request_size.h"

#define FIRST_TARGET MIB
#define MIN_TARGET (16 * KIB)
#define MIN_CEILING KIB
#define CEILING_LIFETIME (10 * MINUTE)

#define TRANSFER_TIME (2 * SECOND)

/* Below this latency, one request at a time keeps a server busy. */
#define HIGH_LATENCY (100 * MILLISECOND)

/* Sizes that are closer than this say more about noise than about the link. */
#define DISTINCT_RATIO 1.5

#define MAX_GROWTH 4.0
#define MIN_GROWTH 1.25
#define MIN_SHRINK_FACTOR 0.1
#define FAILURE_FACTOR 0.25

/* A proxy that buffers a request hides its progress, so a reply should come within the timeout. */
#define SHARE_OF_TIMEOUT 0.8

enum {
    MAX_SIMILAR = 3,

    /* Fewer 429s in a row only mean to wait. So many may mean a request above the server's burst.
     */
    PERSISTENT_THROTTLING = 3,
    THROTTLE_LIFETIME = 16, /* answered requests, after which a limit from a 429 doubles */
};

struct request_size request_size_new(int64_t timeout, size_t max)
{
    return (struct request_size){
        .timeout = timeout, .max = max, .target = FIRST_TARGET, .throttle = max};
}

static size_t ceiling_at(const struct request_size *sizing, int64_t now)
{
    return now < sizing->ceiling_ends ? MIN(sizing->ceiling, sizing->throttle) : sizing->throttle;
}

size_t request_size_target(const struct request_size *sizing, int64_t now)
{
    return MIN(sizing->target, ceiling_at(sizing, now));
}

/* Cutting a file costs inflating and compressing it, so one somewhat over the target goes whole. */
size_t request_size_limit(const struct request_size *sizing, int64_t now)
{
    return MIN(2 * sizing->target, ceiling_at(sizing, now));
}

bool request_size_is_latency_bound(const struct request_size *sizing, int64_t now)
{
    return sizing->latency >= HIGH_LATENCY && sizing->target >= ceiling_at(sizing, now);
}

static void set_target(struct request_size *sizing, double size)
{
    sizing->target = (size_t)MAX(MIN(size, (double)sizing->max), (double)MIN_TARGET);
}

/* Updates the latency. Returns whether this request differed enough in size to measure it. */
static bool estimate_latency(struct request_size *sizing, size_t size, int64_t elapsed)
{
    const double ratio = (double)MAX(size, sizing->reference_size) /
                         (double)MAX(MIN(size, sizing->reference_size), 1);

    if (ratio < DISTINCT_RATIO) {
        sizing->latency = MIN(sizing->latency, elapsed);
        return false;
    }
    double latency = (double)elapsed;
    if (sizing->reference_size > 0) {
        /* Where the line through the two requests meets a size of 0. */
        const double per_byte = (double)(elapsed - sizing->reference_time) /
                                ((double)size - (double)sizing->reference_size);
        latency = MAX(latency - MAX(per_byte, 0) * (double)size, 0);
    }
    sizing->latency = (int64_t)latency;
    sizing->reference_size = size;
    sizing->reference_time = elapsed;
    sizing->similar = 0;
    return true;
}

void request_size_answered(struct request_size *sizing, size_t size, int64_t elapsed)
{
    const bool measured = estimate_latency(sizing, size, elapsed);
    const double allowed = (double)MAX(MIN(TRANSFER_TIME, sizing->timeout / 4), sizing->latency);
    const double factor = allowed / (double)MAX(elapsed - sizing->latency, 1);
    const double safe_growth =
        MAX(SHARE_OF_TIMEOUT * (double)sizing->timeout / (double)MAX(elapsed, 1), MIN_GROWTH);
    const bool was_full = size >= sizing->target / 2;

    sizing->throttled = 0;
    if (++sizing->since_throttle % THROTTLE_LIFETIME == 0)
        sizing->throttle = MIN(2 * sizing->throttle, sizing->max);
    if (factor >= 1) {
        const double growth = MIN(MIN(factor, MAX_GROWTH), safe_growth);
        /* Files are whole, so the target has to grow even while the requests cannot. */
        const double at_least = (double)sizing->target * (was_full ? MIN(growth, MIN_GROWTH) : 1);
        set_target(sizing, MAX((double)size * growth, at_least));
    } else if (!measured && ++sizing->similar >= MAX_SIMILAR) {
        /* The latency may have risen. Only a request of another size can show that. */
        set_target(sizing, MAX(2.0 * (double)size, (double)sizing->target));
    } else if (was_full || (size > MIN_TARGET && sizing->latency < elapsed / 10 && measured)) {
        set_target(sizing, (double)size * MAX(factor, MIN_SHRINK_FACTOR));
    }
}

void request_size_failed(struct request_size *sizing, size_t size)
{
    set_target(sizing, MIN((double)size * FAILURE_FACTOR, (double)sizing->target));
}

void request_size_throttled(struct request_size *sizing, size_t size)
{
    if (++sizing->throttled >= PERSISTENT_THROTTLING) {
        sizing->throttle = MAX(MIN(sizing->throttle, size / 2), MIN_TARGET);
        sizing->since_throttle = 0;
    }
}

void request_size_forget_limits(struct request_size *sizing)
{
    sizing->ceiling_ends = 0;
}

bool request_size_refused(struct request_size *sizing, size_t size, int64_t now)
{
    sizing->ceiling = MAX(MIN(ceiling_at(sizing, now), size / 2), MIN_CEILING);
    sizing->ceiling_ends = now + CEILING_LIFETIME;
    return sizing->ceiling < size;
}
