/* statspool spool ls, cat, verify, requeue and move */
#include <inttypes.h>
#include <stdio.h>

#include "base/gzip.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "spool/quarantine.h"
#include "spool/queue.h"
#include "spool/queue_move.h"

/* A walk over the batches that the operands name. */
struct tour {
    struct spool spool;
    const struct strlist *wanted;
    size_t *matches; /* for each of `wanted` */
    bool subdirs[SUBDIR_COUNT];
    bool (*visit)(struct tour *tour, const char *queue, enum queue_subdir subdir,
                  const struct batch *batch);
    uint64_t files;
    uint64_t damaged;
    struct error *error;
};

/* An operand names a queue, an endpoint, or a file by its name or path. `batch` may be NULL. */
static bool is_wanted(const struct tour *tour, const char *queue, enum queue_subdir subdir,
                      const struct batch *batch)
{
    bool wanted = tour->wanted->count == 0 && tour->subdirs[subdir];

    for (size_t i = 0; i < tour->wanted->count; i++) {
        const char *operand = tour->wanted->items[i];
        struct span path = span_of(operand);
        const bool by_queue = span_is(path, queue) || span_is(queue_endpoint(queue), operand);
        const bool by_file =
            batch != NULL && !by_queue &&
            (span_is(path, batch_name(batch).text)
                 ? tour->matches[i] == 0 /* other queues hold the same bytes */
                 : span_strip_suffix(&path, queue_batch_path(queue, subdir, batch).text));
        tour->matches[i] += by_queue || by_file ? 1 : 0;
        wanted = wanted || by_file || (by_queue && tour->subdirs[subdir]);
    }
    return wanted;
}

static bool tour_queue(struct tour *tour, const char *queue)
{
    struct batch_list batches = {0};
    bool ok = true;

    is_wanted(tour, queue, SUBDIR_READY, NULL);
    for (enum queue_subdir subdir = 0; ok && subdir < SUBDIR_COUNT; subdir++) {
        ok = queue_list(&tour->spool, queue, subdir, &batches, tour->error);
        for (size_t i = 0; ok && i < batches.count; i++)
            if (is_wanted(tour, queue, subdir, &batches.items[i]))
                ok = tour->visit(tour, queue, subdir, &batches.items[i]);
    }
    batch_list_free(&batches);
    return ok;
}

/* Calls `each` for every queue. A spool that does not exist yet is empty. */
static bool go_round(struct tour *tour, const struct invocation *invocation,
                     bool (*each)(struct tour *tour, const char *queue))
{
    const struct config *config = invocation->config;
    struct strlist queues = {0};
    bool ok = spool_open(&tour->spool, config->spool_dir, SPOOL_EXISTING, tour->error)
                  ? spool_list_queues(&tour->spool, &queues, tour->error)
                  : tour->error->code == ENOENT;

    tour->wanted = &invocation->operands;
    tour->matches = xcalloc(tour->wanted->count, sizeof *tour->matches);
    for (size_t i = 0; ok && i < queues.count; i++)
        ok = each(tour, queues.items[i]);
    for (size_t i = 0; ok && i < tour->wanted->count; i++)
        if (tour->matches[i] == 0 && !routes_have(&config->routes, tour->wanted->items[i]))
            ok = fail(tour->error, "the spool has no queue or file \"%s\"", tour->wanted->items[i]);
    free(tour->matches);
    strlist_free(&queues);
    spool_close(&tour->spool);
    return ok;
}

static bool list_batch(struct tour *tour, const char *queue, enum queue_subdir subdir,
                       const struct batch *batch)
{
    printf("%s %8" PRIu32 " points %10s  %s\n", text_time(batch->time).text, batch->points,
           text_approx_size(batch->size).text, queue_batch_path(queue, subdir, batch).text);
    if (subdir == SUBDIR_QUARANTINE) {
        char *reason = quarantine_reason(&tour->spool, queue, batch);
        printf("    set aside: %s\n", reason);
        free(reason);
    }
    return true;
}

static enum exit_status run_ls(struct invocation *invocation, struct error *error)
{
    const bool all = flag_value(invocation, "aside") == NULL;
    struct tour tour = {.subdirs = {all, true}, .visit = list_batch, .error = error};

    return exit_status_of(go_round(&tour, invocation, tour_queue));
}

/* Appends a batch's lines. Damage is reported and counted, and is no failure. */
static bool read_batch(struct tour *tour, const char *path, const struct batch *batch,
                       struct buf *text)
{
    struct buf stored = {0};
    enum fetch_result result = queue_fetch(&tour->spool, path, batch, &stored, tour->error);

    if (result == FETCH_OK && !gzip_inflate(buf_span(&stored), batch->text_size, text)) {
        error_set(tour->error, 0, "it does not inflate");
        text->length = 0;
        result = FETCH_DAMAGED;
    }
    if (result == FETCH_DAMAGED)
        log_error("%s is damaged: %s", path, tour->error->text);
    tour->files++;
    tour->damaged += result == FETCH_DAMAGED ? 1 : 0;
    buf_free(&stored);
    return result != FETCH_FAILED;
}

static bool print_batch(struct tour *tour, const char *queue, enum queue_subdir subdir,
                        const struct batch *batch)
{
    struct buf text = {0};
    const bool ok = read_batch(tour, queue_batch_path(queue, subdir, batch).text, batch, &text);

    output_lines(buf_span(&text));
    buf_free(&text);
    return ok;
}

static bool verify_batch(struct tour *tour, const char *queue, enum queue_subdir subdir,
                         const struct batch *batch)
{
    struct buf text = {0};
    const bool ok = read_batch(tour, queue_batch_path(queue, subdir, batch).text, batch, &text);

    buf_free(&text);
    return ok;
}

static bool read_all(struct tour *tour, const struct invocation *invocation)
{
    return go_round(tour, invocation, tour_queue) &&
           (tour->damaged == 0 || fail(tour->error, "%" PRIu64 " of %" PRIu64 " files are damaged",
                                       tour->damaged, tour->files));
}

static enum exit_status run_cat(struct invocation *invocation, struct error *error)
{
    const bool aside = flag_value(invocation, "aside") != NULL;
    struct tour tour = {.subdirs = {!aside, aside}, .visit = print_batch, .error = error};

    return exit_status_of(read_all(&tour, invocation));
}

static enum exit_status run_verify(struct invocation *invocation, struct error *error)
{
    struct tour tour = {.subdirs = {true, true}, .visit = verify_batch, .error = error};

    if (!read_all(&tour, invocation))
        return EXIT_FAILED;
    printf("%" PRIu64 " files, all whole\n", tour.files);
    return EXIT_DONE;
}

static bool requeue(struct tour *tour, const char *queue)
{
    uint64_t requeued = 0;
    uint64_t damaged = 0;

    if (!is_wanted(tour, queue, SUBDIR_QUARANTINE, NULL))
        return true;
    if (!quarantine_requeue(&tour->spool, queue, &requeued, &damaged, tour->error))
        return false;
    printf("%s: %" PRIu64 " points are back in the queue\n", queue, requeued);
    if (damaged > 0)
        log_warning("%s: %" PRIu64 " points are in damaged files, and stay aside", queue, damaged);
    return true;
}

static enum exit_status run_requeue(struct invocation *invocation, struct error *error)
{
    struct tour tour = {.subdirs = {true, true}, .error = error};

    return exit_status_of(go_round(&tour, invocation, requeue));
}

static bool move_streams(const struct spool *spool, const char *from, const char *to,
                         struct error *error)
{
    struct strlist queues = {0};
    bool found = false;
    bool ok = spool_list_queues(spool, &queues, error);

    for (size_t i = 0; ok && i < queues.count; i++) {
        if (!span_is(queue_endpoint(queues.items[i]), from))
            continue;
        char *heir = queue_name(to, queue_stream(queues.items[i]));
        uint64_t points = 0;
        found = true;
        ok = queue_move(spool, queues.items[i], heir, &points, error);
        printf("%" PRIu64 " points moved from %s to %s\n", points, queues.items[i], heir);
        free(heir);
    }
    strlist_free(&queues);
    return ok && (found || fail(error, "the spool has no queue \"%s\"", from));
}

static enum exit_status run_move(struct invocation *invocation, struct error *error)
{
    const char *from = invocation->operands.items[0];
    const char *to = invocation->operands.items[1];
    const struct config *config = invocation->config;
    const struct endpoint *heir = config_find_endpoint(config, span_of(to));
    struct spool spool;

    if (heir == NULL) {
        error_set(error, 0, "there is no [endpoint %s] to take the queue", to);
        return EXIT_USAGE;
    }
    if (strlist_has(&config->routes.queues[STREAM_POINTS], from)) {
        error_set(error, 0, "[endpoint %s] is still configured, and needs its queue", from);
        return EXIT_USAGE;
    }
    const bool ok = spool_open(&spool, config->spool_dir, SPOOL_EXISTING, error) &&
                    move_streams(&spool, from, heir->name, error);
    spool_close(&spool);
    return exit_status_of(ok);
}

const struct command SPOOL_LS_COMMAND = {
    .name = "spool ls",
    .operands = "[ENDPOINT...]",
    .summary = "List the files that wait or are set aside, and why",
    .max_operands = ANY_NUMBER,
    .flags = {{"aside", NULL, "only those set aside"}},
    .run = run_ls,
};

const struct command SPOOL_CAT_COMMAND = {
    .name = "spool cat",
    .operands = "[ENDPOINT|FILE...]",
    .summary = "Print the lines that wait",
    .max_operands = ANY_NUMBER,
    .flags = {{"aside", NULL, "those set aside instead"}},
    .run = run_cat,
};

const struct command SPOOL_VERIFY_COMMAND = {
    .name = "spool verify",
    .operands = "[ENDPOINT|FILE...]",
    .summary = "Check that every file is whole",
    .max_operands = ANY_NUMBER,
    .run = run_verify,
};

const struct command SPOOL_REQUEUE_COMMAND = {
    .name = "spool requeue",
    .operands = "[ENDPOINT...]",
    .summary = "Put data that was set aside back in its queue",
    .max_operands = ANY_NUMBER,
    .run = run_requeue,
};

const struct command SPOOL_MOVE_COMMAND = {
    .name = "spool move",
    .operands = "OLD NEW",
    .summary = "Hand the queues of an endpoint that was renamed to its new name",
    .min_operands = 2,
    .max_operands = 2,
    .run = run_move,
};
