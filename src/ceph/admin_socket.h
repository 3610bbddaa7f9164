/*
 * The client of Ceph's admin socket. A request is a JSON object followed by a NUL; the reply is a
 * 32-bit length and a body. A daemon serves one caller at a time, and sends nothing until its reply
 * is complete. No call blocks, so one hung daemon never delays another.
 */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/span.h"

#define ASOK_DEFAULT_TIMEOUT (10 * SECOND)

struct asok_call;

struct asok_options {
    /*
     * Called once, never before asok_start returns; the call is freed by then. `reply` is NULL
     * after a failure, after `on_data`, and for an empty body. `error` is NULL after a success;
     * its code is EBADMSG if the daemon refused the request.
     */
    void (*on_done)(json_t *reply, const struct error *error, void *owner);
    void *owner;
    /* Optional. Receives the body in pieces, however long it is. It must not cancel the call. */
    void (*on_data)(struct span piece, void *owner);
    /* For the complete reply or, with `on_data`, for each piece. 0 means the default. */
    int64_t timeout;
};

/* Requests for asok_start. */
json_t *asok_command(const char *prefix);
json_t *asok_config_get(const char *setting);
json_t *asok_config_unset(const char *setting);
json_t *asok_config_set(const char *setting, const char *value); /* `value` is valid UTF-8 */

/* Starts a call on the loop. It takes ownership of `request`, an object with a "prefix". */
struct asok_call *asok_start(const char *path, json_t *request, struct asok_options options);

/* Ends an unfinished call without its callback. NULL is allowed. */
void asok_cancel(struct asok_call *call);

/* Whether a call failed because no daemon is behind the socket. */
bool asok_is_gone(const struct error *error);

/* Whether a call failed because the daemon is running but does not answer. */
bool asok_is_timeout(const struct error *error);

/* Parses JSON from Ceph, which does not validate names: bytes that are not UTF-8 become "?". */
json_t *asok_parse(struct span text);
