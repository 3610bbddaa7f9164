/* stalls: a working device that completes nothing for some seconds, again and again. */
#include "diagnosis/checks/checks.h"

#define MIN_STALL (2 * SECOND)

/* A disk that spins up stalls too, but not twice in this time. */
#define STALL_MEMORY (10 * MINUTE)

/* What lies on a device stalls within this time of it. */
#define TOGETHER (3 * SECOND)

static const struct sign_type STALLS = {
    CHECK_STALLS,
    "stalls",
    SIGN_EVENT,
    SEVERITY_WARNING,
    SEE_KERNEL_LOG "If they have a period, look for what polls the drive or its controller.",
    STALL_MEMORY};

void stalls_note(struct device *device, bool is_stalled, bool is_working, int64_t time)
{
    struct device_stalls *stalls = &device->stalls;

    if (is_stalled && stalls->was_working)
        stalls->since = time;
    stalls->was_working = is_working;
    if (is_stalled || stalls->since == 0)
        return;
    if (time - stalls->since >= MIN_STALL) {
        /* A sample is of the time before it, and it began and ended within the samples around. */
        stalls->length = time - stalls->since + MIN(device->io.period, SECOND);
        stalls->ended = time;
        stalls->is_new = true;
        recurrence_note(&stalls->recurrence, stalls->since, STALL_MEMORY);
    }
    stalls->since = 0;
}

static bool stalled_too(const struct diagnosis_engine *engine, const struct device *lower,
                        const struct device *upper)
{
    (void)engine;
    return lower->stalls.since != 0 || llabs(lower->stalls.ended - upper->stalls.ended) <= TOGETHER;
}

void stalls_tick(struct diagnosis_engine *engine, struct device *device)
{
    struct device_stalls *stalls = &device->stalls;
    const bool is_new = stalls->is_new;

    stalls->is_new = false;
    if (device->io.is_active)
        engine_has_checked(engine, CHECK_STALLS);
    if (!is_new || device->is_alias || stalls->recurrence.count < engine->limits->stalls_count ||
        stack_any_below(engine, device, stalled_too))
        return;
    struct sign *sign =
        sign_raise(engine, &device->subject, &STALLS, stalls->recurrence.first, engine->now);
    struct buf text = {0};

    if (sign == NULL)
        return;
    sign->count = MAX(sign->count + 1, stalls->recurrence.count);
    buf_format(&text, "it has stalled %.0f times: it completes nothing for about %s", sign->count,
               text_approx_duration(stalls->length).text);
    recurrence_describe(&stalls->recurrence, &text);
    sign_say(sign, "%s", buf_text(&text));
    buf_free(&text);
}
