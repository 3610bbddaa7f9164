#include "spool/filelock.h"

#include "spool/fs_ops.h"

#define LOCK_FILE "claims"

bool filelocks_open(struct filelocks *locks, const struct spool *spool, struct error *error)
{
    locks->fd = fs_open(spool, LOCK_FILE, O_RDWR | O_CREAT, error);
    return locks->fd >= 0;
}

static struct flock lock_for(const char *scope, uint64_t id)
{
    return (struct flock){
        .l_type = F_WRLCK,
        .l_whence = SEEK_SET,
        .l_start = (off_t)((span_hash(span_of(scope)) ^ id) & (uint64_t)(INT64_MAX / 2)),
        .l_len = 1,
    };
}

bool filelocks_try(const struct filelocks *locks, const char *scope, uint64_t id)
{
    const struct flock lock = lock_for(scope, id);

    fs_call_begin();
    const bool ok = fcntl(locks->fd, F_OFD_SETLK, &lock) == 0;
    fs_call_end();
    return ok;
}

bool filelocks_is_taken(const struct filelocks *locks, const char *scope, uint64_t id)
{
    struct flock lock = lock_for(scope, id);

    fs_call_begin();
    const bool is_free = fcntl(locks->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
    fs_call_end();
    return !is_free;
}

void filelocks_close(struct filelocks *locks)
{
    file_close(&locks->fd);
}
