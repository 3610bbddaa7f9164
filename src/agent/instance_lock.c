#include "agent/instance_lock.h"

#include "spool/disk.h"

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

/* A directory that opens can be locked even if nothing can be written in it. */
static bool lock_spool(struct instance_lock *lock, struct error *error)
{
    instance_lock_release(lock);
    const bool usable = spool_open(&lock->spool, lock->spool_dir, SPOOL_CREATE, error) ||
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

bool instance_lock_acquire(struct instance_lock *lock, struct error *error)
{
    if (lock->admin != NULL && admin_is_reachable(lock->admin) && holds_directory(lock))
        return true;
    if ((holds_directory(lock) || lock_spool(lock, error)) && open_socket(lock, error)) {
        status_clear(lock->status, INSTANCE_LOCK_TOPIC);
        return true;
    }
    if (is_transient(error))
        status_alert(lock->status, INSTANCE_LOCK_TOPIC, "%s", error->text);
    return is_transient(error);
}

void instance_lock_release(struct instance_lock *lock)
{
    admin_close(lock->admin);
    lock->admin = NULL;
    spool_close(&lock->spool);
}
