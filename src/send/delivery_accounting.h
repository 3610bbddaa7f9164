/*
 * Reporting how one queue's delivery goes: in its ledger, in the status slot and in the log. An
 * outage gives one warning and one line at its end, however many requests fail.
 */
#pragma once

#include "base/process/status_slot.h"
#include "send/policy/policy.h"

struct accounting {
    const char *spool_dir;
    const char *queue;
    struct status_slot *status;
    char *delivery_topic;
    char *loss_topic;
    char *doubt_topic;
    char *ledger_topic;

    struct ledger unsaved;  /* the state, and the counts that are not on disk yet */
    bool dirty;             /* it differs from the ledger on disk */
    uint64_t discarded;     /* by the spool's limits, when the ledger was last read */
    int64_t lost_at;        /* monotonic, like the times below; 0 once the alert has ended */
    int64_t retry_at;       /* as last reported */
    bool alerted;           /* the log has a warning, and no recovery yet */
    int64_t unstable_until; /* a failure before this continues the last outage */
    bool flapping;          /* there was one, so no recovery is logged before then */
};

/* Starts with the state in the queue's ledger. The arguments must outlive it. */
void accounting_init(struct accounting *accounting, const char *spool_dir, const char *queue,
                     struct status_slot *status);

/* Saves what is unsaved, and frees it. */
void accounting_finish(struct accounting *accounting);

/* Takes the policy's report, and saves the ledger if anything has changed. */
void accounting_report(struct accounting *accounting, const struct policy_report *report);

/* Reports a damaged file that was quarantined, which has counted it already. */
void accounting_quarantined(struct accounting *accounting, const char *why);

/* Of the lines that have really left the queue. */
struct job_counts {
    struct tally tally;
    uint64_t filtered;
};

/*
 * Counts a job while its files are removed. Its losses are on disk before the files go, and the
 * true counts follow, so a crash never makes the ledger look better than the truth. The ledger is
 * locked in between, so no reader sees the files gone and not counted. `published_at` is the wall
 * time of the job's oldest file. Call accounting_end_job in any case.
 */
void accounting_begin_job(struct accounting *accounting, struct ledger_edit *edit,
                          const struct spool *spool, const struct outcome *outcome);
void accounting_end_job(struct accounting *accounting, struct ledger_edit *edit,
                        const struct outcome *outcome, const struct job_counts *counts,
                        int64_t published_at);
