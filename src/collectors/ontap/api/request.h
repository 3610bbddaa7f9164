/*
 * The contract of the three interfaces. A query, such as for a schema, may take many requests.
 * An interface writes each request and reads each reply, and does no input or output itself.
 */
#pragma once

#include "collectors/ontap/api/row.h"
#include "collectors/ontap/api/schema.h"
#include "collectors/ontap/definitions/catalog.h"

#define ONTAP_REPLY_LIMIT (16 * MIB)
#define COUNTER_TABLES_PATH "/api/cluster/counter/tables"

enum fault_kind {
    FAULT_BAD_REPLY,    /* cut off, malformed, or an error of no kind below */
    FAULT_UNREACHABLE,  /* every other object would fail as well */
    FAULT_UNAUTHORIZED, /* likewise, and asking again may lock the account */
    FAULT_SUSPENDED,    /* the whole interface is turned off */
    FAULT_FORBIDDEN,
    FAULT_MISSING,
    FAULT_BUSY,      /* ask for less, and later */
    FAULT_TOO_LARGE, /* ask for less */
};

struct ontap_fault {
    enum fault_kind kind;
    bool timed_out; /* one way to be FAULT_BUSY */
    struct error error;
};

/* Whether a fault is one of the whole system rather than of an object. */
static inline bool fault_is_system_wide(enum fault_kind kind)
{
    return kind == FAULT_UNREACHABLE || kind == FAULT_UNAUTHORIZED || kind == FAULT_SUSPENDED;
}

/* Whether it will last until someone changes the system. */
static inline bool fault_is_permanent(enum fault_kind kind)
{
    return kind == FAULT_FORBIDDEN || kind == FAULT_MISSING;
}

/* Sets a fault and is false. */
#define fail_as(fault, fault_kind, ...) \
    ((fault)->kind = (fault_kind), fail(&(fault)->error, __VA_ARGS__))

/* What a system says of itself. */
struct ontap_system {
    char *name;
    char *version;
    bool is_7mode;
};

struct ontap_request {
    struct buf path; /* with its query */
    struct buf body; /* empty for a GET */
};

struct ontap_reply {
    int status;
    struct span body;
    int64_t mono; /* when it came */
};

/* A collection of records: a REST path, or a ZAPI call. All of it is borrowed. */
struct listing {
    const char *name;
    const struct strlist *properties; /* to read from each record */
    const struct strlist *filter;     /* empty, or a property and the values that it may have */
    bool all_fields;                  /* ask for the system's default fields, not for each one */
};

struct api_query;
struct record_parser;
struct rest_page;

/* One kind of query. */
struct query_type {
    /* Writes the next request. False if the answer is complete without one. */
    bool (*build_request)(struct api_query *query, struct ontap_request *request);
    /* Reads its reply, and sets `finished` after the last. */
    bool (*read)(struct api_query *query, const struct ontap_reply *reply,
                 struct ontap_fault *fault);
    /* If not NULL, a successful reply may be passed to rest_page_feed as it arrives. */
    const struct record_parser *parser;
};

struct ontap_interface {
    enum ontap_api api;
    const char *why_absent;     /* NULL, unless this build leaves it out */
    struct query_type identify; /* fills `system` */
    struct query_type probe; /* succeeds if counters can be had this way; not for the last choice */
    struct query_type tables;    /* fills `names`; optional */
    struct query_type schema;    /* fills `schema` */
    struct query_type listing;   /* passes the records of `listing` to `on_row` */
    struct query_type instances; /* fills `names`; only if `rows` needs them */
    struct query_type rows;      /* passes a row of `counters` for each instance to `on_row` */
};

extern const struct ontap_interface REST_INTERFACE;
extern const struct ontap_interface ZAPI_INTERFACE;
extern const struct ontap_interface KEYPERF_INTERFACE;

struct api_query {
    /* The caller sets what the query type needs. All of it is borrowed. */
    const struct query_type *type;
    struct ontap_system *system;
    const struct object_source *source;
    const char *table;
    struct listing listing; /* for that query type, and for KeyPerf's rows */
    struct schema *schema;
    const struct strlist *counters;
    struct strlist *names;
    bool (*on_row)(struct perf_row *row, void *owner, struct error *error);
    void *owner;
    size_t batch;    /* the most instances to ask for at once; 0 for the default */
    int64_t timeout; /* of each request; 0 for that of the settings */

    /* Whoever makes the requests sets this. */
    const char *url;

    /* Progress. */
    bool finished;
    size_t step;
    char *cursor; /* the link or tag of the next page, or NULL */
    struct map cursors;
    struct rest_page *page;        /* the reply that is arriving, or NULL */
    struct strlist unknown_fields; /* of the listing: those that the system has refused */
};

enum {
    DEFAULT_BATCH_SIZE = 500 /* also the most that ZAPI takes */
};

/* For interfaces. */

/* The most instances to ask for at once. */
size_t query_batch_size(const struct api_query *query);

/* Ends a page. Only a `cursor` that is NULL or has been followed before ends the listing. */
bool query_next_page(struct api_query *query, const char *cursor, struct ontap_fault *fault);

/* Adds to `names`. False past the limit. */
bool query_add_name(struct api_query *query, const char *name, struct error *error);

/* Passes a row to `on_row`, which may take what it holds. */
bool query_deliver(struct api_query *query, struct perf_row *row, struct error *error);

/* The kind of fault that an HTTP status and ONTAP's reason stand for. */
enum fault_kind fault_kind_of(int status, const char *reason);

/* Sets the fault for a refusal in a form that is not ONTAP's, and is false. */
bool fault_from_status(struct ontap_fault *fault, const struct ontap_reply *reply);

/* Replaces a text of a system with a copy of `value`. */
void ontap_system_set(char **text, const char *value);

/* For callers. */

/* Frees what the query owns and leaves it zeroed. */
void query_reset(struct api_query *query);

void ontap_system_free(struct ontap_system *system);
