#include "pipeline/collector_set.h"

#include "base/loop.h"

struct offline_collector {
    struct collector collector;
    struct record record;
    bool finished;
    bool failed;
    struct error error;
};

bool offline_open(struct offline *offline, const struct config *config, struct sink *sink,
                  struct error *error)
{
    offline->collectors = xcalloc(config->spec_count, sizeof *offline->collectors);
    for (size_t i = 0; i < config->spec_count; i++) {
        const struct collector_spec *spec = config->specs[i];
        if (!spec->enabled || !spec->type->reads_root)
            continue;
        struct offline_collector *one = &offline->collectors[offline->count++];
        one->collector = (struct collector){
            .spec = spec, .root = &offline->root, .record = &one->record, .sink = sink};
        if (!collector_open(&one->collector, error))
            return fail_within(error, "%s", spec->name);
    }
    return true;
}

static void on_finished(struct collector *collector, const struct error *error)
{
    struct offline_collector *one = CONTAINER_OF(collector, struct offline_collector, collector);

    one->finished = true;
    one->failed = error != NULL && error->code != ENOENT;
    if (one->failed)
        one->error = *error;
}

bool offline_sample(struct offline *offline, struct tick tick, struct error *error)
{
    for (size_t i = 0; i < offline->count; i++) {
        struct offline_collector *one = &offline->collectors[i];
        one->finished = false;
        collector_sample(&one->collector, tick, on_finished);
        loop_run_until(&one->finished);
        if (one->failed)
            return fail(error, "%s: %s", one->collector.spec->name, one->error.text);
    }
    return true;
}

void offline_close(struct offline *offline)
{
    for (size_t i = 0; i < offline->count; i++)
        collector_close(&offline->collectors[i].collector);
    free(offline->collectors);
}
