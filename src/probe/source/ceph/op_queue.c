#include "probe/source/ceph/op_queue.h"

#include "probe/source/ceph/daemon_set.h"

#define RETRY_INTERVAL (100 * MILLISECOND)

/* A daemon writes its log from another thread, so a reply's line can come after the op's dump. */
#define RESULT_TIMEOUT (2 * SECOND)

/* Past either of these, an op is counted under an id instead of a name. */
#define NAME_TIMEOUT (25 * SECOND)
#define QUEUE_LIMIT (16 * MIB)

struct queued_op {
    struct ceph_op op; /* its spans point into `text` */
    char *text;
    int64_t queued; /* monotonic time */
};

static size_t size_of(const struct ceph_op *op)
{
    return sizeof(struct queued_op) + op->description.length + op->address.length;
}

/* Returns false if the op should be offered again later. */
static bool try_offer(struct ceph_op *op, int64_t waited)
{
    struct daemon *daemon = op->daemon;
    const bool is_cap = op->latency == LATENCY_UNKNOWN;
    const bool needs_result = daemon->set->wants_results && !is_cap;

    if (needs_result && op->result == RESULT_UNKNOWN) {
        op->result = op_results_take(&daemon->log.results, op->description);
        if (op->result == RESULT_UNKNOWN && daemon_log_is_open(&daemon->log) &&
            waited < RESULT_TIMEOUT)
            return false;
    }
    if (!daemon->set->kind->offer(op, waited >= NAME_TIMEOUT))
        return false;
    if (needs_result) {
        daemon->results.expected++;
        daemon->results.seen += op->result != RESULT_UNKNOWN;
    }
    return true;
}

static void on_retry(uv_timer_t *timer)
{
    struct op_queue *queue = timer->data;
    const struct daemon_set *set = CONTAINER_OF(queue, struct daemon_set, queue);
    const int64_t now = clock_mono();
    size_t kept = 0;

    for (size_t i = 0; set->wants_results && i < set->count; i++)
        daemon_log_read(set->daemons[i]);
    for (size_t i = 0; i < queue->count; i++) {
        struct queued_op entry = queue->ops[i];
        if (try_offer(&entry.op, now - entry.queued)) {
            queue->bytes -= size_of(&entry.op);
            free(entry.text);
        } else {
            queue->ops[kept++] = entry;
        }
    }
    queue->count = kept;
    if (kept > 0)
        loop_after(timer, RETRY_INTERVAL, on_retry);
    else
        queue->on_empty(queue);
}

void op_queue_offer(struct op_queue *queue, const struct ceph_op *op)
{
    struct queued_op entry = {.op = *op};

    if (try_offer(&entry.op, queue->bytes > QUEUE_LIMIT ? NAME_TIMEOUT : 0))
        return;
    entry.text = xcalloc(op->description.length + op->address.length, 1);
    memcpy(mempcpy(entry.text, op->description.data, op->description.length), op->address.data,
           op->address.length);
    entry.op.description.data = entry.text;
    entry.op.address.data = entry.text + op->description.length;
    entry.queued = clock_mono();

    if (queue->timer == NULL)
        queue->timer = loop_timer(queue);
    if (queue->count == 0)
        loop_after(queue->timer, RETRY_INTERVAL, on_retry);
    queue->ops = xgrow(queue->ops, queue->count, &queue->capacity, sizeof entry);
    queue->ops[queue->count++] = entry;
    queue->bytes += size_of(op);
}

void op_queue_free(struct op_queue *queue)
{
    loop_close(queue->timer);
    for (size_t i = 0; i < queue->count; i++)
        free(queue->ops[i].text);
    free(queue->ops);
}
