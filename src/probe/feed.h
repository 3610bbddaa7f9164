/* The remote end of `--host`. probe/remote.h describes the lines that it prints. */
#pragma once

#include "probe/probe.h"

/* Runs a query, and prints a result on standard output each `interval`, until it ends. */
bool probe_feed(const struct query *query, const struct probe_context *context,
                enum probe_period period, int64_t interval, struct error *error);
