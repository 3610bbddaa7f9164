#include "host/root.h"

#include <dirent.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define KERNEL_FILE_LIMIT (64 * MIB)
#define SNAPSHOT_FOLDER_MODE 0755
#define SNAPSHOT_FILE_MODE 0644

/* Half of the usual limit on descriptors. Further files are opened each time. */
enum {
    KEPT_LIMIT = 512
};

static char *locate(const struct root *root, const char *path)
{
    return xformat("%s/%s", strcmp(root->path, "/") == 0 ? "" : root->path, path);
}

static bool is_copying(const struct root *root)
{
    return root->copy_to != NULL && root->copy_error.text[0] == '\0';
}

/* Makes the folders above `path` in the snapshot. Returns its place there, or NULL. */
static char *prepare_copy(struct root *root, const char *path)
{
    if (!is_copying(root))
        return NULL;
    char *copy = xformat("%s/%s", root->copy_to, path);
    char *parent = xstrdup(copy);
    file_make_directories(dirname(parent), SNAPSHOT_FOLDER_MODE, &root->copy_error);
    free(parent);
    return copy;
}

static void copy_folder(struct root *root, const char *path)
{
    char *copy = prepare_copy(root, path);

    if (is_copying(root))
        file_make_directories(copy, SNAPSHOT_FOLDER_MODE, &root->copy_error);
    free(copy);
}

void root_copy(struct root *root, const char *path, struct span contents)
{
    char *copy = prepare_copy(root, path);

    if (copy != NULL && is_copying(root)) {
        int fd =
            open(copy, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, SNAPSHOT_FILE_MODE);
        if (fd < 0 || !file_write_fd(fd, contents))
            error_set(&root->copy_error, errno, "cannot write %s", copy);
        file_close(&fd);
    }
    free(copy);
}

bool root_read(struct root *root, const char *path, struct buf *out, struct error *error)
{
    struct cached_file kept = {0};
    const bool ok = root_reread(root, &kept, path, out, error);

    root_close_cached(root, &kept);
    return ok;
}

/* An ordinary file may be replaced by another, which its old descriptor would never show. */
static bool is_kernel_file(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 &&
           (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
            system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

bool root_reread(struct root *root, struct cached_file *kept, const char *path, struct buf *out,
                 struct error *error)
{
    out->length = 0;
    if (kept->open && lseek(kept->fd, 0, SEEK_SET) == 0 &&
        file_read_fd(kept->fd, KERNEL_FILE_LIMIT, out))
        return true;

    /* A cgroup that was removed and made again has new files under the old names. */
    root_close_cached(root, kept);
    out->length = 0;
    char *located = locate(root, path);
    int fd = open(located, O_RDONLY | O_CLOEXEC);
    const bool ok = (fd >= 0 && file_read_fd(fd, KERNEL_FILE_LIMIT, out)) ||
                    fail_errno(error, "cannot read %s", located);
    free(located);
    if (ok && !root->replaying && root->cached_count < KEPT_LIMIT && is_kernel_file(fd)) {
        *kept = (struct cached_file){true, fd};
        root->cached_count++;
    } else {
        file_close(&fd);
    }
    if (ok)
        root_copy(root, path, buf_span(out));
    return ok;
}

void root_close_cached(struct root *root, struct cached_file *kept)
{
    if (!kept->open)
        return;
    file_close(&kept->fd);
    kept->open = false;
    root->cached_count--;
}

/*
 * Listing a cgroup's files costs more than reading its figures. A folder's links are its name, its
 * "." and each subfolder's ".."; a file system that does not count them says 1. Some network file
 * systems always say 2, and a snapshot may lie on one.
 */
static bool is_leaf_folder(const char *located)
{
    struct stat status;

    return stat(located, &status) == 0 && S_ISDIR(status.st_mode) && status.st_nlink == 2;
}

bool root_list(struct root *root, const char *path, unsigned char type, struct strlist *names)
{
    struct error absent;
    char *located = locate(root, path);
    const bool ok = (type == DT_DIR && !root->replaying && is_leaf_folder(located)) ||
                    file_list(AT_FDCWD, located, type, names, &absent);

    free(located);
    return ok;
}

bool root_stat(struct root *root, const char *path, struct stat *status)
{
    char *located = locate(root, path);
    const bool found = stat(located, status) == 0;

    free(located);
    return found;
}

bool root_has_directory(struct root *root, const char *path)
{
    struct stat status;
    const bool found = root_stat(root, path, &status) && S_ISDIR(status.st_mode);

    if (found)
        copy_folder(root, path);
    return found;
}

char *root_link(struct root *root, const char *path)
{
    char target[PATH_MAX];
    char *located = locate(root, path);
    const ssize_t length = readlink(located, target, sizeof target);

    free(located);
    if (length < 0 || (size_t)length == sizeof target)
        return NULL;
    target[length] = '\0';
    char *copy = prepare_copy(root, path);
    if (copy != NULL && is_copying(root) && symlink(target, copy) != 0 && errno != EEXIST)
        error_set(&root->copy_error, errno, "cannot write %s", copy);
    free(copy);
    return xstrdup(target);
}
