/* What a reply to a write means, in terms that are the same for every protocol. */
#pragma once

#include "line/parse.h"
#include "spool/ledger.h"

enum {
    VERDICT_NAME_SIZE = 256, /* a longer name is left out, which only makes narrowing slower */
};

enum action {
    ACTION_DONE,    /* every line is stored, except exactly `dropped` of them */
    ACTION_PARTIAL, /* some lines were dropped, and the reply does not prove which or how many */
    ACTION_SPLIT,   /* the request was refused, perhaps because of a single line */
    ACTION_SHRINK,  /* the request was too large */
    ACTION_RESEND,  /* the protocol has learnt how to encode for this server: send it again */
    ACTION_RETRY,   /* the request failed: back off, and if it keeps failing, send it in parts */
    ACTION_YIELD,   /* the server takes nothing now: back off, and never send it in parts */
    ACTION_WAIT,    /* the request never reached the server: back off */
};

/* Why a partial write dropped lines. A reply names one cause, even if there were several. */
enum cause {
    CAUSE_UNKNOWN,
    CAUSE_TOO_OLD,
    CAUSE_FIELD_TYPE,     /* with `measurement`, `field` and `type` */
    CAUSE_TAG_LIMIT,      /* with `measurement` */
    CAUSE_SERIES_LIMIT,   /* every new series in the request is refused if one does not fit */
    CAUSE_OUT_OF_ORDER,   /* nothing is stored, since some line is older than its series' newest */
    CAUSE_BEFORE_HORIZON, /* nothing is stored, since the oldest line is too old for any series */
};

struct verdict {
    enum action action;
    enum queue_state state;  /* of the endpoint, if all requests get this reply */
    int64_t retry_after;     /* the wait that the server asked for, or 0 */
    const char *reason;      /* static text to report in place of the reply, or NULL */
    uint64_t omitted_fields; /* for ACTION_DONE: fields that the request could not carry */

    /*
     * For ACTION_PARTIAL, `dropped` is a lower bound, or 0 if the reply gives none. So it proves
     * something only when it equals the number of lines.
     */
    uint64_t dropped;
    enum cause cause;
    char measurement[VERDICT_NAME_SIZE]; /* without escapes; empty if the reply names none */
    char field[VERDICT_NAME_SIZE];
    enum field_type type; /* that the field has in the request */
};

/* Whether lines may be quarantined for this reply, once the endpoint has accepted others. */
static inline bool verdict_refuses(const struct verdict *verdict)
{
    return verdict->action == ACTION_SPLIT || verdict->action == ACTION_SHRINK;
}
