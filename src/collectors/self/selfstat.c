#include "collectors/self/selfstat.h"

#include "pipeline/self_metrics.h"

static enum sample_result sample_self(struct collector *collector, struct error *error)
{
    const struct node *node = collector->spec->node;
    struct spool_stats stats;
    const bool ok = stats_read(&stats, node->spool_dir, node->routes, error);

    self_metrics_write(collector, ok ? &stats : NULL);
    stats_free(&stats);
    return ok ? SAMPLE_DONE : SAMPLE_FAILED;
}

const struct collector_type SELFSTAT = {
    .name = SELF_MEASUREMENT,
    .measurements = SELF_MEASUREMENTS,
    .interval = "10s",
    .sample = sample_self,
};
