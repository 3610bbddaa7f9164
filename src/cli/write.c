/* statspool write: all input is checked and staged, and only then published. */
#include <unistd.h>

#include "agent/admin/protocol.h"
#include "agent/janitor.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/commands.h"
#include "line/ingest.h"
#include "spool/publish.h"

#define READ_SIZE (256 * KIB)

struct writing {
    struct ingest ingest;
    struct stage stage;
    struct batch_builder builder;
    const char *file; /* the one being read */
    struct error *error;
};

/* The parser's word misleads when the fault is in how the file was saved. */
static const char *hint_for(struct span line)
{
    if (memchr(line.data, '\0', line.length) != NULL)
        return " (it has a zero byte; the text must be UTF-8, not UTF-16)";
    return span_contains(span_trim(line), "\r") ? " (it has a lone CR; lines end in LF or CRLF)"
                                                : "";
}

static bool on_bad(struct ingest *ingest, struct span line, const char *problem)
{
    struct writing *writing = ingest->owner;

    return fail(writing->error, "%s:%zu: %s%s", writing->file, ingest->line_number, problem,
                hint_for(line));
}

static bool stage_draft(struct writing *writing)
{
    const struct batch batch = batch_builder_finish(&writing->builder, clock_wall());
    const bool ok =
        batch.points == 0 ||
        stage_add(&writing->stage, &batch, buf_span(&writing->builder.compressed), writing->error);

    batch_builder_free(&writing->builder);
    return ok;
}

static bool take_piece(struct writing *writing, struct buf *input, bool last)
{
    struct ingest *ingest = &writing->ingest;
    struct span rest = buf_span(input);

    if (!ingest_feed(ingest, &rest, last))
        return false;
    buf_drop(input, input->length - rest.length);
    if (ingest->text.length < READ_SIZE && !last)
        return true;
    batch_builder_add(&writing->builder, buf_span(&ingest->text), ingest->points);
    ingest->text.length = 0;
    ingest->points = 0;
    return writing->builder.text_size < BATCH_TEXT_TARGET || stage_draft(writing);
}

static bool take_stream(struct writing *writing, int fd)
{
    struct buf input = {0};
    bool ok = true;

    writing->ingest.line_number = 0;
    for (ssize_t count = 1; ok && count > 0;) {
        count = TEMP_FAILURE_RETRY(read(fd, buf_room(&input, READ_SIZE), READ_SIZE));
        input.length += (size_t)MAX(count, 0);
        ok = count >= 0 ? take_piece(writing, &input, count == 0)
                        : fail_errno(writing->error, "cannot read %s", writing->file);
    }
    buf_free(&input);
    return ok;
}

static bool take_file(struct writing *writing, const char *path)
{
    if (strcmp(path, "-") == 0) {
        writing->file = "standard input";
        return take_stream(writing, STDIN_FILENO);
    }
    writing->file = path;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool ok =
        fd >= 0 ? take_stream(writing, fd) : fail_errno(writing->error, "cannot read %s", path);
    file_close(&fd);
    return ok;
}

static bool spool_files(const struct spool *spool, const struct invocation *invocation,
                        int64_t precision, struct error *error)
{
    const struct strlist *files = &invocation->operands;
    struct writing writing = {{precision, clock_wall(), on_bad, &writing}, .error = error};
    bool ok =
        stage_begin(&writing.stage, spool, error) && (files->count > 0 || take_file(&writing, "-"));

    for (size_t i = 0; ok && i < files->count; i++)
        ok = take_file(&writing, files->items[i]);
    ok = ok && stage_draft(&writing) &&
         stage_commit(&writing.stage, &invocation->config->routes, error);
    if (!ok) {
        const struct error cause = *error;
        error_set(error, 0, "%s; %s", cause.text,
                  writing.stage.committed ? "the data may still be delivered"
                                          : "nothing was spooled");
    }
    stage_end(&writing.stage);
    batch_builder_free(&writing.builder);
    buf_free(&writing.ingest.text);
    return ok;
}

static void sweep_unless_agent_runs(const struct config *config)
{
    struct error error;
    json_t *reply = admin_request(config->admin_socket, "status", &error);

    if (reply == NULL && error.code == ESRCH)
        janitor_sweep_once(config);
    json_decref(reply);
}

static enum exit_status run_write(struct invocation *invocation, struct error *error)
{
    const struct config *config = invocation->config;
    const char *unit = flag_value(invocation, "precision");
    const int64_t precision = ingest_precision(span_of(unit != NULL ? unit : "ns"));
    struct spool spool;

    if (precision == 0) {
        error_set(error, 0, "--precision: accepted: ns, us, ms, s");
        return EXIT_USAGE;
    }
    if (config->endpoint_count == 0) {
        error_set(error, 0, "no endpoint is configured, so there is no queue to write to");
        return EXIT_USAGE;
    }
    const bool ok = spool_open(&spool, config->spool_dir, SPOOL_CREATE, error) &&
                    spool_files(&spool, invocation, precision, error);
    spool_close(&spool);
    if (ok)
        sweep_unless_agent_runs(config);
    return exit_status_of(ok);
}

const struct command WRITE_COMMAND = {
    .name = "write",
    .operands = "[FILE...]",
    .summary = "Spool line protocol from files or standard input for every endpoint",
    .max_operands = ANY_NUMBER,
    .flags = {{"precision", "UNIT", "of the stamps: ns (default), us, ms or s"}},
    .run = run_write,
};
