#include "spool/reserve.h"

#include <unistd.h>

#include "spool/disk.h"

#define STEP ((off_t)(16 * KIB))

enum {
    SHARE_OF_MAX_SIZE = 8
};

/* The janitor, or the program that filled the disk, may get to the freed space first. */
enum {
    WRITE_ATTEMPTS = 3
};

uint64_t reserve_size(uint64_t max_size)
{
    return MIN(RESERVE_LIMIT, max_size / SHARE_OF_MAX_SIZE / STEP * STEP);
}

/* Failures are not reported: the reserve is optional, and the writers report a full disk. */
void reserve_fill(const struct spool *spool, uint64_t size)
{
    struct error ignored;
    struct stat status;
    off_t held = disk_stat(spool, RESERVE_FILE, &status, &ignored) ? status.st_size : 0;

    if (held == (off_t)size)
        return;
    int fd = disk_open(spool, RESERVE_FILE, O_WRONLY | O_CREAT, &ignored);
    if (fd >= 0 && held > (off_t)size && ftruncate(fd, (off_t)size) == 0)
        held = (off_t)size;
    while (fd >= 0 && held + STEP <= (off_t)size && fallocate(fd, 0, held, STEP) == 0)
        held += STEP;
    file_close(&fd);
}

static bool release(const struct spool *spool, size_t needed)
{
    struct error ignored;
    struct stat status;
    int fd = disk_open(spool, RESERVE_FILE, O_WRONLY, &ignored);
    const bool ok =
        fd >= 0 && fstat(fd, &status) == 0 && status.st_size > 0 &&
        ftruncate(fd, MAX(0, status.st_size / STEP - (off_t)needed / STEP - 2) * STEP) == 0 &&
        fsync(fd) == 0;

    file_close(&fd);
    return ok;
}

bool reserve_write(const struct spool *spool, const char *path, struct span bytes,
                   struct error *error)
{
    for (int attempt = 1; !disk_write(spool, path, bytes, error); attempt++)
        if (error->code != ENOSPC || attempt == WRITE_ATTEMPTS || !release(spool, bytes.length))
            return false;
    return true;
}
