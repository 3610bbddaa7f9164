/* Offering ops to the engine, and queueing those whose name or result is not known yet. */
#pragma once

#include "base/io/loop.h"
#include "probe/source/ceph/ceph_op.h"

/* Set `on_empty` in a zeroed one. */
struct op_queue {
    void (*on_empty)(struct op_queue *queue); /* the last queued op has been counted */
    struct queued_op *ops;
    size_t count;
    size_t capacity;
    size_t bytes;
    uv_timer_t *timer;
};

/* Counts the op now, or keeps a copy and tries again for a limited time. */
void op_queue_offer(struct op_queue *queue, const struct ceph_op *op);

void op_queue_free(struct op_queue *queue);
