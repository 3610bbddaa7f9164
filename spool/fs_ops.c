#include "spool/fs_ops.h"

#include <libgen.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

static _Thread_local _Atomic int64_t *call_since;

struct spool_path fs_path(const char *format, ...)
{
    struct spool_path path;
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof path.text)
        log_fatal("a path in the spool is too long");
    return path;
}

/* The kernel forgets the parent-death signal at any change of identity, so this puts it back. */
static void act_as(uid_t user, gid_t group)
{
    const pid_t parent = getppid();
    int death_signal = 0;

    if (prctl(PR_GET_PDEATHSIG, &death_signal) != 0)
        log_fatal("cannot read the parent-death signal: %s", strerror(errno));
    setfsgid(group);
    setfsuid(user);
    /* These calls report no failure, except by what the next one returns. */
    if ((uid_t)setfsuid(user) != user || prctl(PR_SET_PDEATHSIG, death_signal) != 0)
        log_fatal("cannot act as user %u in the spool", (unsigned)user);
    if (death_signal != 0 && getppid() != parent)
        raise(death_signal);
}

void fs_become_owner(const struct spool *spool)
{
    if (spool->act_as_owner)
        act_as(spool->owner, spool->group);
}

void fs_become_self(const struct spool *spool)
{
    if (spool->act_as_owner)
        act_as(geteuid(), getegid());
}

void fs_track_calls(_Atomic int64_t *since)
{
    call_since = since;
}

void fs_call_begin(void)
{
    if (call_since != NULL)
        *call_since = clock_mono();
}

void fs_call_end(void)
{
    if (call_since != NULL)
        *call_since = 0;
}

static void begin(const struct spool *spool)
{
    fs_call_begin();
    fs_become_owner(spool);
}

/* Ends a call that returned `result`. */
static bool finish(const struct spool *spool, int result, const char *verb, const char *path,
                   struct error *error)
{
    const int cause = errno;

    fs_become_self(spool);
    fs_call_end();
    if (result < 0)
        error_set(error, cause, "cannot %s %s/%s", verb, spool->path, path);
    return result >= 0;
}

int fs_open(const struct spool *spool, const char *path, int flags, struct error *error)
{
    begin(spool);
    /* O_NONBLOCK keeps a stray FIFO from stopping us, and means nothing to a regular file. */
    const int fd = openat(spool->dir, path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, FILE_MODE);
    finish(spool, fd, (flags & O_CREAT) != 0 ? "create" : "open", path, error);
    return fd;
}

bool fs_read(const struct spool *spool, const char *path, size_t limit, struct buf *out,
             struct error *error)
{
    int fd = fs_open(spool, path, O_RDONLY, error);

    fs_call_begin();
    const bool ok = fd >= 0 && (file_read_fd(fd, limit, out) ||
                                fail_errno(error, "cannot read %s/%s", spool->path, path));
    file_close(&fd);
    fs_call_end();
    return ok;
}

bool fs_write(const struct spool *spool, const char *path, struct span bytes, struct error *error)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL;

    /* An old file is unlinked and not truncated, since a queue may hold a link to it. */
    int fd = fs_open(spool, path, flags, error);
    if (fd < 0 && error->code == EEXIST && fs_remove(spool, path, error))
        fd = fs_open(spool, path, flags, error);
    if (fd < 0)
        return false;
    fs_call_begin();
    const bool ok = (file_write_fd(fd, bytes) && fsync(fd) == 0) ||
                    fail_errno(error, "cannot write %s/%s", spool->path, path);
    file_close(&fd);
    fs_call_end();
    if (!ok)
        fs_unlink(spool, path, IGNORE_ERROR);
    return ok;
}

bool fs_sync(const struct spool *spool, const char *path, struct error *error)
{
    int fd = fs_open(spool, path, O_RDONLY, error);

    fs_call_begin();
    const bool ok =
        fd >= 0 && (fsync(fd) == 0 || fail_errno(error, "cannot sync %s/%s", spool->path, path));
    file_close(&fd);
    fs_call_end();
    return ok;
}

bool fs_make_directory(const struct spool *spool, const char *path, struct error *error)
{
    struct spool_path copy = fs_path("%s", path);

    begin(spool);
    if (!finish(spool, mkdirat(spool->dir, path, DIRECTORY_MODE), "create", path, error))
        return error->code == EEXIST;
    return fs_sync(spool, dirname(copy.text), error);
}

bool fs_check_writable(const struct spool *spool, const char *path, struct error *error)
{
    begin(spool);
    const int result = faccessat(spool->dir, path, W_OK | X_OK, AT_EACCESS);
    return finish(spool, result, "write to", path, error) || error->code == ENOENT;
}

/* mkdir waits for a frozen file system before it finds that the directory exists. */
bool fs_probe(const struct spool *spool, struct error *error)
{
    return fs_make_directory(spool, TMP_DIRECTORY, error) &&
           fs_check_writable(spool, TMP_DIRECTORY, error);
}

bool fs_walk(const struct spool *spool, const char *path,
             void (*visit)(const char *name, unsigned char type, void *context), void *context,
             struct error *error)
{
    int fd = fs_open(spool, path, O_RDONLY | O_DIRECTORY, error);

    if (fd < 0)
        return error->code == ENOENT;
    fs_call_begin();
    const bool ok =
        file_walk(fd, visit, context) || fail_errno(error, "cannot list %s/%s", spool->path, path);
    file_close(&fd);
    fs_call_end();
    return ok;
}

bool fs_link(const struct spool *spool, const char *from, const char *to, struct error *error)
{
    begin(spool);
    return finish(spool, linkat(spool->dir, from, spool->dir, to, 0), "link", to, error);
}

bool fs_rename(const struct spool *spool, const char *from, const char *to, struct error *error)
{
    begin(spool);
    return finish(spool, renameat(spool->dir, from, spool->dir, to), "rename", from, error);
}

bool fs_unlink(const struct spool *spool, const char *path, struct error *error)
{
    begin(spool);
    return finish(spool, unlinkat(spool->dir, path, 0), "remove", path, error);
}

bool fs_remove_if_empty(const struct spool *spool, const char *path, struct error *error)
{
    begin(spool);
    return finish(spool, unlinkat(spool->dir, path, AT_REMOVEDIR), "remove", path, error) ||
           error->code == ENOENT || error->code == ENOTEMPTY;
}

bool fs_stat(const struct spool *spool, const char *path, struct stat *status, struct error *error)
{
    begin(spool);
    const int result = fstatat(spool->dir, path, status, AT_SYMLINK_NOFOLLOW);
    return finish(spool, result, "stat", path, error);
}

bool fs_remove(const struct spool *spool, const char *path, struct error *error)
{
    return fs_unlink(spool, path, error) || error->code == ENOENT;
}
