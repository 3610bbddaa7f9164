#include "probe/source/ceph/daemon_set.h"

#include "ceph/sockets.h"
#include "probe/query/query.h"

#define SCAN_INTERVAL (10 * SECOND)

static bool has_socket(const struct daemon_set *set, const char *socket)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->daemons[i]->socket, socket) == 0)
            return true;
    return false;
}

/* A daemon of the kind stays while it has a socket: it may start, or stop being a standby. */
static bool is_worth_keeping(const struct daemon *daemon)
{
    return !daemon->polled || daemon->recognised || asok_is_timeout(&daemon->error) ||
           (daemon_is_of_kind(daemon) && !daemon_has_left(daemon));
}

static void remove_others(struct daemon_set *set)
{
    size_t kept = 0;

    for (size_t i = 0; i < set->count; i++) {
        if (is_worth_keeping(set->daemons[i]))
            set->daemons[kept++] = set->daemons[i];
        else
            daemon_free(set->daemons[i]);
    }
    set->count = kept;
}

static void on_scan(uv_timer_t *timer)
{
    struct daemon_set *set = timer->data;
    struct strlist sockets = {0};

    remove_others(set);
    ceph_sockets_find(&set->source->context->ceph->sockets, &sockets);
    for (size_t i = 0; i < sockets.count; i++) {
        if (has_socket(set, sockets.items[i]))
            continue;
        set->daemons = xgrow(set->daemons, set->count, &set->capacity, sizeof(struct daemon *));
        set->daemons[set->count++] = daemon_new(set, sockets.items[i]);
    }
    strlist_free(&sockets);
    loop_after(timer, SCAN_INTERVAL, on_scan);
}

/* Appends why each daemon of the set's kind cannot be polled. */
static void describe_inactive(const struct daemon_set *set, struct buf *text)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct daemon *daemon = set->daemons[i];
        if (daemon_is_of_kind(daemon))
            buf_format(text, "%s%s: %s", text->length > 0 ? "; " : "", daemon->name,
                       daemon_has_failed(daemon) ? daemon->error.text
                                                 : "it is starting, or is a standby");
    }
}

static void advise_on_sockets(const struct daemon_set *set, struct buf *text)
{
    const struct strlist *patterns = &set->source->context->ceph->sockets;

    buf_add_text(text, "run as root or as Ceph's user on its host, and check sockets in [ceph], "
                       "which is ");
    strlist_join(patterns, " ", text);
    if (ceph_sockets_are_denied(patterns))
        buf_add_text(text, "; " CEPH_SOCKETS_DENIED);
    for (size_t i = 0; i < set->count; i++)
        if (daemon_has_failed(set->daemons[i]))
            buf_format(text, "; %s: %s", set->daemons[i]->name, set->daemons[i]->error.text);
}

static void explain_no_daemon(const struct daemon_set *set, struct error *error)
{
    struct buf text = {0};

    describe_inactive(set, &text);
    if (text.length == 0)
        advise_on_sockets(set, &text);
    error_set(error, 0, "found no active %s: %s", set->kind->name, buf_text(&text));
    buf_free(&text);
}

/* A hung daemon is what the operator is looking for, so the probe goes on and names it. */
static bool is_running(const struct daemon *daemon)
{
    return daemon->recognised || (daemon_is_of_kind(daemon) && asok_is_timeout(&daemon->error));
}

void daemon_set_check_done(struct daemon_set *set)
{
    bool all_polled = true;
    bool all_drained = daemon_set_is_stopping(set) && set->queue.count == 0;
    bool any_running = false;
    struct error error;

    for (size_t i = 0; i < set->count; i++) {
        all_polled &= set->daemons[i]->polled;
        all_drained &= set->daemons[i]->drained;
        any_running |= is_running(set->daemons[i]);
    }
    if (!any_running && (all_polled || all_drained)) {
        explain_no_daemon(set, &error);
        source_fail(set->source, &error);
    } else if (all_drained) {
        source_drained(set->source);
    }
}

static void on_queue_empty(struct op_queue *queue)
{
    daemon_set_check_done(CONTAINER_OF(queue, struct daemon_set, queue));
}

bool daemon_set_open(struct source *source, const struct daemon_kind *kind, struct error *error)
{
    const struct query *query = source->query;
    struct daemon_set *set = source->state;

    set->source = source;
    set->kind = kind;
    set->scan_timer = loop_timer(set);
    set->wants_ops = query_measures(query, ~VALUE_BIT(VALUE_CAP_ISSUES));
    set->wants_results = query_measures(query, VALUE_BIT(VALUE_ERRORS)) ||
                         query_uses(query, "errors") || query_uses(query, "errno");
    set->wants_log_lines = kind->needs_log != NULL && kind->needs_log(query);
    set->queue.on_empty = on_queue_empty;
    restorer_recover(&source->context->ceph->sockets, NULL);
    on_scan(set->scan_timer);
    if (set->count == 0)
        explain_no_daemon(set, error);
    return set->count > 0;
}

void daemon_set_drain(struct source *source)
{
    struct daemon_set *set = source->state;

    set->stopped = clock_now();
    loop_check(uv_timer_stop(set->scan_timer));
    for (size_t i = 0; i < set->count; i++)
        daemon_drain(set->daemons[i]);
    daemon_set_check_done(set);
}

void daemon_set_close(struct source *source)
{
    struct daemon_set *set = source->state;

    loop_close(set->scan_timer);
    op_queue_free(&set->queue);
    for (size_t i = 0; i < set->count; i++)
        daemon_free(set->daemons[i]);
    free(set->daemons);
    restorer_finish(&set->restorer);
}
