/* Following a daemon's log, which with debug_ms = 1 has the results of its ops and its caps. */
#pragma once

#include "ceph/ops/log_tail.h"
#include "ceph/ops/op_results.h"

struct daemon;

/* A zeroed one is closed. */
struct daemon_log {
    struct log_tail tail;
    struct op_results results;
    char *error; /* why it cannot be read, or NULL */
};

static inline bool daemon_log_is_open(const struct daemon_log *log)
{
    return log->tail.path != NULL;
}

/* Opens the daemon's `log_file`, in place of any earlier one. A failure sets `error`. */
void daemon_log_open(struct daemon *daemon, const char *log_file);

/* Processes the lines that have been added. It does nothing to a closed log. */
void daemon_log_read(struct daemon *daemon);

void daemon_log_free(struct daemon_log *log);
