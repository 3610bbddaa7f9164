/*
 * cephstat: the totals of each Ceph daemon's counters, one point for each group of them, and one
 * that says whether the daemon answered. All daemons are asked at once, each with a timeout that
 * ends before the next sample is due, so one that hangs costs only its own counters.
 *
 * From Ceph 18, a group may have labels, and is then only in `counter dump`. A daemon that does not
 * know that command is asked for `perf dump`.
 */
#include <errno.h>
#include <sys/stat.h>

#include "base/containers/map.h"
#include "ceph/admin_socket.h"
#include "ceph/ops/op_parse.h"
#include "ceph/settings.h"
#include "ceph/sockets.h"
#include "collectors/ceph/ceph.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"daemon", "Such as osd.3"},
    {"subsystem", "Such as osd, bluestore or mds; daemon on the point with up"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"up", FLAG, "0 if the daemon is hung or dead", LOWER_IS_WORSE},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"cephstat", "Each local Ceph daemon's counters",
     TAG_LIST, FIELD_LIST,
     .other_tags = "The labels of a group of counters, from Ceph 18",
     .other_fields = "Each counter, under Ceph's name"},
    {0},
};
/* clang-format on */

/* The `subsystem` of the point with `up`. No group of Ceph's has this name. */
#define STATE_SUBSYSTEM "daemon"

/* A daemon that exits cleanly removes its socket. It is down for this long, and then forgotten. */
#define FORGET_AFTER (15 * MINUTE)

struct cephstat_settings {
    int64_t timeout;
};

struct polled_daemon {
    struct collector *collector;
    char *name;
    char *socket;
    int64_t socket_time;     /* when the socket was made, in seconds */
    int64_t last_found;      /* the monotonic time of the last sample that found the socket */
    bool has_only_perf_dump; /* as its last answer showed */
    bool asks_perf_dump;     /* in `call` */
    int64_t deadline;        /* for this sample's answer */
    struct asok_call *call;
};

struct cephstat {
    struct map daemons; /* by name */
    size_t pending;
    struct buf field;
};

static void add_field(struct collector *collector, const char *counter, const char *suffix,
                      const json_t *value)
{
    struct cephstat *cephstat = collector->state;

    /* InfluxDB refuses an entire point for a field named "time". */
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

static bool is_own_tag(const struct collector *collector, const char *key)
{
    return measurement_tag(MEASUREMENTS, key) != NULL || strcmp(key, "hostname") == 0 ||
           strcmp(key, "server") == 0 || strlist_has(&collector->spec->node->tag_keys, key);
}

/* `labels` may be NULL. One that has the name of another tag gets "label_" before it. */
static void begin_point(const struct polled_daemon *daemon, const char *subsystem, json_t *labels)
{
    struct collector *collector = daemon->collector;
    struct tag *tags = xcalloc(json_object_size(labels) + 2, sizeof *tags);
    struct strlist keys = {0};
    size_t count = 0;
    const char *key = NULL;
    json_t *value = NULL;

    tags[count++] = (struct tag){"daemon", daemon->name};
    tags[count++] = (struct tag){"subsystem", subsystem};
    json_object_foreach(labels, key, value) {
        strlist_format(&keys, "%s%s", is_own_tag(collector, key) ? "label_" : "", key);
        tags[count++] = (struct tag){keys.items[keys.count - 1], json_string_value(value)};
    }
    point_begin_tagged(collector, "cephstat", tags, count);
    strlist_free(&keys);
    free(tags);
}

static void write_counters(const struct polled_daemon *daemon, const char *group, json_t *labels,
                           json_t *counters)
{
    struct collector *collector = daemon->collector;
    const char *name = NULL;
    json_t *value = NULL;

    begin_point(daemon, group, labels);
    json_object_foreach(counters, name, value) {
        add_field(collector, name, "", value);
        add_field(collector, name, "_avgcount", json_object_get(value, "avgcount"));
        add_field(collector, name, "_sum", json_object_get(value, "sum"));
    }
    point_end(collector);
}

/* In `counter dump`, a group is a list with a member for each set of labels. */
static void write_group(const struct polled_daemon *daemon, const char *group, json_t *members)
{
    if (!json_is_array(members))
        write_counters(daemon, group, NULL, members);
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *member = json_array_get(members, i);
        write_counters(daemon, group, json_object_get(member, "labels"),
                       json_object_get(member, "counters"));
    }
}

static void on_dump(json_t *reply, const struct error *error, void *owner);

static void ask(struct polled_daemon *daemon, bool perf_dump, int64_t timeout)
{
    daemon->asks_perf_dump = perf_dump;
    daemon->call =
        asok_start(daemon->socket, asok_command(perf_dump ? "perf dump" : "counter dump"),
                   (struct asok_options){on_dump, daemon, .timeout = timeout});
}

static void on_dump(json_t *reply, const struct error *error, void *owner)
{
    struct polled_daemon *daemon = owner;
    struct collector *collector = daemon->collector;
    struct cephstat *cephstat = collector->state;
    const char *group = NULL;
    json_t *counters = NULL;

    daemon->call = NULL;
    /* A daemon may refuse a command with a message, with nothing, or by hanging up. */
    if (reply == NULL && !daemon->asks_perf_dump &&
        (error == NULL || !(asok_is_gone(error) || asok_is_timeout(error)))) {
        ask(daemon, true, MAX(daemon->deadline - clock_mono(), MILLISECOND));
        return;
    }
    daemon->has_only_perf_dump = daemon->asks_perf_dump && reply != NULL;
    if (error != NULL)
        status_alert(collector->status, daemon->name, "%s", error->text);
    else
        status_clear(collector->status, daemon->name);
    json_object_foreach(reply, group, counters) {
        if (collector_selects(collector, group))
            write_group(daemon, group, counters);
    }
    begin_point(daemon, STATE_SUBSYSTEM, NULL);
    point_unsigned(collector, "up", error == NULL);
    point_end(collector);
    point_flush(collector);
    if (--cephstat->pending == 0)
        collector_finish(collector, NULL);
}

/*
 * The name of the daemon behind a socket, or NULL for a client, since those come and go. A gateway
 * is a client too; its socket ends in ".PID.ADDRESS", which would make new series at each start.
 */
static char *daemon_of(const char *socket)
{
    char *name = ceph_socket_daemon_name(socket);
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

/* A gateway that was killed leaves its socket behind, so of those with one name the newest wins. */
static void add_socket(struct collector *collector, const char *socket)
{
    struct cephstat *cephstat = collector->state;
    char *name = daemon_of(socket);
    struct stat status;

    if (name == NULL || stat(socket, &status) != 0) {
        free(name);
        return;
    }
    struct polled_daemon *daemon = map_get(&cephstat->daemons, span_of(name));
    if (daemon == NULL) {
        daemon = xcalloc(1, sizeof *daemon);
        *daemon = (struct polled_daemon){collector, xstrdup(name)};
        map_put(&cephstat->daemons, span_of(name), daemon);
    }
    free(name);
    if (daemon->last_found == collector->tick.mono && daemon->socket_time > status.st_mtime)
        return;
    free(daemon->socket);
    daemon->socket = xstrdup(socket);
    /* It has been started again, perhaps after an upgrade. */
    if (daemon->socket_time != status.st_mtime)
        daemon->has_only_perf_dump = false;
    daemon->socket_time = status.st_mtime;
    daemon->last_found = collector->tick.mono;
}

static void free_daemon(void *value)
{
    struct polled_daemon *daemon = value;

    asok_cancel(daemon->call);
    free(daemon->name);
    free(daemon->socket);
    free(daemon);
}

static bool ask_or_forget(struct span name, void *value, void *context)
{
    struct polled_daemon *daemon = value;
    struct collector *collector = context;
    struct cephstat *cephstat = collector->state;
    const struct cephstat_settings *settings = collector->spec->settings;
    const int64_t timeout = MIN(settings->timeout, collector->spec->interval * 3 / 4);

    (void)name;
    if (collector->tick.mono - daemon->last_found > FORGET_AFTER) {
        status_clear(collector->status, daemon->name);
        free_daemon(daemon);
        return false;
    }
    cephstat->pending++;
    daemon->deadline = clock_mono() + timeout;
    ask(daemon, daemon->has_only_perf_dump, timeout);
    return true;
}

static enum sample_result sample_cephstat(struct collector *collector, struct error *error)
{
    struct cephstat *cephstat = collector->state;
    const struct ceph_settings *ceph = node_section(collector->spec->node, &CEPH_SECTION);
    struct strlist sockets = {0};

    if (collector->tick.priming)
        return SAMPLE_DONE;
    ceph_sockets_find(&ceph->sockets, &sockets);
    for (size_t i = 0; i < sockets.count; i++)
        add_socket(collector, sockets.items[i]);
    strlist_free(&sockets);
    map_filter(&cephstat->daemons, ask_or_forget, collector);
    if (cephstat->pending > 0)
        return SAMPLE_PENDING;
    if (ceph_sockets_are_denied(&ceph->sockets))
        error_set(error, EACCES, CEPH_SOCKETS_DENIED);
    else
        error_set(error, ENOENT, "no daemon's admin socket matches sockets in [ceph]");
    return SAMPLE_FAILED;
}

static void close_cephstat(struct collector *collector)
{
    struct cephstat *cephstat = collector->state;

    map_free(&cephstat->daemons, free_daemon);
    buf_free(&cephstat->field);
}

static const struct setting SETTINGS[] = {
    {SETTING(cephstat_settings, timeout, DURATION_TYPE), "5s", .min = 10 * MILLISECOND,
     .max = HOUR},
    {0},
};

const struct collector_type CEPHSTAT = {
    .name = "cephstat",
    .measurements = MEASUREMENTS,
    .interval = "10s",
    .exclude = "AsyncMessenger* throttle-* finisher-* mutex-* prioritycache* *-pricache:* *0x*",
    .settings = SETTINGS,
    .settings_size = sizeof(struct cephstat_settings),
    .capabilities = CEPH_CAPABILITIES,
    .sections = (const struct shared_section *const[]){&CEPH_SECTION, NULL},
    .state_size = sizeof(struct cephstat),
    .sample = sample_cephstat,
    .close = close_cephstat,
};
