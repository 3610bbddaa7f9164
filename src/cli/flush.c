/* statspool flush */
#include <inttypes.h>

#include "agent/flush.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/output.h"

static void print_progress(uint64_t points_left)
{
    output_progress("%" PRIu64 " points left", points_left);
}

static void print_result(const struct flush_result *result)
{
    const struct ledger *before = result->before;
    const struct ledger *after = result->after;
    struct buf line = {0};

    buf_format(&line, "%s: %" PRIu64 " points delivered", result->queue,
               after->sent - MIN(before->sent, after->sent));
    if (after->unconfirmed > before->unconfirmed)
        buf_format(&line, ", %" PRIu64 " unconfirmed", after->unconfirmed - before->unconfirmed);
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        if (after->lost[loss] > before->lost[loss])
            buf_format(&line, ", %" PRIu64 " %s%s", after->lost[loss] - before->lost[loss],
                       LOSS_NAMES[loss],
                       loss == LOSS_REFUSED || loss == LOSS_DAMAGED ? " and quarantined" : "");
    if (ledger_lost(after) > ledger_lost(before))
        buf_format(&line, " (%s)", after->last_loss);
    buf_add_char(&line, '\n');
    output_progress("%s", "");
    output_lines(buf_span(&line));
    buf_free(&line);
    if (result->left > 0)
        log_error("%s: %" PRIu64 " points are still queued: %s", result->queue, result->left,
                  after->state != QUEUE_OK ? after->error : "timed out");
    if (result->unreadable)
        log_error("%s: %s", result->queue, after->error);
    if (result->removed_by_limits)
        log_error("%s: the spool's limits removed points before they were delivered",
                  result->queue);
}

static enum exit_status run_flush(struct invocation *invocation, struct error *error)
{
    static const struct setting TIMEOUT = {"timeout", &DURATION_TYPE, .min = MILLISECOND,
                                           .max = 365 * DAY};
    struct flush_options options = {.on_progress = print_progress, .on_result = print_result};
    bool flushed = false;

    if (!flag_parse(invocation, &TIMEOUT, &options.timeout, error))
        return EXIT_USAGE;
    const bool ok = flush_queues(invocation->config, &options, &flushed, error);
    output_progress("%s", "");
    if (ok)
        error->text[0] = '\0'; /* print_result has reported every error */
    return exit_status_of(ok && flushed);
}

const struct command FLUSH_COMMAND = {
    .name = "flush",
    .summary = "Send what is queued now, or have the running agent do so, and wait for it",
    .flags = {{"timeout", "DURATION", "when to give up (after 45s without progress)"}},
    .run = run_flush,
};
