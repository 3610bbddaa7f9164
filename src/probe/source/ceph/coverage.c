/* How much of the daemons' ops a probe saw, and what to tell the operator when it is not all. */
#include <inttypes.h>

#include "base/text.h"
#include "probe/source/ceph/daemon_set.h"

#define HOW_TO_TUNE "pass --tune-history or set tune_history = yes in [ceph]"

static bool is_tuning(const struct daemon *daemon)
{
    return daemon->set->source->context->tune_history;
}

static void explain_ops(const struct daemon *daemon, struct buf *note)
{
    const struct tuning *size = &TUNINGS[daemon->set->kind->size];
    const struct tuning *duration = &TUNINGS[daemon->set->kind->duration];

    buf_format(note, "%s showed %" PRIu64 " of its %" PRIu64 " ops: ", daemon->name,
               daemon->ops.seen, daemon->ops.expected);
    if (daemon->history.full)
        buf_format(note,
                   "its history holds only the %" PRIu64 " slowest, which is not a fair sample",
                   daemon->history.size);
    else
        buf_add_text(note, "the rest have not entered its history yet, or left it between polls");

    if (!is_tuning(daemon))
        buf_format(note, "; " HOW_TO_TUNE ", or set the daemons' %s = %s and %s = %s",
                   size->setting, size->wanted, duration->setting, duration->wanted);
    else if (daemon->tuning_error == NULL && daemon->history.full)
        buf_add_text(note, "; it is too busy to be followed op by op");
    else if (daemon->tuning_error == NULL)
        buf_format(note, "; it keeps an op for %s s, and slower ones are listed as in flight",
                   duration->wanted);
}

static void explain_log(const struct daemon *daemon, const struct coverage_counter *counter,
                        const char *what, struct buf *note)
{
    buf_format(note, "%s logged %" PRIu64 " of its %" PRIu64 " %s", daemon->name, counter->seen,
               counter->expected, what);
    if (!is_tuning(daemon))
        buf_format(note, ": " HOW_TO_TUNE ", or set the daemon's %s = 1",
                   TUNINGS[TUNE_MESSAGE_LOG].setting);
    else if (counter->seen == 0 && daemon->tuning_error == NULL)
        buf_format(note, ": %s is not growing, so check that the daemon has log_to_file = true",
                   daemon->log.tail.path);
}

/* Each of these returns whether the daemon has the shortfall, and if so explains it in `note`. */

static bool lacks_ops(const struct daemon *daemon, struct buf *note)
{
    if (!coverage_counter_is_low(&daemon->ops) || daemon_has_failed(daemon))
        return false;
    explain_ops(daemon, note);
    return true;
}

static bool lacks_caps(const struct daemon *daemon, struct buf *note)
{
    if (!coverage_counter_is_low(&daemon->caps) || !daemon_log_is_open(&daemon->log))
        return false;
    explain_log(daemon, &daemon->caps, "cap issues", note);
    return true;
}

static bool lacks_results(const struct daemon *daemon, struct buf *note)
{
    if (!coverage_counter_is_low(&daemon->results) || !daemon_log_is_open(&daemon->log))
        return false;
    explain_log(daemon, &daemon->results, "results", note);
    return true;
}

/* The first daemon with a shortfall stands for all, since the cause is nearly always the same. */
static void note_shortfall(const struct daemon_set *set,
                           bool (*lacks)(const struct daemon *daemon, struct buf *note),
                           struct strlist *notes)
{
    struct buf first = {0};
    struct buf others = {0};
    size_t count = 0;

    for (size_t i = 0; i < set->count; i++)
        count += lacks(set->daemons[i], count == 0 ? &first : &others);
    if (count > 1)
        buf_format(&first, " (%zu daemons fall short)", count);
    if (count > 0)
        strlist_add(notes, buf_text(&first));
    buf_free(&first);
    buf_free(&others);
}

static void note_error(const struct daemon *daemon, const char *text, struct strlist *notes)
{
    if (text != NULL && text[0] != '\0')
        strlist_format(notes, "%s: %s", daemon->name, text);
}

static void note_errors(const struct daemon *daemon, struct strlist *notes)
{
    if (daemon_is_overdue(daemon) && !daemon_has_failed(daemon))
        note_error(daemon, "it is not answering", notes);
    note_error(daemon, daemon->error.text, notes);
    note_error(daemon, daemon->tuning_error, notes);
    note_error(daemon, daemon->log.error, notes);
}

static bool is_silent(const struct daemon *daemon)
{
    return daemon_has_failed(daemon) || daemon_is_overdue(daemon);
}

/*
 * Whether a daemon's ops are unknown because it is hung or dead. One that exited cleanly counts
 * only in that interval, for the ops since its last poll.
 */
static bool is_unaccounted(const struct daemon *daemon)
{
    return is_silent(daemon) &&
           (!daemon_has_left(daemon) || (daemon->recognised && daemon->interrupted));
}

static void restart_interval(struct daemon *daemon)
{
    coverage_counter_restart(&daemon->ops);
    coverage_counter_restart(&daemon->caps);
    coverage_counter_restart(&daemon->results);
    daemon->interrupted = false;
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : 1;
}

void daemon_set_report(struct source *source, bool restart, struct coverage *coverage,
                       struct strlist *notes)
{
    const struct daemon_set *set = source->state;
    struct coverage_counter results = {0};
    size_t answering = 0;
    size_t unaccounted = 0;

    note_shortfall(set, lacks_caps, notes);
    note_shortfall(set, lacks_ops, notes);
    note_shortfall(set, lacks_results, notes);
    for (size_t i = 0; i < set->count; i++) {
        struct daemon *daemon = set->daemons[i];
        if (!daemon_is_of_kind(daemon))
            continue;
        answering += daemon->recognised && !is_silent(daemon);
        unaccounted += is_unaccounted(daemon);
        coverage->seen +=
            coverage_counter_covered(&daemon->ops) + coverage_counter_covered(&daemon->caps);
        coverage->expected += daemon->ops.expected + daemon->caps.expected;
        results.seen += daemon->results.seen;
        results.expected += daemon->results.expected;
        note_errors(daemon, notes);
        in_flight_report(daemon);
        if (restart)
            restart_interval(daemon);
    }
    coverage->share = answering > 0 ? ratio(answering, answering + unaccounted) : 0;
    coverage->share *= ratio(coverage->seen, coverage->expected);
    coverage->share *= ratio(results.seen, results.expected);
}
