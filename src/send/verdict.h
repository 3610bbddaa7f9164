/* What a reply to a write proves, in terms that are the same for every protocol. */
#pragma once

#include "line/parse.h"
#include "spool/queue/ledger.h"

enum {
    VERDICT_NAME_SIZE = 256, /* a longer name is left out, which only makes narrowing slower */
};

enum action {
    /* The server has judged the lines. */
    ACTION_DONE,    /* every line is stored */
    ACTION_DROPPED, /* every line is dropped, for `cause` */
    ACTION_PARTIAL, /* some lines were dropped, for `cause` */
    ACTION_SPLIT,   /* the request was refused, perhaps because of a single line */
    ACTION_SHRINK,  /* the request was too large */

    /* The reply says nothing about the lines. */
    ACTION_RESEND,   /* the protocol has learnt how to encode for this server: send it again */
    ACTION_RETRY,    /* the request failed: back off, and if it keeps failing, send it in parts */
    ACTION_YIELD,    /* the server takes nothing now: back off, and never send it in parts */
    ACTION_THROTTLE, /* the same because of a rate limit, so nothing was stored */
    ACTION_WAIT,     /* the request never reached the server: back off */
};

/* Why lines were not stored. A reply names one cause, even if there were several. */
enum cause {
    CAUSE_UNKNOWN,
    CAUSE_TOO_OLD,
    CAUSE_TOO_NEW,
    CAUSE_FIELD_TYPE,   /* with `measurement`, `field` and `type` */
    CAUSE_TAG_LIMIT,    /* with `measurement` */
    CAUSE_SERIES_LIMIT, /* every new series in the request is refused if one does not fit */
    CAUSE_SCHEMA_LIMIT, /* too many columns or tables */
    CAUSE_BAD_SERIES,   /* the server takes no sample of some series */
    CAUSE_OUT_OF_ORDER, /* some sample is older than the newest of its series */
    CAUSE_DUPLICATE,    /* some sample has the time of that newest, and another value */
};

/* What became of the other lines of a request that was refused. */
enum others {
    OTHERS_UNKNOWN,
    OTHERS_NOT_STORED,
    OTHERS_STORED, /* all that were not at fault themselves */
};

/* A line that a reply names as dropped. */
struct dropped_line {
    uint64_t index; /* in the request, from 0 */
    enum cause cause;
};

struct verdict {
    enum action action;
    enum queue_state state; /* of the endpoint, if all requests get this reply */
    int64_t retry_after;    /* the wait that the server asked for, or 0 */
    bool was_repeated;      /* the HTTP client sent the request twice, and the first got no reply */
    const char *advice;     /* static text to report in front of the reply, or NULL */

    enum cause cause;
    enum others others;
    char measurement[VERDICT_NAME_SIZE]; /* without escapes; empty if the reply names none */
    char field[VERDICT_NAME_SIZE];
    enum field_type type; /* that the field has in the request */

    /*
     * For ACTION_PARTIAL, how many lines were dropped. It is a lower bound, or 0 if the reply gives
     * none, and so proves something only when it equals the number of lines. But if `listed` is not
     * NULL it is exact, and that has each of them, in rising order. Free it with verdict_free.
     */
    uint64_t dropped;
    struct dropped_line *listed;
};

static inline void verdict_free(struct verdict *verdict)
{
    free(verdict->listed);
    verdict->listed = NULL;
}

/* Whether the request failed in a way that says nothing about its lines. */
static inline bool verdict_is_error(const struct verdict *verdict)
{
    return verdict->action > ACTION_RESEND;
}

/* Whether lines may be quarantined for this reply, once the endpoint has accepted others. */
static inline bool verdict_refuses(const struct verdict *verdict)
{
    return verdict->action == ACTION_SPLIT || verdict->action == ACTION_SHRINK;
}
