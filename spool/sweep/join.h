/*
 * Joining the small files of queues that are behind. A small file takes a whole disk block and an
 * inode, and a request holds a limited number of files.
 *
 * Only files that are neighbours in each of their queues are joined, and the result has the time of
 * the first. So the order of the lines in a queue does not change. Batches in sequence are joined
 * apart from the others, except in a queue that is sent strictly in order.
 *
 * In an outage, a file that can grow no more is also recompressed, to save space. That brings the
 * lines of each series together, in their old order.
 */
#pragma once

#include "spool/sweep/scan.h"
#include "spool/sweep/sweep.h"

/* Joins for a bounded time. Files that queues share are joined once, and stay shared. */
bool join_small_files(struct sweep *sweep, const struct spool_scan *scan, struct error *error);
