/*
 * What a session remembers of its store from one job to the next, and the ways of settling samples
 * that keep that true. It does no input or output. Each `now` is monotonic.
 */
#pragma once

#include "send/protocol/prometheus/horizon.h"
#include "send/protocol/prometheus/parts.h"

/* A zeroed one knows nothing. */
struct store_memory {
    struct metric_log log;
    unsigned searches; /* that use the log now */
    uint32_t *tried;   /* the records whose `tried` the last request has set */
    size_t tried_count;
    size_t tried_capacity;

    struct horizon horizon;
    char refusal[LEDGER_TEXT_SIZE]; /* the last reply that refused a whole metric */

    int64_t spot_checks_due; /* monotonic: until then it is taken to have what it was sent */
    bool has_answered;
    struct instant clock; /* the server's wall time at a monotonic time; zeroed if it gives none */
};

/* The server's time, or else ours, in milliseconds since 1970. */
int64_t store_time(const struct store_memory *memory, struct instant now);

/* The time of the newest sample that the server has had from us, or NO_SAMPLE. */
int64_t store_newest(const struct store_memory *memory);

/* Records a request before it is sent; and that the last one is known to have stored nothing new.
 */
void store_note_request(struct store_memory *memory, struct sample_set *set,
                        const struct part *part);
void store_forget_request(struct store_memory *memory);

/* Has every metric that was refused tried again. */
void store_forgive(struct store_memory *memory);

void store_memory_free(struct store_memory *memory);

/* Settles what the acceptance of a part's request proves to be stored. */
void settle_accepted(struct sample_set *set, const struct part *part, int64_t now);

/* Settles a metric's samples before `end`, which the server has newer ones than, or has now stored.
 */
void settle_overtaken(struct sample_set *set, struct metric *metric, uint32_t end,
                      const char *reply);

/* Settles the samples that a part selects as lost. */
void settle_selected(struct sample_set *set, const struct part *part, enum fate fate,
                     const char *reply);

/* Records that the server takes none of a part's metrics. */
void store_note_refusal(struct store_memory *memory, struct sample_set *set,
                        const struct part *part, const char *reply, int64_t now);

/* Quarantines the pending samples of all such metrics. */
void settle_refused(const struct store_memory *memory, struct sample_set *set, int64_t now);

/* Settles the samples that are outside the horizon. With `all_in_doubt`, any may have been stored.
 */
void settle_old(const struct store_memory *memory, struct sample_set *set, bool all_in_doubt);

/* Quarantines the samples that are later than `time`. */
void settle_future(struct sample_set *set, int64_t time, const char *why);
