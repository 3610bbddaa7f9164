/* A result as JSON, and back. */
#include <math.h>

#include "base/clock.h"
#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/timeparse.h"
#include "probe/result/result.h"

#define MAX_DURATION (36500 * DAY)

static json_t *count_json(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, (uint64_t)INT64_MAX));
}

static json_t *number_json(double number, bool integer)
{
    if (!isfinite(number))
        return json_null();
    return integer && number < (double)INT64_MAX ? json_integer((json_int_t)number)
                                                 : json_real(number);
}

static json_t *key_json(const struct attribute *attribute, const char *key)
{
    int64_t number = 0;

    if (key == NULL)
        return json_null();
    if (attribute->type == ATTRIBUTE_NUMBER && span_to_i64(span_of(key), &number))
        return json_integer(number);
    return json_text(span_of(key));
}

static json_t *counters_json(const struct row *row)
{
    const struct counters *counters = &row->counters;
    json_t *json = json_object();
    json_t *buckets = json_array();

    json_set_new(json, "ops", count_json(counters->ops));
    json_set_new(json, "read_bytes", count_json(counters->read_bytes));
    json_set_new(json, "write_bytes", count_json(counters->write_bytes));
    json_set_new(json, "cap_issues", count_json(counters->cap_issues));
    json_set_new(json, "errors", count_json(counters->errors));
    json_set_new(json, "outcomes", count_json(counters->outcomes));
    json_set_new(json, "timed", count_json(counters->timed));
    json_set_new(json, "latency_sum", number_json(counters->latency_sum, false));
    json_set_new(json, "latency_max", json_integer(counters->latency_max));
    for (size_t i = 0; row->histogram != NULL && i < HISTOGRAM_BUCKETS; i++)
        if (row->histogram->counts[i] > 0)
            json_append_new(
                buckets, json_pack("[oo]", count_json(i), count_json(row->histogram->counts[i])));
    json_set_new(json, "histogram", buckets);
    return json;
}

static json_t *row_json(const struct result *result, const struct row *row, enum result_form form)
{
    const struct query *query = &result->query;
    json_t *json = json_object();

    for (size_t i = 0; i < query->group_count; i++)
        json_set_new(json, query->groups[i]->name, key_json(query->groups[i], row->keys[i]));
    for (const struct value *value = query->values; value < query->values + query->value_count;
         value++)
        json_set_new(json, value->name.text,
                     number_json(result_value(result, row, value), value_is_total(value)));
    if (row->error > 0)
        json_set_new(json, "error", number_json(row->error, true));
    if (form == RESULT_MERGEABLE) {
        json_set_new(json, "average", number_json(row->average, false));
        json_set_new(json, "tally", counters_json(row));
    }
    return json;
}

static json_t *stuck_json(const struct stuck_list *stuck)
{
    json_t *list = json_array();

    for (size_t i = 0; i < stuck->count; i++) {
        const struct stuck_request *entry = &stuck->items[i];
        json_t *json = json_object();
        if (entry->host != NULL)
            json_set_new(json, "host", json_text(span_of(entry->host)));
        json_set_new(json, "device", json_text(span_of(entry->device)));
        json_set_new(json, "owner",
                     entry->owner != NULL ? json_text(span_of(entry->owner)) : json_null());
        json_set_new(json, "pid", entry->pid != 0 ? json_integer(entry->pid) : json_null());
        json_set_new(json, "op", entry->op != NULL ? json_text(span_of(entry->op)) : json_null());
        if (entry->address != NULL)
            json_set_new(json, "client_address", json_text(span_of(entry->address)));
        if (entry->state != NULL)
            json_set_new(json, "state", json_text(span_of(entry->state)));
        json_set_new(json, "count", count_json(entry->count));
        json_set_new(json, "age", json_real((double)entry->age / SECOND));
        json_set_new(json, "age_is_minimum", json_boolean(entry->age_is_minimum));
        json_append_new(list, json);
    }
    return list;
}

json_t *result_to_json(const struct result *result, enum result_form form)
{
    json_t *json = json_object();
    json_t *rows = json_array();
    json_t *notes = json_array();
    struct buf query = {0};

    query_print(&result->query, &query);
    for (size_t i = 0; i < result->count; i++)
        json_append_new(rows, row_json(result, &result->rows[i], form));
    for (size_t i = 0; i < result->notes.count; i++)
        json_append_new(notes, json_text(span_of(result->notes.items[i])));
    json_set_new(json, "query", json_text(span_of(buf_text(&query))));
    json_set_new(json, "source", json_string(result->query.source->name));
    json_set_new(json, "start", json_string(text_time(result->start).text));
    json_set_new(json, "duration", json_real((double)result->duration / SECOND));
    json_set_new(json, "rows", rows);
    json_set_new(json, "events", count_json(result->events));
    json_set_new(json, "ungrouped", count_json(result->ungrouped));
    json_set_new(json, "groups", count_json(result->groups));
    json_set_new(json, "error_bound", number_json(result->error_bound, true));
    json_set_new(json, "error_of", json_string(result_error_value(&result->query)));
    json_set_new(json, "coverage", number_json(result->coverage.share, false));
    json_set_new(json, "seen", count_json(result->coverage.seen));
    json_set_new(json, "expected", count_json(result->coverage.expected));
    json_set_new(json, "in_flight", stuck_json(&result->stuck));
    json_set_new(json, "in_flight_unlisted", count_json(result->stuck.unlisted));
    json_set_new(json, "notes", notes);
    buf_free(&query);
    return json;
}

static bool read_count(const json_t *json, uint64_t *count)
{
    *count = (uint64_t)json_integer_value(json);
    return json_is_integer(json) && json_integer_value(json) >= 0;
}

static bool get_count(const json_t *object, const char *key, uint64_t *count, struct error *error)
{
    return read_count(json_object_get(object, key), count) || fail(error, "%s is not a count", key);
}

/* For a member that version 1.0 does not send. `*count` stays as it is then. */
static bool get_optional_count(const json_t *object, const char *key, uint64_t *count,
                               struct error *error)
{
    return json_object_get(object, key) == NULL || get_count(object, key, count, error);
}

static bool get_number(const json_t *object, const char *key, double max, double *number,
                       struct error *error)
{
    const json_t *json = json_object_get(object, key);

    *number = json_number_value(json);
    return (json_is_number(json) && *number >= 0 && *number <= max) ||
           fail(error, "%s is not a number from 0 to %g", key, max);
}

static bool read_histogram(const json_t *buckets, struct row *row, struct error *error)
{
    if (json_array_size(buckets) > 0)
        row->histogram = xcalloc(1, sizeof *row->histogram);
    for (size_t i = 0; row->histogram != NULL && i < json_array_size(buckets); i++) {
        const json_t *pair = json_array_get(buckets, i);
        uint64_t bucket = 0;
        if (!read_count(json_array_get(pair, 0), &bucket) || bucket >= HISTOGRAM_BUCKETS ||
            !read_count(json_array_get(pair, 1), &row->histogram->counts[bucket]))
            return fail(error, "a histogram is damaged");
    }
    return true;
}

static bool read_counters(const json_t *json, struct row *row, struct error *error)
{
    struct counters *counters = &row->counters;
    uint64_t longest = 0;

    if (!get_count(json, "ops", &counters->ops, error) ||
        !get_count(json, "read_bytes", &counters->read_bytes, error) ||
        !get_count(json, "write_bytes", &counters->write_bytes, error) ||
        !get_count(json, "cap_issues", &counters->cap_issues, error) ||
        !get_optional_count(json, "errors", &counters->errors, error) ||
        !get_optional_count(json, "outcomes", &counters->outcomes, error) ||
        !get_count(json, "timed", &counters->timed, error) ||
        !get_number(json, "latency_sum", INFINITY, &counters->latency_sum, error) ||
        !get_count(json, "latency_max", &longest, error))
        return fail_within(error, "a row's tally");
    counters->latency_max = (int64_t)longest;
    return read_histogram(json_object_get(json, "histogram"), row, error);
}

static bool read_row(struct result *result, const json_t *json, struct error *error)
{
    const struct query *query = &result->query;
    struct row *row = result_add_row(result);

    for (size_t i = 0; i < query->group_count; i++) {
        const json_t *key = json_object_get(json, query->groups[i]->name);
        if (json_is_string(key))
            row->keys[i] = xstrdup(json_string_value(key));
        else if (json_is_integer(key))
            row->keys[i] = xformat("%" JSON_INTEGER_FORMAT, json_integer_value(key));
        else if (!json_is_null(key))
            return fail(error, "a row lacks %s", query->groups[i]->name);
    }
    return (json_object_get(json, "error") == NULL ||
            get_number(json, "error", INFINITY, &row->error, error)) &&
           get_number(json, "average", INFINITY, &row->average, error) &&
           read_counters(json_object_get(json, "tally"), row, error);
}

static bool read_stuck_request(struct stuck_list *stuck, const json_t *json, struct error *error)
{
    struct stuck_request request = {
        .device = json_get_string(json, "device"),
        .owner = json_get_string(json, "owner"),
        .op = json_get_string(json, "op"),
        .address = json_get_string(json, "client_address"),
        .state = json_get_string(json, "state"),
        .pid = json_integer_value(json_object_get(json, "pid")),
        .age_is_minimum = json_is_true(json_object_get(json, "age_is_minimum")),
    };
    double seconds = 0;

    if (request.device == NULL)
        return fail(error, "a request in flight lacks its device");
    if (!get_count(json, "count", &request.count, error) ||
        !get_number(json, "age", (double)MAX_DURATION / SECOND, &seconds, error))
        return fail_within(error, "a request in flight");
    request.age = llround(seconds * SECOND);
    stuck_list_add(stuck, &request);
    return true;
}

static bool read_stuck(struct stuck_list *stuck, const json_t *json, struct error *error)
{
    const json_t *list = json_object_get(json, "in_flight");

    if (!get_optional_count(json, "in_flight_unlisted", &stuck->unlisted, error))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!read_stuck_request(stuck, json_array_get(list, i), error))
            return false;
    return true;
}

static bool read_summary(struct result *result, const json_t *json, struct error *error)
{
    const char *start = json_get_string(json, "start");
    double seconds = 0;

    if (start == NULL || !timeparse_time(start, clock_wall(), &result->start))
        return fail(error, "start is not a time");
    if (!get_number(json, "duration", (double)MAX_DURATION / SECOND, &seconds, error))
        return false;
    result->duration = llround(seconds * SECOND);
    return get_count(json, "events", &result->events, error) &&
           get_count(json, "ungrouped", &result->ungrouped, error) &&
           get_count(json, "groups", &result->groups, error) &&
           get_number(json, "error_bound", INFINITY, &result->error_bound, error) &&
           get_number(json, "coverage", 1, &result->coverage.share, error) &&
           get_count(json, "seen", &result->coverage.seen, error) &&
           get_count(json, "expected", &result->coverage.expected, error);
}

bool result_from_json(struct result *result, const json_t *json, struct error *error)
{
    const char *query = json_get_string(json, "query");
    const json_t *rows = json_object_get(json, "rows");
    const json_t *notes = json_object_get(json, "notes");

    *result = (struct result){0};
    if (query == NULL || !json_is_array(rows))
        return fail(error, "this is not a probe's result: it lacks a query or rows");
    if (!query_parse(&result->query, span_of(query), error))
        return fail_within(error, "the result's query");
    if (!read_summary(result, json, error) || !read_stuck(&result->stuck, json, error))
        return false;
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_is_string(json_array_get(notes, i)))
            strlist_add(&result->notes, json_string_value(json_array_get(notes, i)));
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!read_row(result, json_array_get(rows, i), error))
            return false;
    return true;
}
