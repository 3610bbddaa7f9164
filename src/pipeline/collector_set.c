#include "pipeline/collector_set.h"

#include "base/loop.h"

struct set_member {
    struct collector collector;
    struct status_slot status;
    bool finished;
    bool failed;
    struct error error;
};

bool collector_set_open(struct collector_set *set, const struct collector_specs *specs,
                        struct sink *sink, struct error *error)
{
    set->collectors = xcalloc(specs->count, sizeof *set->collectors);
    for (size_t i = 0; i < specs->count; i++) {
        const struct collector_spec *spec = specs->items[i];
        if (!spec->enabled || !spec->type->reads_root)
            continue;
        struct set_member *one = &set->collectors[set->count++];
        one->collector = (struct collector){
            .spec = spec, .root = &set->root, .status = &one->status, .sink = sink};
        if (!collector_open(&one->collector, error))
            return fail_within(error, "%s", spec->name);
    }
    return true;
}

static void on_finished(struct collector *collector, const struct error *error)
{
    struct set_member *one = CONTAINER_OF(collector, struct set_member, collector);

    one->finished = true;
    one->failed = error != NULL && error->code != ENOENT;
    if (one->failed)
        one->error = *error;
}

bool collector_set_sample(struct collector_set *set, struct tick tick, struct error *error)
{
    for (size_t i = 0; i < set->count; i++) {
        struct set_member *one = &set->collectors[i];
        one->finished = false;
        collector_sample(&one->collector, tick, on_finished);
        loop_run_until(&one->finished);
        if (one->failed)
            return fail(error, "%s: %s", one->collector.spec->name, one->error.text);
    }
    return true;
}

void collector_set_close(struct collector_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        collector_close(&set->collectors[i].collector);
    free(set->collectors);
}
