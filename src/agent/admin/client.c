#include "agent/admin/client.h"

#include "base/clock.h"
#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/io/file.h"
#include "base/io/unix_socket.h"

#define REPLY_LIMIT (64 * MIB)
#define TIME_LIMIT (10 * SECOND)

static json_t *exchange(int fd, struct span request, struct error *error)
{
    struct buf bytes = {0};
    json_t *reply = NULL;

    if (!file_write_fd(fd, request) || !file_read_fd(fd, REPLY_LIMIT, &bytes))
        error_set(error, errno == EAGAIN ? ETIMEDOUT : errno, "the agent does not answer");
    else if ((reply = json_loadb(buf_text(&bytes), bytes.length, 0, NULL)) == NULL)
        error_set(error, 0, "the agent closed the connection without answering");
    buf_free(&bytes);

    const char *refusal = json_get_string(reply, "error");
    if (refusal == NULL)
        return reply;
    error_set(error, 0, "%s", refusal);
    json_decref(reply);
    return NULL;
}

json_t *admin_call(const char *path, json_t *request, struct error *error)
{
    struct buf line = {0};
    int fd = unix_socket_connect(path, TIME_LIMIT, error);
    json_t *reply = NULL;

    json_add_line(&line, check_alloc(request));
    if (fd >= 0) {
        reply = exchange(fd, buf_span(&line), error);
    } else if (error->code == ENOENT || error->code == ECONNREFUSED) {
        error_set(error, 0, "no agent is running: nothing answers at %s", path);
        error->code = ESRCH;
    }
    file_close(&fd);
    buf_free(&line);
    return reply;
}

json_t *admin_request(const char *path, const char *command, struct error *error)
{
    return admin_call(path, json_pack("{s:s}", "command", command), error);
}

bool admin_agent_may_run(const char *path)
{
    struct error error;
    json_t *reply = admin_request(path, "status", &error);
    const bool absent = reply == NULL && error.code == ESRCH;

    json_decref(reply);
    return !absent;
}
