/* statspool ontap report */
#include <stdio.h>

#include "base/codec/json_read.h"
#include "cli/commands.h"
#include "cli/ontap/common.h"
#include "cli/output.h"
#include "collectors/ontap/report/document.h"
#include "finding/finding.h"

#define NOT_CHECKED "not checked: the system returned no metrics for it"

static double number_at(const json_t *json, const char *key)
{
    return json_number_value(json_object_get(json, key));
}

static void print_instance(const json_t *instance)
{
    char *subject = ontap_report_subject(instance);

    fputs(subject, stdout);
    free(subject);
}

static void print_unread(const json_t *objects)
{
    fputs("  incomplete, because this could not be read:", stdout);
    for (size_t i = 0; i < json_array_size(objects); i++)
        printf(" %s", json_string_value(json_array_get(objects, i)));
    putchar('\n');
}

static void print_check(const json_t *report, const struct check_info *check)
{
    const json_t *findings = json_object_get(report, "findings");
    const json_t *unread = json_object_get(json_object_get(report, "unread"), check->name);
    bool any = false;

    printf("\n%s\n", check->title);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (strcmp(json_get_string(finding, "check"), check->name) != 0)
            continue;
        any = true;
        finding_print(finding);
    }
    if (json_array_size(unread) > 0)
        print_unread(unread);
    else if (!json_is_true(json_object_get(json_object_get(report, "checked"), check->name)))
        puts("  " NOT_CHECKED);
    else if (!any)
        puts("  nothing is over its threshold");
}

static void print_protocols(const json_t *protocols)
{
    puts("\nTraffic by protocol");
    for (size_t i = 0; i < json_array_size(protocols); i++) {
        const json_t *protocol = json_array_get(protocols, i);
        printf("  %-10s %10.0f ops/s", json_get_string(protocol, "protocol"),
               number_at(protocol, "ops"));
        if (json_object_get(protocol, "latency_ms") != NULL)
            printf(" %8.2f ms", number_at(protocol, "latency_ms"));
        putchar('\n');
    }
    if (json_array_size(protocols) == 0)
        puts("  none");
}

static void print_headroom(const json_t *list)
{
    puts("\nHeadroom: the load that can be added before latency rises steeply");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *headroom = json_array_get(list, i);
        fputs("  ", stdout);
        print_instance(headroom);
        printf(": %.0f %% busy, optimal point %.0f %%; room for %.0f points more",
               number_at(headroom, "utilization"), number_at(headroom, "optimal_utilization"),
               number_at(headroom, "available_utilization"));
        if (json_object_get(headroom, "available_ops") != NULL)
            printf(", about %.0f ops/s", number_at(headroom, "available_ops"));
        putchar('\n');
    }
    if (json_array_size(list) == 0)
        puts("  unknown: the system returned no optimal point");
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
    if (json_get_string(report, "permissions") != NULL)
        printf("  %s\n", json_get_string(report, "permissions"));
    for (size_t i = 0; i < CHECK_COUNT; i++)
        print_check(report, &CHECKS[i]);
    print_protocols(json_object_get(report, "protocols"));
    print_headroom(json_object_get(report, "headroom"));
    puts("\nLongest queues, in operations in flight");
    for (size_t i = 0; i < json_array_size(queues); i++) {
        printf("  %10.3f  ", number_at(json_array_get(queues, i), QUEUE_FIELD));
        print_instance(json_array_get(queues, i));
        putchar('\n');
    }
    if (json_array_size(queues) == 0)
        puts("  none");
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
    json_t *report = ontap_report_make(spec->settings, interval, error);
    if (report == NULL)
        return EXIT_FAILED;
    output_document(report, flag_value(invocation, "json") != NULL, print_report);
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
