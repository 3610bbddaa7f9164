#include "agent/admin/server.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/codec/json_build.h"
#include "base/io/unix_socket.h"
#include "base/log.h"
#include "base/text.h"
#include "spool/fs_ops.h"

#define REQUEST_LIMIT (256 * KIB)
#define READ_SIZE (4 * KIB)
#define TIME_LIMIT (10 * SECOND)

struct admin_connection {
    int fd; /* -1 marks a free slot */
    int64_t deadline;
    bool answered;
    struct buf bytes; /* the request so far, or what is left of the reply */
};

struct admin {
    char *path;
    const struct spool *spool;
    struct stat identity;
    int fd;
    admin_handler *handler;
    void *owner;
    struct admin_connection clients[ADMIN_CLIENT_LIMIT];
};

/* A killed agent leaves its socket behind. Anything else at that path stays, and bind says so. */
static void remove_dead_socket(const char *path)
{
    struct stat status;
    struct error error;
    int fd = unix_socket_connect(path, SECOND, &error);

    if (fd < 0 && error.code == ECONNREFUSED && lstat(path, &status) == 0 &&
        S_ISSOCK(status.st_mode) && unlink(path) != 0)
        log_warning("cannot remove %s: %s", path, strerror(errno));
    file_close(&fd);
}

struct admin *admin_listen(const char *path, const struct spool *spool, admin_handler *handler,
                           void *owner, struct error *error)
{
    struct admin *admin = xcalloc(1, sizeof *admin);

    *admin = (struct admin){xstrdup(path), spool, .handler = handler, .owner = owner};
    for (size_t i = 0; i < ADMIN_CLIENT_LIMIT; i++)
        admin->clients[i].fd = -1;
    fs_become_owner(spool);
    remove_dead_socket(path);
    admin->fd = unix_socket_listen(path, error);
    fs_become_self(spool);
    if (admin->fd >= 0 &&
        (lstat(path, &admin->identity) == 0 || fail_errno(error, "cannot find %s", path)))
        return admin;
    admin_close(admin);
    return NULL;
}

bool admin_is_reachable(const struct admin *admin)
{
    struct stat status;

    return lstat(admin->path, &status) == 0 && status.st_ino == admin->identity.st_ino &&
           status.st_dev == admin->identity.st_dev;
}

static void close_client(struct admin_connection *client)
{
    file_close(&client->fd);
    buf_free(&client->bytes);
}

void admin_unlink(const struct admin *admin)
{
    fs_become_owner(admin->spool);
    if (admin_is_reachable(admin) && unlink(admin->path) != 0)
        log_warning("cannot remove %s: %s", admin->path, strerror(errno));
    fs_become_self(admin->spool);
}

void admin_close(struct admin *admin)
{
    if (admin == NULL)
        return;
    for (size_t i = 0; i < ADMIN_CLIENT_LIMIT; i++)
        close_client(&admin->clients[i]);
    file_close(&admin->fd);
    free(admin->path);
    free(admin);
}

void admin_prepare(const struct admin *admin, struct pollfd polls[ADMIN_POLL_COUNT])
{
    polls[ADMIN_CLIENT_LIMIT] = (struct pollfd){.fd = -1, .events = POLLIN};
    for (size_t i = 0; i < ADMIN_CLIENT_LIMIT; i++) {
        const struct admin_connection *client = &admin->clients[i];
        polls[i] = (struct pollfd){.fd = client->fd, .events = client->answered ? POLLOUT : POLLIN};
        if (client->fd < 0)
            polls[ADMIN_CLIENT_LIMIT].fd = admin->fd;
    }
}

static bool is_permitted(const struct admin *admin, int fd, struct error *error)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return fail_errno(error, "cannot get the client's credentials");
    return peer.uid == 0 || peer.uid == geteuid() ||
           fail(error, "only root and the agent's user may use %s", admin->path);
}

static void answer(const struct admin *admin, struct admin_connection *client)
{
    json_t *request = json_loadb(client->bytes.data, client->bytes.length, 0, NULL);
    json_t *reply = NULL;
    struct error error;

    if (!json_is_object(request))
        error_set(&error, 0, "a request is one JSON object on a line of up to %s",
                  text_size(REQUEST_LIMIT).text);
    else if (is_permitted(admin, client->fd, &error))
        reply = admin->handler(request, admin->owner, &error);
    if (reply == NULL)
        reply = check_alloc(json_pack("{s:o}", "error", json_printable(error.text)));
    client->bytes.length = 0;
    client->answered = true;
    json_add_line(&client->bytes, reply);
    json_decref(request);
}

/* Each returns whether the connection stays open. */
static bool read_request(const struct admin *admin, struct admin_connection *client)
{
    char *room = buf_room(&client->bytes, READ_SIZE);
    const ssize_t count = read(client->fd, room, READ_SIZE);

    if (count <= 0)
        return count < 0 && errno == EAGAIN;
    client->bytes.length += (size_t)count;
    if (memchr(room, '\n', (size_t)count) != NULL || client->bytes.length > REQUEST_LIMIT)
        answer(admin, client);
    return true;
}

static bool write_reply(struct admin_connection *client)
{
    const ssize_t count = send(client->fd, client->bytes.data, client->bytes.length, MSG_NOSIGNAL);

    if (count < 0)
        return errno == EAGAIN;
    buf_drop(&client->bytes, (size_t)count);
    return client->bytes.length > 0;
}

void admin_serve(struct admin *admin, const struct pollfd polls[ADMIN_POLL_COUNT])
{
    const int64_t now = clock_mono();
    struct admin_connection *unused = NULL;

    for (size_t i = 0; i < ADMIN_CLIENT_LIMIT; i++) {
        struct admin_connection *client = &admin->clients[i];
        bool stays = now < client->deadline;
        if (polls[i].revents != 0)
            stays = (client->answered ? write_reply(client) : read_request(admin, client)) && stays;
        if (!stays)
            close_client(client);
        if (client->fd < 0)
            unused = client;
    }
    if (unused != NULL && polls[ADMIN_CLIENT_LIMIT].revents != 0)
        *unused = (struct admin_connection){
            accept4(admin->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK), now + TIME_LIMIT};
}
