#include "send/verdict.h"

#include <ctype.h>

enum {
    STATUS_NO_CONTENT = 204,
    STATUS_BAD_REQUEST = 400,
    STATUS_REQUEST_TIMEOUT = 408,
    STATUS_TOO_LARGE = 413,
    STATUS_UNPROCESSABLE = 422,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_SERVER_ERROR = 500,
    STATUS_UNAVAILABLE = 503,
};

/* InfluxDB 3 lists no more bad lines than this, so a full list does not give their number. */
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
    "missing field `db`",
    NULL,
};
static const char *const ABOUT_THE_TRANSFER[] = {"gzip", "unexpected EOF", NULL};
static const char *const ABOUT_RETENTION[] = {"beyond retention", "outside retention", NULL};

/* Where a server starts to quote the data, which may hold any of the phrases above. */
static const char *const QUOTATIONS[] = {
    "unable to parse", "failed to parse", "input field", "measurement=", "\"data\"", NULL,
};

static const char *find(struct span text, const char *phrase)
{
    return memmem(text.data, text.length, phrase, strlen(phrase));
}

/* VictoriaMetrics starts by quoting the request's URL, with its org, bucket and database. */
static struct span after_quoted_url(struct span body)
{
    const char *url = find(body, "requestURI: ");
    const char *end = url != NULL ? find(span_between(url, span_end(body)), "; ") : NULL;

    return end != NULL ? span_between(end, span_end(body)) : body;
}

static struct span own_words(struct span body)
{
    body = after_quoted_url(body);
    for (const char *const *start = QUOTATIONS; *start != NULL; start++) {
        const char *found = find(body, *start);
        if (found != NULL)
            body = span_between(body.data, found);
    }
    return body;
}

static bool says_any(struct span words, const char *const *phrases)
{
    while (*phrases != NULL && !span_contains(words, *phrases))
        phrases++;
    return *phrases != NULL;
}

/* Counts a phrase, and leaves `text` behind the last one. */
static uint64_t skip_all(struct span *text, const char *phrase)
{
    uint64_t count = 0;

    for (const char *found; (found = find(*text, phrase)) != NULL; count++)
        *text = span_between(found + strlen(phrase), span_end(*text));
    return count;
}

static uint64_t count_of(struct span text, const char *phrase)
{
    return skip_all(&text, phrase);
}

static uint64_t stated_drop(struct span body)
{
    uint64_t dropped = 0;
    size_t digits = 0;

    if (skip_all(&body, "dropped=") == 0)
        return 0;
    while (digits < body.length && isdigit((unsigned char)body.data[digits]))
        digits++;
    return span_to_u64((struct span){body.data, digits}, &dropped) ? dropped : 0;
}

/* Where the reply does not tell how much was dropped, smaller parts will. */
static struct verdict on_partial_write(const struct http_reply *reply, struct span words)
{
    const uint64_t listed = count_of(reply->body, "\"line_number\"");
    const uint64_t unparsed = count_of(reply->body, "unable to parse '");
    const uint64_t stated = stated_drop(reply->body);

    if (reply->outcome == HTTP_TOO_LARGE || listed >= LISTED_LINES_LIMIT)
        return REFUSED;
    return (struct verdict){
        .action = ACTION_DONE,
        .dropped = MAX(MAX(stated, stated + unparsed + listed), 1),
        .loss = says_any(words, ABOUT_RETENTION) ? LOSS_TOO_OLD : LOSS_REJECTED,
    };
}

static struct verdict on_bad_request(const struct http_reply *reply)
{
    const struct span words = own_words(reply->body);

    if (span_contains(words, "max-series-per-database"))
        return REFUSED; /* called a partial write, but known series are dropped too */
    if (span_contains(words, "partial write"))
        return on_partial_write(reply, words);
    if (says_any(words, ABOUT_THE_TARGET))
        return MISCONFIGURED;
    if (says_any(words, ABOUT_THE_TRANSFER))
        return (struct verdict){ACTION_RETRY, QUEUE_REFUSING};
    return REFUSED;
}

struct verdict verdict_on(const struct http_reply *reply)
{
    const int status = reply->status;

    if (status == STATUS_NO_CONTENT)
        return (struct verdict){ACTION_DONE, QUEUE_OK};
    if (status == STATUS_TOO_LARGE)
        return (struct verdict){ACTION_SHRINK, QUEUE_REFUSING};
    if (status == STATUS_TOO_MANY_REQUESTS || status == STATUS_UNAVAILABLE)
        return (struct verdict){ACTION_YIELD, QUEUE_OVERLOADED};
    if (reply->outcome == HTTP_UNREACHABLE)
        return (struct verdict){ACTION_WAIT, QUEUE_UNREACHABLE};
    if (reply->outcome == HTTP_TIMED_OUT || reply->outcome == HTTP_BROKEN)
        return (struct verdict){ACTION_RETRY, QUEUE_UNREACHABLE};
    if (status >= STATUS_SERVER_ERROR && span_contains(reply->body, "retention policy not found"))
        return MISCONFIGURED;
    if (status >= STATUS_SERVER_ERROR || status == STATUS_REQUEST_TIMEOUT)
        return (struct verdict){ACTION_RETRY, QUEUE_OVERLOADED};
    if (status == STATUS_BAD_REQUEST || status == STATUS_UNPROCESSABLE)
        return on_bad_request(reply);
    return MISCONFIGURED;
}

bool verdict_refuses(struct verdict verdict)
{
    return verdict.action == ACTION_SPLIT || verdict.action == ACTION_SHRINK;
}
