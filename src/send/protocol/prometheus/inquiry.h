/* What the requests of a search hold. parts.h lists the inquiries. */
#pragma once

#include "send/protocol/prometheus/parts.h"

/* Appends the samples that a part selects. */
void inquiry_add_samples(struct sample_set *set, const struct part *part, struct buf *message);

/* Appends a stale marker of a metric of our own. */
void inquiry_add_marker(struct buf *message, int64_t time);

/* Appends the question of a part's inquiry. It is `about` a time for a cut, or else a run. */
void inquiry_encode(struct sample_set *set, const struct part *part, int64_t about,
                    struct buf *message);

/* The time to ask about next in a search for a cut, or `taken_from` if that is the cut. */
int64_t inquiry_next_cut(const struct sample_set *set, const struct part *part);

/* The run that ends last. */
struct selected inquiry_witness(struct sample_set *set, const struct part *part);
