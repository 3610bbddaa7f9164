/*
 * File-system work in a process of its own, for callers that must not hang with the disk.
 *
 * A call on a frozen or dead file system cannot be interrupted, and a process cannot exit while one
 * of its threads is in such a call. So base/io/blocking_call.h will not do, and the work is forked.
 * The job keeps none of the caller's descriptors, and can be left behind: it ends when the disk
 * answers again.
 */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

/* A zeroed one is not started. */
struct disk_job {
    LIST_ENTRY(disk_job) link;
    pid_t pid;
    int fd;
    _Atomic int64_t *call_since; /* shared with the job; see fs_track_calls */
    struct buf output;           /* what the job has written to its standard output so far */
};

/* Runs `work` in a new process. Call disk_job_end unless this fails. */
bool disk_job_start(struct disk_job *job, void (*work)(const void *context), const void *context,
                    struct error *error);

/* Collects output without waiting. Returns whether the job has finished. */
bool disk_job_poll(struct disk_job *job);

/* Waits for the job to finish. False as soon as one of its calls has taken `call_limit`. */
bool disk_job_wait(struct disk_job *job, int64_t call_limit);

/* Whether `pid` is one of this process's jobs. */
bool disk_job_exists(pid_t pid);

/* Kills the job unless it has finished, and zeroes it. It may be zeroed already. */
void disk_job_end(struct disk_job *job);
