#include "report/report.h"

#include "base/codec/json_build.h"
#include "base/text.h"
#include "history/reader.h"
#include "report/checks.h"
#include "report/standard_names.h"

/* smartctl names an NVMe drive by its controller, so its series is matched by serial number. */
static const struct node_series *find_hardware(const struct node_history *history,
                                               const struct node_series *series, int64_t time)
{
    const struct node_series *found = NULL;

    if (series->measurement == OF_DRIVE)
        found = node_history_find(history, OF_HARDWARE, series->subject, time);
    char *serial = series->measurement == OF_SMART ? series_tag(series, "serial") : NULL;
    for (size_t i = 0; serial != NULL && found == NULL && i < history->count; i++)
        if (history->series[i]->measurement == OF_HARDWARE &&
            series_tag_is(history->series[i], "serial", serial))
            found = history->series[i];
    free(serial);
    return found != NULL ? found : series;
}

/* A filter may have dropped the tag. */
static const char *host_name(const struct node_history *history)
{
    return history->host[0] != '\0' ? history->host : "the node";
}

static json_t *describe_time(const struct node_history *history, size_t interval)
{
    return json_string(text_time(node_history_time(history, interval)).text);
}

static json_t *describe_finding(const struct node_history *history, struct node_finding *found)
{
    const struct episode *episode = &found->episode;
    const int64_t began = node_history_time(history, episode->first);
    const struct node_series *series =
        found->series != NULL ? find_hardware(history, found->series, began) : NULL;
    char *subject = series == NULL ? text_printable(host_name(history))
                                   : xformat("%s%s", series->measurement == OF_CPU ? "cpu" : "",
                                             series->subject);
    json_t *described = finding_to_json(&(struct finding){
        found->check, subject, found->severity, buf_text(&found->text), found->advice, began,
        episode->ongoing ? 0 : node_history_time(history, episode->last + 1)});

    for (const char *const *tag = FINDING_IDENTITY_KEYS; series != NULL && *tag != NULL; tag++) {
        char *value = series_tag(series, *tag);
        if (value != NULL)
            json_set_new(described, *tag, json_string(value));
        free(value);
    }
    free(subject);
    return described;
}

static json_t *describe_unchecked(const char *check, const char *title, const char *reason,
                                  bool partly)
{
    return json_pack("{s:s, s:s, s:s, s:b}", "check", check, "title", title, "reason", reason,
                     "partly", partly);
}

static bool has_points(const struct node_history *history, enum checked_measurement measurement)
{
    for (size_t i = 0; i < history->count; i++) {
        const struct node_series *series = history->series[i];
        if (series->measurement == measurement &&
            (series->last >= history->first || series->points[0] > 0))
            return true;
    }
    return false;
}

static void add_unchecked_parts(json_t *not_checked, const struct node_history *history,
                                const char *check)
{
    for (const struct check_part *part = CHECK_PARTS; part->check != NULL; part++)
        if (strcmp(part->check, check) == 0 && !has_points(history, part->measurement))
            json_append_new(not_checked, describe_unchecked(check, part->title, part->needs, true));
}

json_t *report_make(const struct node_history *history)
{
    struct findings findings = {0};
    json_t *described = check_alloc(json_array());
    json_t *checked = check_alloc(json_array());
    json_t *not_checked = check_alloc(json_array());

    for (const struct node_check *check = NODE_CHECKS; check->name != NULL; check++) {
        if (node_check_run(check, history, &findings)) {
            json_append_new(checked, json_string(check->name));
            add_unchecked_parts(not_checked, history, check->name);
        } else {
            json_append_new(not_checked,
                            describe_unchecked(check->name, check->title, check->needs, false));
        }
    }
    findings_sort(&findings);
    for (size_t i = 0; i < findings.count; i++)
        json_append_new(described, describe_finding(history, &findings.items[i]));
    findings_free(&findings);

    const bool is_empty = history->host == NULL;
    // clang-format off
    return check_alloc(json_pack("{s:o?, s:o?, s:o?, s:b, s:o, s:o, s:o}",
        "host", is_empty ? NULL : json_printable(host_name(history)),
        "since", is_empty ? NULL : describe_time(history, 0),
        "until", is_empty ? NULL : describe_time(history, history->length),
        "too_short", history->last - history->first < LONGEST_CHECK_TIME,
        "findings", described,
        "checked", checked,
        "not_checked", not_checked));
    // clang-format on
}

struct report_reading {
    struct node_history history;
    struct standard_names names;
};

static bool is_checked(struct span key, void *context)
{
    return standard_names_include(&((struct report_reading *)context)->names, key);
}

static bool may_have_state(struct span key, void *context)
{
    enum checked_measurement measurement;

    return measurement_find(line_measurement(key), &measurement)
               ? measurement_has_state(measurement)
               : is_checked(key, context);
}

static bool scan_line(const struct line *line, void *context)
{
    struct report_reading *reading = context;
    const struct line standard = standard_names_restore(&reading->names, line);

    node_history_scan(&reading->history, &standard);
    return true;
}

static bool add_line(const struct line *line, void *context)
{
    struct report_reading *reading = context;
    const struct line standard = standard_names_restore(&reading->names, line);

    node_history_add(&reading->history, &standard);
    return true;
}

/* Returns the longest. */
static int64_t set_periods(struct node_history *history, const struct collector_specs *collectors)
{
    int64_t longest = 0;
    enum checked_measurement measurement;

    for (size_t i = 0; i < collectors->count; i++) {
        const struct collector_spec *spec = collectors->items[i];
        if (!spec->type->many && measurement_find(span_of(spec->name), &measurement)) {
            history->periods[measurement] = spec->interval;
            longest = MAX(longest, spec->interval);
        }
    }
    return longest;
}

static bool read_values(const struct report_query *query, struct report_reading *reading,
                        struct error *error)
{
    struct node_history *history = &reading->history;
    const int64_t look_back = set_periods(history, query->collectors) + PUBLISHING_LAG;
    const struct history_range before = {{history->first - look_back, history->first - 1}};
    const struct history_range within = {
        {history->first, history->last}, query->range.is_recent, query->range.recent_since};

    return history_read(
               &(struct history_query){query->spool_dir, before, may_have_state, add_line, reading},
               error) &&
           history_read(
               &(struct history_query){query->spool_dir, within, is_checked, add_line, reading},
               error);
}

json_t *report_read(const struct report_query *query, struct error *error)
{
    struct report_reading reading = {0};

    metrics_find_summaries(query->collectors, reading.history.summaries);
    standard_names_init(&reading.names, query->filters, query->collectors);
    bool ok = history_read(
        &(struct history_query){query->spool_dir, query->range, is_checked, scan_line, &reading},
        error);
    if (ok && node_history_begin(&reading.history, query->host)) {
        ok = read_values(query, &reading, error);
        node_history_finish(&reading.history);
    }
    json_t *report = ok ? report_make(&reading.history) : NULL;
    node_history_free(&reading.history);
    standard_names_free(&reading.names);
    return report;
}
