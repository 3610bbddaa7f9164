/* Polling one daemon: its counters, then its op history, once a second. */
#pragma once

#include "base/loop.h"
#include "ceph/admin_socket.h"
#include "ceph/config_override.h"
#include "ceph/op_history.h"
#include "probe/source/source.h"

struct daemon;
struct daemon_set;

/* What sets OSDs and MDSs apart. */
struct daemon_kind {
    const char *name;    /* also of the group of counters by which it is recognised */
    const char *counter; /* of its clients' ops */
    /* of their descriptions; others, such as replicas' copies, are skipped */
    const char *op_prefix;
    bool counts_at_end; /* the counter rises when an op ends, not when it starts */
    int64_t linger;     /* how late an op can enter the history */
    enum tunable duration;
    enum tunable size;

    /* Makes an event of a description, and returns what source_offer does. */
    bool (*offer)(struct daemon *daemon, struct span description, int64_t latency, bool urgent);

    /* Optional, for what the kind keeps in `own`. */
    void (*meet)(struct daemon *daemon); /* it has been recognised, or has restarted */
    void (*poll)(struct daemon *daemon, const json_t *counters); /* NULL ones after a stop */
    void (*leave)(struct daemon *daemon);
};

/* A daemon's own count of something, beside what the probe saw of it. */
struct meter {
    uint64_t total; /* at the last reading */
    uint64_t fresh; /* counted, but not yet looked for */
    uint64_t expected;
    uint64_t seen;
    uint64_t carried; /* of `seen`, from the interval before */
};

struct daemon {
    struct daemon_set *set;
    char *socket;
    char *name;
    void *own;

    bool tried;      /* it has been asked at least once */
    bool recognised; /* it is of the watch's kind */
    bool dumped;     /* its history has been read whole at least once */
    bool faltered;   /* it stopped answering in this interval */
    bool drained;
    struct error problem; /* the text is empty while it answers */
    char *tuning_problem;
    char *caps_problem;

    struct meter ops;
    struct meter caps;
    int64_t since; /* wall times of the first and, after a stop, the last reading of its counters */
    int64_t until;
    struct op_history history;
    struct config_override overrides[TUNABLE_COUNT];
    struct asok_call *call;
    uv_timer_t *timer;
};

/* Starts polling the socket, unless it proves to be another kind's. */
struct daemon *daemon_new(struct daemon_set *set, const char *socket);

/* Polls until all that it has counted is seen or cannot be, then sets `drained`. */
void daemon_drain(struct daemon *daemon);

/* Changes one of its settings, if tune_history allows that. */
void daemon_tune(struct daemon *daemon, enum tunable tunable);

/* Puts its settings back, and frees it. */
void daemon_free(struct daemon *daemon);

/* Takes a reading of the daemon's count. The `first` only sets the baseline. */
void meter_read(struct meter *meter, const json_t *total, bool first);

/* Expects what has been read, once it has had its chance to be seen. */
void meter_settle(struct meter *meter);
