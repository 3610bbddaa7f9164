#include "ceph/admin_socket.h"

#include <arpa/inet.h>
#include <glob.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <wchar.h>

#include "base/file.h"
#include "base/json_build.h"
#include "base/json_read.h"
#include "base/loop.h"
#include "base/map.h"
#include "base/text.h"

/* A daemon says nothing until its whole reply is ready, and serves one caller at a time. */
#define SILENCE_LIMIT (10 * SECOND)
#define REPLY_LIMIT (64 * MIB)
#define READ_STEP (256 * KIB)

enum {
    QUOTED_REPLY = 200
};

enum progress {
    GOING,
    COMPLETE,
    BROKEN,
};

struct asok_call {
    int fd;
    uv_poll_t *set;
    uv_timer_t *timer;
    struct asok_callbacks callbacks;
    bool has_length;
    size_t awaited; /* bytes of the body that are still to be dealt with */
    struct buf held;
    struct error error;
};

static void add_if_new(const char *path, struct map *met, struct strlist *paths)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    const struct span key = {(const char *)identity, sizeof identity};
    if (map_get(met, key) == NULL) {
        map_put(met, key, paths);
        strlist_add(paths, path);
    }
}

void asok_find(const struct strlist *patterns, struct strlist *paths)
{
    struct map met = {0};

    for (size_t i = 0; i < patterns->count; i++) {
        glob_t found = {0};
        if (glob(patterns->items[i], 0, NULL, &found) == 0)
            for (size_t j = 0; j < found.gl_pathc; j++)
                add_if_new(found.gl_pathv[j], &met, paths);
        globfree(&found);
    }
    map_free(&met, NULL);
}

static int stop_if_denied(const char *directory, int code)
{
    (void)directory;
    return code == EACCES;
}

bool asok_is_barred(const struct strlist *patterns)
{
    bool barred = false;

    for (size_t i = 0; !barred && i < patterns->count; i++) {
        glob_t found = {0};
        /* glob tells only of folders that it lists, and it lists none for a plain path. */
        barred = glob(patterns->items[i], 0, stop_if_denied, &found) == GLOB_ABORTED ||
                 (access(patterns->items[i], F_OK) != 0 && errno == EACCES);
        globfree(&found);
    }
    return barred;
}

char *asok_daemon_name(const char *path)
{
    const char *base = basename(path);
    const char *dash = memrchr(base, '-', strcspn(base, "."));
    struct span name = span_of(base);

    span_strip_suffix(&name, ".asok");
    if (dash != NULL && span_contains(name, "."))
        name = span_between(dash + 1, span_end(name));
    return xstrndup(name.data, name.length);
}

bool asok_is_gone(const struct error *error)
{
    return error->code == ECONNREFUSED || error->code == ENOENT;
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
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (strlen(path) >= sizeof address.sun_path)
        return fail(&call->error, "%s is too long a path for a socket", path);
    memcpy(address.sun_path, path, strlen(path));
    call->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (call->fd >= 0 && connect(call->fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return true;
    if (errno == EACCES)
        return fail_errno(&call->error, "only root and the daemon's user can use %s", path);
    return fail_errno(&call->error, "cannot connect to %s", path);
}

/* A request is far smaller than a socket's buffer, so it goes in one piece. */
static bool send_request(struct asok_call *call, const char *path, json_t *request)
{
    json_set_new(check_alloc(request), "format", json_string("json"));
    char *text = check_alloc(json_dumps(request, JSON_COMPACT));
    const size_t size = strlen(text) + 1;
    const bool ok =
        connect_to(call, path) && (send(call->fd, text, size, MSG_NOSIGNAL) == (ssize_t)size ||
                                   fail_errno(&call->error, "cannot write to %s", path));

    free(text);
    json_decref(request);
    return ok;
}

static enum progress digest(struct asok_call *call)
{
    uint32_t length = 0;

    if (!call->has_length) {
        if (call->held.length < sizeof length)
            return GOING;
        memcpy(&length, call->held.data, sizeof length);
        buf_drop(&call->held, sizeof length);
        call->has_length = true;
        call->awaited = ntohl(length);
    }
    call->held.length = MIN(call->held.length, call->awaited);
    if (call->callbacks.on_data != NULL) {
        call->callbacks.on_data(buf_span(&call->held), call->callbacks.owner);
        call->awaited -= call->held.length;
        call->held.length = 0;
    } else if (call->awaited > REPLY_LIMIT) {
        error_set(&call->error, 0, "its reply is longer than %s", text_size(REPLY_LIMIT).text);
        return BROKEN;
    }
    return call->held.length == call->awaited ? COMPLETE : GOING;
}

static enum progress read_some(struct asok_call *call)
{
    const ssize_t count = read(call->fd, buf_room(&call->held, READ_STEP), READ_STEP);

    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return GOING;
    if (count <= 0) {
        error_set(&call->error, count < 0 ? errno : 0, "its reply was cut short");
        return BROKEN;
    }
    call->held.length += (size_t)count;
    return digest(call);
}

/* Errors come as plain text, with nothing else to tell them by. */
static enum progress decode(struct asok_call *call, json_t **reply)
{
    const struct span body = span_trim(buf_span(&call->held));
    char quoted[QUOTED_REPLY];

    *reply = body.length > 0 ? asok_parse(body) : NULL;
    if (body.length == 0 || *reply != NULL)
        return COMPLETE;
    text_copy_truncated(quoted, sizeof quoted, body);
    error_set(&call->error, 0, "it answered: %s", quoted);
    call->error.code = EBADMSG;
    return BROKEN;
}

static void note_silence(struct asok_call *call)
{
    error_set(&call->error, 0, "it did not answer within %s", text_duration(SILENCE_LIMIT).text);
}

void asok_cancel(struct asok_call *call)
{
    if (call == NULL)
        return;
    loop_close(call->set);
    loop_close(call->timer);
    file_close(&call->fd);
    buf_free(&call->held);
    free(call);
}

static void finish(struct asok_call *call, enum progress progress)
{
    const struct asok_callbacks callbacks = call->callbacks;
    json_t *reply = NULL;

    if (progress == COMPLETE)
        progress = decode(call, &reply);
    const struct error error = call->error;
    asok_cancel(call);
    callbacks.on_done(reply, progress == BROKEN ? &error : NULL, callbacks.owner);
    json_decref(reply);
}

static void on_readable(uv_poll_t *set, int status, int events);

static void on_timer(uv_timer_t *timer)
{
    struct asok_call *call = timer->data;
    struct pollfd ready = {.fd = call->fd, .events = POLLIN};

    /* The silence may have been this process's own, if it was stopped or waited for another. */
    if (call->set != NULL && poll(&ready, 1, 0) > 0) {
        on_readable(call->set, 0, UV_READABLE);
        return;
    }
    if (call->set != NULL)
        note_silence(call);
    finish(call, BROKEN);
}

static void on_readable(uv_poll_t *set, int status, int events)
{
    struct asok_call *call = set->data;
    const enum progress progress = read_some(call);

    (void)status;
    (void)events;
    if (progress == GOING)
        loop_after(call->timer, SILENCE_LIMIT, on_timer);
    else
        finish(call, progress);
}

static struct asok_call *new_call(struct asok_callbacks callbacks)
{
    struct asok_call *call = xcalloc(1, sizeof *call);

    call->fd = -1;
    call->callbacks = callbacks;
    return call;
}

struct asok_call *asok_start(const char *path, json_t *request, struct asok_callbacks callbacks)
{
    struct asok_call *call = new_call(callbacks);

    call->timer = loop_timer(call);
    if (send_request(call, path, request))
        call->set = loop_watch(call->fd, UV_READABLE, on_readable, call);
    loop_after(call->timer, call->set != NULL ? SILENCE_LIMIT : 0, on_timer);
    return call;
}

json_t *asok_ask(const char *path, json_t *request, struct error *error)
{
    struct asok_call *call = new_call((struct asok_callbacks){0});
    enum progress progress = send_request(call, path, request) ? GOING : BROKEN;
    json_t *reply = NULL;

    while (progress == GOING) {
        struct pollfd ready = {.fd = call->fd, .events = POLLIN};
        if (TEMP_FAILURE_RETRY(poll(&ready, 1, SILENCE_LIMIT / MILLISECOND)) <= 0) {
            note_silence(call);
            break;
        }
        progress = read_some(call);
    }
    if (progress == COMPLETE && decode(call, &reply) == COMPLETE && reply == NULL)
        error_set(&call->error, 0, "its reply was empty");
    if (reply == NULL)
        *error = call->error;
    asok_cancel(call);
    return reply;
}
