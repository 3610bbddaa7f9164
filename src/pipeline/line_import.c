#include "pipeline/line_import.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "line/ingest.h"

#define READ_SIZE (256 * KIB)

struct file_input {
    struct ingest ingest;
    struct sink *sink;
    const char *name; /* of the file being read */
    struct error *error;
};

/* The parser's message misleads when the real cause is the file's encoding or line ends. */
static const char *hint_for(struct span line)
{
    if (memchr(line.data, '\0', line.length) != NULL)
        return " (it has a zero byte; the text must be UTF-8, not UTF-16)";
    return span_contains(span_trim(line), "\r") ? " (it has a lone CR; lines end in LF or CRLF)"
                                                : "";
}

static bool on_bad_line(struct ingest *ingest, struct span line, const char *problem)
{
    const struct file_input *input = ingest->owner;

    return fail(input->error, "%s:%zu: %s%s", input->name, ingest->line_number, problem,
                hint_for(line));
}

/* Consumes the complete lines of `pending`. */
static bool parse_pending(struct file_input *input, struct buf *pending, bool at_end)
{
    struct ingest *ingest = &input->ingest;
    struct span rest = buf_span(pending);

    if (!ingest_feed(ingest, &rest, at_end))
        return false;
    buf_drop(pending, pending->length - rest.length);
    if (ingest->text.length < READ_SIZE && !at_end)
        return true;
    input->sink->write_lines(input->sink, LINES_FORWARDED, buf_span(&ingest->text), ingest->points);
    ingest->text.length = 0;
    ingest->points = 0;

    const char *refusal = input->sink->refusal(input->sink, LINES_FORWARDED);
    return refusal == NULL || fail(input->error, "%s", refusal);
}

static bool read_descriptor(struct file_input *input, int fd)
{
    struct buf pending = {0};
    bool ok = true;

    input->ingest.line_number = 0;
    for (ssize_t count = 1; ok && count > 0;) {
        count = TEMP_FAILURE_RETRY(read(fd, buf_room(&pending, READ_SIZE), READ_SIZE));
        if (count < 0) {
            ok = fail_errno(input->error, "cannot read %s", input->name);
        } else {
            pending.length += (size_t)count;
            ok = parse_pending(input, &pending, count == 0);
        }
    }
    buf_free(&pending);
    return ok;
}

static bool read_path(struct file_input *input, const char *path)
{
    if (strcmp(path, "-") == 0) {
        input->name = "standard input";
        return read_descriptor(input, STDIN_FILENO);
    }
    input->name = path;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(input->error, "cannot read %s", path);
    const bool ok = read_descriptor(input, fd);
    file_close(&fd);
    return ok;
}

bool line_import(const struct strlist *paths, int64_t precision, struct sink *sink,
                 struct error *error)
{
    struct file_input input = {
        {precision, clock_wall(), on_bad_line, &input}, sink, .error = error};
    bool ok = paths->count > 0 || read_path(&input, "-");

    for (size_t i = 0; ok && i < paths->count; i++)
        ok = read_path(&input, paths->items[i]);
    buf_free(&input.ingest.text);
    return ok;
}
