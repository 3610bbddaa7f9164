/* What a reply to a write means. docs/delivery.md has the table. */
#pragma once

#include "http/client.h"
#include "spool/ledger.h"

enum action {
    ACTION_DONE,   /* the endpoint has all that it will ever take of this data */
    ACTION_WAIT,   /* the endpoint saw nothing: keep the data and back off */
    ACTION_YIELD,  /* the same, but now and then see whether other data passes */
    ACTION_RETRY,  /* the same, and if it persists, see whether parts of this data pass */
    ACTION_SHRINK, /* too large: send less at a time */
    ACTION_SPLIT,  /* refused: find the lines at fault */
};

struct verdict {
    enum action action;
    enum queue_state state; /* what it says of the endpoint, if all data gets it */
    uint64_t dropped;       /* points that a partial write left out */
    enum loss loss;         /* and why */
};

/* Judges a reply by its outcome, status and body alone. */
struct verdict verdict_on(const struct http_reply *reply);

/* Whether the data may be set aside, should it keep getting this while other data is accepted. */
bool verdict_refuses(struct verdict verdict);
