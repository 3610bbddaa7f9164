/*
 * The contract of the three interfaces. An inquiry is one question, which may take many requests.
 * An interface writes each request and reads each reply, and does no input or output itself.
 */
#pragma once

#include "collectors/ontap/api/row.h"
#include "collectors/ontap/api/schema.h"
#include "collectors/ontap/definitions/catalog.h"

#define ONTAP_REPLY_LIMIT (16 * MIB)

enum fault_kind {
    FAULT_BAD_REPLY,    /* cut off, malformed, or an error of no kind below */
    FAULT_UNREACHABLE,  /* no object would fare better */
    FAULT_UNAUTHORIZED, /* likewise, and asking again may lock the account */
    FAULT_SUSPENDED,    /* the whole interface is turned off */
    FAULT_FORBIDDEN,
    FAULT_MISSING,
    FAULT_BUSY,     /* ask for less, and later */
    FAULT_TOO_MUCH, /* ask for less */
};

struct ontap_fault {
    enum fault_kind kind;
    struct error error;
};

/* Whether a fault is one of the whole system rather than of an object. */
static inline bool fault_is_general(enum fault_kind kind)
{
    return kind == FAULT_UNREACHABLE || kind == FAULT_UNAUTHORIZED || kind == FAULT_SUSPENDED;
}

/* Whether it will last until someone changes the system. */
static inline bool fault_is_lasting(enum fault_kind kind)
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

struct inquiry;

/* One kind of question. */
struct exchange {
    /* Writes the next request. False if the answer is complete without one. */
    bool (*ask)(struct inquiry *inquiry, struct ontap_request *request);
    /* Reads its reply, and sets `finished` after the last. */
    bool (*read)(struct inquiry *inquiry, const struct ontap_reply *reply,
                 struct ontap_fault *fault);
};

struct ontap_interface {
    enum ontap_api api;
    struct exchange identify; /* fills `system` */
    struct exchange probe;  /* succeeds if counters can be had this way; not for the last choice */
    struct exchange tables; /* fills `names`; optional */
    struct exchange schema; /* fills `schema` */
    struct exchange lookup; /* passes the records of the source's lookup to `take` */
    struct exchange instances; /* fills `names`; only if `rows` needs them */
    struct exchange rows;      /* passes a row of `counters` for each instance to `take` */
};

extern const struct ontap_interface REST_INTERFACE;
extern const struct ontap_interface ZAPI_INTERFACE;
extern const struct ontap_interface KEYPERF_INTERFACE;

struct inquiry {
    /* The asker sets what the exchange needs. All of it is borrowed. */
    const struct exchange *exchange;
    struct ontap_system *system;
    const struct object_source *source;
    const char *table;
    struct schema *schema;
    const struct strlist *counters;
    struct strlist *names;
    bool (*take)(struct perf_row *row, void *owner, struct error *error);
    void *owner;
    size_t batch; /* the most instances to ask for at once; 0 for the usual number */

    /* Whoever makes the requests sets these. */
    const char *url;
    int64_t timeout;

    /* How far it has come. */
    bool finished;
    size_t step;
    char *cursor; /* the link or tag of the next page, or NULL */
    struct map cursors;
};

enum {
    USUAL_BATCH = 500 /* also the most that ZAPI takes */
};

/* For interfaces. */

/* The most instances to ask for at once. */
size_t inquiry_batch(const struct inquiry *inquiry);

/* Ends a page. Only a `cursor` that is NULL or has been followed before ends the listing. */
bool inquiry_turn_page(struct inquiry *inquiry, const char *cursor, struct ontap_fault *fault);

/* Adds to `names`. False past the limit. */
bool inquiry_add_name(struct inquiry *inquiry, const char *name, struct ontap_fault *fault);

/* Passes a row to `take`, and frees what it holds. */
bool inquiry_deliver(struct inquiry *inquiry, struct perf_row *row, struct ontap_fault *fault);

/* The kind of fault that an HTTP status and ONTAP's reason stand for. */
enum fault_kind fault_kind_of(int status, const char *reason);

/* Sets the fault for a refusal in a form that is not ONTAP's, and is false. */
bool fault_from_status(struct ontap_fault *fault, const struct ontap_reply *reply);

/* Replaces a text of a system with a copy of `value`. */
void ontap_system_set(char **text, const char *value);

/* For askers. */

/* Frees what the inquiry owns and leaves it zeroed. */
void inquiry_reset(struct inquiry *inquiry);

void ontap_system_free(struct ontap_system *system);
