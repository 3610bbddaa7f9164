/* On the connection, each socket's path ends in a NUL, and an empty path marks an orderly exit. */
#include "ceph/overrides/restorer.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/log.h"
#include "base/process/proctitle.h"
#include "ceph/overrides/config_restore.h"
#include "ceph/overrides/override_file.h"
#include "ceph/sockets.h"

#define FINISH_TIMEOUT (3 * SECOND)
#define INPUT_LIMIT (16 * MIB)
#define STATUS_TOPIC "ceph"
#define BEING_RESTORED "each daemon is restored as soon as it answers"
#define NOT_BEING_RESTORED "start the agent or any Ceph probe to restore them"

/* The kernel may close a killed probe's connection before it releases the probe's locks. */
#define HOLD_TIMEOUT_AFTER_CRASH (5 * SECOND)

/* The first process exits at once, so that the restorer is not its caller's child. */
static void detach(void)
{
    sigset_t none;

    if (sigemptyset(&none) != 0 || sigprocmask(SIG_SETMASK, &none, NULL) != 0 ||
        signal(SIGTERM, SIG_IGN) == SIG_ERR || signal(SIGHUP, SIG_IGN) == SIG_ERR || setsid() < 0)
        _exit(EXIT_FAILURE);
    const pid_t child = fork();
    if (child != 0)
        _exit(child > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    proctitle_set(RESTORER_NAME, "ceph-restorer");
}

/* SIGTERM was ignored until now, so that one sent to all of the probe's processes spared this. */
static void fork_for_daemon(const char *socket, int64_t hold_timeout)
{
    const pid_t child = fork();

    if (child > 0)
        return;
    if (child == 0 && signal(SIGTERM, SIG_DFL) == SIG_ERR)
        _exit(EXIT_FAILURE);
    config_restore(socket, hold_timeout);
    /* Without a child, this process has restored one daemon. The janitor finds the rest. */
    _exit(EXIT_SUCCESS);
}

void restorer_main(void)
{
    static const char ORDERLY_END[] = {'\0', '\0'};
    struct buf input = {0};
    struct span socket;

    detach();
    /* After a read error, the sockets that came before it still need restoring. */
    (void)file_read_fd(STDIN_FILENO, INPUT_LIMIT, &input);
    const bool orderly =
        memmem(buf_text(&input), input.length, ORDERLY_END, sizeof ORDERLY_END) != NULL;
    for (struct span rest = buf_span(&input); span_next(&rest, '\0', &socket);)
        if (socket.length > 0)
            fork_for_daemon(socket.data, orderly ? 0 : HOLD_TIMEOUT_AFTER_CRASH);
    if (signal(SIGTERM, SIG_DFL) == SIG_ERR)
        _exit(EXIT_FAILURE);
    while (wait(NULL) > 0)
        continue;
    _exit(EXIT_SUCCESS);
}

/* Its output goes nowhere: holding the probe's would keep a pipeline or ssh from ending. */
static int spawn_restorer(int connection, pid_t *pid)
{
    char name[] = RESTORER_NAME;
    char *const argv[] = {name, NULL};
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);

    if (code != 0)
        return code;
    code = posix_spawn_file_actions_adddup2(&actions, connection, STDIN_FILENO);
    for (int fd = STDOUT_FILENO; code == 0 && fd <= STDERR_FILENO; fd++)
        code = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
    if (code == 0)
        code = posix_spawn(pid, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static void disconnect(struct restorer *restorer)
{
    if (restorer->started)
        file_close(&restorer->fd);
    restorer->started = false;
}

static bool start(struct restorer *restorer, struct error *error)
{
    int ends[2];
    int exit_status = 0;
    pid_t pid = 0;

    disconnect(restorer);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot start " RESTORER_NAME);
    int code = spawn_restorer(ends[1], &pid);
    if (code == 0 && TEMP_FAILURE_RETRY(waitpid(pid, &exit_status, 0)) < 0)
        code = errno;
    file_close(&ends[1]);
    if (code != 0 || exit_status != 0) {
        file_close(&ends[0]);
        error_set(error, code, "cannot start " RESTORER_NAME);
        return false;
    }
    restorer->fd = ends[0];
    restorer->started = true;
    return true;
}

static bool send_path(const struct restorer *restorer, const char *path)
{
    return file_write_fd(restorer->fd, (struct span){path, strlen(path) + 1});
}

/* Starts a restorer, in place of any that has been killed, and sends it all the sockets. */
static bool restart(struct restorer *restorer, struct error *error)
{
    if (!start(restorer, error))
        return false;
    for (size_t i = 0; i < restorer->sockets.count; i++)
        if (!send_path(restorer, restorer->sockets.items[i]))
            return fail_errno(error, "cannot write to " RESTORER_NAME);
    return true;
}

bool restorer_add(struct restorer *restorer, const char *socket, struct error *error)
{
    const bool is_new = !strlist_has(&restorer->sockets, socket);

    if (is_new)
        strlist_add(&restorer->sockets, socket);
    if (restorer->started && (!is_new || send_path(restorer, socket)))
        return true;
    return restart(restorer, error);
}

/* Tells the restorer to begin. */
static bool send_end(struct restorer *restorer, struct error *error)
{
    if (!restorer->started || !send_path(restorer, "")) {
        if (!restart(restorer, error))
            return false;
        if (!send_path(restorer, ""))
            return fail_errno(error, "cannot write to " RESTORER_NAME);
    }
    return shutdown(restorer->fd, SHUT_WR) == 0 ||
           fail_errno(error, "cannot write to " RESTORER_NAME);
}

static void free_restorer(struct restorer *restorer)
{
    disconnect(restorer);
    strlist_free(&restorer->sockets);
}

/* Sums up those of a daemon's files that no probe holds. */
static struct override_state released_state(const char *socket)
{
    struct override_state released = {0};

    for (enum tunable tunable = 0; tunable < TUNABLE_COUNT; tunable++) {
        const struct override_state state = override_file_state(socket, tunable);
        if (!state.exists || state.held)
            continue;
        released.exists = true;
        released.changed |= state.changed;
        released.locked |= state.locked;
    }
    return released;
}

/* Names the daemons whose changes are released and not yet restored. NULL if there are none. */
static char *describe_unrestored(const struct strlist *sockets, const char *outlook)
{
    struct buf text = {0};

    for (size_t i = 0; i < sockets->count; i++) {
        if (!released_state(sockets->items[i]).changed)
            continue;
        char *name = ceph_socket_daemon_name(sockets->items[i]);
        buf_add_text(
            &text, text.length > 0 ? ", " : "settings that a probe raised are still in effect on ");
        buf_add_text(&text, name);
        free(name);
    }
    if (text.length == 0)
        return NULL;
    buf_format(&text, "; %s", outlook);
    return buf_release(&text);
}

void restorer_finish(struct restorer *restorer)
{
    struct error error;

    if (restorer->sockets.count == 0)
        return;
    if (send_end(restorer, &error)) {
        /* The connection closes when the last of the restorer's processes exits. */
        struct pollfd closed = {.fd = restorer->fd, .events = POLLIN};
        if (TEMP_FAILURE_RETRY(poll(&closed, 1, FINISH_TIMEOUT / MILLISECOND)) <= 0) {
            char *text = describe_unrestored(&restorer->sockets, BEING_RESTORED);
            if (text != NULL)
                log_warning("%s", text);
            free(text);
        }
    } else {
        log_warning("Ceph's settings are left for the agent or the next probe to restore: %s",
                    error.text);
    }
    free_restorer(restorer);
}

static bool lacks_restorer(const char *socket)
{
    const struct override_state state = released_state(socket);

    return state.exists && !state.locked;
}

char *restorer_describe(const struct strlist *patterns)
{
    struct strlist sockets = {0};
    bool any_lacks = false;

    ceph_sockets_find(patterns, &sockets);
    for (size_t i = 0; i < sockets.count; i++)
        any_lacks |= lacks_restorer(sockets.items[i]);
    char *text = describe_unrestored(&sockets, any_lacks ? NOT_BEING_RESTORED : BEING_RESTORED);
    strlist_free(&sockets);
    return text;
}

void restorer_recover(const struct strlist *patterns, struct status_slot *status)
{
    struct restorer restorer = {0};
    struct strlist sockets = {0};
    struct error error;

    ceph_sockets_find(patterns, &sockets);
    for (size_t i = 0; i < sockets.count; i++)
        if (lacks_restorer(sockets.items[i]))
            strlist_add(&restorer.sockets, sockets.items[i]);
    char *unrestored = describe_unrestored(&sockets, BEING_RESTORED);
    const bool ok = restorer.sockets.count == 0 || send_end(&restorer, &error);

    if (status == NULL && !ok)
        log_warning("cannot restore Ceph's settings: %s", error.text);
    else if (status != NULL && !ok)
        status_alert(status, STATUS_TOPIC, "cannot restore Ceph's settings: %s", error.text);
    else if (status != NULL && unrestored != NULL)
        status_alert(status, STATUS_TOPIC, "%s", unrestored);
    else if (status != NULL)
        status_clear(status, STATUS_TOPIC);
    free(unrestored);
    strlist_free(&sockets);
    free_restorer(&restorer);
}
