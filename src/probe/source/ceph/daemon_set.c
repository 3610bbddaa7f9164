#include "probe/source/ceph/daemon_set.h"

#define SCAN_INTERVAL (10 * SECOND)
#define RETRY_INTERVAL (100 * MILLISECOND)

/* Past either of these, an op is counted under an id in place of a name. */
#define HOLD_TIME (25 * SECOND)
#define HOLD_BYTES (16 * MIB)

struct held_op {
    struct daemon *daemon;
    char *description;
    int64_t latency;
    int64_t deadline; /* monotonic time */
};

static void on_retry(uv_timer_t *timer)
{
    struct daemon_set *set = timer->data;
    const int64_t now = clock_mono();
    size_t kept = 0;

    for (size_t i = 0; i < set->held_count; i++) {
        const struct held_op op = set->held[i];
        if (set->kind->offer(op.daemon, span_of(op.description), op.latency, now > op.deadline)) {
            set->held_bytes -= sizeof op + strlen(op.description);
            free(op.description);
        } else {
            set->held[kept++] = op;
        }
    }
    set->held_count = kept;
    if (kept > 0)
        loop_after(timer, RETRY_INTERVAL, on_retry);
    daemon_set_review(set);
}

void daemon_set_offer(struct daemon *daemon, struct span description, int64_t latency)
{
    struct daemon_set *set = daemon->set;

    if (set->kind->offer(daemon, description, latency, set->held_bytes > HOLD_BYTES))
        return;
    if (set->held_count == 0)
        loop_after(set->retry_timer, RETRY_INTERVAL, on_retry);
    const struct held_op op = {daemon, xstrndup(description.data, description.length), latency,
                               clock_mono() + HOLD_TIME};
    set->held = xgrow(set->held, set->held_count, &set->held_capacity, sizeof op);
    set->held[set->held_count++] = op;
    set->held_bytes += sizeof op + strlen(op.description);
}

static bool is_watched(const struct daemon_set *set, const char *socket)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->daemons[i]->socket, socket) == 0)
            return true;
    return false;
}

/* Those of another kind are forgotten and asked anew, since a standby MDS can become active. */
static void forget_strangers(struct daemon_set *set)
{
    size_t kept = 0;

    for (size_t i = 0; i < set->count; i++) {
        struct daemon *daemon = set->daemons[i];
        if (daemon->tried && !daemon->recognised)
            daemon_free(daemon);
        else
            set->daemons[kept++] = daemon;
    }
    set->count = kept;
}

static void on_scan(uv_timer_t *timer)
{
    struct daemon_set *set = timer->data;
    struct strlist sockets = {0};

    forget_strangers(set);
    asok_find(&set->source->context->ceph->sockets, &sockets);
    for (size_t i = 0; i < sockets.count; i++) {
        if (is_watched(set, sockets.items[i]))
            continue;
        set->daemons = xgrow(set->daemons, set->count, &set->capacity, sizeof(struct daemon *));
        set->daemons[set->count++] = daemon_new(set, sockets.items[i]);
    }
    strlist_free(&sockets);
    loop_after(timer, SCAN_INTERVAL, on_scan);
}

static void explain_absence(const struct daemon_set *set, struct error *error)
{
    const struct strlist *patterns = &set->source->context->ceph->sockets;
    struct buf text = {0};

    strlist_join(patterns, " ", &text);
    if (asok_is_barred(patterns))
        buf_add_text(&text, "; " ASOK_BARRED);
    for (size_t i = 0; i < set->count; i++)
        if (set->daemons[i]->problem.text[0] != '\0')
            buf_format(&text, "; %s: %s", set->daemons[i]->name, set->daemons[i]->problem.text);
    error_set(error, 0,
              "found no active %s: run as root or as Ceph's user on its host, and check sockets in "
              "[ceph], which is %s",
              set->kind->name, buf_text(&text));
    buf_free(&text);
}

void daemon_set_review(struct daemon_set *set)
{
    bool all_tried = true;
    bool all_drained = daemon_set_is_stopping(set) && set->held_count == 0;
    bool any_recognised = false;
    struct error error;

    for (size_t i = 0; i < set->count; i++) {
        all_tried &= set->daemons[i]->tried;
        all_drained &= set->daemons[i]->drained;
        any_recognised |= set->daemons[i]->recognised;
    }
    if (!any_recognised && (all_tried || all_drained)) {
        explain_absence(set, &error);
        source_fail(set->source, &error);
    } else if (all_drained) {
        source_drained(set->source);
    }
}

bool daemon_set_open(struct source *source, const struct daemon_kind *kind, struct error *error)
{
    struct daemon_set *set = source->state;

    set->source = source;
    set->kind = kind;
    set->scan_timer = loop_timer(set);
    set->retry_timer = loop_timer(set);
    config_override_recover(source->context->ceph);
    on_scan(set->scan_timer);
    if (set->count == 0)
        explain_absence(set, error);
    return set->count > 0;
}

void daemon_set_drain(struct source *source)
{
    struct daemon_set *set = source->state;

    set->stopped = clock_now();
    loop_check(uv_timer_stop(set->scan_timer));
    for (size_t i = 0; i < set->count; i++)
        daemon_drain(set->daemons[i]);
    daemon_set_review(set);
}

void daemon_set_close(struct source *source)
{
    struct daemon_set *set = source->state;

    loop_close(set->scan_timer);
    loop_close(set->retry_timer);
    for (size_t i = 0; i < set->held_count; i++)
        free(set->held[i].description);
    for (size_t i = 0; i < set->count; i++)
        daemon_free(set->daemons[i]);
    free(set->held);
    free(set->daemons);
}

enum lookup daemon_set_derive_text(struct span text, struct datum *datum)
{
    datum->text = text;
    return text.length > 0 ? LOOKUP_FOUND : LOOKUP_NONE;
}

enum lookup daemon_set_derive_client(struct span client, struct datum *datum)
{
    datum->alias = client;
    span_strip_prefix(&datum->alias, "client.");
    return daemon_set_derive_text(client, datum);
}
