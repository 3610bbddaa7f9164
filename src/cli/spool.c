/* statspool spool ls, cat, verify, requeue, resend and move */
#include <inttypes.h>
#include <stdio.h>

#include "agent/admin/client.h"
#include "archive/format/minute.h"
#include "archive/format/segment.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/history_flags.h"
#include "cli/output.h"
#include "history/reader.h"
#include "history/resend.h"
#include "send/protocol/protocol.h"
#include "spool/queue/inspect.h"
#include "spool/queue/queue_move.h"
#include "spool/write/quarantine.h"

static bool inspect_operands(struct inspection *inspection, const struct invocation *invocation,
                             bool (*each)(struct inspection *inspection, const char *queue))
{
    inspection->wanted = &invocation->operands;
    return inspect_queues(inspection, invocation->config->spool_dir, &invocation->config->routes,
                          each);
}

static bool list_batch(struct inspection *inspection, const char *queue, enum queue_subdir subdir,
                       const struct batch *batch)
{
    printf("%s %8" PRIu32 " points %10s  %s\n", text_time(batch->time).text, batch->points,
           text_approx_size(batch->size).text, queue_batch_path(queue, subdir, batch).text);
    if (subdir == SUBDIR_QUARANTINE) {
        char *reason = quarantine_reason(&inspection->spool, queue, batch);
        printf("    quarantined: %s\n", reason);
        free(reason);
    }
    return true;
}

static enum exit_status run_ls(struct invocation *invocation, struct error *error)
{
    const bool all = flag_value(invocation, "aside") == NULL;
    struct inspection inspection = {.subdirs = {all, true}, .visit = list_batch, .error = error};

    return exit_status_of(inspect_operands(&inspection, invocation, inspect_batches));
}

static bool print_batch(struct inspection *inspection, const char *queue, enum queue_subdir subdir,
                        const struct batch *batch)
{
    struct buf text = {0};
    const bool ok =
        inspect_read(inspection, queue_batch_path(queue, subdir, batch).text, batch, &text);

    output_lines(buf_span(&text));
    buf_free(&text);
    return ok;
}

static bool verify_batch(struct inspection *inspection, const char *queue, enum queue_subdir subdir,
                         const struct batch *batch)
{
    struct buf text = {0};
    const bool ok =
        inspect_read(inspection, queue_batch_path(queue, subdir, batch).text, batch, &text);

    buf_free(&text);
    return ok;
}

static bool check_damage(const struct inspection *inspection)
{
    return inspection->damaged == 0 ||
           fail(inspection->error, "%" PRIu64 " of %" PRIu64 " files are damaged",
                inspection->damaged, inspection->files);
}

static bool verify_archive(struct inspection *inspection, const char *spool_dir)
{
    struct archive_list list = {0};
    struct spool spool;
    struct error *error = inspection->error;
    bool ok = spool_open(&spool, spool_dir, SPOOL_EXISTING, error)
                  ? archive_list(&spool, &list, error)
                  : error->code == ENOENT;

    for (size_t i = 0; ok && i < list.count; i++) {
        const enum fetch_result result = segment_verify(&spool, &list.items[i], error);
        if (result == FETCH_DAMAGED)
            log_error("%s is damaged: %s", archive_path(&list.items[i]).text, error->text);
        inspection->files += result != FETCH_GONE ? 1 : 0;
        inspection->damaged += result == FETCH_DAMAGED ? 1 : 0;
        ok = result != FETCH_FAILED;
    }
    archive_list_free(&list);
    spool_close(&spool);
    return ok;
}

static enum exit_status run_cat(struct invocation *invocation, struct error *error)
{
    const bool aside = flag_value(invocation, "aside") != NULL;
    struct inspection inspection = {
        .subdirs = {!aside, aside}, .visit = print_batch, .error = error};

    return exit_status_of(inspect_operands(&inspection, invocation, inspect_batches) &&
                          check_damage(&inspection));
}

static enum exit_status run_verify(struct invocation *invocation, struct error *error)
{
    struct inspection inspection = {.subdirs = {true, true}, .visit = verify_batch, .error = error};

    if (!inspect_operands(&inspection, invocation, inspect_batches) ||
        (invocation->operands.count == 0 &&
         !verify_archive(&inspection, invocation->config->spool_dir)) ||
        !check_damage(&inspection))
        return EXIT_FAILED;
    printf("%" PRIu64 " files, all intact\n", inspection.files);
    return EXIT_DONE;
}

static bool requeue(struct inspection *inspection, const char *queue)
{
    uint64_t requeued = 0;
    uint64_t damaged = 0;

    if (!inspect_selects(inspection, queue, SUBDIR_QUARANTINE, NULL))
        return true;
    if (!quarantine_requeue(&inspection->spool, queue, &requeued, &damaged, inspection->error))
        return false;
    printf("%s: %" PRIu64 " points are back in the queue\n", queue, requeued);
    if (damaged > 0)
        log_warning("%s: %" PRIu64 " points are in damaged files, and stay quarantined", queue,
                    damaged);
    return true;
}

static enum exit_status run_requeue(struct invocation *invocation, struct error *error)
{
    struct inspection inspection = {.subdirs = {true, true}, .error = error};

    return exit_status_of(inspect_operands(&inspection, invocation, requeue));
}

static void describe_resend(const struct config *config, const struct endpoint *endpoint,
                            uint64_t points)
{
    printf("%s: %" PRIu64 " points are queued again%s\n", endpoint->name, points,
           endpoint_filters(endpoint) ? "; its filters apply as they are sent" : "");
    if (protocol_of(endpoint)->resend_note != NULL)
        puts(protocol_of(endpoint)->resend_note);
    if (!admin_agent_may_run(config->admin_socket))
        puts("no agent is running; \"statspool flush\" sends them");
}

static void warn_of_reach(const struct history_extent *kept, struct time_range range,
                          uint64_t points)
{
    const struct time_range seconds = kept->seconds;
    const bool has_seconds = seconds.first <= seconds.last;
    const bool has_minutes = kept->minutes.first <= kept->minutes.last;

    if (!has_seconds && has_minutes)
        log_warning("only minutes are left, from %s to %s, and those are not sent",
                    text_time(kept->minutes.first).text, text_time(kept->minutes.last).text);
    else if (!has_seconds)
        log_warning("history is empty");
    else if (points == 0 || seconds.first > range.first)
        log_warning("history has points from %s to %s only%s", text_time(seconds.first).text,
                    text_time(seconds.last).text,
                    has_minutes && kept->minutes.first < minute_of(seconds.first)
                        ? "; before that only minutes are left, and those are not sent"
                        : "");
}

static enum exit_status run_resend(struct invocation *invocation, struct error *error)
{
    const struct config *config = invocation->config;
    const char *name = invocation->operands.items[0];
    const struct endpoint *endpoint = config_require_endpoint(config, name, error);
    struct time_range range;
    struct history_extent kept;

    if (endpoint == NULL)
        return EXIT_USAGE;
    if (flag_value(invocation, "since") == NULL) {
        error_set(error, 0, "spool resend needs --since, such as --since 1h");
        return EXIT_USAGE;
    }
    if (!flag_time_range(invocation, &range, error))
        return EXIT_USAGE;
    struct resending resending = {config->spool_dir, &config->routes, &config->limits,
                                  endpoint->name,    range,           output_progress_share};
    const bool ok =
        history_extent(config->spool_dir, false, &kept, error) && history_resend(&resending, error);
    const uint64_t points = resending.points;

    output_progress_end();
    if (points > 0)
        describe_resend(config, endpoint, points);
    if (!ok)
        return EXIT_FAILED;
    if (points == 0)
        printf("%s: 0 points are queued again\n", endpoint->name);
    warn_of_reach(&kept, range, points);
    return EXIT_DONE;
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
        char *target = queue_name(to, queue_stream(queues.items[i]));
        uint64_t points = 0;
        found = true;
        ok = queue_move(spool, queues.items[i], target, &points, error);
        printf("%" PRIu64 " points moved from %s to %s\n", points, queues.items[i], target);
        free(target);
    }
    strlist_free(&queues);
    return ok && (found || fail(error, "the spool has no queue \"%s\"", from));
}

static enum exit_status run_move(struct invocation *invocation, struct error *error)
{
    const char *from = invocation->operands.items[0];
    const char *to = invocation->operands.items[1];
    const struct config *config = invocation->config;
    const struct endpoint *target = config_require_endpoint(config, to, error);
    struct spool spool;

    if (target == NULL)
        return EXIT_USAGE;
    if (strlist_has(&config->routes.queues[STREAM_POINTS], from)) {
        error_set(error, 0, "[endpoint %s] is still configured, and needs its queue", from);
        return EXIT_USAGE;
    }
    const bool ok = spool_open(&spool, config->spool_dir, SPOOL_EXISTING, error) &&
                    move_streams(&spool, from, target->name, error);
    spool_close(&spool);
    return exit_status_of(ok);
}

const struct command SPOOL_LS_COMMAND = {
    .name = "spool ls",
    .operands = "[ENDPOINT...]",
    .summary = "List the queued and quarantined files",
    .max_operands = ANY_NUMBER,
    .flags = {{"aside", NULL, "only the quarantined files"}},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_ls,
};

const struct command SPOOL_CAT_COMMAND = {
    .name = "spool cat",
    .operands = "[ENDPOINT|FILE...]",
    .summary = "Print the queued lines",
    .max_operands = ANY_NUMBER,
    .flags = {{"aside", NULL, "the quarantined lines instead"}},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_cat,
};

const struct command SPOOL_VERIFY_COMMAND = {
    .name = "spool verify",
    .operands = "[ENDPOINT|FILE...]",
    .summary = "Check that every file of the queues and the archive is intact",
    .max_operands = ANY_NUMBER,
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_verify,
};

const struct command SPOOL_REQUEUE_COMMAND = {
    .name = "spool requeue",
    .operands = "[ENDPOINT...]",
    .summary = "Put quarantined data back in its queue",
    .max_operands = ANY_NUMBER,
    .config_mode = CONFIG_WITHOUT_SECRETS,
    .run = run_requeue,
};

const struct command SPOOL_RESEND_COMMAND = {
    .name = "spool resend",
    .operands = "ENDPOINT",
    .summary = "Queue points from history again for one endpoint",
    .min_operands = 1,
    .max_operands = 1,
    .flags = {SINCE_FLAG, UNTIL_FLAG},
    .config_mode = CONFIG_WITHOUT_SECRETS,
    .run = run_resend,
};

const struct command SPOOL_MOVE_COMMAND = {
    .name = "spool move",
    .operands = "OLD NEW",
    .summary = "Move the queues of a renamed endpoint to its new name",
    .min_operands = 2,
    .max_operands = 2,
    .config_mode = CONFIG_WITHOUT_SECRETS,
    .run = run_move,
};
