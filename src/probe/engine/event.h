/* The events that sources produce, and the plugins that derive attributes from them. */
#pragma once

#include "base/error.h"
#include "base/lookup.h"
#include "base/span.h"

struct probe_context;

#define LATENCY_UNKNOWN INT64_C(-1)

enum outcome {
    OUTCOME_UNKNOWN, /* the source does not report one for this operation */
    OUTCOME_SUCCEEDED,
    OUTCOME_FAILED,
};

/* One operation. */
struct event {
    uint32_t ops; /* 1, or 0 for another kind of event, such as the issue of a cap */
    uint32_t cap_issues;
    uint64_t read_bytes;
    uint64_t write_bytes;
    int64_t latency; /* or LATENCY_UNKNOWN */
    enum outcome outcome;
    bool urgent;     /* it cannot be held any longer, so no plugin may answer LOOKUP_PENDING */
    bool incomplete; /* little is known of it, so it meets conditions on attributes that it lacks */
    const void *detail; /* the source's own record, which its plugins read */
};

enum attribute_type {
    ATTRIBUTE_TEXT,
    ATTRIBUTE_NUMBER,
    ATTRIBUTE_DURATION, /* a number of nanoseconds; a bare operand is in milliseconds */
};

/* An attribute of one event. Its text needs to last only until the next call of any `derive`. */
struct datum {
    int64_t number;
    struct span text;  /* any bytes but NUL */
    struct span alias; /* optional: a second spelling that `=` accepts, such as a pool's id */
};

/* Something that events can be filtered and grouped by. */
struct attribute {
    const char *name;
    enum attribute_type type;
    /* `state` is the plugin's, and `datum` is zeroed. */
    enum lookup (*derive)(void *state, const struct event *event, struct datum *datum);
    const char *const *words; /* optional: all the texts that it can have; ends in NULL */
    const char *prefix;       /* optional: what may precede a number in an operand, as in "osd.3" */
};

/* A set of attributes. It is opened and called only if the query names one of them. */
struct plugin {
    const struct attribute *attributes; /* ends in a zeroed row */

    /* All optional. `state` is this large and zeroed; `close` follows a failed `open` too. */
    size_t state_size;
    bool (*open)(void *state, const struct probe_context *context, struct error *error);
    void (*close)(void *state);
};

/* `latency` and `errors`, for conditions. Every source has these without listing them. */
extern const struct plugin COMMON_PLUGIN;

/* `size`: the bytes read and written. For a source that has no size of its own. */
extern const struct plugin SIZE_PLUGIN;
