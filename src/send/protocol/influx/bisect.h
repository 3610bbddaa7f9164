/*
 * The search for a store that takes a line again with no harm, as InfluxDB does.
 *
 * Four replies are proof. A part that is accepted is stored. A partial write that lists its dropped
 * lines has stored the others. One that drops as many lines as the part has, has dropped them all.
 * A single line that is refused while the endpoint accepts other data is at fault itself. Any other
 * failure proves nothing, so the part is split and its pieces are sent again.
 *
 * A part is split where its bad lines are likely to come away in one piece: first by the known
 * faults, then by measurement, series, set of fields, time, and last in the middle. The coarser
 * splits are tried first, so a healthy measurement does not wait for the search in a bad one.
 *
 * Lines that must keep their order form a chain. Only a split in the middle takes a chain apart,
 * and a piece of one waits until the line before it is settled.
 */
#pragma once

#include "send/protocol/influx/known_faults.h"
#include "send/search.h"

/* Starts a search. `faults` must outlive it. */
struct search *bisect_start(struct known_faults *faults, const struct search_input *input);

/* Appends the lines of the request that it has chosen, and returns how many they are. */
size_t bisect_add_request(const struct search *search, struct buf *out);
