#include "probe/source/ceph/ceph_op.h"

#include "ceph/ops/op_parse.h"
#include "probe/source/ceph/daemon_set.h"

static char *copy_unless_empty(struct span text)
{
    return text.length > 0 ? xstrndup(text.data, text.length) : NULL;
}

/* A stuck op is in no row yet, so it carries the address that leads to the client's machine. */
void ceph_op_list_stuck(const struct ceph_op *op, struct span type, const struct event *event)
{
    struct span client;
    struct span tid;
    char *owner =
        op_parse_request_id(op->description, &client, &tid) ? copy_unless_empty(client) : NULL;
    char *type_name = copy_unless_empty(type);
    char *address = copy_unless_empty(op_parse_host(op->address));
    const struct stuck_request request = {
        .device = op->daemon->name,
        .owner = owner,
        .op = type_name,
        .address = address,
        .state = op->state[0] != '\0' ? op->state : NULL,
        .age = op->latency,
        .count = 1,
    };

    source_add_stuck(op->daemon->set->source, &request, event);
    free(address);
    free(type_name);
    free(owner);
}

bool ceph_op_submit(const struct ceph_op *op, struct span type, struct event *event)
{
    event->latency = op->latency;
    if (op->result != RESULT_UNKNOWN)
        event->outcome = op->result == 0 ? OUTCOME_SUCCEEDED : OUTCOME_FAILED;
    if (op->state == NULL)
        return source_offer(op->daemon->set->source, event);
    ceph_op_list_stuck(op, type, event);
    return true;
}

enum lookup ceph_derive_text(struct span text, struct datum *datum)
{
    datum->text = text;
    return text.length > 0 ? LOOKUP_FOUND : LOOKUP_NONE;
}

enum lookup ceph_derive_client(struct span client, struct datum *datum)
{
    datum->alias = client;
    span_strip_prefix(&datum->alias, "client.");
    return ceph_derive_text(client, datum);
}

enum lookup ceph_derive_host(struct span address, struct datum *datum)
{
    datum->alias = address;
    return ceph_derive_text(op_parse_host(address), datum);
}

enum lookup ceph_derive_errno(const struct ceph_op *op, struct datum *datum)
{
    datum->number = op->result;
    return op->result != RESULT_UNKNOWN ? LOOKUP_FOUND : LOOKUP_NONE;
}
