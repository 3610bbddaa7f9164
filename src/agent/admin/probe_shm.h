/*
 * Where an added probe's child leaves its state and result. It is memory shared with the
 * supervisor, so the result outlives the child, and reading never waits for the writer.
 */
#pragma once

#include "base/buf.h"

/* Only the pages that are written take memory. */
#define BULLETIN_LIMIT (24 * MIB)

enum bulletin_state {
    BULLETIN_STARTING,
    BULLETIN_RUNNING,
    BULLETIN_FINISHED,
    BULLETIN_FAILED,
};

struct bulletin;

/* One that is STARTING, for children forked later to share. NULL, with errno, on failure. */
struct bulletin *bulletin_new(void);

/* For the child. `text` is the result as JSON or why it FAILED, and has at most the limit. */
void bulletin_post(struct bulletin *bulletin, enum bulletin_state state, struct span text);

/* That of the last whole posting. */
enum bulletin_state bulletin_state(const struct bulletin *bulletin);

/* A number that grows with each posting. */
uint64_t bulletin_edition(const struct bulletin *bulletin);

/* Appends the text of an edition. False if that is not whole, or no longer the latest. */
bool bulletin_read(const struct bulletin *bulletin, uint64_t edition, struct buf *text);

void bulletin_free(struct bulletin *bulletin);
