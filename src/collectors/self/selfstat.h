/* The collector of the agent's own metrics: the measurement `statspool`. */
#pragma once

#include "pipeline/collector.h"
#include "spool/spool.h"

extern const struct collector_type SELFSTAT;

/* Tells a spec of this type which spool to report on. The arguments must outlive it. */
void selfstat_watch(struct collector_spec *spec, const char *spool_dir,
                    const struct routes *routes);
