/* Polling one OSD or MDS once a second, independently of every other. */
#pragma once

#include <errno.h>

#include "ceph/ops/op_history.h"
#include "ceph/overrides/config_override.h"
#include "probe/source/ceph/ceph_op.h"
#include "probe/source/ceph/coverage_counter.h"
#include "probe/source/ceph/daemon_log.h"
#include "probe/source/ceph/in_flight.h"
#include "probe/source/source.h"

struct daemon_set;

/* What differs between OSDs and MDSs. */
struct daemon_kind {
    const char *name;           /* also that of the counter group by which it is recognised */
    const char *counter;        /* of its clients' ops */
    const char *op_prefix;      /* of their descriptions; other ops are not counted */
    const char *replica_prefix; /* of the descriptions of replicas' copies, or NULL */
    bool counts_at_end;         /* the counter rises when an op ends, not when it starts */
    int64_t linger;             /* how late an op can enter the history */
    enum tunable duration;
    enum tunable size;

    /* Makes an event of an op, and returns what ceph_op_submit does. */
    bool (*offer)(const struct ceph_op *op, bool urgent);

    /* The rest is optional. `init` and `free` are for `kind_state`. */
    void (*init)(struct daemon *daemon);
    void (*free)(struct daemon *daemon);
    void (*on_counters)(struct daemon *daemon, const json_t *counters, bool first);
    bool (*needs_log)(const struct query *query); /* whether `on_log_line` is to be called */
    void (*on_log_line)(struct daemon *daemon, struct span line);
};

struct daemon {
    struct daemon_set *set;
    char *socket;
    char *name;
    void *kind_state;

    bool polled;      /* at least one poll has ended */
    bool recognised;  /* it has given the counters of the set's kind */
    bool needs_setup; /* it is new or has restarted, so its log and settings need attention */
    bool dumped;      /* its history has been read completely at least once */
    bool interrupted; /* it stopped answering in this interval */
    bool drained;
    struct error error; /* of the last poll; the text is empty while it answers */
    char *tuning_error;
    int64_t asked; /* monotonic time of a small request that is unanswered, or 0 */

    struct coverage_counter ops;
    struct coverage_counter caps;
    struct coverage_counter results; /* of the ops that were counted, those with a known result */
    int64_t since; /* wall times of the first and, after a stop, the last reading of its counters */
    int64_t until;

    struct op_history history;
    struct op_history in_flight_parser;
    struct in_flight stuck;      /* from the last complete dump */
    struct in_flight next_stuck; /* from the dump being read */
    struct daemon_log log;
    struct config_override override;
    struct asok_call *call;
    uv_timer_t *timer;
};

static inline bool daemon_has_failed(const struct daemon *daemon)
{
    return daemon->error.text[0] != '\0';
}

/* Whether it has exited and removed its socket, or is an MDS that has become a standby. */
static inline bool daemon_has_left(const struct daemon *daemon)
{
    return daemon->error.code == ENOENT;
}

/* Whether it is of the set's kind. One that has never given its counters is judged by its name. */
bool daemon_is_of_kind(const struct daemon *daemon);

/* Starts polling the socket. The polling ends by itself if the daemon is of another kind. */
struct daemon *daemon_new(struct daemon_set *set, const char *socket);

/* Whether it has kept a small request waiting for too long, although that has not timed out yet. */
bool daemon_is_overdue(const struct daemon *daemon);

/* Polls until all that the daemon has counted is seen or cannot be, then sets `drained`. */
void daemon_drain(struct daemon *daemon);

/* Releases its changed settings, and frees it. */
void daemon_free(struct daemon *daemon);
