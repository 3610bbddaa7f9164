/* Measuring how fast a backlog is sent, against how fast data comes in. It does no I/O. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* A queue's counts of points at one moment. The last two are running totals. */
struct throughput_sample {
    int64_t time; /* monotonic; 0 marks no sample */
    uint64_t queued;
    uint64_t removed;   /* by the sender */
    uint64_t discarded; /* by the spool's limits */
};

/* A zeroed one has measured nothing. */
struct throughput {
    uint64_t incoming; /* points an hour */
    uint64_t sending;
    bool is_behind;

    struct throughput_sample start; /* of the window that the rates cover */
    struct throughput_sample next_start;
};

/* Takes a sample. The rates are 0 until the samples span `min_span`, and cover the last minute. */
void throughput_add(struct throughput *throughput, struct throughput_sample sample,
                    int64_t min_span);
