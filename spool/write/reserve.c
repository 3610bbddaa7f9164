#include "spool/write/reserve.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "spool/kept.h"

#define STEP ((off_t)(16 * KIB))

#define INODES_DIRECTORY "reserve-inodes"

enum {
    SHARE_OF_MAX_SIZE = 8,
    INODES_PER_RELEASE = 4, /* on tmpfs, each link takes one too */
};

/* The janitor, or the program that filled the disk, may get to the freed space first. */
enum {
    WRITE_ATTEMPTS = 3
};

uint64_t reserve_size(uint64_t max_size)
{
    return MIN(RESERVE_LIMIT, max_size / SHARE_OF_MAX_SIZE / STEP * STEP);
}

static void fill_blocks(const struct spool *spool, uint64_t size)
{
    struct stat status;
    off_t held = fs_stat(spool, RESERVE_FILE, &status, IGNORE_ERROR) ? status.st_size : 0;

    if (held == (off_t)size)
        return;
    int fd = fs_open(spool, RESERVE_FILE, O_WRONLY | O_CREAT, IGNORE_ERROR);
    fs_call_begin();
    if (fd >= 0 && held > (off_t)size && ftruncate(fd, (off_t)size) == 0)
        held = (off_t)size;
    while (fd >= 0 && held + STEP <= (off_t)size && fallocate(fd, 0, held, STEP) == 0)
        held += STEP;
    fs_call_end();
    file_close(&fd);
}

static struct spool_path inode_path(int number)
{
    return fs_path(INODES_DIRECTORY "/%d", number);
}

/* Files are created upwards and removed downwards, so the last one shows that all are there. */
static void fill_inodes(const struct spool *spool)
{
    struct stat status;

    if (fs_stat(spool, inode_path(RESERVE_INODES - 1).text, &status, IGNORE_ERROR) ||
        !fs_make_directory(spool, INODES_DIRECTORY, IGNORE_ERROR))
        return;
    for (int i = 0; i < RESERVE_INODES; i++) {
        int fd = fs_open(spool, inode_path(i).text, O_RDONLY | O_CREAT, IGNORE_ERROR);
        if (fd < 0)
            return;
        file_close(&fd);
    }
}

/* Failures are not reported: the reserve is optional, and the writers report a full disk. */
void reserve_fill(const struct spool *spool, uint64_t size)
{
    fill_blocks(spool, size);
    fill_inodes(spool);
}

static bool release_inodes(const struct spool *spool)
{
    int released = 0;

    for (int i = RESERVE_INODES - 1; i >= 0 && released < INODES_PER_RELEASE; i--)
        if (fs_unlink(spool, inode_path(i).text, IGNORE_ERROR))
            released++;
    return released > 0;
}

static bool release_blocks(const struct spool *spool, size_t needed)
{
    struct stat status;
    int fd = fs_open(spool, RESERVE_FILE, O_WRONLY, IGNORE_ERROR);

    fs_call_begin();
    const bool ok =
        fd >= 0 && fstat(fd, &status) == 0 && status.st_size > 0 &&
        ftruncate(fd, MAX(0, status.st_size / STEP - (off_t)needed / STEP - 2) * STEP) == 0 &&
        fsync(fd) == 0;
    fs_call_end();
    file_close(&fd);
    return ok;
}

bool reserve_release(const struct spool *spool, size_t needed)
{
    struct statvfs disk;

    if (kept_make_room(spool, (struct disk_space){needed + 2 * STEP, INODES_PER_RELEASE}))
        return true;
    if (fstatvfs(spool->dir, &disk) == 0 && disk.f_files > 0 && disk.f_favail < INODES_PER_RELEASE)
        return release_inodes(spool);
    return release_blocks(spool, needed);
}

bool reserve_write(const struct spool *spool, const char *path, struct span bytes,
                   struct error *error)
{
    for (int attempt = 1; !fs_write(spool, path, bytes, error); attempt++)
        if (error->code != ENOSPC || attempt == WRITE_ATTEMPTS ||
            !reserve_release(spool, bytes.length))
            return false;
    return true;
}
