#include "report/findings.h"

struct buf *findings_add(struct findings *findings, const struct node_series *series,
                         const struct episode *episode, enum severity severity, const char *advice)
{
    findings->items =
        xgrow(findings->items, findings->count, &findings->capacity, sizeof *findings->items);
    findings->items[findings->count] = (struct node_finding){
        findings->check, series, *episode, severity, advice, .number = findings->count};
    return &findings->items[findings->count++].text;
}

bool findings_have(const struct findings *findings, const struct node_series *series)
{
    for (size_t i = findings->count; i > 0 && findings->items[i - 1].check == findings->check; i--)
        if (findings->items[i - 1].series == series)
            return true;
    return false;
}

static int compare_findings(const void *left, const void *right)
{
    const struct node_finding *one = left;
    const struct node_finding *other = right;

    if (one->severity != other->severity)
        return one->severity == SEVERITY_CRITICAL ? -1 : 1;
    if (one->episode.ongoing != other->episode.ongoing)
        return one->episode.ongoing ? -1 : 1;
    return one->number < other->number ? -1 : 1;
}

void findings_sort(struct findings *findings)
{
    if (findings->count > 1)
        qsort(findings->items, findings->count, sizeof *findings->items, compare_findings);
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        buf_free(&findings->items[i].text);
    free(findings->items);
    *findings = (struct findings){0};
}
