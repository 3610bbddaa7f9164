/*
 * Claims keep two processes from working on one file at once. A claim is a lock on one byte of the
 * spool's `locks` file, so it ends with its process and needs no space on disk. A lock on the file
 * itself would not do: its links in other queues would be locked too.
 */
#pragma once

#include "spool/spool.h"

/* A set of claims. */
struct filelocks {
    int fd; /* -1 when closed */
};

/* Starts an empty set. filelocks_close is safe after a failure too. */
bool filelocks_open(struct filelocks *locks, const struct spool *spool, struct error *error);

/* Claims file `id` in the queue or folder `scope`. False if it is not to be had now. */
bool filelocks_try(const struct filelocks *locks, const char *scope, uint64_t id);

/* Gives up all of the set's claims. */
void filelocks_close(struct filelocks *locks);
