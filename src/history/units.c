#include "history/units.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

#define IO "*iostat"

/* Patterns, separated by spaces. The first row that matches counts. */
static const struct {
    const char *measurement; /* a leading * allows for a `prefix` */
    const char *fields;
    struct field_unit unit;
} UNITS[] = {
    {"*cpustat", "idle", {"%", true}},
    {"*cpustat", "*", {"%"}},
    {IO, "*_bytes", {"B/s"}},
    {IO, "*wait", {"ms"}},
    {IO, "utilization", {"%"}},
    {IO, "reads writes *_merges discards flushes", {"/s"}},
    {"*netstat", "?xBytes", {"B/s"}},
    {"*netstat", "?x*", {"/s"}},
    {"*memstat", "*pg*", {""}},
    {"*memstat", "*", {"B"}},
    {"*hoststat", "mem_available", {"B", true}},
    {"*hoststat", "swap_in swap_out", {"B/s"}},
    {"*hoststat", "mem_* swap_* dirty writeback", {"B"}},
    {"*hoststat", "uptime", {"s"}},
    {"*hoststat", "tcp_retransmits", {"/s"}},
    {"*fsstat", "available_bytes", {"B", true}},
    {"*cgroupstat", "cpu cpu_throttled", {"%"}},
    {"*linkstat", "speed", {"bit/s", true}},
    {"*stat", "pressure_* *_percent", {"%"}},
    {"*stat", "read_bytes write_bytes", {"B/s"}},
    {"*stat", "reads writes", {"/s"}},
    {"*stat", "total_bytes used_bytes size_bytes written_bytes", {"B"}},
    {"*stat", "temperature", {"C"}},
    {"*stat", "up online healthy *_up", {"", true}},
    {"*statspool", "backlog_bytes", {"B"}},
    {"*statspool", "backlog_age *_seconds", {"s"}},
};

static bool matches_any(const char *patterns, const char *name)
{
    struct span rest = span_of(patterns);
    bool found = false;

    for (struct span word; !found && span_next_word(&rest, &word);) {
        char *pattern = xstrndup(word.data, word.length);
        found = fnmatch(pattern, name, 0) == 0;
        free(pattern);
    }
    return found;
}

struct field_unit unit_of_field(const char *measurement, const char *field)
{
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (matches_any(UNITS[i].measurement, measurement) && matches_any(UNITS[i].fields, field))
            return UNITS[i].unit;
    return (struct field_unit){""};
}

struct short_text unit_format(struct field_unit unit, double value)
{
    static const char *const PREFIXES[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    struct short_text out;
    size_t prefix = 0;

    for (; unit.label[0] == 'B' && fabs(value) >= KIB && prefix + 1 < COUNT_OF(PREFIXES); prefix++)
        value /= KIB;
    if (fabs(value) >= 1e15 || (value != 0 && fabs(value) < 0.001))
        snprintf(out.text, sizeof out.text, "%.3g%s", value, PREFIXES[prefix]);
    else if (fabs(value) >= 1000)
        snprintf(out.text, sizeof out.text, "%.0f%s", value, PREFIXES[prefix]);
    else
        snprintf(out.text, sizeof out.text, "%.4g%s", value, PREFIXES[prefix]);
    return out;
}
