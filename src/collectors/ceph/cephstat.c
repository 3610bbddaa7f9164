/* cephstat: the totals of each Ceph daemon's `perf dump`, one point for each group of counters. */
#include <errno.h>

#include "ceph/admin_socket.h"
#include "ceph/op_parse.h"
#include "ceph/settings.h"
#include "collectors/ceph/ceph.h"
#include "pipeline/point.h"

/* One daemon's part of a sample. */
struct daemon_sample {
    struct collector *collector;
    char *daemon;
    struct asok_call *call;
};

struct cephstat {
    struct daemon_sample *readings;
    size_t count;
    size_t pending;
    struct buf key;
    struct buf field;
};

static void add_field(struct collector *collector, const char *counter, const char *suffix,
                      const json_t *value)
{
    struct cephstat *cephstat = collector->state;

    /* InfluxDB refuses a whole point for a field named "time". */
    if (!json_is_number(value) || (strcmp(counter, "time") == 0 && suffix[0] == '\0'))
        return;
    cephstat->field.length = 0;
    line_add_field_name(&cephstat->field, span_of(counter));
    buf_add_text(&cephstat->field, suffix);
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        point_unsigned(collector, buf_text(&cephstat->field), (uint64_t)json_integer_value(value));
    else
        point_exact(collector, buf_text(&cephstat->field), json_number_value(value));
}

static void add_group(const struct daemon_sample *reading, const char *group, json_t *counters)
{
    struct collector *collector = reading->collector;
    struct cephstat *cephstat = collector->state;
    const struct tag tags[] = {{"daemon", reading->daemon}, {"subsystem", group}};
    const char *name = NULL;
    json_t *value = NULL;

    point_key(collector, &cephstat->key, "cephstat", TAGS_OF_NODE, tags, COUNT_OF(tags));
    point_begin(collector, &cephstat->key);
    json_object_foreach(counters, name, value) {
        add_field(collector, name, "", value);
        add_field(collector, name, "_avgcount", json_object_get(value, "avgcount"));
        add_field(collector, name, "_sum", json_object_get(value, "sum"));
    }
    point_end(collector);
}

static void on_dump(json_t *reply, const struct error *error, void *owner)
{
    struct daemon_sample *reading = owner;
    struct collector *collector = reading->collector;
    struct cephstat *cephstat = collector->state;
    const char *group = NULL;
    json_t *counters = NULL;

    reading->call = NULL;
    if (error != NULL)
        status_alert(collector->status, reading->daemon, "%s", error->text);
    else
        status_clear(collector->status, reading->daemon);
    json_object_foreach(reply, group, counters) {
        if (collector_selects(collector, group))
            add_group(reading, group, counters);
    }
    if (--cephstat->pending == 0)
        collector_finish(collector, NULL);
}

/*
 * The name of the daemon behind a socket, or NULL for a client, since those come and go. A gateway
 * is a client too; its socket ends in ".PID.ADDRESS", which would make new series at each start.
 */
static char *daemon_of(const char *socket)
{
    char *name = asok_daemon_name(socket);
    struct span stem = span_of(name);
    struct span last;
    uint64_t number = 0;

    if (!span_strip_prefix(&stem, "client."))
        return name;
    if (!span_contains(stem, "rgw") && !span_contains(stem, "radosgw")) {
        free(name);
        return NULL;
    }
    if (op_parse_cut_last(&stem, ".", &last) && span_to_u64(last, &number) &&
        op_parse_cut_last(&stem, ".", &last) && span_to_u64(last, &number))
        name[span_end(stem) - name] = '\0';
    return name;
}

static void forget_readings(struct cephstat *cephstat)
{
    for (size_t i = 0; i < cephstat->count; i++) {
        asok_cancel(cephstat->readings[i].call);
        free(cephstat->readings[i].daemon);
    }
    free(cephstat->readings);
    cephstat->readings = NULL;
    cephstat->count = 0;
}

static void start_reading(struct collector *collector, const char *socket)
{
    struct cephstat *cephstat = collector->state;
    char *daemon = daemon_of(socket);

    if (daemon == NULL)
        return;
    struct daemon_sample *reading = &cephstat->readings[cephstat->count++];
    *reading = (struct daemon_sample){collector, daemon};
    reading->call = asok_start(socket, json_pack("{ss}", "prefix", "perf dump"),
                               (struct asok_callbacks){NULL, on_dump, reading});
}

static enum sample_result sample_cephstat(struct collector *collector, struct error *error)
{
    struct cephstat *cephstat = collector->state;
    const struct ceph_settings *ceph = node_section(collector->spec->node, &CEPH_SECTION);
    const struct strlist *patterns = &ceph->sockets;
    struct strlist sockets = {0};

    if (collector->tick.priming)
        return SAMPLE_DONE;
    forget_readings(cephstat);
    asok_find(patterns, &sockets);
    cephstat->readings = xcalloc(sockets.count, sizeof *cephstat->readings);
    for (size_t i = 0; i < sockets.count; i++)
        start_reading(collector, sockets.items[i]);
    strlist_free(&sockets);
    cephstat->pending = cephstat->count;
    if (cephstat->pending > 0)
        return SAMPLE_PENDING;
    if (asok_is_barred(patterns))
        error_set(error, EACCES, ASOK_BARRED);
    else
        error_set(error, ENOENT, "no daemon's admin socket matches sockets in [ceph]");
    return SAMPLE_FAILED;
}

static void close_cephstat(struct collector *collector)
{
    struct cephstat *cephstat = collector->state;

    forget_readings(cephstat);
    buf_free(&cephstat->key);
    buf_free(&cephstat->field);
}

const struct collector_type CEPHSTAT = {
    .name = "cephstat",
    .interval = "10s",
    .exclude = "AsyncMessenger* throttle-* finisher-* mutex-* prioritycache* *-pricache:* *0x*",
    .sections = (const struct shared_section *const[]){&CEPH_SECTION, NULL},
    .capabilities = CAPABILITY(CAP_DAC_OVERRIDE),
    .state_size = sizeof(struct cephstat),
    .sample = sample_cephstat,
    .close = close_cephstat,
};
