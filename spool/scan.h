/* The janitor's view of the spool: each file once, with the shelves that hold a link to it. */
#pragma once

#include "spool/queue.h"

struct census_queue {
    const char *name;
    struct ledger ledger;
    bool orphan;    /* no endpoint takes from it */
    bool stalled;   /* an orphan, or its endpoint takes nothing */
    size_t files;   /* on both shelves */
    int64_t oldest; /* time of the oldest waiting batch, or INT64_MAX */
    uint32_t rank;  /* for the caller's use */
};

/* A list of shelves. Files that lie on the same shelves share one, so pointers can be compared. */
struct holder {
    const struct census_queue *queue;
    enum shelf shelf;
    struct holder *next;
    struct holder *extended; /* while counting: this list plus the shelf being read */
};

struct census_file {
    struct batch batch;
    struct holder *holders; /* NULL once the file is removed */
    uint32_t weight;        /* for the caller's use */
    uint32_t rank;          /* likewise */
};

struct census {
    struct strlist names;
    struct census_queue *queues; /* one for each name */
    struct census_file *files;   /* oldest first */
    size_t file_count;
    size_t file_capacity;
    struct holder **holders; /* each distinct list */
    size_t holder_count;
    size_t holder_capacity;
};

/* Reads every queue. One that cannot be read is an error, but the rest are still counted. */
bool census_take(struct census *census, const struct spool *spool, const struct routes *routes,
                 struct error *error);

void census_free(struct census *census);
