/* The attributes that come from an event's own members, whatever its source. */
#include "probe/engine/event.h"

#include "base/mem.h"

static enum lookup derive_latency(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    datum->number = event->latency;
    return event->latency >= 0 ? LOOKUP_FOUND : LOOKUP_NONE;
}

static enum lookup derive_errors(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    datum->number = event->outcome == OUTCOME_FAILED ? 1 : 0;
    return event->outcome != OUTCOME_UNKNOWN ? LOOKUP_FOUND : LOOKUP_NONE;
}

static enum lookup derive_size(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    datum->number = (int64_t)MIN(event->read_bytes + event->write_bytes, (uint64_t)INT64_MAX);
    return LOOKUP_FOUND;
}

static const struct attribute COMMON_ATTRIBUTES[] = {
    {"latency", ATTRIBUTE_DURATION, derive_latency},
    {"errors", ATTRIBUTE_NUMBER, derive_errors},
    {0},
};

static const struct attribute SIZE_ATTRIBUTES[] = {
    {"size", ATTRIBUTE_NUMBER, derive_size},
    {0},
};

const struct plugin COMMON_PLUGIN = {COMMON_ATTRIBUTES};
const struct plugin SIZE_PLUGIN = {SIZE_ATTRIBUTES};
