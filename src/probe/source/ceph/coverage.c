/* How much of the daemons' ops a probe saw, and what to tell the operator when it is not all. */
#include <inttypes.h>

#include "probe/source/ceph/daemon_set.h"

#define LOW_COVERAGE 0.99

static uint64_t covered(const struct meter *meter)
{
    return MIN(meter->seen, meter->expected);
}

static bool is_low(const struct meter *meter)
{
    return (double)meter->seen < LOW_COVERAGE * (double)meter->expected;
}

/* Ops that ended between a reading and the dump after it are in the next reading. */
static void restart_meter(struct meter *meter)
{
    meter->carried = MIN(meter->seen - covered(meter), meter->seen - meter->carried);
    meter->seen = meter->carried;
    meter->expected = 0;
}

static void explain_ops(const struct daemon *daemon, struct buf *note)
{
    const struct daemon_kind *kind = daemon->set->kind;
    const struct tuning *size = &TUNINGS[kind->size];
    const struct tuning *duration = &TUNINGS[kind->duration];
    const bool tunes = daemon->set->source->context->ceph->tune_history;

    buf_format(note, "%s showed %" PRIu64 " of its %" PRIu64 " ops: ", daemon->name,
               daemon->ops.seen, daemon->ops.expected);
    if (daemon->history.full)
        buf_format(note, "its history holds only the %" PRIu64 " slowest, which are no fair sample",
                   daemon->history.size);
    else
        buf_format(note, "the rest have not entered its history yet, or left it between polls");
    if (!tunes)
        buf_format(note, "; set tune_history = yes in [ceph], or the daemons' %s = %s and %s = %s",
                   size->setting, size->wanted, duration->setting, duration->wanted);
    else if (!daemon->history.full && daemon->tuning_problem == NULL)
        buf_format(note,
                   "; if ops or polls take longer than the %s s that it keeps them, set "
                   "tune_history = no in [ceph], and raise the daemons' %s and %s",
                   duration->wanted, duration->setting, size->setting);
    else if (daemon->tuning_problem == NULL)
        buf_format(note, "; it is too busy to be followed op by op");
}

static void explain_caps(const struct daemon *daemon, struct buf *note)
{
    buf_format(note, "%s logged %" PRIu64 " of its %" PRIu64 " cap issues", daemon->name,
               daemon->caps.seen, daemon->caps.expected);
    if (!daemon->set->source->context->ceph->tune_history)
        buf_format(note, ": set tune_history = yes in [ceph], or the daemon's %s = 1",
                   TUNINGS[TUNE_MDS_LOG].setting);
}

static void add_note(struct buf *note, struct strlist *notes)
{
    strlist_add(notes, buf_text(note));
    buf_free(note);
}

static void add_problem(const struct daemon *daemon, const char *problem, struct strlist *notes)
{
    struct buf note = {0};

    if (problem == NULL || problem[0] == '\0')
        return;
    buf_format(&note, "%s: %s", daemon->name, problem);
    add_note(&note, notes);
}

/* One daemon stands for all whose coverage is low: the cause is nearly always the same. */
static void add_notes(const struct daemon_set *set, struct strlist *notes)
{
    struct buf note = {0};
    size_t low = 0;

    for (size_t i = 0; i < set->count; i++) {
        const struct daemon *daemon = set->daemons[i];
        if (is_low(&daemon->caps) && daemon->caps_problem == NULL) {
            explain_caps(daemon, &note);
            add_note(&note, notes);
        }
    }
    for (size_t i = 0; i < set->count; i++) {
        const struct daemon *daemon = set->daemons[i];
        if (is_low(&daemon->ops) && daemon->problem.text[0] == '\0' && low++ == 0)
            explain_ops(daemon, &note);
    }
    if (low > 1)
        buf_format(&note, " (%zu daemons fall short)", low);
    if (low > 0)
        add_note(&note, notes);
}

/* A socket that has never answered is judged by its name. */
static bool is_of_kind(const struct daemon *daemon)
{
    return daemon->recognised || (daemon->problem.text[0] != '\0' &&
                                  strstr(daemon->name, daemon->set->kind->name) != NULL);
}

/* Whether it may have had ops that no counter tells of. One that was down all along had none. */
static bool is_unaccounted(const struct daemon *daemon)
{
    return daemon->problem.text[0] != '\0' &&
           (!asok_is_gone(&daemon->problem) || (daemon->recognised && daemon->faltered));
}

void daemon_set_report(struct source *source, bool restart, struct coverage *coverage,
                       struct strlist *notes)
{
    const struct daemon_set *set = source->state;
    size_t answering = 0;
    size_t unaccounted = 0;

    add_notes(set, notes);
    for (size_t i = 0; i < set->count; i++) {
        struct daemon *daemon = set->daemons[i];
        if (!is_of_kind(daemon))
            continue;
        answering += daemon->problem.text[0] == '\0';
        unaccounted += is_unaccounted(daemon);
        coverage->seen += covered(&daemon->ops) + covered(&daemon->caps);
        coverage->expected += daemon->ops.expected + daemon->caps.expected;
        add_problem(daemon, daemon->problem.text, notes);
        add_problem(daemon, daemon->tuning_problem, notes);
        add_problem(daemon, daemon->caps_problem, notes);
        if (restart) {
            restart_meter(&daemon->ops);
            restart_meter(&daemon->caps);
            daemon->faltered = false;
        }
    }
    coverage->share = answering > 0 ? (double)answering / (double)(answering + unaccounted) : 0;
    if (coverage->expected > 0)
        coverage->share *= (double)coverage->seen / (double)coverage->expected;
}
