/* The janitor's view of the spool: each file once, with the directories that hold a link to it. */
#pragma once

#include "spool/clock_steps.h"
#include "spool/queue/queue.h"

struct scan_queue {
    const char *name;
    struct ledger ledger;
    bool orphan;    /* no endpoint takes from it */
    bool stalled;   /* an orphan, or its endpoint takes nothing */
    bool read_only; /* its waiting files cannot be removed */
    size_t files;   /* waiting or quarantined */
    size_t waiting;
    int64_t lag;   /* the age of the oldest waiting batch, or 0 */
    uint32_t rank; /* for the caller's use */
};

/* A list of directories. Files in the same directories share one, so pointers can be compared. */
struct scan_link {
    struct scan_queue *queue;
    enum queue_subdir subdir;
    struct scan_link *next;
    struct scan_link *extended; /* during the scan: this list plus the current directory */
};

struct scan_file {
    struct batch batch;
    int64_t age;
    struct scan_link *links; /* NULL once the file is removed */
    uint32_t disk_size;      /* for the caller's use */
    uint32_t rank;           /* likewise */
};

struct spool_scan {
    struct strlist names;
    struct scan_queue *queues; /* one for each name */
    struct scan_file *files;   /* oldest first */
    size_t file_count;
    size_t file_capacity;
    struct scan_link **links; /* each distinct list */
    size_t link_count;
    size_t link_capacity;
};

/* Reads every queue. One that cannot be read is an error, but the rest are still scanned. */
bool scan_spool(struct spool_scan *scan, const struct spool *spool, const struct routes *routes,
                struct error *error);

/* Sets each file's `age` and each queue's `lag`. */
void scan_set_ages(struct spool_scan *scan, const struct clock_steps *steps);

void scan_free(struct spool_scan *scan);
