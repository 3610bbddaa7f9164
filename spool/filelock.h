/*
 * File locks keep two processes from working on one batch at once. Each is a lock on one byte of
 * the spool's `claims` file, so it ends with its process and needs no space on disk. A lock on the
 * batch's own file would not do: its links in other queues would be locked too.
 */
#pragma once

#include "spool/spool.h"

/* A set of locks. */
struct filelocks {
    int fd; /* -1 when closed */
};

/* Starts an empty set. filelocks_close is safe after a failure too. */
bool filelocks_open(struct filelocks *locks, const struct spool *spool, struct error *error);

/* Locks file `id` in the queue or directory `scope`. False if another process has it. */
bool filelocks_try(const struct filelocks *locks, const char *scope, uint64_t id);

/* Whether another set has that lock, or may have it. It takes none. */
bool filelocks_is_taken(const struct filelocks *locks, const char *scope, uint64_t id);

/* Releases all of the set's locks. */
void filelocks_close(struct filelocks *locks);
