/* statspool ontap report */
#include <stdio.h>

#include "base/json_build.h"
#include "base/json_read.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/ontap/common.h"
#include "cli/output.h"
#include "collectors/ontap/poll/poller.h"
#include "collectors/ontap/report/diagnosis.h"

#define NOT_CHECKED "not checked: the system gave no figures for it"

struct examination {
    struct diagnosis diagnosis;
    struct status_slot status;
    struct error *error;
    bool done;
    bool ok;
};

static void on_table(struct value_table *sheet, void *owner)
{
    struct examination *examination = owner;

    diagnosis_add_table(&examination->diagnosis, sheet);
}

static void on_done(const struct error *error, void *owner)
{
    struct examination *examination = owner;

    examination->done = true;
    examination->ok = error == NULL;
    if (error != NULL)
        *examination->error = *error;
}

static bool take_poll(struct examination *examination, struct poller *poller)
{
    diagnosis_free(&examination->diagnosis);
    examination->done = false;
    if (!poller_start(poller, examination->error))
        return false;
    loop_run_until(&examination->done);
    return examination->ok;
}

/* A line's measurement and tags. */
static json_t *describe_suspect(struct suspect suspect)
{
    const struct bindings *labels = suspect.sheet->labels;
    json_t *tags = check_alloc(json_object());

    for (size_t i = 0; i < labels->count; i++) {
        char *key = text_printable(labels->items[i].name);
        if (!labels->items[i].is_text && suspect.line->labels.items[i][0] != '\0')
            json_set_new(tags, key, json_printable(suspect.line->labels.items[i]));
        free(key);
    }
    return check_alloc(json_pack("{s:o, s:o}", "measurement",
                                 json_printable(suspect.sheet->measurement), "tags", tags));
}

static json_t *describe_finding(const struct finding *finding)
{
    json_t *json = describe_suspect(finding->suspect);

    json_set_new(json, "check", json_string(CHECKS[finding->check].name));
    json_set_new(json, "figure", json_printable(finding->figure));
    json_set_new(json, "value", json_real(finding->value));
    json_set_new(json, "threshold", json_real(finding->threshold));
    json_set_new(json, "unit", json_string(finding->unit));
    json_set_new(json, "advice", json_string(finding->advice));
    return json;
}

static json_t *describe_troubles(const struct status_slot *status)
{
    json_t *troubles = check_alloc(json_object());
    struct status_note note;

    for (size_t i = 0; i < status->note_count; i++)
        if (status_read_note(status, i, &note) && note.is_alert)
            json_set_new(troubles, note.topic, json_printable(note.text));
    return troubles;
}

static json_t *describe(const struct examination *examination, const struct discovery *discovery,
                        int64_t interval)
{
    const struct diagnosis *diagnosis = &examination->diagnosis;
    json_t *checked = check_alloc(json_object());
    json_t *findings = check_alloc(json_array());
    json_t *queues = check_alloc(json_array());

    for (size_t i = 0; i < CHECK_COUNT; i++)
        json_set_new(checked, CHECKS[i].name, json_boolean(diagnosis->checked[i]));
    for (size_t i = 0; i < diagnosis->count; i++)
        json_append_new(findings, describe_finding(&diagnosis->findings[i]));
    for (size_t i = 0; i < diagnosis->queue_count; i++) {
        json_t *queue = describe_suspect(diagnosis->queues[i].suspect);
        json_set_new(queue, QUEUE_FIELD, json_real(diagnosis->queues[i].length));
        json_append_new(queues, queue);
    }
    return check_alloc(json_pack("{s:o, s:o, s:s, s:f, s:o, s:o, s:o, s:o}", "cluster",
                                 json_printable(discovery->system.name), "version",
                                 json_printable(discovery->system.version), "api",
                                 ONTAP_API_NAMES[discovery->interface->api], "seconds",
                                 (double)interval / SECOND, "checked", checked, "findings",
                                 findings, "queues", queues, "troubles",
                                 describe_troubles(&examination->status)));
}

static double number_at(const json_t *json, const char *key)
{
    return json_number_value(json_object_get(json, key));
}

static void print_suspect(const json_t *suspect)
{
    const char *key = NULL;
    const json_t *value = NULL;

    fputs(json_get_string(suspect, "measurement"), stdout);
    json_object_foreach(json_object_get(suspect, "tags"), key, value)
        printf(" %s=%s", key, json_string_value(value));
}

static void print_check(const json_t *report, const struct check_info *check)
{
    const json_t *findings = json_object_get(report, "findings");
    bool any = false;

    printf("\n%s\n", check->title);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *unit = json_get_string(finding, "unit");
        if (strcmp(json_get_string(finding, "check"), check->name) != 0)
            continue;
        any = true;
        fputs("  ", stdout);
        print_suspect(finding);
        printf(": %s is %.2f %s, over the threshold of %g %s\n    %s\n",
               json_get_string(finding, "figure"), number_at(finding, "value"), unit,
               number_at(finding, "threshold"), unit, json_get_string(finding, "advice"));
    }
    if (!json_is_true(json_object_get(json_object_get(report, "checked"), check->name)))
        puts("  " NOT_CHECKED);
    else if (!any)
        puts("  nothing is over its threshold");
}

static void print_report(const json_t *report)
{
    const json_t *queues = json_object_get(report, "queues");
    const char *topic = NULL;
    const json_t *text = NULL;

    printf("%s, ONTAP %s, over %g s by %s\n", json_get_string(report, "cluster"),
           json_get_string(report, "version"), number_at(report, "seconds"),
           json_get_string(report, "api"));
    json_object_foreach(json_object_get(report, "troubles"), topic, text)
        printf("  %s could not be read: %s\n", topic, json_string_value(text));
    for (size_t i = 0; i < CHECK_COUNT; i++)
        print_check(report, &CHECKS[i]);
    puts("\nLongest queues, in operations under way");
    for (size_t i = 0; i < json_array_size(queues); i++) {
        printf("  %10.3f  ", number_at(json_array_get(queues, i), QUEUE_FIELD));
        print_suspect(json_array_get(queues, i));
        putchar('\n');
    }
    if (json_array_size(queues) == 0)
        puts("  none");
}

/* The report, or NULL. */
static json_t *examine(const struct ontap_settings *settings, int64_t interval, struct error *error)
{
    struct examination examination = {.error = error};
    struct strlist objects = {0};
    json_t *report = NULL;

    for (const char *const *name = DIAGNOSED_OBJECTS; *name != NULL; name++)
        strlist_add(&objects, *name);
    struct poller *poller = poller_new(&(struct poller_options){
        .settings = settings,
        .objects = &objects,
        .interval = interval,
        .status = &examination.status,
        .on_table = on_table,
        .on_done = on_done,
        .owner = &examination,
    });
    const int64_t due = clock_mono() + interval;
    const bool primed = take_poll(&examination, poller);
    if (primed) {
        log_info("the second poll comes %s after the first", text_duration(interval).text);
        clock_sleep(MAX(due - clock_mono(), 0));
    }
    if (primed && take_poll(&examination, poller)) {
        diagnosis_make(&examination.diagnosis, &settings->limits);
        report = describe(&examination, poller_discovery(poller), interval);
    }
    diagnosis_free(&examination.diagnosis);
    poller_free(poller);
    strlist_free(&objects);
    return report;
}

static enum exit_status run_report(struct invocation *invocation, struct error *error)
{
    static const struct setting INTERVAL = {"interval", &DURATION_TYPE, .min = 10 * MILLISECOND,
                                            .max = DAY};
    const struct collector_spec *spec = ontap_named_spec(invocation, error);

    if (spec == NULL)
        return EXIT_USAGE;
    int64_t interval = spec->interval;
    if (!flag_parse(invocation, &INTERVAL, &interval, error))
        return EXIT_USAGE;
    json_t *report = examine(spec->settings, interval, error);
    if (report == NULL)
        return EXIT_FAILED;
    if (flag_value(invocation, "json") != NULL) {
        output_json(report);
    } else {
        print_report(report);
        json_decref(report);
    }
    return EXIT_DONE;
}

const struct command ONTAP_REPORT_COMMAND = {
    .name = "ontap report",
    .operands = "NAME",
    .summary = "Poll an ONTAP system twice, and diagnose its bottlenecks",
    .min_operands = 1,
    .max_operands = 1,
    .flags = {{"interval", "DURATION", "the time between the polls (the section's interval)"},
              {"json", NULL, "print JSON"}},
    .run = run_report,
};
