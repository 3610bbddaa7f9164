#include "ceph/overrides/override_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/text.h"

#define FILE_LIMIT KIB

enum locked_byte {
    EXCLUSIVE_BYTE,
    SHARED_BYTE,
};

/* The lock belongs to the open file, not the process, so probes in one process count separately. */
static bool set_lock(const struct override_file *file, short type, enum locked_byte byte)
{
    const struct flock range = {.l_type = type, .l_start = byte, .l_len = 1};

    return fcntl(file->fd, F_OFD_SETLK, &range) == 0;
}

static bool is_locked(const struct override_file *file, enum locked_byte byte)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};

    return fcntl(file->fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/* The directory belongs to the daemon's user, who must not be able to point root at another file.
 */
static bool open_file(struct override_file *file, const char *socket, enum tunable tunable,
                      int flags, struct stat *status, struct error *error)
{
    file->path = xformat("%s.%s.statspool", socket, TUNINGS[tunable].setting);
    file->fd =
        open(file->path, flags | O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file->fd < 0 || fstat(file->fd, status) != 0)
        return fail_errno(error, "cannot open %s", file->path);
    if (!S_ISREG(status->st_mode) || status->st_nlink > 1)
        return fail(error, "%s is not a regular file with one link", file->path);
    return true;
}

/*
 * Lets probes that run as the daemon's user share root's file. An agent that has dropped CAP_CHOWN
 * keeps the file to itself, and such a probe then says that it cannot open it.
 */
static bool give_to_daemon_user(const struct override_file *file, const char *socket,
                                struct error *error)
{
    struct stat status;

    if (stat(socket, &status) != 0)
        return fail_errno(error, "cannot examine %s", socket);
    if (fchown(file->fd, status.st_uid, status.st_gid) != 0 && errno != EPERM)
        return fail_errno(error, "cannot change the owner of %s", file->path);
    return true;
}

static enum override_lock lock_exclusively(const struct override_file *file, struct error *error)
{
    struct stat status;

    if (!set_lock(file, F_WRLCK, EXCLUSIVE_BYTE) || fstat(file->fd, &status) != 0) {
        error_set(error, errno, "cannot lock %s", file->path);
        return error->code == EAGAIN ? OVERRIDE_BUSY : OVERRIDE_FAILED;
    }
    /* The previous owner of the lock may have removed the file after it was opened here. */
    return status.st_nlink > 0 ? OVERRIDE_LOCKED : OVERRIDE_BUSY;
}

enum override_lock override_file_lock(struct override_file *file, const char *socket,
                                      enum tunable tunable, bool create, struct error *error)
{
    enum override_lock result = OVERRIDE_FAILED;
    struct stat status;

    if (open_file(file, socket, tunable, create ? O_CREAT : 0, &status, error))
        result = lock_exclusively(file, error);
    if (result == OVERRIDE_LOCKED && create && geteuid() == 0 &&
        !give_to_daemon_user(file, socket, error))
        result = OVERRIDE_FAILED;
    if (result != OVERRIDE_LOCKED)
        override_file_close(file);
    return result;
}

bool override_file_hold(const struct override_file *file, struct error *error)
{
    return set_lock(file, F_RDLCK, SHARED_BYTE) || fail_errno(error, "cannot lock %s", file->path);
}

bool override_file_unlock(const struct override_file *file, struct error *error)
{
    return set_lock(file, F_UNLCK, EXCLUSIVE_BYTE) ||
           fail_errno(error, "cannot unlock %s", file->path);
}

bool override_file_is_held(const struct override_file *file)
{
    return is_locked(file, SHARED_BYTE);
}

bool override_file_write(const struct override_file *file, const char *previous, const char *set,
                         struct error *error)
{
    char *text = xformat("%s\n%s\n", previous, set);
    const bool ok = ftruncate(file->fd, 0) == 0 && lseek(file->fd, 0, SEEK_SET) == 0 &&
                    file_write_fd(file->fd, span_of(text));

    if (!ok)
        error_set(error, errno, "cannot write %s", file->path);
    free(text);
    return ok;
}

/* A damaged file may hold any bytes, and the values go into JSON. */
static char *printable_copy(struct span value)
{
    struct buf copy = {0};

    text_add_printable(&copy, value);
    return buf_release(&copy);
}

bool override_file_read(const struct override_file *file, char **previous, char **set,
                        struct error *error)
{
    struct buf text = {0};
    struct span lines[2];
    const bool ok = lseek(file->fd, 0, SEEK_SET) == 0 && file_read_fd(file->fd, FILE_LIMIT, &text);
    struct span rest = buf_span(&text);

    *previous = NULL;
    *set = NULL;
    if (!ok) {
        error_set(error, errno, "cannot read %s", file->path);
    } else if (span_next(&rest, '\n', &lines[0]) && span_next(&rest, '\n', &lines[1])) {
        *previous = printable_copy(lines[0]);
        *set = printable_copy(lines[1]);
    }
    buf_free(&text);
    return ok;
}

bool override_file_remove(const struct override_file *file, struct error *error)
{
    struct stat status;

    /* If a service manager has emptied the directory, the path may name a newer file. */
    if (fstat(file->fd, &status) == 0 && status.st_nlink == 0)
        return true;
    return unlink(file->path) == 0 || fail_errno(error, "cannot remove %s", file->path);
}

void override_file_close(struct override_file *file)
{
    if (file->path == NULL)
        return;
    file_close(&file->fd);
    free(file->path);
    *file = (struct override_file){0};
}

struct override_state override_file_state(const char *socket, enum tunable tunable)
{
    struct override_state state = {0};
    struct override_file file;
    struct stat status;
    struct error error;

    if (open_file(&file, socket, tunable, 0, &status, &error))
        state = (struct override_state){
            .exists = true,
            .changed = status.st_size > 0,
            .held = is_locked(&file, SHARED_BYTE),
            .locked = is_locked(&file, EXCLUSIVE_BYTE),
        };
    override_file_close(&file);
    return state;
}
