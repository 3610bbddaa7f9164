/*
 * cephcluster: the state of the whole cluster, from four runs of the `ceph` program, one after
 * another. The monitors answer the first two and the manager the rest, and each report's points are
 * written when it arrives, so a manager that hangs costs only the OSDs' points.
 */
#include "base/process/subprocess.h"
#include "ceph/admin_socket.h"
#include "ceph/command.h"
#include "collectors/ceph/ceph.h"
#include "collectors/ceph/cluster_points.h"
#include "pipeline/point.h"

#define OUTPUT_LIMIT (64 * MIB)

enum ceph_report {
    REPORT_STATUS,
    REPORT_POOLS,
    REPORT_OSD_PERF,
    REPORT_OSDS,
    REPORT_COUNT,
};

static const char *const COMMANDS[REPORT_COUNT] = {
    [REPORT_STATUS] = "status",
    [REPORT_POOLS] = "df",
    [REPORT_OSD_PERF] = "osd perf",
    [REPORT_OSDS] = "osd df",
};

struct cephcluster_settings {
    int64_t timeout;
};

struct cephcluster {
    struct cluster_writer writer;
    enum ceph_report report; /* the one being fetched */
    struct strlist argv;
    struct subprocess *program;
    json_t *osd_perf; /* kept for REPORT_OSDS; NULL if it failed */
};

static void request_report(struct collector *collector, enum ceph_report report);

static bool write_report(struct cephcluster *cluster, json_t *json)
{
    switch (cluster->report) {
    case REPORT_STATUS:
        return cluster_write_status(&cluster->writer, json);
    case REPORT_POOLS:
        return cluster_write_pools(&cluster->writer, json);
    case REPORT_OSD_PERF:
        cluster->osd_perf = json_incref(json);
        return json_is_object(json);
    default:
        return cluster_write_osds(&cluster->writer, json, cluster->osd_perf);
    }
}

static bool handle_result(struct cephcluster *cluster, const struct subprocess_result *result,
                          struct error *error)
{
    if (!result->ok) {
        subprocess_describe(result, error);
        return false;
    }
    json_t *json = asok_parse(result->output);
    const bool ok = write_report(cluster, json);
    json_decref(json);
    return ok || fail(error, "its output is not the JSON of Ceph 15 or later");
}

static void on_report(const struct subprocess_result *result, void *owner)
{
    struct collector *collector = owner;
    struct cephcluster *cluster = collector->state;
    const enum ceph_report report = cluster->report;
    struct error error;

    cluster->program = NULL;
    const bool ok = handle_result(cluster, result, &error);
    if (!ok && report == REPORT_STATUS) {
        cluster_write_unreachable(&cluster->writer);
        error_add_context(&error, "cannot get \"ceph status\"; check the monitors, and conf and "
                                  "user in [ceph]");
        collector_finish(collector, &error);
        return;
    }
    if (ok)
        status_clear(collector->status, COMMANDS[report]);
    else
        status_alert(collector->status, COMMANDS[report], "%s", error.text);
    point_flush(collector);
    if (report + 1 < REPORT_COUNT)
        request_report(collector, report + 1);
    else
        collector_finish(collector, NULL);
}

static void request_report(struct collector *collector, enum ceph_report report)
{
    const struct cephcluster_settings *settings = collector->spec->settings;
    struct cephcluster *cluster = collector->state;

    cluster->report = report;
    strlist_free(&cluster->argv);
    ceph_command_begin(&cluster->argv, "ceph", node_section(collector->spec->node, &CEPH_SECTION));
    ceph_command_add_words(&cluster->argv, COMMANDS[report]);
    strlist_add(&cluster->argv, "--format=json");
    cluster->program = subprocess_start(&(struct subprocess_options){
        .argv = cluster->argv.items,
        .deadline = settings->timeout,
        .output_limit = OUTPUT_LIMIT,
        .on_done = on_report,
        .owner = collector,
    });
}

static enum sample_result sample_cephcluster(struct collector *collector, struct error *error)
{
    struct cephcluster *cluster = collector->state;

    (void)error;
    if (collector->tick.priming)
        return SAMPLE_DONE;
    cluster->writer.collector = collector;
    json_decref(cluster->osd_perf);
    cluster->osd_perf = NULL;
    request_report(collector, REPORT_STATUS);
    return SAMPLE_PENDING;
}

static void close_cephcluster(struct collector *collector)
{
    struct cephcluster *cluster = collector->state;

    subprocess_cancel(cluster->program);
    strlist_free(&cluster->argv);
    json_decref(cluster->osd_perf);
    cluster_writer_free(&cluster->writer);
}

/* Four commands that all time out still end within the default interval. */
static const struct setting SETTINGS[] = {
    {SETTING(cephcluster_settings, timeout, DURATION_TYPE), "14s", .min = 10 * MILLISECOND,
     .max = HOUR},
    {0},
};

const struct collector_type CEPHCLUSTER = {
    .name = "cephcluster",
    .measurements = CLUSTER_MEASUREMENTS,
    .interval = "60s",
    .settings = SETTINGS,
    .settings_size = sizeof(struct cephcluster_settings),
    .capabilities = CEPH_CAPABILITIES,
    .sections = (const struct shared_section *const[]){&CEPH_SECTION, NULL},
    .state_size = sizeof(struct cephcluster),
    .sample = sample_cephcluster,
    .close = close_cephcluster,
};
