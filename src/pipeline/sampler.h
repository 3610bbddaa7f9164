/* Running collectors in the foreground for a set number of samples, for `sample`. */
#pragma once

#include "pipeline/collector.h"

/*
 * Takes a priming sample and `count` more from each of `specs`, side by side. Errors are logged.
 * False if a sample failed, or if SIGINT or SIGTERM ended the run.
 */
bool sampler_run(const struct collector_specs *specs, int64_t count, struct sink *sink);
