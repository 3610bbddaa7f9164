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
    struct watch *watch = timer->data;
    const int64_t now = clock_mono();
    size_t kept = 0;

    for (size_t i = 0; i < watch->held_count; i++) {
        const struct held_op op = watch->held[i];
        if (watch->kind->offer(op.daemon, span_of(op.description), op.latency, now > op.deadline)) {
            watch->held_bytes -= sizeof op + strlen(op.description);
            free(op.description);
        } else {
            watch->held[kept++] = op;
        }
    }
    watch->held_count = kept;
    if (kept > 0)
        loop_after(timer, RETRY_INTERVAL, on_retry);
    watch_review(watch);
}

void watch_offer(struct daemon *daemon, struct span description, int64_t latency)
{
    struct watch *watch = daemon->watch;

    if (watch->kind->offer(daemon, description, latency, watch->held_bytes > HOLD_BYTES))
        return;
    if (watch->held_count == 0)
        loop_after(watch->retry_timer, RETRY_INTERVAL, on_retry);
    const struct held_op op = {daemon, xstrndup(description.data, description.length), latency,
                               clock_mono() + HOLD_TIME};
    watch->held = xgrow(watch->held, watch->held_count, &watch->held_capacity, sizeof op);
    watch->held[watch->held_count++] = op;
    watch->held_bytes += sizeof op + strlen(op.description);
}

static bool is_watched(const struct watch *watch, const char *socket)
{
    for (size_t i = 0; i < watch->count; i++)
        if (strcmp(watch->daemons[i]->socket, socket) == 0)
            return true;
    return false;
}

/* Those of another kind are forgotten and asked anew, since a standby MDS can become active. */
static void forget_strangers(struct watch *watch)
{
    size_t kept = 0;

    for (size_t i = 0; i < watch->count; i++) {
        struct daemon *daemon = watch->daemons[i];
        if (daemon->tried && !daemon->recognised)
            daemon_free(daemon);
        else
            watch->daemons[kept++] = daemon;
    }
    watch->count = kept;
}

static void on_scan(uv_timer_t *timer)
{
    struct watch *watch = timer->data;
    struct strlist sockets = {0};

    forget_strangers(watch);
    asok_find(&watch->source->context->ceph->sockets, &sockets);
    for (size_t i = 0; i < sockets.count; i++) {
        if (is_watched(watch, sockets.items[i]))
            continue;
        watch->daemons =
            xgrow(watch->daemons, watch->count, &watch->capacity, sizeof(struct daemon *));
        watch->daemons[watch->count++] = daemon_new(watch, sockets.items[i]);
    }
    strlist_free(&sockets);
    loop_after(timer, SCAN_INTERVAL, on_scan);
}

static void explain_absence(const struct watch *watch, struct error *error)
{
    const struct strlist *patterns = &watch->source->context->ceph->sockets;
    struct buf text = {0};

    strlist_join(patterns, " ", &text);
    if (asok_is_barred(patterns))
        buf_add_text(&text, "; " ASOK_BARRED);
    for (size_t i = 0; i < watch->count; i++)
        if (watch->daemons[i]->problem.text[0] != '\0')
            buf_format(&text, "; %s: %s", watch->daemons[i]->name, watch->daemons[i]->problem.text);
    error_set(error, 0,
              "found no active %s: run as root or as Ceph's user on its host, and check sockets in "
              "[ceph], which is %s",
              watch->kind->name, buf_text(&text));
    buf_free(&text);
}

void watch_review(struct watch *watch)
{
    bool all_tried = true;
    bool all_drained = watch_is_stopping(watch) && watch->held_count == 0;
    bool any_recognised = false;
    struct error error;

    for (size_t i = 0; i < watch->count; i++) {
        all_tried &= watch->daemons[i]->tried;
        all_drained &= watch->daemons[i]->drained;
        any_recognised |= watch->daemons[i]->recognised;
    }
    if (!any_recognised && (all_tried || all_drained)) {
        explain_absence(watch, &error);
        source_fail(watch->source, &error);
    } else if (all_drained) {
        source_drained(watch->source);
    }
}

bool watch_open(struct source *source, const struct daemon_kind *kind, struct error *error)
{
    struct watch *watch = source->state;

    watch->source = source;
    watch->kind = kind;
    watch->scan_timer = loop_timer(watch);
    watch->retry_timer = loop_timer(watch);
    lease_recover(source->context->ceph);
    on_scan(watch->scan_timer);
    if (watch->count == 0)
        explain_absence(watch, error);
    return watch->count > 0;
}

void watch_drain(struct source *source)
{
    struct watch *watch = source->state;

    watch->stopped = clock_now();
    loop_must(uv_timer_stop(watch->scan_timer));
    for (size_t i = 0; i < watch->count; i++)
        daemon_drain(watch->daemons[i]);
    watch_review(watch);
}

void watch_close(struct source *source)
{
    struct watch *watch = source->state;

    loop_close(watch->scan_timer);
    loop_close(watch->retry_timer);
    for (size_t i = 0; i < watch->held_count; i++)
        free(watch->held[i].description);
    for (size_t i = 0; i < watch->count; i++)
        daemon_free(watch->daemons[i]);
    free(watch->held);
    free(watch->daemons);
}

enum derived watch_derive_text(struct span text, struct datum *datum)
{
    datum->text = text;
    return text.length > 0 ? DERIVED : DERIVED_NONE;
}

enum derived watch_derive_client(struct span client, struct datum *datum)
{
    datum->alias = client;
    span_strip_prefix(&datum->alias, "client.");
    return watch_derive_text(client, datum);
}
