#include "send/sender.h"

#include <malloc.h>

#include "base/random.h"
#include "send/job_files.h"
#include "send/protocol/protocol.h"
#include "send/queue_scan.h"

/* The buffers of an ordinary request are smaller than this. */
#define LARGE_BLOCK (8 * MIB)

/* The memory of a job this large is worth returning once the queue is empty. */
#define LARGE_JOB (64 * KIB)

/* What the driver keeps for one of the policy's jobs. */
struct transfer {
    struct sender *sender;
    struct job *job;
    struct job_files files;
    struct buf part; /* the lines of the request, if the job is sent by lines */
    struct request_body body;
    struct http_call *call;
};

struct sender {
    char *queue;
    const struct protocol *protocol;
    struct protocol_session session;
    struct http_client *client;
    struct policy policy;
    struct transfer transfers[POLICY_JOBS];
    struct queue_scan scan;
    struct accounting accounting;
    struct line_filter *filter; /* may be NULL */
    uv_timer_t *timer;
};

static void on_timer(uv_timer_t *timer);

static void run_soon(void *owner)
{
    struct sender *sender = owner;

    loop_soon(sender->timer, on_timer);
}

static void read_job(struct sender *sender, struct transfer *transfer)
{
    struct job_contents contents;

    job_files_read(&transfer->files, transfer->job, sender->protocol->needs_text(&sender->session),
                   &contents);
    policy_read(&sender->policy, transfer->job, &contents);
}

static void end_request(struct transfer *transfer)
{
    transfer->call = NULL;
    buf_free(&transfer->part);
    buf_free(&transfer->body.storage);
    transfer->body = (struct request_body){0};
}

static void on_reply(const struct http_reply *reply, void *owner)
{
    struct transfer *transfer = owner;
    struct sender *sender = transfer->sender;
    const struct verdict verdict =
        sender->protocol->classify(&sender->session, &transfer->body, reply);

    policy_reply(&sender->policy, transfer->job, &verdict,
                 verdict.reason != NULL ? verdict.reason : reply->summary, reply->elapsed,
                 clock_mono());
    end_request(transfer);
    run_soon(sender);
}

static struct payload make_payload(struct transfer *transfer)
{
    const struct job *job = transfer->job;
    const struct job_files *files = &transfer->files;
    struct payload payload = {.points = job->points};

    if (job->by_lines) {
        bisect_add_part(&job->bisection, &transfer->part);
        return (struct payload){.text = buf_span(&transfer->part),
                                .points = bisect_part_points(&job->bisection)};
    }
    if (files->has_text)
        payload.text = buf_span(&files->text);
    if (files->joined.points > 0)
        payload.gzip = buf_span(&files->joined.compressed);
    return payload;
}

static void send_job(struct sender *sender, struct transfer *transfer)
{
    const struct payload payload = make_payload(transfer);

    sender->protocol->encode(&sender->session, &payload, &transfer->body);
    struct http_request request = sender->protocol->describe(&sender->session, &transfer->body);
    request.on_done = on_reply;
    request.owner = transfer;
    transfer->call = http_start(sender->client, &request);
}

static void finish_job(struct sender *sender, struct transfer *transfer)
{
    const bool draining = backlog_peek(&sender->policy.backlog, END_OLDEST) != NULL;
    const bool is_large =
        transfer->files.text.length + transfer->files.joined.compressed.length >= LARGE_JOB;
    struct batch leftover = {0};
    const bool ok = !job_changes_queue(transfer->job) ||
                    job_files_replace(&transfer->files, transfer->job, draining, &leftover);

    policy_finished(&sender->policy, transfer->job, leftover.points > 0 ? &leftover : NULL,
                    ok ? NULL : transfer->files.error.text, clock_mono());
    job_files_close(&transfer->files);
    /* A protocol that inflates every request would take the memory again within seconds. */
    if (is_large && !draining && !sender->protocol->needs_text(&sender->session))
        malloc_trim(0);
}

static int64_t listing_due(struct sender *sender)
{
    sender->scan.stale = sender->scan.stale || sender->policy.needs_listing;
    return queue_scan_due(&sender->scan, policy_wants_files(&sender->policy, clock_mono()));
}

static void list_queue(struct sender *sender)
{
    struct batch_list files = {0};
    struct error error;

    if (queue_scan_list(&sender->scan, &files, &error))
        policy_listing(&sender->policy, &files, sender->accounting.discarded, clock_mono());
    else
        policy_listing_failed(&sender->policy, error.text, clock_mono());
    batch_list_free(&files);
}

/* Does the steps that are due, and returns the time of the next. */
static int64_t run_steps(struct sender *sender)
{
    for (;;) {
        if (clock_mono() >= listing_due(sender))
            list_queue(sender);
        const struct step step = policy_next(&sender->policy, clock_mono());
        if (step.kind == STEP_WAIT)
            return step.until;

        struct transfer *transfer = &sender->transfers[step.job - sender->policy.jobs];
        const bool had_lines = step.job->points > 0;
        if (step.kind == STEP_READ)
            read_job(sender, transfer);
        else if (step.kind == STEP_SEND)
            send_job(sender, transfer);
        else
            finish_job(sender, transfer);
        /* Jobs that need no request could follow one another for long, and the loop must turn. */
        if (step.kind == STEP_FINISH && !had_lines)
            return 0;
    }
}

static void report(struct sender *sender)
{
    const struct policy_report report = policy_report(&sender->policy, clock_mono());

    accounting_report(&sender->accounting, &report);
}

static void on_timer(uv_timer_t *timer)
{
    struct sender *sender = timer->data;
    const int64_t step_due = run_steps(sender);

    report(sender);
    loop_after(timer, MIN(step_due, listing_due(sender)) - clock_mono(), on_timer);
}

struct sender *sender_start(const struct endpoint *endpoint, enum stream stream,
                            const char *spool_dir, struct status_slot *status)
{
    struct sender *sender = xcalloc(1, sizeof *sender);
    const bool ordered = endpoint->order == ORDER_OLDEST;

    mem_keep_heap(LARGE_BLOCK, AMPLE_HEAP);
    sender->queue = queue_name(endpoint->name, stream);
    sender->protocol = protocol_of(endpoint);
    sender->session = (struct protocol_session){endpoint, endpoint_url(endpoint, stream)};
    sender->client = http_client_new();
    accounting_init(&sender->accounting, spool_dir, sender->queue, status);
    policy_init(&sender->policy, &(struct policy_options){
                                     .ordered = ordered,
                                     .timeout = endpoint->target.timeout,
                                     .max_size = sender->protocol->max_size,
                                     .seed = random_u64(),
                                     .state = sender->accounting.unsaved.state,
                                     .error = sender->accounting.unsaved.error,
                                 });
    sender->filter = endpoint_line_filter(endpoint, stream, status);
    for (size_t i = 0; i < POLICY_JOBS; i++)
        sender->transfers[i] = (struct transfer){
            sender, &sender->policy.jobs[i], {endpoint, &sender->accounting, sender->filter}};
    sender->scan = (struct queue_scan){spool_dir, sender->queue, ordered, run_soon, sender};
    queue_scan_open(&sender->scan);
    sender->timer = loop_timer(sender);
    run_soon(sender);
    return sender;
}

void sender_wake(struct sender *sender, bool by_operator)
{
    policy_wake(&sender->policy, by_operator);
    sender->scan.stale = true;
    run_soon(sender);
}

bool sender_is_idle(const struct sender *sender)
{
    const int64_t now = clock_mono();

    return policy_is_idle(&sender->policy, now) &&
           !(sender->scan.stale && policy_wants_files(&sender->policy, now));
}

void sender_stop(struct sender *sender)
{
    for (size_t i = 0; i < POLICY_JOBS; i++) {
        http_cancel(sender->transfers[i].call);
        end_request(&sender->transfers[i]);
    }
    policy_stop(&sender->policy);
    while (run_steps(sender) != INT64_MAX)
        continue;
    report(sender);

    loop_close(sender->timer);
    queue_scan_close(&sender->scan);
    accounting_finish(&sender->accounting);
    policy_free(&sender->policy);
    line_filter_free(sender->filter);
    http_client_free(sender->client);
    free(sender->session.url);
    free(sender->queue);
    free(sender);
}
