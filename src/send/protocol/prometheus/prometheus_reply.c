/*
 * Each server words its refusals in a form of its own, and the form also tells what became of the
 * other samples: Prometheus stores none of a refused request, and the others store all that they
 * can. A refusal in no known form proves nothing but that it is one.
 *
 * A reply may quote the data, and the data may hold any phrase. So only the text before the first
 * quotation is read.
 */
#include "send/protocol/prometheus/prometheus_reply.h"

#include "send/protocol/reply.h"

/* Versions before 2.50 give this refusal the status 500. */
#define PROMETHEUS_TOO_OLD "too old sample"

struct phrase {
    const char *text;
    enum cause cause;
};

/* Prometheus says this and no more, except for the values of a duplicate. */
static const struct phrase PROMETHEUS[] = {
    {"out of bounds", CAUSE_TOO_OLD},
    {PROMETHEUS_TOO_OLD, CAUSE_TOO_OLD},
    {"out of bounds: timestamp is too far in the future", CAUSE_TOO_NEW},
    {"out of order sample", CAUSE_OUT_OF_ORDER},
    {0},
};
#define PROMETHEUS_DUPLICATE "duplicate sample for timestamp"

/* These follow the names of the tenant and the replica. The first row that fits applies. */
static const struct phrase STORES_IN_PART[] = {
    /* Cortex */
    {"err: out of bounds", CAUSE_TOO_OLD},
    {"err: too old sample", CAUSE_TOO_OLD},
    {"timestamp too old: ", CAUSE_TOO_OLD},
    {"timestamp too new: ", CAUSE_TOO_NEW},
    {"err: out of order sample", CAUSE_OUT_OF_ORDER},
    {"err: duplicate sample for timestamp", CAUSE_DUPLICATE},
    {"label name too long", CAUSE_BAD_SERIES},
    {"label value too long", CAUSE_BAD_SERIES},
    {"labels size bytes exceeded", CAUSE_BAD_SERIES},
    {"series has too many labels", CAUSE_BAD_SERIES},
    {"sample invalid ", CAUSE_BAD_SERIES},
    {"series limit of ", CAUSE_BAD_SERIES}, /* also Mimir */

    /* Mimir, whose id comes after the quotation in some messages */
    {"err-mimir-sample-timestamp-too-old", CAUSE_TOO_OLD},
    {"err-mimir-too-far-in-past", CAUSE_TOO_OLD},
    {"a sample whose timestamp is too far in the past", CAUSE_TOO_OLD},
    {"a sample whose timestamp is older than", CAUSE_TOO_OLD},
    {"err-mimir-too-far-in-future", CAUSE_TOO_NEW},
    {"a sample whose timestamp is too far in the future", CAUSE_TOO_NEW},
    {"err-mimir-sample-out-of-order", CAUSE_OUT_OF_ORDER},
    {"err-mimir-sample-duplicate-timestamp", CAUSE_DUPLICATE},
    {"received a series ", CAUSE_BAD_SERIES},
    {"received an info series ", CAUSE_BAD_SERIES},

    /* Thanos, which names every cause, each as "add N samples: ..." */
    {" samples: out of bounds", CAUSE_TOO_OLD},
    {" samples: too old sample", CAUSE_TOO_OLD},
    {" samples: out of order sample", CAUSE_OUT_OF_ORDER},
    {" samples: duplicate sample for timestamp", CAUSE_DUPLICATE},
    {0},
};

static struct verdict refusal(enum cause cause, enum others others)
{
    return (struct verdict){ACTION_SPLIT, QUEUE_REFUSING, .cause = cause, .others = others};
}

static struct verdict read_refusal(struct span message)
{
    const struct span words = reply_own_words(message);
    struct span rest = message;

    for (const struct phrase *phrase = PROMETHEUS; phrase->text != NULL; phrase++)
        if (span_is(message, phrase->text))
            return refusal(phrase->cause, OTHERS_NOT_STORED);
    if (span_strip_prefix(&rest, PROMETHEUS_DUPLICATE))
        return refusal(CAUSE_DUPLICATE, OTHERS_NOT_STORED);
    for (const struct phrase *phrase = STORES_IN_PART; phrase->text != NULL; phrase++)
        if (span_contains(words, phrase->text))
            return refusal(phrase->cause, OTHERS_STORED);
    return refusal(CAUSE_UNKNOWN, OTHERS_UNKNOWN);
}

/* VictoriaMetrics quotes the client's address and the URL before its own words. */
static bool is_about_the_path(struct span message)
{
    struct span rest = message;

    return span_contains(span_strip_prefix(&rest, "remoteAddr: ") ? rest : reply_own_words(message),
                         "unsupported path");
}

/* A receiver sends no page with a success, and a proxy that wants a login does. */
static struct verdict read_success(const struct http_reply *reply, struct span message)
{
    /* Older versions of Cortex spell the last word "mach". */
    if (reply->status == STATUS_ACCEPTED && span_strip_prefix(&message, "replicas did not ma"))
        return (struct verdict){ACTION_DROPPED, QUEUE_OK,
                                .advice = "the server keeps the points of another replica"};
    if (span_contains(message, "<"))
        return (struct verdict){ACTION_YIELD, QUEUE_MISCONFIGURED};
    return (struct verdict){ACTION_DONE, QUEUE_OK};
}

struct verdict prometheus_read_reply(const struct http_reply *reply)
{
    const struct span message = span_trim(reply->body);
    const bool is_whole = reply->outcome == HTTP_ANSWERED;
    struct verdict verdict;

    if (is_whole && reply->status / 100 == 2)
        return read_success(reply, message);
    if (is_whole && reply->status == STATUS_SERVER_ERROR && span_is(message, PROMETHEUS_TOO_OLD))
        return refusal(CAUSE_TOO_OLD, OTHERS_NOT_STORED);
    if (reply_read_failure(reply, &verdict))
        return verdict;
    if ((reply->status == STATUS_BAD_REQUEST || reply->status == STATUS_CONFLICT ||
         reply->status == STATUS_UNPROCESSABLE) &&
        !is_about_the_path(message))
        return read_refusal(message);
    return (struct verdict){ACTION_YIELD, QUEUE_MISCONFIGURED, reply->retry_after};
}
