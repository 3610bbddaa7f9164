/*
 * InfluxDB 1 and 2 write a request to its shards in parallel, and answer with the first shard's
 * error: one cause, and that shard's count. So their partial write is only a lower bound. InfluxDB
 * 3 lists every line that it dropped, which is proof.
 *
 * A reply may quote the data, and the data may hold any phrase. So phrases are looked for only in
 * the server's message, and there only before the first quotation.
 */
#include "send/protocol/influx/influx_reply.h"

#include <ctype.h>

#include "base/codec/json_read.h"
#include "send/protocol/reply.h"

/* Some editions of InfluxDB 3 list no more lines than this, so such a list may be incomplete. */
#define LISTED_LINES_LIMIT 100

/* A firewall may give such a reply to some data only, which must not hold up the rest. */
static const struct verdict MISCONFIGURED = {ACTION_YIELD, QUEUE_MISCONFIGURED};
static const struct verdict REFUSED = {ACTION_SPLIT, QUEUE_REFUSING};

static const char *const ABOUT_THE_TARGET[] = {
    "database is required",
    "unsupported path",
    "organization",
    "orgID",
    "org ",
    "bucket",
    "missing field",
    "Adding a new database",
    "soft-deleted database",
    NULL,
};
static const char *const ABOUT_THE_TRANSFER[] = {"gzip", "unexpected EOF", NULL};
static const char *const ABOUT_RETENTION[] = {"beyond retention", "outside retention", NULL};

/* Where a server starts to quote the data with no quotation mark. */
static const char *const QUOTATIONS[] = {
    "unable to parse", "failed to parse", "cannot parse", "cannot unmarshal",
    "parse failed",    "oldest point",    NULL,
};

/* How InfluxDB 3 starts the message about a line that it has no room for. */
#define SCHEMA_LIMIT "Update to schema would exceed"
#define SCHEMA_ADVICE                                                                          \
    "InfluxDB 3 is at its limit of columns in a table, or of tables (500 and 2,000 in Core): " \
    "raise it, or leave out fields or measurements with a filter, and run \"statspool spool "  \
    "requeue\""

static const char *const TYPE_NAMES[] = {
    [FIELD_FLOAT] = "float",     [FIELD_INTEGER] = "integer", [FIELD_UNSIGNED] = "unsigned",
    [FIELD_BOOLEAN] = "boolean", [FIELD_STRING] = "string",
};

static const char *find(struct span text, const char *phrase)
{
    return memmem(text.data, text.length, phrase, strlen(phrase));
}

/* Moves `text` past the next `phrase`, and gives what stood before that. */
static bool cut_at(struct span *text, const char *phrase, struct span *before)
{
    const char *found = find(*text, phrase);

    if (found == NULL)
        return false;
    *before = span_between(text->data, found);
    *text = span_between(found + strlen(phrase), span_end(*text));
    return true;
}

/* VictoriaMetrics starts by quoting the request's URL, with its org, bucket and database. */
static struct span before_quotations(struct span body)
{
    struct span rest = body;
    struct span skipped;

    if (cut_at(&rest, "requestURI: ", &skipped) && cut_at(&rest, "; ", &skipped))
        body = rest;
    for (const char *const *start = QUOTATIONS; *start != NULL; start++) {
        const char *found = find(body, *start);
        if (found != NULL)
            body = span_between(body.data, found);
    }
    return reply_own_words(body);
}

/* The number after the last "dropped=", or 0. */
static uint64_t read_dropped(struct span message)
{
    struct span skipped;
    uint64_t dropped = 0;
    size_t digits = 0;

    if (!cut_at(&message, "dropped=", &skipped))
        return 0;
    while (cut_at(&message, "dropped=", &skipped))
        continue;
    while (digits < message.length && isdigit((unsigned char)message.data[digits]))
        digits++;
    return span_to_u64((struct span){message.data, digits}, &dropped) ? dropped : 0;
}

static void set_name(char name[VERDICT_NAME_SIZE], struct span text)
{
    if (text.length < VERDICT_NAME_SIZE)
        *(char *)mempcpy(name, text.data, text.length) = '\0';
}

/* ...input field "F" on measurement "M" is type T, already exists as... */
static void read_conflict(struct span message, struct verdict *verdict)
{
    struct span skipped;
    struct span field;
    struct span measurement;
    struct span type;

    if (!cut_at(&message, "input field \"", &skipped) ||
        !cut_at(&message, "\" on measurement \"", &field) ||
        !cut_at(&message, "\" is type ", &measurement) || !cut_at(&message, ",", &type))
        return;
    set_name(verdict->field, field);
    set_name(verdict->measurement, measurement);
    for (size_t i = 0; i < COUNT_OF(TYPE_NAMES); i++)
        if (span_is(type, TYPE_NAMES[i]))
            verdict->type = (enum field_type)i;
}

static struct verdict read_partial_message(struct span message)
{
    const struct span words = before_quotations(message);
    struct verdict verdict = {ACTION_PARTIAL, QUEUE_REFUSING, .dropped = read_dropped(message)};
    struct span name;

    if (span_contains(words, "max-series-per-database")) {
        verdict.cause = CAUSE_SERIES_LIMIT;
    } else if (span_contains(words, "max-values-per-tag")) {
        verdict.cause = CAUSE_TAG_LIMIT;
        if (cut_at(&message, "measurement=\"", &name) && cut_at(&message, "\" tag=\"", &name))
            set_name(verdict.measurement, name);
    } else if (span_contains(words, "field type conflict")) {
        verdict.cause = CAUSE_FIELD_TYPE;
        read_conflict(message, &verdict);
    } else if (reply_contains_any(words, ABOUT_RETENTION)) {
        verdict.cause = CAUSE_TOO_OLD;
    }
    return verdict;
}

static enum cause read_line_cause(struct span message)
{
    return span_strip_prefix(&message, SCHEMA_LIMIT) ? CAUSE_SCHEMA_LIMIT : CAUSE_UNKNOWN;
}

/* InfluxDB 3's list of dropped lines. It is proof if it is complete, and fits the request. */
static struct verdict read_listed_lines(const json_t *entries, uint64_t points)
{
    const size_t count = json_array_size(entries);
    struct verdict verdict = {ACTION_PARTIAL, QUEUE_REFUSING, .dropped = count,
                              .listed = xcalloc(count, sizeof *verdict.listed)};
    bool is_proof = count != LISTED_LINES_LIMIT || count == points;
    json_int_t last = 0;

    for (size_t i = 0; i < count; i++) {
        const json_t *entry = json_array_get(entries, i);
        const json_int_t number = json_integer_value(json_object_get(entry, "line_number"));
        const enum cause cause = read_line_cause(span_of(json_get_text(entry, "error_message")));
        is_proof = is_proof && number > last && (uint64_t)number <= points;
        last = number;
        verdict.listed[i] = (struct dropped_line){(uint64_t)number - 1, cause};
        verdict.cause = MAX(verdict.cause, cause);
    }
    if (!is_proof)
        verdict_free(&verdict);
    return verdict;
}

static struct verdict read_partial_write(const struct http_reply *reply, struct span message,
                                         const json_t *data, uint64_t points)
{
    struct verdict verdict =
        json_array_size(data) > 0 ? read_listed_lines(data, points) : read_partial_message(message);

    if (reply->outcome == HTTP_TOO_LARGE)
        verdict.dropped = 0; /* the count was cut off, and the data may hold a false one */
    /* Only for these causes is the count exact, and true of each line by itself. */
    if (verdict.dropped == points &&
        (verdict.cause == CAUSE_TOO_OLD || verdict.cause == CAUSE_FIELD_TYPE))
        verdict.action = ACTION_DROPPED;
    return verdict;
}

/* On its older paths, InfluxDB 3 refuses the whole request, and gives the first line's message. */
static struct verdict read_refusal(struct span message, const json_t *data)
{
    struct verdict verdict = REFUSED;
    struct span skipped;

    if (!cut_at(&message, "line protocol parse failed: ", &skipped) ||
        reply_own_words(skipped).length < skipped.length)
        message = span_of(json_get_text(data, "error_message"));
    verdict.cause = read_line_cause(message);
    return verdict;
}

/* The message of a reply that was cut off, or that is not JSON. */
static struct span raw_message(struct span body)
{
    struct span skipped;

    if (span_strip_prefix(&body, "{\"code\":"))
        cut_at(&body, "\"message\":\"", &skipped);
    else
        span_strip_prefix(&body, "{\"error\":\"");
    return body;
}

static struct verdict read_bad_request(const struct http_reply *reply, uint64_t points)
{
    json_t *document = json_loadb(reply->body.data, reply->body.length, 0, NULL);
    const json_t *data = json_object_get(document, "data");
    const char *text = json_get_text_or(document, "message", json_get_string(document, "error"));
    const struct span message = text != NULL ? span_of(text) : raw_message(reply->body);
    const struct span words = before_quotations(message);
    struct verdict verdict;

    if (span_contains(words, "partial write"))
        verdict = read_partial_write(reply, message, data, points);
    else if (reply_contains_any(words, ABOUT_THE_TARGET))
        verdict = MISCONFIGURED;
    else if (reply_contains_any(words, ABOUT_THE_TRANSFER))
        verdict = (struct verdict){ACTION_RETRY, QUEUE_REFUSING};
    else
        verdict = read_refusal(message, data);
    if (verdict.cause == CAUSE_SCHEMA_LIMIT)
        verdict.advice = SCHEMA_ADVICE;
    json_decref(document);
    return verdict;
}

static bool is_bad_request(const struct http_reply *reply)
{
    return reply->status == STATUS_BAD_REQUEST || reply->status == STATUS_UNPROCESSABLE;
}

struct verdict influx_read_reply(const struct http_reply *reply, uint64_t points)
{
    const bool lacks_policy = reply->status == STATUS_SERVER_ERROR &&
                              span_contains(reply->body, "retention policy not found");
    struct verdict verdict = MISCONFIGURED;

    if (reply->status == STATUS_NO_CONTENT)
        verdict = (struct verdict){ACTION_DONE, QUEUE_OK};
    else if (!lacks_policy && !reply_read_failure(reply, &verdict) && is_bad_request(reply))
        verdict = read_bad_request(reply, points);
    verdict.retry_after = reply->retry_after;
    return verdict;
}

bool influx_reply_refuses_number(const struct http_reply *reply)
{
    return is_bad_request(reply) && span_contains(reply->body, "unable to parse '") &&
           span_contains(reply->body, "': invalid number");
}
