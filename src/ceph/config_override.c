#include "ceph/config_override.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json_read.h"
#include "base/log.h"
#include "ceph/admin_socket.h"

#define RECORD_LIMIT KIB
#define RECOVERY_TIME (5 * SECOND) /* hung daemons must not keep the agent from its other work */
#define TURN_WAIT (10 * SECOND)
#define TURN_RETRY (10 * MILLISECOND)

/* The bytes of the file that are locked. */
enum {
    TURN_BYTE,    /* exclusively, by whoever is reading or changing the setting */
    HOLDERS_BYTE, /* shared, by all who need it changed */
};

/*
 * A history is lossless while its size never binds and its duration passes the gap between polls
 * plus the slowest op. Every poll dumps all of it, so it should be no longer than that. An MDS
 * update counts as running until the journal commits, which takes up to five seconds.
 */
const struct tuning TUNINGS[TUNABLE_COUNT] = {
    [TUNE_OSD_DURATION] = {"osd_op_history_duration", "5"},
    [TUNE_OSD_SIZE] = {"osd_op_history_size", "100000", true},
    [TUNE_MDS_DURATION] = {"mds_op_history_duration", "12"},
    [TUNE_MDS_SIZE] = {"mds_op_history_size", "100000", true},
    [TUNE_MDS_LOG] = {"debug_ms", "1/1", true},
};

char *config_override_read_setting(const char *socket, const char *setting, struct error *error)
{
    json_t *reply =
        asok_ask(socket, json_pack("{ssss}", "prefix", "config get", "var", setting), error);
    const char *text = json_get_string(reply, setting);
    char *value = text != NULL ? xstrdup(text) : NULL;

    if (reply != NULL && value == NULL)
        error_set(error, 0, "it has no setting %s", setting);
    json_decref(reply);
    return value;
}

static bool write_setting(const char *socket, const char *setting, struct span value,
                          struct error *error)
{
    json_t *request = json_pack("{sssss[s%]}", "prefix", "config set", "var", setting, "val",
                                value.data, value.length);
    if (request == NULL)
        return fail(error, "the value for %s is damaged", setting);
    json_t *reply = asok_ask(socket, request, error);
    const char *refusal = json_get_string(reply, "error");
    const bool ok = reply != NULL && (refusal == NULL || fail(error, "it answered: %s", refusal));

    json_decref(reply);
    return ok;
}

/* A lock of the open file, not of the process, so that probes in one process count apart. */
static bool lock(const struct config_override *override, short type, off_t byte)
{
    const struct flock range = {.l_type = type, .l_start = byte, .l_len = 1};

    return fcntl(override->fd, F_OFD_SETLK, &range) == 0;
}

static bool wait_for_turn(const struct config_override *override, struct error *error)
{
    const int64_t deadline = clock_mono() + TURN_WAIT;

    while (!lock(override, F_WRLCK, TURN_BYTE)) {
        if (errno != EAGAIN || clock_mono() > deadline)
            return fail_errno(error, "cannot lock %s", override->path);
        clock_sleep(TURN_RETRY);
    }
    return true;
}

/* The folder is the daemon's user's, who must not be able to aim root at another file. */
static bool open_with_turn(struct config_override *override, int flags, struct error *error)
{
    struct stat status = {0};

    /* The last holder may remove the file while this one waits for its turn. */
    while (status.st_nlink == 0) {
        file_close(&override->fd);
        override->fd = open(override->path, flags | O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                            S_IRUSR | S_IWUSR);
        if (override->fd < 0)
            return fail_errno(error, "cannot open %s", override->path);
        if (!wait_for_turn(override, error))
            return false;
        if (fstat(override->fd, &status) != 0)
            return fail_errno(error, "cannot examine %s", override->path);
    }
    return (S_ISREG(status.st_mode) && status.st_nlink == 1) ||
           fail(error, "%s is no ordinary file", override->path);
}

/* Root's probes and those of the daemon's user must be able to share the file. */
static bool give_to_daemon(const struct config_override *override, struct error *error)
{
    struct stat socket;

    return geteuid() != 0 ||
           (stat(override->socket, &socket) == 0 &&
            fchown(override->fd, socket.st_uid, socket.st_gid) == 0) ||
           fail_errno(error, "cannot hand %s to the daemon's user", override->path);
}

/* The file has two lines: the value before, and the value that was set. */
static bool remember(const struct config_override *override, const char *before,
                     struct error *error)
{
    char *status = xformat("%s\n%s\n", before, TUNINGS[override->tunable].wanted);
    const bool ok = (ftruncate(override->fd, 0) == 0 && lseek(override->fd, 0, SEEK_SET) == 0 &&
                     file_write_fd(override->fd, span_of(status))) ||
                    fail_errno(error, "cannot write %s", override->path);

    free(status);
    return ok;
}

static bool serves(const struct tuning *tuning, const char *value)
{
    return strcmp(value, tuning->wanted) == 0 ||
           (tuning->at_least && strtod(value, NULL) >= strtod(tuning->wanted, NULL));
}

static bool change(const struct config_override *override, struct error *error)
{
    const struct tuning *tuning = &TUNINGS[override->tunable];
    char *value = config_override_read_setting(override->socket, tuning->setting, error);
    const bool ok =
        value != NULL && (serves(tuning, value) || (remember(override, value, error) &&
                                                    write_setting(override->socket, tuning->setting,
                                                                  span_of(tuning->wanted), error)));

    free(value);
    return ok;
}

static void name_lease(struct config_override *override, const char *socket, enum tunable tunable)
{
    *override = (struct config_override){
        socket, tunable, xformat("%s.%s.statspool", socket, TUNINGS[tunable].setting), -1};
}

static void forget(struct config_override *override)
{
    file_close(&override->fd);
    free(override->path);
    *override = (struct config_override){0};
}

bool config_override_apply(struct config_override *override, const char *socket,
                           enum tunable tunable, struct error *error)
{
    /* The file is opened anew, since a service manager may have emptied the folder. */
    if (override->path != NULL)
        forget(override);
    name_lease(override, socket, tunable);
    if (!open_with_turn(override, O_CREAT, error) || !give_to_daemon(override, error)) {
        forget(override);
        return false;
    }
    const bool ok = (lock(override, F_RDLCK, HOLDERS_BYTE) ||
                     fail_errno(error, "cannot lock %s", override->path)) &&
                    change(override, error);
    return (lock(override, F_UNLCK, TURN_BYTE) ||
            fail_errno(error, "cannot unlock %s", override->path)) &&
           ok;
}

static bool setting_is(const struct config_override *override, struct span text, bool *same,
                       struct error *error)
{
    char *value =
        config_override_read_setting(override->socket, TUNINGS[override->tunable].setting, error);

    *same = value != NULL && span_is(text, value);
    free(value);
    return value != NULL;
}

static bool put_back(const struct config_override *override, struct span status,
                     struct error *error)
{
    const char *setting = TUNINGS[override->tunable].setting;
    struct span before;
    struct span set;
    bool same = false;

    if (!span_next(&status, '\n', &before) || !span_next(&status, '\n', &set))
        return true;
    if (!setting_is(override, set, &same, error))
        return asok_is_gone(error);
    /* Otherwise the daemon has restarted, or the operator has chosen a value. */
    if (!same)
        return true;
    /* A value that is set would go on hiding the monitors' configuration, so first try without. */
    json_decref(asok_ask(override->socket,
                         json_pack("{ssss}", "prefix", "config unset", "var", setting), error));
    return setting_is(override, before, &same, error) &&
           (same || write_setting(override->socket, setting, before, error));
}

static bool is_in_place(const struct config_override *override)
{
    struct stat status;

    return fstat(override->fd, &status) == 0 && status.st_nlink > 0;
}

/* With the turn: unless another holds the lease, undoes the change and removes the file. */
static bool leave(const struct config_override *override, struct error *error)
{
    struct buf status = {0};

    if (!lock(override, F_WRLCK, HOLDERS_BYTE))
        return errno == EAGAIN || fail_errno(error, "cannot lock %s", override->path);
    const bool ok = ((lseek(override->fd, 0, SEEK_SET) == 0 &&
                      file_read_fd(override->fd, RECORD_LIMIT, &status)) ||
                     fail_errno(error, "cannot read %s", override->path)) &&
                    put_back(override, buf_span(&status), error) &&
                    (!is_in_place(override) || unlink(override->path) == 0 ||
                     fail_errno(error, "cannot remove %s", override->path));
    buf_free(&status);
    return ok;
}

static bool complain(const struct config_override *override, const struct error *error)
{
    log_warning("%s of %s is not put back until the next start: %s",
                TUNINGS[override->tunable].setting, override->socket, error->text);
    return false;
}

void config_override_release(struct config_override overrides[TUNABLE_COUNT])
{
    struct error error;
    bool ok = true;

    for (size_t i = TUNABLE_COUNT; i > 0; i--) {
        struct config_override *override = &overrides[i - 1];
        if (override->path == NULL)
            continue;
        if (ok && !(wait_for_turn(override, &error) && leave(override, &error)))
            ok = complain(override, &error);
        forget(override);
    }
}

static bool recover(const char *socket, enum tunable tunable)
{
    struct config_override override;
    struct error error;

    name_lease(&override, socket, tunable);
    /* A user who may not open the file may not use the socket either. */
    const bool ok = (open_with_turn(&override, 0, &error) && leave(&override, &error)) ||
                    error.code == ENOENT || error.code == EACCES || complain(&override, &error);
    forget(&override);
    return ok;
}

void config_override_recover(const struct ceph_settings *settings)
{
    const int64_t deadline = clock_mono() + RECOVERY_TIME;
    struct strlist sockets = {0};

    asok_find(&settings->sockets, &sockets);
    for (size_t i = 0; i < sockets.count && clock_mono() < deadline; i++) {
        size_t left = TUNABLE_COUNT;
        while (left > 0 && recover(sockets.items[i], (enum tunable)(left - 1)))
            left--;
    }
    strlist_free(&sockets);
}
