/* Running collectors in the foreground for a set number of samples, for `sample`. */
#pragma once

#include "pipeline/collector.h"
#include "pipeline/sink/chain.h"

/*
 * Takes a priming sample and `count` more from each of `specs`, side by side. The first of those
 * comes a second after the priming one, or sooner if the interval is shorter. Each gets a chain of
 * its own, made from `output`. Errors are logged. False if a sample failed, or if SIGINT or SIGTERM
 * ended the run.
 */
bool sampler_run(const struct collector_specs *specs, int64_t count,
                 const struct chain_options *output);
