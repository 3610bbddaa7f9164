/* An op on its way from a daemon to the engine, and the attributes that OSDs and MDSs share. */
#pragma once

#include "ceph/ops/op_results.h"
#include "probe/engine/event.h"

struct daemon;

struct ceph_op {
    struct daemon *daemon;
    struct span description; /* for a cap, the line of the log */
    struct span address;     /* of the client; empty from an MDS */
    int64_t latency;         /* for an op in flight, its age */
    int result;              /* 0, an errno or RESULT_UNKNOWN */
    const char *state;       /* NULL, unless it is still in flight */
};

/*
 * Gives `event` the op's latency and outcome and counts it, or lists it if it is in flight. `type`
 * is such as "write". Returns what source_offer does.
 */
bool ceph_op_submit(const struct ceph_op *op, struct span type, struct event *event);

/* Lists an op as in flight. With a NULL `event`, the query's conditions do not apply to it. */
void ceph_op_list_stuck(const struct ceph_op *op, struct span type, const struct event *event);

/* `text`, unless it is empty. */
enum lookup ceph_derive_text(struct span text, struct datum *datum);

/* "client.4300", which "4300" also matches. */
enum lookup ceph_derive_client(struct span client, struct datum *datum);

/* The IP address in a Ceph address, which the complete address also matches. */
enum lookup ceph_derive_host(struct span address, struct datum *datum);

/* The op's result, if it is known. */
enum lookup ceph_derive_errno(const struct ceph_op *op, struct datum *datum);
