#include "host/root.h"

#include <dirent.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define KERNEL_FILE_LIMIT (64 * MIB)
#define SNAPSHOT_DIRECTORY_MODE 0755
#define SNAPSHOT_FILE_MODE 0644

/* Half of the usual limit on descriptors. Further files are opened each time. */
enum {
    CACHED_FILE_LIMIT = 512
};

/* The first two arguments of openat and its like. */
struct location {
    int dir;
    const char *path;
};

char *root_path(const struct root *root, const char *path)
{
    struct buf full_path = {0};

    if (strcmp(root->path, "/") != 0)
        buf_add_text(&full_path, root->path);
    buf_add_char(&full_path, '/');
    buf_add_text(&full_path, path);
    return buf_release(&full_path);
}

void root_enter(struct root *root, const char *directory)
{
    char *full_path = root_path(root, directory);

    root->entered_fd = open(full_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root->entered_fd >= 0)
        root->entered = xformat("%s/", full_path);
    free(full_path);
}

void root_leave(struct root *root)
{
    if (root->entered != NULL)
        file_close(&root->entered_fd);
    free(root->entered);
    root->entered = NULL;
}

/* The shortest way to `full_path`, of which the result borrows. */
static struct location locate(const struct root *root, const char *full_path)
{
    struct span rest = span_of(full_path);

    if (root->entered != NULL && span_strip_prefix(&rest, root->entered) && rest.length > 0)
        return (struct location){root->entered_fd, rest.data};
    return (struct location){AT_FDCWD, full_path};
}

static bool is_copying(const struct root *root)
{
    return root->copy_to != NULL && root->copy_error.text[0] == '\0';
}

/* Creates the parents of `path` in the snapshot. Returns its path there, or NULL. */
static char *prepare_copy(struct root *root, const char *path)
{
    if (!is_copying(root))
        return NULL;
    char *copy = xformat("%s/%s", root->copy_to, path);
    char *parent = xstrdup(copy);
    file_make_directories(dirname(parent), SNAPSHOT_DIRECTORY_MODE, &root->copy_error);
    free(parent);
    return copy;
}

static void copy_directory(struct root *root, const char *path)
{
    char *copy = prepare_copy(root, path);

    if (is_copying(root))
        file_make_directories(copy, SNAPSHOT_DIRECTORY_MODE, &root->copy_error);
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

/* Returns the file's descriptor, still open, or -1. */
static int open_and_read(struct root *root, const char *path, struct buf *out, struct error *error)
{
    char *full_path = root_path(root, path);
    const struct location location = locate(root, full_path);
    int fd = openat(location.dir, location.path, O_RDONLY | O_CLOEXEC);

    out->length = 0;
    if (fd >= 0 && file_read_fd(fd, KERNEL_FILE_LIMIT, out))
        root_copy(root, path, buf_span(out));
    else
        file_close(&fd);
    const int cause = errno;
    if (fd < 0 && error != NULL)
        error_set(error, cause, "cannot read %s", full_path);
    free(full_path);
    errno = cause;
    return fd;
}

bool root_read(struct root *root, const char *path, struct buf *out, struct error *error)
{
    int fd = open_and_read(root, path, out, error);
    const bool ok = fd >= 0;

    file_close(&fd);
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

bool root_reread(struct root *root, struct cached_file *cached, const char *path, struct buf *out,
                 struct error *error)
{
    out->length = 0;
    if (cached->open && file_reread_fd(cached->fd, KERNEL_FILE_LIMIT, out))
        return true;

    /* A cgroup that was removed and made again has new files under the old names. */
    root_close_cached(root, cached);
    int fd = open_and_read(root, path, out, error);
    if (fd < 0)
        return false;
    if (!root->replaying && root->cached_count < CACHED_FILE_LIMIT && is_kernel_file(fd)) {
        *cached = (struct cached_file){true, fd};
        root->cached_count++;
    } else {
        file_close(&fd);
    }
    return true;
}

void root_close_cached(struct root *root, struct cached_file *cached)
{
    if (!cached->open)
        return;
    file_close(&cached->fd);
    cached->open = false;
    root->cached_count--;
}

bool root_list(struct root *root, const char *path, unsigned char type, struct strlist *names)
{
    struct error absent;
    char *full_path = root_path(root, path);
    const struct location location = locate(root, full_path);
    const bool ok = file_list(location.dir, location.path, type, names, &absent);

    free(full_path);
    return ok;
}

/*
 * A directory's link count is 2 plus the number of its subdirectories, or 1 where the file system
 * does not keep count. Some network file systems always report 2, so a snapshot's is not trusted.
 */
static bool is_leaf_directory(const struct root *root, int parent, const char *name)
{
    struct stat status;

    return !root->replaying && fstatat(parent, name, &status, 0) == 0 && status.st_nlink == 2;
}

void root_walk_subdirectories(struct root *root, const char *path,
                              void (*visit)(const char *name, bool is_leaf, void *context),
                              void *context)
{
    struct strlist names = {0};
    struct error absent;
    char *full_path = root_path(root, path);
    int dir = open(full_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (dir >= 0)
        file_list(dir, ".", DT_DIR, &names, &absent);
    for (size_t i = 0; i < names.count; i++)
        visit(names.items[i], is_leaf_directory(root, dir, names.items[i]), context);
    file_close(&dir);
    strlist_free(&names);
    free(full_path);
}

void root_list_paths(struct root *root, const char *directory, unsigned char type,
                     struct strlist *paths)
{
    struct strlist names = {0};

    root_list(root, directory, type, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = xformat("%s/%s", directory, names.items[i]);
        strlist_add(paths, path);
        free(path);
    }
    strlist_free(&names);
}

bool root_stat(struct root *root, const char *path, struct stat *status)
{
    char *full_path = root_path(root, path);
    const struct location location = locate(root, full_path);
    const bool found = fstatat(location.dir, location.path, status, 0) == 0;

    free(full_path);
    return found;
}

bool root_has_directory(struct root *root, const char *path)
{
    struct stat status;
    const bool found = root_stat(root, path, &status) && S_ISDIR(status.st_mode);

    if (found)
        copy_directory(root, path);
    return found;
}

char *root_link(struct root *root, const char *path)
{
    char target[PATH_MAX];
    char *full_path = root_path(root, path);
    const struct location location = locate(root, full_path);
    const ssize_t length = readlinkat(location.dir, location.path, target, sizeof target);

    free(full_path);
    if (length < 0 || (size_t)length == sizeof target)
        return NULL;
    target[length] = '\0';
    char *copy = prepare_copy(root, path);
    if (copy != NULL && is_copying(root) && symlink(target, copy) != 0 && errno != EEXIST)
        error_set(&root->copy_error, errno, "cannot write %s", copy);
    free(copy);
    return xstrdup(target);
}
