#include "spool/filelock.h"

#include "spool/disk.h"

#define CLAIMS_FILE "claims"

bool claims_open(struct claims *claims, const struct spool *spool, struct error *error)
{
    claims->fd = disk_open(spool, CLAIMS_FILE, O_RDWR | O_CREAT, error);
    return claims->fd >= 0;
}

bool claims_take(const struct claims *claims, const char *scope, uint64_t id)
{
    const struct flock lock = {
        .l_type = F_WRLCK,
        .l_whence = SEEK_SET,
        .l_start = (off_t)((span_hash(span_of(scope)) ^ id) & (uint64_t)(INT64_MAX / 2)),
        .l_len = 1,
    };

    return fcntl(claims->fd, F_OFD_SETLK, &lock) == 0;
}

void claims_close(struct claims *claims)
{
    file_close(&claims->fd);
}
