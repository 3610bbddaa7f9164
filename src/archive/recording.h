/*
 * Recording: the batches in the archive's inbox become files of seconds and of minutes. A batch
 * leaves the inbox in the same change that adds those files, so none is missed or taken twice.
 */
#pragma once

#include "archive/intake.h"
#include "archive/merge.h"

struct recording {
    struct archive_merger merger;
    struct intake intakes[ORIGIN_COUNT];
    struct time_range published[ORIGIN_COUNT]; /* of their batches */
    struct history_list taken;                 /* those batches */
    struct map taken_keys;
    const struct map *admitted; /* optional: the keys of the only batches that it may take */
    int64_t taken_since;        /* monotonic */
    int64_t last_numbers[ORIGIN_COUNT]; /* in the archive at that time */
    bool is_recovered;
    bool may_merge; /* it has written files since it last looked, and has not failed since */

    /* After a step. */
    bool has_more;           /* the next should follow at once */
    int64_t waiting;         /* the batches in the inbox that it had no room for */
    struct error unreadable; /* why one of them could not be read; otherwise its text is empty */
};

enum recording_pace {
    RECORD_WHEN_DUE, /* batches are gathered for a while, which makes fewer and denser files */
    RECORD_NOW,
};

/* The arguments must outlive it. */
void recording_init(struct recording *recording, const struct spool_limits *limits,
                    const struct strlist *measurements, _Atomic int64_t *heartbeat);

/* How long batches are gathered. */
int64_t recording_period(const struct spool_limits *limits);

/*
 * Does a bounded piece of work, unless another process is recording. After a failure the batches
 * are still in the inbox.
 */
bool recording_step(struct recording *recording, const struct spool *spool,
                    enum recording_pace pace, struct error *error);

void recording_free(struct recording *recording);
