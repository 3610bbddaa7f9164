/*
 * The results of a daemon's ops. The op history has none, but with debug_ms = 1 the log has a line
 * for each reply. That line names the client by its address and the history by its name, so the
 * lines for incoming messages, which have both, are used to join the two.
 */
#pragma once

#include "base/buf.h"
#include "base/containers/map.h"

#define RESULT_UNKNOWN (-1)

/* A zeroed one is empty. Entries expire: each map has a current and a previous generation. */
struct op_results {
    struct map clients[2]; /* names, by address */
    struct map errors[2];  /* by "client.4300:18" */
    int64_t next_rotation; /* monotonic time */
    struct buf key;
};

/* Takes note of a line of the log, if it is about a message. */
void op_results_add_line(struct op_results *results, struct span log_line);

/* Removes and returns the result of the op with this description: 0, an errno or RESULT_UNKNOWN. */
int op_results_take(struct op_results *results, struct span description);

void op_results_free(struct op_results *results);
