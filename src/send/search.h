/*
 * A search sends the lines of one job, in as many requests as it takes to prove the fate of each.
 * What a reply proves depends on the kind of store, so each protocol brings a search of its own.
 * A search does no input or output, and knows nothing of queues or of waiting.
 */
#pragma once

#include "base/clock.h"
#include "send/outcome.h"

/* Which lines must arrive in the order in which they were published. */
enum line_order {
    KEEP_NO_ORDER,
    KEEP_POINT_ORDER,  /* those with one series and timestamp, of which the last wins */
    KEEP_SERIES_ORDER, /* those of one series */
};

/* What these point to must outlive the search. */
struct search_input {
    struct span text;        /* spooled lines */
    struct outcome *outcome; /* started on them. The search leaves those with FATE_HELD alone */
    enum line_order order;
    struct instant now;
};

/* How things stand when a request is chosen, or when its reply comes. */
struct search_context {
    struct instant now;
    size_t max_size;     /* of a request */
    bool more_follows;   /* the queue has further files */
    bool endpoint_works; /* it has accepted data since these lines first failed */
    bool may_refuse;     /* and since they were first refused, so a refusal of one line is proof */
};

enum search_step {
    SEARCH_SEND, /* the protocol's `encode` gives the request */
    SEARCH_WAIT, /* for the endpoint's other queue; ask again soon */
    SEARCH_OVER, /* lines may still be pending, but more requests would not settle them now */
};

/* The start of each kind of search. The policy reads the members, and calls the functions. */
struct search {
    enum search_step (*next)(struct search *search, const struct search_context *context);

    /* Takes the verdict on that request, unless it is ACTION_RESEND. `reply` is the text to report.
     */
    void (*learn)(struct search *search, const struct verdict *verdict, const char *reply,
                  const struct search_context *context);

    void (*free)(struct search *search);

    size_t request_size; /* of the request that `next` chose; 0 if it only asks a question */
    bool is_divisible;   /* a lower `max_size` would make that request smaller */
    size_t series_count;
    bool
        keeps_place; /* after an error it can go on where it was, at less cost than starting anew */
    bool must_go_on; /* it is finding out what a new search could not, such as if a request arrived
                      */
};
