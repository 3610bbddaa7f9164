/*
 * What the probe commands and `top` have in common. Each catches the signals that stop it from
 * before a probe starts until after it is freed, so that what the probe changed is restored.
 */
#pragma once

#include "base/io/loop.h"
#include "cli/command.h"
#include "probe/remote.h"

/* The flags that probe_cli_read_hosts reads. */
// clang-format off
#define HOST_FLAGS \
    {"host", "[USER@]HOST", "run the query there over ssh, and merge; may be repeated", true}, \
    {"remote-command", "COMMAND", "what starts statspool on a host (default: statspool)"}

/* The flag that probe_cli_context and probe_cli_read_hosts read. */
#define TUNE_HISTORY_FLAG \
    {"tune-history", NULL, "raise Ceph's op history while this runs, so that every op is seen"}
// clang-format on

/* The context for a probe on this node, with --tune-history applied. */
struct probe_context probe_cli_context(const struct invocation *invocation);

/* Reads the operands from `first` on as one query. After a failure there is nothing to free. */
bool probe_cli_read_query(const struct invocation *invocation, size_t first, struct query *query,
                          struct error *error);

/* Sets the names, of which there may be none, the command and `tune_history`. */
bool probe_cli_read_hosts(const struct invocation *invocation, struct remote_options *options,
                          struct error *error);

/* Reads --interval, which is a second if it is not given. */
bool probe_cli_read_interval(const struct invocation *invocation, int64_t *interval,
                             struct error *error);

/* Prints a table or, under --json, an object that also has the members of `extra`, or NULL. */
void probe_cli_show(const struct invocation *invocation, const struct result *result,
                    json_t *extra);
