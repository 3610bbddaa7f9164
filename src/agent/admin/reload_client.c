#include "agent/admin/reload_client.h"

#include "agent/admin/client.h"
#include "base/clock.h"
#include "base/codec/json_read.h"
#include "base/text.h"

#define POLL_INTERVAL (20 * MILLISECOND)

/* A child that does not stop is killed well before this. */
#define REPLACE_TIMEOUT (30 * SECOND)

/* Waits while the agent names a child that still runs with the old settings. */
static bool wait_for_children(const char *socket, struct error *error)
{
    const int64_t deadline = clock_mono() + REPLACE_TIMEOUT;

    for (;;) {
        json_t *reply = admin_request(socket, "reload progress", error);
        if (reply == NULL)
            return false;
        const char *child = json_get_string(reply, "waiting_for");
        const bool done = child == NULL;
        if (!done)
            error_set(error, 0, "the settings are accepted, but %s has not stopped after %s", child,
                      text_duration(REPLACE_TIMEOUT).text);
        json_decref(reply);
        if (done || clock_mono() >= deadline)
            return done;
        clock_sleep(POLL_INTERVAL);
    }
}

enum reload_result reload_request(const char *socket, struct error *error)
{
    json_t *reply = admin_request(socket, "reload", error);

    if (reply == NULL)
        return RELOAD_FAILED;
    const char *refusal = json_get_string(reply, "refused");
    const bool refused = refusal != NULL;
    if (refused)
        error_set(error, 0, "the old settings stay in force: %s", refusal);
    json_decref(reply);
    if (refused)
        return RELOAD_REFUSED;
    return wait_for_children(socket, error) ? RELOAD_APPLIED : RELOAD_FAILED;
}
