/*
 * A job: some files that are sent, and leave the queue, together. It does no input or output.
 *
 *                      +--------- its lines are needed ---------+
 *                      v                                        |
 *     JOB_FREE --> JOB_READ --> JOB_READY --> JOB_SENDING ------+--> JOB_FINISH --> JOB_FREE
 *                                   ^                           |
 *                                   +----- its next request ----+
 *
 * Where the protocol allows it, a healthy job is one request, and its files are never inflated.
 * Any other job is sent by lines, through the protocol's search. When it ends, the lines whose
 * fate is proved are counted, and the others stay in the queue.
 */
#pragma once

#include "send/policy/health.h"
#include "send/policy/request_size.h"
#include "send/search.h"

enum {
    JOB_MAX_FILES = 1000,    /* the kernel keeps a file's locks in a list, so many more are slow */
    QUICK_FAILURES = 8,      /* after these, a job must go to the retry lane if it may */
    PERSISTENT_FAILURES = 4, /* in a row: then the oldest data gets a turn, and a file is suspect */
    MAX_SEARCH_GROWTH = 16,  /* of a search that may not, while nothing is accepted */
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
    enum lane lane;
    struct batch_list files;  /* oldest first */
    struct line_range *lines; /* of each file, once read: those that the endpoint's filter passes */
    bool by_lines;
    struct search *search; /* if `by_lines` */
    struct outcome outcome;

    struct endpoint_health *health;
    struct request_size *sizing;
    enum line_order order;
    bool may_defer;   /* what it cannot settle may go to the retry queue, and be overtaken */
    bool awaits_turn; /* it was read ahead, and the job before it is not over */
    struct span text; /* if `by_lines` */
    size_t size;      /* bytes of text in its files */
    int64_t started;

    struct search_context context; /* of the request under way */
    struct failure_marks marks;
    unsigned failures; /* requests that settled no line */
    enum job_ending ending;
    enum queue_state failure_state; /* of its last failure */
    char failure[LEDGER_TEXT_SIZE];
};

/* How many of its lines have a fate. */
uint64_t job_settled(const struct job *job);

void job_end(struct job *job, enum job_ending ending);
void job_record_failure(struct job *job, enum queue_state state, const char *error);

/*
 * Moves a job in JOB_READY on, to JOB_SENDING or JOB_FINISH, and returns 0. Or leaves it there, and
 * returns the monotonic time until which it must wait.
 */
int64_t job_choose_request(struct job *job, bool more_follows, struct instant now);

/* Takes the verdict on a job in JOB_SENDING. `reply` is the text of the reply or of the failure. */
void job_take_reply(struct job *job, const struct verdict *verdict, const char *reply,
                    int64_t elapsed, struct instant now);

/* Frees the memory, and leaves it in JOB_FREE. */
void job_free(struct job *job);
