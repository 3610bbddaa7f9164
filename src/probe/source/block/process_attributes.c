/* The process plugin: who submitted a block operation. */
#include "host/cgroup_names.h"
#include "probe/source/block/block.h"
#include "probe/source/block/record.h"

static const struct block_owner *owner_of(const struct event *event)
{
    const struct block_record *record = event->detail;

    return record->owner.pid != 0 ? &record->owner : NULL;
}

static enum lookup derive_pid(void *state, const struct event *event, struct datum *datum)
{
    const struct block_owner *owner = owner_of(event);

    (void)state;
    if (owner == NULL)
        return LOOKUP_NONE;
    datum->number = owner->pid;
    return LOOKUP_FOUND;
}

static enum lookup derive_comm(void *state, const struct event *event, struct datum *datum)
{
    const struct block_owner *owner = owner_of(event);

    (void)state;
    if (owner == NULL)
        return LOOKUP_NONE;
    datum->text = span_of(owner->comm);
    return LOOKUP_FOUND;
}

static enum lookup derive_cgroup(void *state, const struct event *event, struct datum *datum)
{
    const struct block_record *record = event->detail;
    const char *name = owner_of(event) != NULL
                           ? cgroup_names_get(state, record->owner.cgroup, (int64_t)record->started)
                           : NULL;

    if (name == NULL)
        return LOOKUP_NONE;
    datum->text = span_of(name);
    return LOOKUP_FOUND;
}

static bool processes_open(void *state, const struct probe_context *context, struct error *error)
{
    (void)error;
    cgroup_names_open(state, context->root);
    return true;
}

static void processes_close(void *state)
{
    cgroup_names_free(state);
}

static const struct attribute ATTRIBUTES[] = {
    {"pid", ATTRIBUTE_NUMBER, derive_pid},
    {"comm", ATTRIBUTE_TEXT, derive_comm},
    {"cgroup", ATTRIBUTE_TEXT, derive_cgroup},
    {0},
};

const struct plugin PROCESS_PLUGIN = {ATTRIBUTES, sizeof(struct cgroup_names), processes_open,
                                      processes_close};
