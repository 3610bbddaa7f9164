#include "collectors/ontap/report/document.h"

#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/log.h"
#include "base/text.h"
#include "collectors/ontap/poll/poller.h"
#include "collectors/ontap/report/summary.h"
#include "finding/finding.h"

struct report_run {
    struct diagnosis diagnosis;
    struct status_slot status;
    json_t *errors; /* by object */
    struct error *error;
    bool primed; /* the first poll is over */
    bool done;
    bool ok;
};

static void on_table(struct value_table *table, void *owner)
{
    struct report_run *run = owner;

    if (run->primed)
        diagnosis_add_table(&run->diagnosis, table);
    else
        table_free(table);
}

/* Counters need both polls, and a listing only the second. */
static void on_unread(const struct ontap_object *object, const struct error *error, void *owner)
{
    struct report_run *run = owner;

    if (object->inventory && !run->primed)
        return;
    diagnosis_add_unread(&run->diagnosis, object);
    json_set_new(run->errors, object->name, json_printable(error->text));
}

static void on_done(const struct error *error, void *owner)
{
    struct report_run *run = owner;

    run->done = true;
    run->ok = error == NULL;
    if (error != NULL)
        *run->error = *error;
}

static bool poll_once(struct report_run *run, struct poller *poller)
{
    run->done = false;
    if (!poller_start(poller, run->error))
        return false;
    loop_run_until(&run->done);
    return run->ok;
}

/* A row's measurement and tags. */
static json_t *describe_instance(struct row_ref instance)
{
    struct tag *list = xcalloc(instance.table->labels->count + 1, sizeof *list);
    const size_t count = table_tags(instance.table, instance.row, list);
    json_t *tags = check_alloc(json_object());

    for (size_t i = 0; i < count; i++) {
        char *key = text_printable(list[i].key);
        json_set_new(tags, key, json_printable(list[i].value));
        free(key);
    }
    free(list);
    return check_alloc(json_pack("{s:o, s:o}", "measurement",
                                 json_printable(instance.table->measurement), "tags", tags));
}

char *ontap_report_subject(const json_t *instance)
{
    struct buf text = {0};
    const char *key = NULL;
    const json_t *value = NULL;

    buf_add_text(&text, json_get_text(instance, "measurement"));
    json_object_foreach(json_object_get(instance, "tags"), key, value)
        buf_format(&text, " %s=%s", key, json_string_value(value));
    return buf_release(&text);
}

static json_t *describe_finding(const struct excess *excess)
{
    json_t *instance = describe_instance(excess->instance);
    const bool is_offline = strcmp(excess->metric, OFFLINE_METRIC) == 0;
    char *subject = ontap_report_subject(instance);
    char *figure = text_printable(excess->metric);
    char *text = xformat("%s is %.2f %s, over the threshold of %g %s", figure, excess->value,
                         excess->unit, excess->threshold, excess->unit);

    json_t *json = finding_to_json(&(struct finding){
        CHECKS[excess->check].name, subject, is_offline ? SEVERITY_CRITICAL : SEVERITY_WARNING,
        is_offline ? "not online" : text, excess->advice});
    json_object_update(json, instance);
    json_decref(instance);
    json_set_new(json, "figure", json_string(figure));
    json_set_new(json, "value", json_real(excess->value));
    json_set_new(json, "threshold", json_real(excess->threshold));
    json_set_new(json, "unit", json_string(excess->unit));
    free(text);
    free(figure);
    free(subject);
    return json;
}

static json_t *describe_traffic(const struct diagnosis *diagnosis)
{
    json_t *list = check_alloc(json_array());

    for (const struct protocol_info *protocol = PROTOCOLS; protocol->name != NULL; protocol++) {
        struct traffic traffic = {0};
        for (size_t i = 0; i < diagnosis->table_count; i++)
            traffic_add(&traffic, protocol, diagnosis->tables[i]);
        if (traffic.ops.kind != VALUE_KNOWN)
            continue;
        json_t *json = check_alloc(
            json_pack("{s:s, s:f}", "protocol", protocol->name, "ops", traffic.ops.number));
        if (traffic.latency.kind == VALUE_KNOWN && traffic.latency.weight > 0)
            json_set_new(json, "latency_ms", json_real(traffic.latency.number));
        json_append_new(list, json);
    }
    return list;
}

static void add_headroom(json_t *list, struct row_ref instance)
{
    struct headroom headroom;

    if (!headroom_of(instance.table, instance.row, &headroom))
        return;
    json_t *json = describe_instance(instance);
    json_set_new(json, "utilization", json_real(headroom.utilization));
    json_set_new(json, "optimal_utilization", json_real(headroom.optimal_utilization));
    json_set_new(json, "available_utilization",
                 json_real(MAX(headroom.optimal_utilization - headroom.utilization, 0)));
    if (headroom.optimal_ops > 0) {
        json_set_new(json, "ops", json_real(headroom.ops));
        json_set_new(json, "available_ops", json_real(MAX(headroom.optimal_ops - headroom.ops, 0)));
    }
    json_append_new(list, json);
}

static json_t *describe_headroom(const struct diagnosis *diagnosis)
{
    json_t *list = check_alloc(json_array());

    for (size_t i = 0; i < diagnosis->table_count; i++) {
        const struct value_table *table = diagnosis->tables[i];
        if (strcmp(table->measurement, "headroom_cpu") != 0 &&
            strcmp(table->measurement, "headroom_aggr") != 0)
            continue;
        for (size_t j = 0; j < table->count; j++)
            add_headroom(list, (struct row_ref){table, &table->rows[j]});
    }
    return list;
}

static json_t *describe_errors(const struct report_run *run)
{
    json_t *errors = check_alloc(json_copy(run->errors));
    struct status_note note;

    for (size_t i = 0; i < run->status.note_count; i++)
        if (status_read_note(&run->status, i, &note) && note.is_alert)
            json_set_new(errors, note.topic, json_printable(note.text));
    return errors;
}

/* NULL if the account may read everything. */
static json_t *describe_permissions(const struct status_slot *status)
{
    struct status_note note;

    for (size_t i = 0; i < status->note_count; i++)
        if (status_read_note(status, i, &note) && strcmp(note.topic, PERMISSIONS_TOPIC) == 0)
            return json_printable(note.text);
    return NULL;
}

static json_t *describe_names(const struct strlist *names)
{
    json_t *list = check_alloc(json_array());

    for (size_t i = 0; i < names->count; i++)
        json_append_new(list, json_printable(names->items[i]));
    return list;
}

static json_t *describe(const struct report_run *run, const struct discovery *discovery,
                        int64_t interval)
{
    const struct diagnosis *diagnosis = &run->diagnosis;
    json_t *checked = check_alloc(json_object());
    json_t *unread = check_alloc(json_object());
    json_t *findings = check_alloc(json_array());
    json_t *queues = check_alloc(json_array());

    for (size_t i = 0; i < CHECK_COUNT; i++) {
        json_set_new(checked, CHECKS[i].name,
                     json_boolean(diagnosis->checked[i] && diagnosis->unread[i].count == 0));
        json_set_new(unread, CHECKS[i].name, describe_names(&diagnosis->unread[i]));
    }
    for (size_t i = 0; i < diagnosis->count; i++)
        json_append_new(findings, describe_finding(&diagnosis->findings[i]));
    for (size_t i = 0; i < diagnosis->queue_count; i++) {
        json_t *queue = describe_instance(diagnosis->queues[i].instance);
        json_set_new(queue, QUEUE_FIELD, json_real(diagnosis->queues[i].length));
        json_append_new(queues, queue);
    }
    return check_alloc(json_pack(
        "{s:o, s:o, s:s, s:f, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o?}", "cluster",
        json_printable(discovery->system.name), "version",
        json_printable(discovery->system.version), "api",
        ONTAP_API_NAMES[discovery->interface->api], "seconds", (double)interval / SECOND, "checked",
        checked, "findings", findings, "queues", queues, "protocols", describe_traffic(diagnosis),
        "headroom", describe_headroom(diagnosis), "troubles", describe_errors(run), "unread",
        unread, "permissions", describe_permissions(&run->status)));
}

json_t *ontap_report_make(const struct ontap_settings *settings, int64_t interval,
                          struct error *error)
{
    struct report_run run = {.errors = check_alloc(json_object()), .error = error};
    struct strlist objects = {0};
    json_t *report = NULL;

    for (const char *const *name = DIAGNOSED_OBJECTS; *name != NULL; name++)
        strlist_add(&objects, *name);
    struct poller *poller = poller_new(&(struct poller_options){
        .settings = settings,
        .objects = &objects,
        .missing_is_normal = true,
        .always_polls_all = true,
        .interval = interval,
        .status = &run.status,
        .on_table = on_table,
        .on_unread = on_unread,
        .on_done = on_done,
        .owner = &run,
    });
    const int64_t due = clock_mono() + interval;
    run.primed = poll_once(&run, poller);
    if (run.primed) {
        log_info("the second poll comes %s after the first", text_duration(interval).text);
        clock_sleep(MAX(due - clock_mono(), 0));
    }
    if (run.primed && poll_once(&run, poller)) {
        diagnosis_make(&run.diagnosis, &settings->limits);
        report = describe(&run, poller_discovery(poller), interval);
    }
    diagnosis_free(&run.diagnosis);
    json_decref(run.errors);
    poller_free(poller);
    strlist_free(&objects);
    return report;
}
