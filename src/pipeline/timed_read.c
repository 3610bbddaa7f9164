#include "pipeline/timed_read.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/text.h"

/* All that the thread uses, since it may outlive the reader. */
struct file_read_call {
    struct blocking_call call;
    char *path;
    bool is_pattern;
    size_t size_limit;

    struct input_file *files;
    size_t count;
    size_t size; /* of all files */
    bool failed;
    struct error failure;
};

static void record_failure(struct file_read_call *call, const struct error *error)
{
    if (!call->failed)
        call->failure = *error;
    call->failed = true;
}

static bool read_text(const struct file_read_call *call, const char *path, struct buf *text,
                      struct error *error)
{
    struct stat status;

    /* One FIFO among the matches would block all of them. */
    if (call->is_pattern && stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, "cannot read %s: it is not a regular file", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool ok = fd >= 0 && file_read_fd(fd, call->size_limit - call->size, text);
    if (!ok && errno == EFBIG)
        error_set(error, 0, "cannot read %s: the input exceeds max_size, which is %s", path,
                  text_size((int64_t)call->size_limit).text);
    else if (!ok)
        error_set(error, errno, "cannot read %s", path);
    file_close(&fd);
    return ok;
}

static void add_file(struct file_read_call *call, const char *path)
{
    struct buf text = {0};
    struct error error;

    if (!read_text(call, path, &text, &error)) {
        record_failure(call, &error);
        buf_free(&text);
        return;
    }
    call->files = xrealloc(call->files, call->count + 1, sizeof *call->files);
    call->files[call->count++] = (struct input_file){xstrdup(path), text};
    call->size += text.length;
}

/* No match is no error, but a directory that cannot be listed is. */
static void add_matches(struct file_read_call *call)
{
    glob_t matches = {0};
    struct error error;
    const int result = glob(call->path, GLOB_ERR | GLOB_NOMAGIC, NULL, &matches);

    if (result != 0 && result != GLOB_NOMATCH) {
        error_set(&error, errno, "cannot list %s", call->path);
        record_failure(call, &error);
    }
    for (size_t i = 0; result == 0 && i < matches.gl_pathc; i++)
        add_file(call, matches.gl_pathv[i]);
    globfree(&matches);
}

static void run_call(struct blocking_call *base)
{
    struct file_read_call *call = CONTAINER_OF(base, struct file_read_call, call);

    if (call->is_pattern)
        add_matches(call);
    else
        add_file(call, call->path);
}

static void release_call(struct blocking_call *base)
{
    struct file_read_call *call = CONTAINER_OF(base, struct file_read_call, call);

    for (size_t i = 0; i < call->count; i++) {
        free(call->files[i].path);
        buf_free(&call->files[i].text);
    }
    free(call->files);
    free(call->path);
}

static void drop_call(struct timed_read *reader)
{
    if (reader->call != NULL)
        blocking_call_free(&reader->call->call);
    reader->call = NULL;
}

static void on_call_done(struct call_waiter *waiter, bool has_returned)
{
    struct timed_read *reader = CONTAINER_OF(waiter, struct timed_read, waiter);
    struct file_read_call *call = reader->call;
    struct error error;

    if (!has_returned) {
        error_set(&error, 0, "cannot read %s: timed out after %s", reader->path,
                  text_duration(reader->timeout).text);
        reader->on_read(reader, &(struct timed_read_result){.failure = &error});
        return;
    }
    reader->call = NULL;
    reader->on_read(reader, &(struct timed_read_result){call->files, call->count,
                                                        call->failed ? &call->failure : NULL});
    blocking_call_free(&call->call);
}

static bool start_call(struct timed_read *reader, struct error *error)
{
    reader->call = xcalloc(1, sizeof *reader->call);
    reader->call->call = (struct blocking_call){.run = run_call, .release = release_call};
    reader->call->path = xstrdup(reader->path);
    reader->call->is_pattern = reader->is_pattern;
    reader->call->size_limit = reader->size_limit;
    if (blocking_call_start(&reader->call->call))
        return true;
    error_set(error, errno, "cannot start a thread to read %s", reader->path);
    drop_call(reader);
    return false;
}

void timed_read_start(struct timed_read *reader)
{
    struct error error;

    /* A read that ended after its timeout holds data of an unknown age. */
    if (reader->call != NULL && blocking_call_wait(&reader->call->call, 0))
        drop_call(reader);
    if (reader->call == NULL && !start_call(reader, &error)) {
        reader->on_read(reader, &(struct timed_read_result){.failure = &error});
        return;
    }
    reader->waiter.on_done = on_call_done;
    call_waiter_start(&reader->waiter, &reader->call->call, reader->timeout);
}

void timed_read_stop(struct timed_read *reader)
{
    call_waiter_stop(&reader->waiter);
    drop_call(reader);
}
