#include "probe/source/ceph/in_flight.h"

#include "probe/source/ceph/daemon_set.h"

/* An OSD admits 256 client messages at a time by default. */
#define OP_LIMIT ((size_t)10000)

struct stuck_op {
    char *description;
    char *address;
    char *state;
    int64_t age;
};

void in_flight_add(const struct dumped_op *op, void *owner)
{
    struct in_flight *list = owner;

    /* After an early reply, an MDS's op waits for the journal but its client waits for nothing. */
    if (op->latency < STUCK_AFTER || op->replied_early)
        return;
    if (list->count == OP_LIMIT) {
        list->unlisted++;
        list->oldest_unlisted = MAX(list->oldest_unlisted, op->latency);
        return;
    }
    list->ops = xgrow(list->ops, list->count, &list->capacity, sizeof *list->ops);
    list->ops[list->count++] = (struct stuck_op){xstrdup(op->description), xstrdup(op->address),
                                                 xstrdup(op->state), op->latency};
}

static bool starts_with(struct span text, const char *prefix)
{
    return prefix != NULL && span_strip_prefix(&text, prefix);
}

/* A replica's copy is never counted, but when it is stuck it shows which OSD holds the write up. */
static void report_op(struct daemon *daemon, const struct stuck_op *stuck)
{
    const struct daemon_kind *kind = daemon->set->kind;
    struct ceph_op op = {
        .daemon = daemon,
        .description = span_of(stuck->description),
        .address = span_of(stuck->address),
        .latency = stuck->age,
        .result = RESULT_UNKNOWN,
        .state = stuck->state,
    };

    if (starts_with(op.description, kind->op_prefix)) {
        kind->offer(&op, true);
    } else if (starts_with(op.description, kind->replica_prefix)) {
        /* The address is that of the primary OSD. */
        op.address = span_of("");
        ceph_op_list_stuck(&op, span_of("replica write"), NULL);
    }
}

void in_flight_report(struct daemon *daemon)
{
    const struct in_flight *list = &daemon->stuck;
    const struct stuck_request rest = {
        .device = daemon->name, .age = list->oldest_unlisted, .count = list->unlisted};

    for (size_t i = 0; i < list->count; i++)
        report_op(daemon, &list->ops[i]);
    if (list->unlisted > 0)
        source_add_stuck(daemon->set->source, &rest, NULL);
}

void in_flight_free(struct in_flight *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->ops[i].description);
        free(list->ops[i].address);
        free(list->ops[i].state);
    }
    free(list->ops);
    *list = (struct in_flight){0};
}
