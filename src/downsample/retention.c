#include "downsample/retention.h"

#include "base/text.h"
#include "downsample/influxql.h"

/* The server writes "48h0m0s", and "0s" for an infinite duration. */
static int64_t read_duration(const char *text)
{
    int64_t duration = 0;

    if (text == NULL || !text_to_duration(span_of(text), &duration))
        return 0;
    return duration == 0 ? FOREVER : duration;
}

struct policies policies_read(const json_t *results)
{
    const json_t *series = influxql_series(results, 0);
    const json_t *rows = influxql_rows(series);
    struct policies policies = {0};

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *name = json_string_value(influxql_value(series, row, "name"));
        const char *duration = json_string_value(influxql_value(series, row, "duration"));
        if (name == NULL)
            continue;
        if (strcmp(name, SECONDS_POLICY) == 0)
            policies.seconds = read_duration(duration);
        if (strcmp(name, MINUTES_POLICY) == 0)
            policies.minutes = read_duration(duration);
        if (json_is_true(influxql_value(series, row, "default")))
            policies.default_name = name;
    }
    return policies;
}
