#include "report/report.h"

#include "base/json_build.h"
#include "base/text.h"
#include "history/reader.h"
#include "report/checks.h"

static const char *const SEVERITY_NAMES[] = {
    [SEVERITY_CRITICAL] = "critical", [SEVERITY_WARNING] = "warning"};
const char *const REPORT_IDENTITY_TAGS[] = {"model", "serial", "slot", "enclosure",
                                            "osd",   "sp_id",  NULL};

/* smartctl names an NVMe drive by its controller, so its series is matched by serial number. */
static const struct node_series *find_hardware(const struct node_history *history,
                                               const struct node_series *series)
{
    const struct node_series *found = NULL;

    if (series->measurement == OF_DRIVE)
        found = node_history_find(history, OF_HARDWARE, series->subject);
    char *serial = series->measurement == OF_SMART ? series_tag(series, "serial") : NULL;
    for (size_t i = 0; serial != NULL && found == NULL && i < history->count; i++)
        if (history->series[i]->measurement == OF_HARDWARE &&
            series_tag_is(history->series[i], "serial", serial))
            found = history->series[i];
    free(serial);
    return found != NULL ? found : series;
}

static void add_subject(json_t *described, const struct node_history *history,
                        const struct node_series *series)
{
    const struct node_series *hardware = find_hardware(history, series);
    char *subject = xformat("%s%s", series->measurement == OF_CPU ? "cpu" : "", hardware->subject);

    json_set_new(described, "subject", json_string(subject));
    free(subject);
    for (const char *const *tag = REPORT_IDENTITY_TAGS; *tag != NULL; tag++) {
        char *value = series_tag(hardware, *tag);
        if (value != NULL)
            json_set_new(described, *tag, json_string(value));
        free(value);
    }
}

static json_t *describe_time(const struct node_history *history, size_t interval)
{
    return json_string(text_time(node_history_time(history, interval)).text);
}

static json_t *describe_finding(const struct node_history *history, struct node_finding *finding)
{
    json_t *described = check_alloc(json_pack("{s:s}", "check", finding->check));

    if (finding->series != NULL)
        add_subject(described, history, finding->series);
    else
        json_set_new(described, "subject", json_printable(history->host));
    json_set_new(described, "severity", json_string(SEVERITY_NAMES[finding->severity]));
    json_set_new(described, "text", json_string(buf_text(&finding->text)));
    json_set_new(described, "advice", json_string(finding->advice));
    json_set_new(described, "began", describe_time(history, finding->episode.first));
    json_set_new(described, "ended",
                 finding->episode.ongoing ? json_null()
                                          : describe_time(history, finding->episode.last + 1));
    return described;
}

json_t *report_make(const struct node_history *history)
{
    struct findings findings = {0};
    json_t *described = check_alloc(json_array());
    json_t *checked = check_alloc(json_array());
    json_t *not_checked = check_alloc(json_array());

    for (const struct node_check *check = NODE_CHECKS; check->name != NULL; check++) {
        if (node_check_run(check, history, &findings))
            json_append_new(checked, json_string(check->name));
        else
            json_append_new(not_checked, json_pack("{s:s, s:s, s:s}", "check", check->name, "title",
                                                   check->title, "reason", check->needs));
    }
    findings_sort(&findings);
    for (size_t i = 0; i < findings.count; i++)
        json_append_new(described, describe_finding(history, &findings.items[i]));
    findings_free(&findings);

    const bool is_empty = history->host == NULL;
    // clang-format off
    return check_alloc(json_pack("{s:o?, s:o?, s:o?, s:o, s:o, s:o}",
        "host", is_empty ? NULL : json_printable(history->host),
        "since", is_empty ? NULL : describe_time(history, 0),
        "until", is_empty ? NULL : describe_time(history, history->length),
        "findings", described,
        "checked", checked,
        "not_checked", not_checked));
    // clang-format on
}

static bool is_checked(struct span key, void *history)
{
    enum measurement measurement;

    (void)history;
    return measurement_find(line_measurement(key), &measurement);
}

static bool survey_line(const struct line *line, void *history)
{
    node_history_survey(history, line);
    return true;
}

static bool add_line(const struct line *line, void *history)
{
    node_history_add(history, line);
    return true;
}

json_t *report_read(const char *spool_dir, struct time_range range, const char *host,
                    struct error *error)
{
    struct node_history history = {0};
    struct history_query query = {spool_dir, range, is_checked, survey_line, &history};
    bool ok = history_read(&query, error);

    if (ok && node_history_begin(&history, host)) {
        query.visit = add_line;
        ok = history_read(&query, error);
        node_history_finish(&history);
    }
    json_t *report = ok ? report_make(&history) : NULL;
    node_history_free(&history);
    return report;
}
