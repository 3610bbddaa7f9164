/*
 * The sender's policy: what goes next, how much, when, and how many requests at once. It is one
 * state machine with no input, output or clock of its own. Its driver asks policy_next for a step,
 * does it, and reports the result. send/sender.c drives it with files and sockets, and
 * tests/unit/test_policy.c with a simulation. Every `now` is monotonic time, above 0.
 *
 * The unit of work is a job: some files that are sent, and leave the queue, together.
 *
 *                      +--------- its lines are needed ---------+
 *                      v                                        |
 *     JOB_FREE --> JOB_READ --> JOB_READY --> JOB_SENDING ------+--> JOB_FINISH --> JOB_FREE
 *                                   ^                           |
 *                                   +------ its next part ------+
 *
 * A healthy job is one request, and its files are never inflated. A job is sent by lines instead,
 * through send/bisect.h, if it fails in part, if it is too large, or while a fault is known. When
 * it ends, the lines whose fate is proved are counted, and the others replace its files in the
 * queue.
 *
 * A job that needs a long search becomes the retry job, of which there is one. Other such files
 * wait for it in the retry queue. So fresh data always has a job of its own. With `ordered` there
 * is only ever one job, and nothing overtakes it.
 */
#pragma once

#include "base/backoff.h"
#include "send/backlog.h"
#include "send/bisect.h"
#include "send/request_size.h"
#include "send/throughput.h"

enum {
    POLICY_JOBS = 5,      /* the retry job, and four others */
    JOB_MAX_FILES = 1000, /* the kernel keeps a file's locks in a list, so many more are slow */
};

enum job_state {
    JOB_FREE,
    JOB_READ,
    JOB_READY,
    JOB_SENDING,
    JOB_FINISH,
};

/* Why a job is in JOB_FINISH. */
enum job_ending {
    ENDED_COMPLETE,
    ENDED_PAUSED,     /* to record its progress, or because the sender must wait or stop */
    ENDED_UNRESOLVED, /* lines keep failing, and more requests would not settle them now */
    ENDED_FAILED,     /* the endpoint or the disk failed */
    ENDED_SUSPECT,    /* its one file seems to be the cause of its failure */
};

struct job {
    /* For the driver to read. */
    enum job_state state;
    struct batch_list files; /* oldest first */
    bool by_lines;
    struct bisection bisection; /* if `by_lines` */
    struct outcome outcome;
    uint64_t points; /* that were read, and that the endpoint's filter passes */

    bool is_retry;
    enum backlog_end end;
    struct failure_marks marks;
    size_t size; /* bytes of text in its files */
    int64_t started;
    unsigned failures; /* requests that settled no line */
    bool may_refuse;   /* the request under way follows a refusal, and then an acceptance */
    enum job_ending ending;
    enum queue_state failure_state; /* of its last failure */
    char failure[LEDGER_TEXT_SIZE];
};

enum step_kind {
    STEP_READ,   /* read the job's files, as text if `by_lines`, and call policy_read */
    STEP_SEND,   /* send the files, or the bisection's part if `by_lines`, and call policy_reply */
    STEP_FINISH, /* apply the job's outcome to the queue, and call policy_finished */
    STEP_WAIT,   /* until `until`, a reply, or a listing */
};

struct step {
    enum step_kind kind;
    struct job *job;
    int64_t until; /* INT64_MAX if no time is due */
};

struct policy_options {
    bool ordered; /* each series must arrive in order */
    int64_t timeout;
    size_t max_size; /* of the lines in one request */
    uint64_t seed;   /* for the random part of each wait */

    /* The state that an earlier run left, which holds until a request succeeds. */
    enum queue_state state;
    const char *error;
};

struct policy {
    bool needs_listing; /* for the driver to read: files were given back, or were not there */

    bool ordered;
    bool stopping;
    bool listing_failed;
    uint64_t random;
    struct job jobs[POLICY_JOBS];
    struct backlog backlog;
    struct request_size sizing;
    struct known_faults faults;

    enum backlog_end end;        /* for the next job */
    size_t max_files[END_COUNT]; /* likewise: 1 after a failure, so that a bad file stands alone */

    uint64_t accepted; /* requests of which the endpoint has stored something */
    int64_t accepted_at;
    struct backoff backoff;       /* for new jobs */
    struct backoff retry_backoff; /* for the retry job */
    int64_t resume_at;            /* the end of a wait that the server asked for */
    int64_t search_at;            /* the retry job's failures have used up the time until here */

    enum queue_state failure_state; /* QUEUE_OK unless the endpoint takes nothing */
    char failure[LEDGER_TEXT_SIZE];
    char hold_reason[LEDGER_TEXT_SIZE];
    char last_loss[LEDGER_TEXT_SIZE];
    int64_t loss_times[2]; /* of the last two jobs that lost lines, the latest first */
    uint64_t removed;      /* points that have left the queue */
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

/* Sets up a policy, which must not be moved afterwards, and frees it. */
void policy_init(struct policy *policy, const struct policy_options *options);
void policy_free(struct policy *policy);

/*
 * Takes a listing of the queue, oldest first, and leaves `listing` empty. `discarded` is the
 * running total of points that the spool's limits have removed from the queue.
 */
void policy_listing(struct policy *policy, struct batch_list *listing, uint64_t discarded,
                    int64_t now);

/* Reports that the queue could not be listed. */
void policy_listing_failed(struct policy *policy, const char *error, int64_t now);

/* Whether a new listing could start a job at once. */
bool policy_wants_files(const struct policy *policy, int64_t now);

/* The next thing to do. */
struct step policy_next(struct policy *policy, int64_t now);

/* What reading a job's files gave. */
struct job_contents {
    struct batch_list files; /* those that were there and intact. The policy takes the list */
    uint64_t points;
    size_t size;
    struct span text;  /* if the job is `by_lines`. It must last until policy_finished */
    const char *error; /* NULL unless the disk failed */
};

/* The results of the steps. `reply` is the text of the reply or of the failure. */
void policy_read(struct policy *policy, struct job *job, struct job_contents *contents);
void policy_reply(struct policy *policy, struct job *job, const struct verdict *verdict,
                  const char *reply, int64_t elapsed, int64_t now);

/* Whether finishing a job changes the queue. If not, its files stay as they are. */
bool job_changes_queue(const struct job *job);

/* `leftover` is the file that now holds the pending lines, or NULL. `error` is NULL after success.
 */
void policy_finished(struct policy *policy, struct job *job, const struct batch *leftover,
                     const char *error, int64_t now);

/* Ends every back-off. With `by_operator`, also a wait or a size limit that the server asked for.
 */
void policy_wake(struct policy *policy, bool by_operator);

/* Has each job finish, even one whose request the driver has cancelled, and starts no other. */
void policy_stop(struct policy *policy);

/* Whether there is nothing to do at once: no job and no waiting file, or the endpoint is failing.
 */
bool policy_is_idle(const struct policy *policy, int64_t now);

struct policy_report policy_report(const struct policy *policy, int64_t now);
