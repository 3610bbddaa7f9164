/* Joining the small files of stalled queues. Gzip members concatenate, so nothing is inflated. */
#pragma once

#include "spool/scan.h"
#include "spool/sweep.h"

/* Joins for a bounded time. Files that queues share are joined once, and stay shared. */
bool join_small_files(struct sweep *sweep, const struct spool_scan *scan, struct error *error);
