#include "agent/admin/adhoc_client.h"

#include "base/clock.h"
#include "base/codec/json_build.h"
#include "base/text.h"

#define POLL_INTERVAL (20 * MILLISECOND)
#define RESULT_TIMEOUT (30 * SECOND)

json_t *adhoc_request(const char *socket, const char *command, const char *name, json_t *after,
                      struct error *error)
{
    return admin_call(socket,
                      json_pack("{s:s, s:o, s:o*}", "command", command, "name",
                                json_printable(name), "after", after),
                      error);
}

json_t *adhoc_wait_for_result(const char *socket, const char *name, json_int_t after,
                              struct error *error)
{
    for (const int64_t deadline = clock_mono() + RESULT_TIMEOUT; clock_mono() < deadline;) {
        json_t *reply = adhoc_request(socket, "probe show", name, json_integer(after), error);
        if (reply == NULL || json_object_get(reply, "result") != NULL ||
            json_object_get(reply, "failure") != NULL)
            return reply;
        json_decref(reply);
        clock_sleep(POLL_INTERVAL);
    }
    error_set(error, 0, "the probe %s has not answered in %s", name,
              text_duration(RESULT_TIMEOUT).text);
    return NULL;
}
