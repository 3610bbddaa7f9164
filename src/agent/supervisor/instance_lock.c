#include "agent/supervisor/instance_lock.h"

#include "spool/fs_ops.h"

/* The longest wait for one file-system call. */
#define CALL_LIMIT (5 * SECOND)

/* The end of a probe wakes the supervisor, which must not start the next one at once. */
#define RETRY_WAIT SECOND

static bool is_transient(const struct error *error)
{
    return error->code == ENOSPC || error->code == EDQUOT || error->code == EROFS ||
           error->code == EIO;
}

static bool holds_directory(const struct instance_lock *lock)
{
    struct stat held;
    struct stat named;

    return lock->spool.dir >= 0 && fstat(lock->spool.dir, &held) == 0 &&
           stat(lock->spool_dir, &named) == 0 && held.st_ino == named.st_ino &&
           held.st_dev == named.st_dev;
}

/* Runs in a disk job. Any error will happen again in the supervisor, which reports it. */
static void probe_spool(const void *spool_dir)
{
    struct spool spool;

    if (spool_open(&spool, spool_dir, SPOOL_CREATE, IGNORE_ERROR))
        fs_probe(&spool, IGNORE_ERROR);
    spool_close(&spool);
}

/* Whether the spool can be changed without blocking. If no probe can start, that is assumed. */
static bool spool_answers(struct instance_lock *lock)
{
    if (lock->probe.pid != 0 && !disk_job_poll(&lock->probe))
        return false;
    disk_job_end(&lock->probe);
    if (disk_job_start(&lock->probe, probe_spool, lock->spool_dir, IGNORE_ERROR) &&
        !disk_job_wait(&lock->probe, CALL_LIMIT))
        return false;
    disk_job_end(&lock->probe);
    return true;
}

static void close_lock_and_socket(struct instance_lock *lock)
{
    admin_close(lock->admin);
    lock->admin = NULL;
    spool_close(&lock->spool);
}

/* A directory that opens can be locked even if nothing can be written in it. */
static bool lock_spool(struct instance_lock *lock, enum spool_access access, struct error *error)
{
    close_lock_and_socket(lock);
    const bool usable = spool_open(&lock->spool, lock->spool_dir, access, error) ||
                        (lock->spool.dir >= 0 && is_transient(error));

    if (usable && spool_lock(&lock->spool, error))
        return true;
    spool_close(&lock->spool);
    return false;
}

static bool open_socket(struct instance_lock *lock, struct error *error)
{
    admin_close(lock->admin);
    lock->admin = admin_listen(lock->socket_path, &lock->spool, lock->handler, lock->owner, error);
    return lock->admin != NULL;
}

static bool take_lock_and_socket(struct instance_lock *lock, struct error *error)
{
    if (spool_answers(lock))
        return (holds_directory(lock) || lock_spool(lock, SPOOL_CREATE, error)) &&
               open_socket(lock, error);
    if (!holds_directory(lock) && !lock_spool(lock, SPOOL_EXISTING, error) && error->code != ENOENT)
        return false;
    error_set(error, 0, "there is no admin socket yet: the file system of %s is stalled",
              lock->spool_dir);
    error->code = EIO;
    return false;
}

bool instance_lock_acquire(struct instance_lock *lock, struct error *error)
{
    if (lock->admin != NULL && admin_is_reachable(lock->admin) && holds_directory(lock))
        return true;
    if (lock->retry_at != 0 && clock_mono() < lock->retry_at)
        return true;
    if (take_lock_and_socket(lock, error)) {
        status_clear(lock->status, INSTANCE_LOCK_TOPIC);
        return true;
    }
    lock->retry_at = clock_mono() + RETRY_WAIT;
    if (is_transient(error))
        status_alert(lock->status, INSTANCE_LOCK_TOPIC, "%s", error->text);
    return is_transient(error);
}

static void unlink_socket(const void *admin)
{
    fs_call_begin();
    admin_unlink(admin);
}

void instance_lock_release(struct instance_lock *lock)
{
    struct disk_job job;

    if (lock->admin != NULL && disk_job_start(&job, unlink_socket, lock->admin, IGNORE_ERROR)) {
        disk_job_wait(&job, SECOND);
        disk_job_end(&job);
    }
    disk_job_end(&lock->probe);
    close_lock_and_socket(lock);
}
