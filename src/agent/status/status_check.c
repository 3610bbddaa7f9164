#include "agent/status/status_check.h"

#include "base/clock.h"
#include "base/codec/json_read.h"
#include "base/containers/strlist.h"
#include "base/text.h"
#include "spool/queue/queue.h"

#define LAG_LIMIT (5 * MINUTE)
#define LOSS_WINDOW HOUR

/* Monitoring systems show one short line. `status` has the rest. */
enum {
    REASONS_SHOWN = 3
};

static int64_t duration_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key)) * SECOND;
}

static bool is_failing(const json_t *endpoint)
{
    const char *name = json_get_text(endpoint, "state");

    for (enum queue_state state = 0; state < QUEUE_STATE_COUNT; state++)
        if (strcmp(name, QUEUE_STATE_NAMES[state]) == 0)
            return queue_state_is_stalled(state);
    return true;
}

static bool is_orphan(const json_t *endpoint)
{
    return strcmp(json_get_text(endpoint, "state"), "orphan") == 0;
}

static bool all_endpoints_fail(const json_t *endpoints)
{
    const json_t *endpoint = NULL;
    size_t i = 0;
    bool any = false;

    json_array_foreach(endpoints, i, endpoint) {
        if (is_orphan(endpoint) || queue_stream(json_get_text(endpoint, "name")) != STREAM_POINTS)
            continue;
        if (!is_failing(endpoint))
            return false;
        any = true;
    }
    return any;
}

static void check_endpoint(const json_t *endpoint, struct strlist *reasons)
{
    const char *name = json_get_text(endpoint, "name");
    const char *state = json_get_text(endpoint, "state");
    const int64_t lag = duration_at(endpoint, "behind_seconds");
    const int64_t loss_age = duration_at(endpoint, "seconds_since_loss");
    const bool holding = strcmp(state, QUEUE_STATE_NAMES[QUEUE_HOLDING]) == 0;

    if (!is_orphan(endpoint) && (is_failing(endpoint) || holding))
        strlist_format(reasons, "endpoint %s: %s: %s", name, state,
                       json_get_text(endpoint, "error"));
    else if (!is_orphan(endpoint) && lag > LAG_LIMIT)
        strlist_format(reasons, "endpoint %s is %s behind", name, text_approx_duration(lag).text);
    if (json_get_string(endpoint, "lost_at") != NULL && loss_age < LOSS_WINDOW)
        strlist_format(reasons, "endpoint %s lost points %s ago: %s", name,
                       text_approx_duration(loss_age).text, json_get_text(endpoint, "last_loss"));
}

static void check_notes(const char *name, const json_t *owner, struct strlist *reasons)
{
    const json_t *note = NULL;
    size_t i = 0;

    json_array_foreach(json_object_get(owner, "notes"), i, note)
        if (json_is_true(json_object_get(note, "trouble")))
            strlist_format(reasons, "%s: %s: %s", name, json_get_text(note, "topic"),
                           json_get_text(note, "text"));
}

/* A sender's alerts outlast its endpoint's recovery, so the endpoint's state is used instead. */
static void check_child(const json_t *child, struct strlist *reasons)
{
    const char *name = json_get_text(child, "name");
    struct span rest = span_of(name);

    if (strcmp(json_get_text(child, "state"), "hung") == 0)
        strlist_format(reasons, "%s is hung", name);
    if (!span_strip_prefix(&rest, "sender "))
        check_notes(name, child, reasons);
}

static enum health find_reasons(const json_t *status, struct strlist *reasons)
{
    const json_t *endpoints = json_object_get(status, "endpoints");
    const char *spool_state = json_get_text(status, "spool_state");
    const json_t *item = NULL;
    size_t i = 0;

    if (!json_is_true(json_object_get(status, "running")))
        strlist_format(reasons, "no agent is running on %s", json_get_text(status, "spool"));
    if (strcmp(spool_state, "ok") != 0)
        strlist_format(reasons, "the spool is %s: %s", spool_state,
                       json_get_text(status, "spool_error"));
    if (reasons->count > 0)
        return HEALTH_CRITICAL;

    json_array_foreach(endpoints, i, item)
        check_endpoint(item, reasons);
    json_array_foreach(json_object_get(status, "children"), i, item)
        check_child(item, reasons);
    check_notes("supervisor", status, reasons);
    if (json_is_true(json_object_get(status, "settings_incomplete")))
        strlist_format(reasons, "settings: %s", json_get_text(status, "settings_error"));
    if (all_endpoints_fail(endpoints))
        return HEALTH_CRITICAL;
    return reasons->count > 0 ? HEALTH_WARNING : HEALTH_OK;
}

/* A short lag is healthy, but the summary must not hide that it grows. */
static void add_growing_lags(const json_t *endpoints, struct buf *summary)
{
    const json_t *endpoint = NULL;
    size_t i = 0;

    json_array_foreach(endpoints, i, endpoint)
        if (strcmp(json_get_text(endpoint, "state"), QUEUE_STATE_NAMES[QUEUE_BEHIND]) == 0)
            buf_format(summary, "; endpoint %s is falling behind, by %s so far",
                       json_get_text(endpoint, "name"),
                       text_approx_duration(duration_at(endpoint, "behind_seconds")).text);
}

enum health status_check(const json_t *status, struct buf *summary)
{
    struct strlist reasons = {0};
    const enum health health = find_reasons(status, &reasons);

    for (size_t i = 0; i < MIN(reasons.count, REASONS_SHOWN); i++)
        buf_format(summary, "%s%s", i > 0 ? "; " : "", reasons.items[i]);
    if (reasons.count > REASONS_SHOWN)
        buf_format(summary, "; and %zu more", reasons.count - REASONS_SHOWN);
    if (reasons.count == 0) {
        buf_format(summary, "running since %s, with no errors and no recent losses",
                   json_get_text(status, "since"));
        add_growing_lags(json_object_get(status, "endpoints"), summary);
    }
    strlist_free(&reasons);
    return health;
}
