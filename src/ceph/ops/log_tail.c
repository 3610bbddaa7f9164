#include "ceph/ops/log_tail.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/io/file.h"

#define READ_STEP (256 * KIB)
#define CALL_LIMIT (64 * MIB)
#define LINE_LIMIT MIB

static bool reopen(struct log_tail *tail, int whence, struct error *error)
{
    struct stat status;

    file_close(&tail->fd);
    tail->partial.length = 0;
    tail->fd = open(tail->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (tail->fd < 0 || fstat(tail->fd, &status) != 0)
        return fail_errno(error, "cannot open %s", tail->path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file", tail->path);
    return lseek(tail->fd, 0, whence) >= 0 || fail_errno(error, "cannot seek in %s", tail->path);
}

bool log_tail_open(struct log_tail *tail, const char *path, struct error *error)
{
    *tail = (struct log_tail){.path = xstrdup(path), .fd = -1};
    return reopen(tail, SEEK_END, error);
}

static void emit_lines(struct buf *partial, void (*on_line)(struct span line, void *owner),
                       void *owner)
{
    const char *last = memrchr(partial->data, '\n', partial->length);
    struct span line;

    if (last == NULL) {
        if (partial->length > LINE_LIMIT)
            partial->length = 0;
        return;
    }
    for (struct span rest = span_between(partial->data, last); span_next(&rest, '\n', &line);)
        on_line(line, owner);
    buf_drop(partial, (size_t)(last + 1 - partial->data));
}

/* Whether the path now names another file, or the file has been emptied. */
static bool was_rotated(const struct log_tail *tail)
{
    struct stat named;
    struct stat opened;

    return stat(tail->path, &named) == 0 && fstat(tail->fd, &opened) == 0 &&
           (named.st_ino != opened.st_ino || opened.st_size < lseek(tail->fd, 0, SEEK_CUR));
}

bool log_tail_read(struct log_tail *tail, void (*on_line)(struct span line, void *owner),
                   void *owner, struct error *error)
{
    for (size_t total = 0; total < CALL_LIMIT; total += READ_STEP) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(read(tail->fd, buf_room(&tail->partial, READ_STEP), READ_STEP));
        if (count < 0)
            return fail_errno(error, "cannot read %s", tail->path);
        if (count == 0 && !was_rotated(tail))
            break;
        if (count == 0 && !reopen(tail, SEEK_SET, error))
            return false;
        tail->partial.length += (size_t)count;
        emit_lines(&tail->partial, on_line, owner);
    }
    return true;
}

void log_tail_close(struct log_tail *tail)
{
    if (tail->path == NULL)
        return;
    file_close(&tail->fd);
    buf_free(&tail->partial);
    free(tail->path);
    *tail = (struct log_tail){0};
}
