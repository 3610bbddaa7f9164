#include "finding/finding.h"

#include <stdio.h>

#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/text.h"

const char *const FINDING_IDENTITY_KEYS[] = {"model", "serial", "slot", "enclosure",
                                             "osd",   "sp_id",  NULL};

static json_t *describe_time(int64_t time)
{
    return time != 0 ? json_string(text_time(time).text) : json_null();
}

json_t *finding_to_json(const struct finding *finding)
{
    // clang-format off
    return check_alloc(json_pack("{s:s, s:o, s:s, s:o, s:s, s:o, s:o}",
        "check", finding->check,
        "subject", json_text(span_of(finding->subject)),
        "severity", finding->severity == SEVERITY_CRITICAL ? "critical" : "warning",
        "text", json_text(span_of(finding->text)),
        "advice", finding->advice,
        "began", describe_time(finding->began),
        "ended", describe_time(finding->ended)));
    // clang-format on
}

static void print_subject(const json_t *finding)
{
    bool any = false;

    printf("  %s", json_get_text(finding, "subject"));
    for (const char *const *tag = FINDING_IDENTITY_KEYS; *tag != NULL; tag++) {
        if (json_get_string(finding, *tag) == NULL)
            continue;
        printf("%s%s %s", any ? ", " : " (", *tag, json_get_text(finding, *tag));
        any = true;
    }
    fputs(any ? "): " : ": ", stdout);
}

/* The parts of a finding's text get a line each. */
void finding_print(const json_t *finding)
{
    const char *text = json_get_text(finding, "text");

    print_subject(finding);
    for (const char *end = NULL; (end = strstr(text, "; ")) != NULL; text = end + strlen("; "))
        printf("%.*s\n    ", SPAN_ARGS(span_between(text, end)));
    puts(text);
    if (json_get_string(finding, "ended") != NULL)
        printf("    from %s to %s\n", json_get_text(finding, "began"),
               json_get_text(finding, "ended"));
    else if (json_get_string(finding, "began") != NULL)
        printf("    since %s\n", json_get_text(finding, "began"));
    printf("    %s\n", json_get_text(finding, "advice"));
}
