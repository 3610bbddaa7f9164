/*
 * Minute rollups, as a sink in front of another. It passes everything on, and adds the mean and
 * maximum of each collected field for each minute: what `SELECT mean(*), max(*) INTO` would write.
 * It works from the lines as printed, so that the two agree, and has no clock or disk of its own.
 */
#pragma once

#include "base/buf.h"
#include "base/clock.h"
#include "pipeline/sink/sink.h"

/* How often rollup_sweep is to be called. */
#define ROLLUP_SWEEP_INTERVAL (20 * SECOND)

struct rollup;

/* `next` must outlive it. */
struct rollup *rollup_new(struct sink *next);

/* A series' minute is sent on when its first point of another minute comes. */
struct sink *rollup_sink(struct rollup *rollup);

/* Sends the minutes of quiet series that ended by wall time `now`, and forgets series long gone. */
void rollup_sweep(struct rollup *rollup, int64_t now);

/* Whether every minute that is held had ended by wall time `now`. */
bool rollup_has_ended(struct rollup *rollup, int64_t now);

/* Sends every minute that is held, unfinished or not. */
void rollup_drain(struct rollup *rollup);

/* Appends the minutes that are not sent yet, as lines for rollup_restore. */
void rollup_save(struct rollup *rollup, struct buf *out);

/* Continues from saved minutes, before any point. False if some line is not one of rollup_save's.
 */
bool rollup_restore(struct rollup *rollup, struct span saved);

/* Frees it, with whatever it still holds. */
void rollup_free(struct rollup *rollup);
