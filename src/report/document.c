/* A report as JSON. */
#include "base/codec/json_build.h"
#include "base/text.h"
#include "report/report.h"

/* Most checks need less than this to find anything. */
#define SHORT_RANGE (2 * MINUTE)

static json_t *describe_unchecked(enum check_id check, const char *title, const char *reason,
                                  bool partly)
{
    return json_pack("{s:s, s:s, s:s, s:b}", "check", NODE_CHECKS[check].name, "title", title,
                     "reason", reason, "partly", partly);
}

json_t *report_unchecked(const struct strlist *checked, const struct diagnosis_settings *settings)
{
    json_t *unchecked = check_alloc(json_array());

    for (enum check_id check = 0; check < CHECK_ID_COUNT; check++) {
        const struct check_description *about = &NODE_CHECKS[check];
        const char *reason = settings->checks[check].enabled ? about->needs : "it is switched off";
        const bool has_data = strlist_has(checked, about->name);
        if (!has_data && reason != NULL)
            json_append_new(unchecked, describe_unchecked(check, about->title, reason, false));
        for (const struct check_part *part = CHECK_PARTS; part < CHECK_PARTS + PART_COUNT; part++)
            if (has_data && part->check == check && !strlist_has(checked, part->name))
                json_append_new(unchecked,
                                describe_unchecked(check, part->title, part->needs, true));
    }
    return unchecked;
}

json_t *report_to_json(const struct report *report, const struct diagnosis_settings *settings)
{
    json_t *findings = check_alloc(json_array());
    json_t *checked = check_alloc(json_array());
    const bool has_points = report->seen.first <= report->seen.last;

    for (size_t i = 0; i < report->findings.count; i++)
        json_append_new(findings, node_finding_to_json(&report->findings.items[i]));
    for (enum check_id check = 0; check < CHECK_ID_COUNT; check++)
        if (strlist_has(&report->checked, NODE_CHECKS[check].name))
            json_append_new(checked, json_string(NODE_CHECKS[check].name));
    /* A filter may have dropped the tag. */
    const char *host = report->host != NULL && report->host[0] == '\0' ? "the node" : report->host;
    // clang-format off
    return check_alloc(json_pack("{s:o?, s:s?, s:s?, s:b, s:o, s:o, s:o}",
        "host", host != NULL ? json_printable(host) : NULL,
        "since", has_points ? text_time(report->seen.first).text : NULL,
        "until", has_points ? text_time(report->seen.last).text : NULL,
        "too_short", !has_points || report->seen.last - report->seen.first < SHORT_RANGE,
        "findings", findings,
        "checked", checked,
        "not_checked", report_unchecked(&report->checked, settings)));
    // clang-format on
}
