#include "send/policy/throughput.h"

#include "base/mem.h"

/* The window's start jumps ahead this often, so the window is one to two times as long. */
#define WINDOW_STEP (30 * SECOND)

/* An endpoint that is behind must be this much faster to recover, or the state would flap. */
#define RECOVERY_FACTOR 1.1

static uint64_t per_hour(double points, int64_t span)
{
    return (uint64_t)(MAX(points, 0) * (double)HOUR / (double)span);
}

void throughput_add(struct throughput *throughput, struct throughput_sample sample,
                    int64_t min_span)
{
    const struct throughput_sample *start = &throughput->start;

    if (start->time == 0) {
        throughput->start = sample;
        throughput->next_start = sample;
    } else if (sample.time - throughput->next_start.time >= MAX(WINDOW_STEP, min_span)) {
        throughput->start = throughput->next_start;
        throughput->next_start = sample;
    }
    const int64_t span = sample.time - start->time;
    if (span < min_span)
        return;

    const double removed = (double)sample.removed - (double)start->removed;
    const double discarded = (double)sample.discarded - (double)start->discarded;
    const double growth = (double)sample.queued - (double)start->queued;
    throughput->sending = per_hour(removed, span);
    throughput->incoming = per_hour(growth + removed + discarded, span);
    throughput->is_behind =
        (double)throughput->sending <=
        (double)throughput->incoming * (throughput->is_behind ? RECOVERY_FACTOR : 1);
}
