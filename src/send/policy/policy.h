/*
 * The sender's policy: which files go next, when, and how many jobs run at once. It has no input,
 * output or clock of its own. Its driver asks policy_next for a step, does it, and reports the
 * result. send/sender.c drives it with files and sockets, and the unit tests with a simulation.
 *
 * Jobs take their files from the lanes of send/policy/worklist.h:
 *
 * - Collectors' files go from the newest end and the oldest by turns, so that after an outage
 *   dashboards are live at once. Several such jobs may run side by side.
 * - Files in sequence go oldest first, one job at a time, beside those. With `all_in_sequence`
 *   this is the only lane.
 * - What keeps failing goes to the retry queue, which has one job, so that it holds up nothing
 *   else. A later line that would overwrite one of its points is held back, and follows it there.
 */
#pragma once

#include "send/policy/job.h"
#include "send/policy/recent_losses.h"
#include "send/policy/throughput.h"
#include "send/protocol/protocol.h"

enum {
    MAX_SIDE_BY_SIDE = 4,               /* jobs for the files that may go in any order */
    POLICY_JOBS = MAX_SIDE_BY_SIDE + 3, /* with the sequence's, one read ahead, and the retry job */
};

enum step_kind {
    STEP_READ, /* read the job's files, as text if `by_lines`, and call policy_read */
    STEP_SEND, /* send the files, or the search's request if `by_lines`, and call job_take_reply */
    STEP_FINISH, /* apply the job's outcome to the queue, and call policy_finished */
    STEP_WAIT,   /* until `until`, a reply, or a listing */
};

struct step {
    enum step_kind kind;
    struct job *job;
    int64_t until; /* monotonic; INT64_MAX if no time is due */
};

struct policy_options {
    struct protocol_session *session; /* must outlive the policy */
    bool all_in_sequence;             /* each series must arrive in order */
    int64_t timeout;
    uint64_t seed; /* for the random part of each wait */
    struct instant now;

    /* The state that an earlier run left, which holds until a request succeeds. */
    enum queue_state state;
    const char *error;
};

struct policy {
    bool needs_listing; /* for the driver to read: files were given back, or were not there */

    struct protocol_session *session;
    struct job jobs[POLICY_JOBS];
    struct worklist worklist;
    struct endpoint_health health;
    struct request_size sizing;
    enum lane end;                /* LANE_NEWEST or LANE_OLDEST, whichever is next */
    size_t max_files[LANE_COUNT]; /* for the next job: 1 after a failure, to find a bad file */
    bool may_read_ahead;
    bool stopping;
    bool listing_failed;

    char hold_reason[LEDGER_TEXT_SIZE];
    struct recent_losses losses;
    uint64_t removed; /* points that have left the queue */
    struct throughput throughput;
};

/* How the queue is doing. */
struct policy_report {
    enum queue_state state;
    const char *error;      /* "" if there is none; valid until the policy is next called */
    int64_t retry_at;       /* the end of the wait after a failure, or 0 */
    uint64_t incoming_rate; /* points an hour while a backlog is being sent, or 0 */
    uint64_t sending_rate;
};

/* What reading a job's files gave. The policy takes `files` and `lines`. */
struct job_contents {
    struct batch_list files;  /* those that were there and intact */
    struct line_range *lines; /* of each of them, one range after the other from 0 */
    size_t size;
    struct span text;  /* if the job is `by_lines`. It must last until policy_finished */
    const char *error; /* NULL unless the disk failed */
};

/* A file that holds some of a finished job's pending lines: one of its own, or a new one. */
struct remainder {
    struct batch batch;
    struct line_range lines;
};

/* What finishing a job has left in the queue. */
struct job_result {
    struct remainder *remainders; /* oldest first */
    size_t count;
    size_t capacity;
    const char *error; /* NULL unless the disk failed */
};

/* Sets up a policy, which must not be moved afterwards, and frees it. */
void policy_init(struct policy *policy, const struct policy_options *options);
void policy_free(struct policy *policy);

/* Takes a listing. `discarded` is the running total of points that the spool's limits removed. */
void policy_listing(struct policy *policy, const struct queue_listing *listing, uint64_t discarded,
                    int64_t now);

/* Reports that the queue could not be listed. */
void policy_listing_failed(struct policy *policy, const char *error, int64_t now);

/* Whether a new listing could start a job at once. */
bool policy_wants_files(const struct policy *policy, int64_t now);

/* The next thing to do. */
struct step policy_next(struct policy *policy, struct instant now);

/* The results of STEP_READ and STEP_FINISH. */
void policy_read(struct policy *policy, struct job *job, struct job_contents *contents,
                 struct instant now);
void policy_finished(struct policy *policy, struct job *job, const struct job_result *result,
                     int64_t now);

/* Reports that a job's last request is out, so that there is time to read the next job. */
void policy_read_ahead(struct policy *policy);

/* Ends every back-off. With `by_operator`, also a wait or a size limit that the server asked for.
 */
void policy_wake(struct policy *policy, bool by_operator);

/* Starts no further request, and has each job finish once its reply has come. */
void policy_wind_down(struct policy *policy);

/* The same for a driver that has cancelled the requests under way. */
void policy_stop(struct policy *policy);

/* Whether there is nothing to do at once: no job and no waiting file, or the endpoint is failing.
 */
bool policy_is_idle(const struct policy *policy, int64_t now);

/* Whether the queue has nothing to send, now or after a wait. */
bool policy_is_empty(const struct policy *policy);

struct policy_report policy_report(const struct policy *policy, int64_t now);
