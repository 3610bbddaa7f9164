/*
 * Where an added probe's child leaves its state and result. It is memory shared with the
 * supervisor, so the result outlives the child, and reading never waits for the writer.
 */
#pragma once

#include "base/buf.h"

/* Only the pages that are written take memory. */
#define PROBE_SHM_LIMIT (24 * MIB)

enum probe_shm_state {
    PROBE_STARTING,
    PROBE_RUNNING,
    PROBE_FINISHED,
    PROBE_FAILED,
};

struct probe_shm;

/* One that is STARTING, for children forked later to share. NULL, with errno, on failure. */
struct probe_shm *probe_shm_new(void);

/* For the child. `text` is the result as JSON or why it FAILED, and has at most the limit. */
void probe_shm_write(struct probe_shm *shm, enum probe_shm_state state, struct span text);

/* The state given in the last complete write. */
enum probe_shm_state probe_shm_state(const struct probe_shm *shm);

/* A number that grows with each write, and is odd during one. */
uint64_t probe_shm_sequence(const struct probe_shm *shm);

/* Appends the text written at `sequence`. False if it is incomplete or has been overwritten. */
bool probe_shm_read(const struct probe_shm *shm, uint64_t sequence, struct buf *text);

void probe_shm_free(struct probe_shm *shm);
