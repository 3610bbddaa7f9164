/*
 * Running one query until it ends or a signal stops it. Signals are caught for the whole life of
 * the probe, so that it always restores what it has changed.
 */
#pragma once

#include "probe/remote.h"

/* Runs the query on this node, and fills a zeroed `result`. Free that in any case. */
bool probe_run_local(const struct query *query, const struct probe_context *context,
                     struct result *result, struct error *error);

/*
 * Runs the query on other hosts. It fills `result`, sets `*hosts` to a new reference from
 * remote_to_json, and returns how many hosts answered.
 */
size_t probe_run_remote(const struct query *query, struct remote_options options,
                        struct result *result, json_t **hosts);
