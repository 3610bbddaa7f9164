/*
 * The search for a store that only appends, as Prometheus, Cortex, Mimir and Thanos do.
 *
 * Such a store refuses a sample that is older than the newest of its series, even one that it has.
 * So a refused request cannot simply be sent again in pieces. The search keeps refusals to requests
 * that can be: those with one sample of each metric, since a store takes its newest sample again.
 * Once it has taken a metric's first sample, the later ones are sure to follow.
 *
 * What a refusal proves depends on the server, and each reply says which kind it is from:
 *
 * - One that stores all or nothing can be asked questions at no risk. A request that ends in a
 *   sample from the remote past is never stored, and the refusal tells whether that was its only
 *   fault.
 * - One that stores in part has stored all that it could. What remains is to count that.
 *
 * send/protocol/prometheus/round.h chooses the samples, and horizon.h deals with their age.
 */
#pragma once

#include "send/protocol/prometheus/store_memory.h"
#include "send/protocol/protocol.h"

/* Starts a search for a session whose state is a store_memory. */
struct search *append_search_start(struct protocol_session *session,
                                   const struct search_input *input);

/* Moves the body of the request that it has chosen to `out`, which is empty. */
void append_search_encode(struct search *search, struct buf *out);

/* Encodes the request that follows if that one is accepted. False if it is the last. */
bool append_search_encode_ahead(struct search *search);
