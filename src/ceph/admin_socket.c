#include "ceph/admin_socket.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <wchar.h>

#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/io/file.h"
#include "base/io/loop.h"
#include "base/io/unix_socket.h"
#include "base/text.h"

/* connect() waits only if the daemon's listen queue is full, and the loop must not wait for that.
 */
#define CONNECT_TIMEOUT MILLISECOND
#define REPLY_LIMIT (64 * MIB)
#define READ_STEP (256 * KIB)

enum {
    QUOTED_REPLY_SIZE = 200
};

enum call_state {
    CALL_READING,
    CALL_COMPLETE,
    CALL_FAILED,
};

struct asok_call {
    int fd;
    uv_poll_t *watch; /* NULL if the request could not be sent */
    uv_timer_t *timer;
    struct asok_options options;
    bool has_length;
    size_t remaining; /* bytes of the body that `on_data` has not had yet */
    struct buf input;
    struct error error;
};

bool asok_is_gone(const struct error *error)
{
    return error->code == ECONNREFUSED || error->code == ENOENT;
}

bool asok_is_timeout(const struct error *error)
{
    return error->code == ETIMEDOUT;
}

json_t *asok_parse(struct span text)
{
    json_error_t problem;
    json_t *json = json_parse_span(text, 0, &problem);

    if (json != NULL || json_error_code(&problem) != json_error_invalid_utf8)
        return json;
    char *copy = memcpy(xcalloc(text.length, 1), text.data, text.length);
    for (size_t at = 0; at < text.length; at++) {
        mbstate_t state = {0};
        const size_t length = mbrlen(copy + at, text.length - at, &state);
        if (length > text.length)
            copy[at] = '?';
        else if (length > 1)
            at += length - 1;
    }
    json = json_loadb(copy, text.length, 0, NULL);
    free(copy);
    return json;
}

static bool connect_to(struct asok_call *call, const char *path)
{
    struct error *error = &call->error;

    call->fd = unix_socket_connect(path, CONNECT_TIMEOUT, error);
    if (call->fd >= 0)
        return true;
    if (error->code == EACCES) {
        error_set(error, EACCES, "only root and the daemon's user can use %s", path);
    } else if (error->code == EAGAIN) {
        error_set(error, 0, "it is not accepting connections, so it is hung or stopped");
        error->code = ETIMEDOUT;
    }
    return false;
}

/* A request is far smaller than a socket's buffer, so one send() takes all of it. */
static bool send_request(struct asok_call *call, const char *path, json_t *request)
{
    json_set_new(request, "format", json_string("json"));
    char *text = check_alloc(json_dumps(request, JSON_COMPACT));
    const size_t size = strlen(text) + 1;
    const bool ok = send(call->fd, text, size, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size;

    if (!ok)
        error_set(&call->error, errno, "cannot write to %s", path);
    free(text);
    return ok;
}

static enum call_state consume_input(struct asok_call *call)
{
    uint32_t length = 0;

    if (!call->has_length) {
        if (call->input.length < sizeof length)
            return CALL_READING;
        memcpy(&length, call->input.data, sizeof length);
        buf_drop(&call->input, sizeof length);
        call->has_length = true;
        call->remaining = ntohl(length);
    }
    call->input.length = MIN(call->input.length, call->remaining);
    if (call->options.on_data != NULL) {
        call->options.on_data(buf_span(&call->input), call->options.owner);
        call->remaining -= call->input.length;
        call->input.length = 0;
    } else if (call->remaining > REPLY_LIMIT) {
        error_set(&call->error, 0, "its reply is longer than %s", text_size(REPLY_LIMIT).text);
        return CALL_FAILED;
    }
    return call->input.length == call->remaining ? CALL_COMPLETE : CALL_READING;
}

static enum call_state read_input(struct asok_call *call)
{
    const ssize_t count =
        recv(call->fd, buf_room(&call->input, READ_STEP), READ_STEP, MSG_DONTWAIT);

    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return CALL_READING;
    if (count <= 0) {
        error_set(&call->error, count < 0 ? errno : 0,
                  "it closed the connection before the end of its reply");
        return CALL_FAILED;
    }
    call->input.length += (size_t)count;
    return consume_input(call);
}

/* The protocol has no status field: a reply that is not JSON is an error message. */
static enum call_state decode_reply(struct asok_call *call, json_t **reply)
{
    const struct span body = span_trim(buf_span(&call->input));
    char quoted[QUOTED_REPLY_SIZE];

    *reply = body.length > 0 ? asok_parse(body) : NULL;
    if (body.length == 0 || *reply != NULL)
        return CALL_COMPLETE;
    text_copy_truncated(quoted, sizeof quoted, body);
    error_set(&call->error, 0, "it answered: %s", quoted);
    call->error.code = EBADMSG;
    return CALL_FAILED;
}

void asok_cancel(struct asok_call *call)
{
    if (call == NULL)
        return;
    loop_close(call->watch);
    loop_close(call->timer);
    file_close(&call->fd);
    buf_free(&call->input);
    free(call);
}

static void finish(struct asok_call *call, enum call_state state)
{
    const struct asok_options options = call->options;
    json_t *reply = NULL;

    if (state == CALL_COMPLETE)
        state = decode_reply(call, &reply);
    const struct error error = call->error;
    asok_cancel(call);
    options.on_done(reply, state == CALL_FAILED ? &error : NULL, options.owner);
    json_decref(reply);
}

static void on_readable(uv_poll_t *watch, int status, int events);

static void on_send_failed(uv_timer_t *timer)
{
    finish(timer->data, CALL_FAILED);
}

static void on_timeout(uv_timer_t *timer)
{
    struct asok_call *call = timer->data;
    struct pollfd ready = {.fd = call->fd, .events = POLLIN};

    /* The delay may have been this process's own, if it was stopped or busy. */
    if (poll(&ready, 1, 0) > 0) {
        on_readable(call->watch, 0, UV_READABLE);
        return;
    }
    error_set(&call->error, 0, "it did not answer within %s",
              text_duration(call->options.timeout).text);
    call->error.code = ETIMEDOUT;
    finish(call, CALL_FAILED);
}

static void on_readable(uv_poll_t *watch, int status, int events)
{
    struct asok_call *call = watch->data;
    const enum call_state state = read_input(call);

    (void)status;
    (void)events;
    if (state != CALL_READING)
        finish(call, state);
    else if (call->options.on_data != NULL || !uv_is_active((uv_handle_t *)call->timer))
        loop_after(call->timer, call->options.timeout, on_timeout);
}

struct asok_call *asok_start(const char *path, json_t *request, struct asok_options options)
{
    struct asok_call *call = xcalloc(1, sizeof *call);

    check_alloc(request);
    call->options = options;
    if (options.timeout == 0)
        call->options.timeout = ASOK_DEFAULT_TIMEOUT;
    call->timer = loop_timer(call);
    if (connect_to(call, path) && send_request(call, path, request)) {
        call->watch = loop_watch(call->fd, UV_READABLE, on_readable, call);
        loop_after(call->timer, call->options.timeout, on_timeout);
    } else {
        loop_after(call->timer, 0, on_send_failed);
    }
    json_decref(request);
    return call;
}

json_t *asok_command(const char *prefix)
{
    return json_pack("{ss}", "prefix", prefix);
}

json_t *asok_config_get(const char *setting)
{
    return json_pack("{ssss}", "prefix", "config get", "var", setting);
}

json_t *asok_config_unset(const char *setting)
{
    return json_pack("{ssss}", "prefix", "config unset", "var", setting);
}

json_t *asok_config_set(const char *setting, const char *value)
{
    return json_pack("{sssss[s]}", "prefix", "config set", "var", setting, "val", value);
}
