#include "pipeline/collector_set.h"

#include "base/io/loop.h"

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
        if (spec->enabled == COLLECTOR_OFF || !spec->type->reads_root)
            continue;
        struct set_member *member = &set->collectors[set->count++];
        member->collector = (struct collector){
            .spec = spec, .root = &set->root, .status = &member->status, .sink = sink};
        if (collector_open(&member->collector, error))
            continue;
        if (!collector_stays_idle(spec, error))
            return fail_within(error, "%s", spec->name);
        collector_close(&member->collector);
        set->count--;
    }
    return true;
}

static void on_finished(struct collector *collector, const struct error *error)
{
    struct set_member *member = CONTAINER_OF(collector, struct set_member, collector);

    member->finished = true;
    member->failed = error != NULL && error->code != ENOENT;
    if (member->failed)
        member->error = *error;
}

bool collector_set_sample(struct collector_set *set, struct tick tick, struct error *error)
{
    for (size_t i = 0; i < set->count; i++) {
        struct set_member *member = &set->collectors[i];
        member->finished = false;
        collector_sample(&member->collector, tick, on_finished);
        loop_run_until(&member->finished);
        if (member->failed)
            return fail(error, "%s: %s", member->collector.spec->name, member->error.text);
    }
    return true;
}

void collector_set_close(struct collector_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        collector_close(&set->collectors[i].collector);
    free(set->collectors);
}
