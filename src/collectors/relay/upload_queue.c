#include "collectors/relay/upload_queue.h"

#include <errno.h>

#include "base/codec/gzip.h"
#include "base/codec/snappy_block.h"
#include "base/io/loop.h"
#include "base/text.h"
#include "collectors/relay/remote_write.h"
#include "collectors/relay/reply.h"
#include "line/bad_lines.h"

/* Text is checked and compressed in slices that stay in the processor's cache. */
#define SLICE_SIZE (64 * KIB)

/* The text for one commit. It is well within what a sink may hold, even if it does not compress. */
#define ROUND_SIZE (4 * MIB)

#define SNAPPY_TOPIC "Snappy"

struct upload_queue {
    struct collector *collector;
    const struct upload_queue_limits *limits;
    size_t pending; /* bytes in all bodies */

    struct upload_list arriving; /* each list has its oldest first */
    struct upload_list waiting;
    struct upload_list syncing;

    /* The first of `waiting`, while it is being parsed. A large body takes several rounds. */
    struct upload *current;
    struct buf decoded;
    struct span unread;
    struct ingest ingest;
    struct bad_lines bad_lines;
    size_t good_lines;
    struct label_encoder label_encoder; /* for remote write */

    size_t round_size;
    uv_timer_t *timer; /* between rounds, so that other events are served */
    bool committing;
    bool abandoned; /* to be freed when the sink calls back */
};

static void move_to_list(struct upload *upload, struct upload_list *list)
{
    if (upload->list != NULL)
        TAILQ_REMOVE(upload->list, upload, link);
    upload->list = list;
    if (list != NULL)
        TAILQ_INSERT_TAIL(list, upload, link);
}

static void drop_body(struct upload_queue *upload_queue, struct upload *upload)
{
    upload_queue->pending -= upload->body.length;
    buf_free(&upload->body);
}

static void refuse(struct upload_queue *upload_queue, struct upload *upload, unsigned status,
                   const char *reason)
{
    upload->status = status;
    upload->reason.length = 0;
    buf_add_text(&upload->reason, reason);
    drop_body(upload_queue, upload);
    move_to_list(upload, NULL);
}

/* Receiving */

void upload_queue_check_size(struct upload_queue *upload_queue, struct upload *upload,
                             uint64_t size)
{
    if (size <= (uint64_t)upload_queue->limits->max_body)
        return;
    refuse(upload_queue, upload, STATUS_TOO_LARGE, "Request Entity Too Large");
    buf_format(&upload->reason, ": max_body is %s, as sent and once inflated",
               text_size(upload_queue->limits->max_body).text);
}

void upload_queue_receive(struct upload_queue *upload_queue, struct upload *upload,
                          struct span piece)
{
    if (upload->status == 0)
        upload_queue_check_size(upload_queue, upload, upload->body.length + piece.length);
    if (upload->status == 0 && upload->list == NULL)
        move_to_list(upload, &upload_queue->arriving);
    /* Refuse the oldest first, so that stalled clients cannot hold all of the memory. */
    while (upload->status == 0 &&
           upload_queue->pending + piece.length > (size_t)upload_queue->limits->max_pending)
        refuse(upload_queue, TAILQ_FIRST(&upload_queue->arriving), MHD_HTTP_SERVICE_UNAVAILABLE,
               "the requests in progress hold more than max_pending");
    if (upload->status != 0)
        return;
    buf_add_span(&upload->body, piece);
    upload_queue->pending += piece.length;
}

void upload_queue_release(struct upload_queue *upload_queue, struct upload *upload)
{
    drop_body(upload_queue, upload);
    move_to_list(upload, NULL);
    buf_free(&upload->reason);
}

/* Parsing */

static void check_sink(struct upload_queue *upload_queue, struct upload *upload)
{
    struct sink *sink = upload_queue->collector->sink;
    const char *refusal = sink->refusal(sink, upload->kind);

    if (refusal == NULL)
        return;
    if (upload->kind == LINES_ROLLUP && strcmp(refusal, SINK_NO_ROUTE) == 0)
        refuse(upload_queue, upload, MHD_HTTP_INTERNAL_SERVER_ERROR,
               "retention policy not found: m1");
    else
        refuse(upload_queue, upload, MHD_HTTP_SERVICE_UNAVAILABLE, refusal);
}

static void check_snappy(struct upload_queue *upload_queue, struct upload *upload)
{
    struct status_slot *status = upload_queue->collector->status;
    struct error error;

    if (snappy_block_prepare(&error)) {
        status_clear(status, SNAPPY_TOPIC);
        return;
    }
    status_alert(status, SNAPPY_TOPIC, "%s", error.text);
    refuse(upload_queue, upload, MHD_HTTP_INTERNAL_SERVER_ERROR, error.text);
}

static void decode_body(struct upload_queue *upload_queue, struct upload *upload)
{
    const bool is_gzip = upload->format == UPLOAD_GZIPPED_LINES;
    const struct span body = buf_span(&upload->body);
    const size_t limit = (size_t)upload_queue->limits->max_body;

    upload_queue->decoded.length = 0;
    if (is_gzip ? gzip_inflate(body, limit, &upload_queue->decoded)
                : remote_write_decode(&upload_queue->label_encoder, body, limit,
                                      &upload_queue->decoded, &upload_queue->bad_lines)) {
        upload_queue->unread = buf_span(&upload_queue->decoded);
        drop_body(upload_queue, upload);
        return;
    }
    if (errno == EFBIG)
        upload_queue_check_size(upload_queue, upload, UINT64_MAX);
    else if (errno == EPROTONOSUPPORT)
        refuse(upload_queue, upload, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, REMOTE_WRITE_UNSUPPORTED);
    else
        refuse(upload_queue, upload, MHD_HTTP_BAD_REQUEST,
               is_gzip ? "gzip: the body is damaged or truncated"
                       : "not a valid remote write 1.0 request");
    buf_free(&upload_queue->decoded);
    upload_queue->round_size += ROUND_SIZE; /* the attempt may have been long: end the round */
}

static void begin_parsing(struct upload_queue *upload_queue, struct upload *upload)
{
    upload_queue->unread = buf_span(&upload->body);
    check_sink(upload_queue, upload);
    if (upload->format == UPLOAD_REMOTE_WRITE)
        check_snappy(upload_queue, upload);
    if (upload->format != UPLOAD_LINES && upload->body.length > 0)
        decode_body(upload_queue, upload);
    if (upload->status != 0) {
        upload->on_done(upload);
        return;
    }
    upload_queue->current = upload;
    upload_queue->good_lines = 0;
    upload_queue->ingest = (struct ingest){
        .precision = upload->precision,
        .now = upload->arrival,
        .on_bad = bad_lines_add,
        .owner = &upload_queue->bad_lines,
        .text = upload_queue->ingest.text,
    };
}

/* Sets the reply that the client will get if the commit succeeds. */
static void end_parsing(struct upload_queue *upload_queue)
{
    struct upload *upload = upload_queue->current;
    const bool is_partial = upload_queue->bad_lines.count > 0 && upload_queue->good_lines > 0;

    upload->status = upload_queue->bad_lines.count > 0 ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_NO_CONTENT;
    /* As in InfluxDB, `dropped` does not count lines that cannot be parsed. */
    buf_add_text(&upload->reason, is_partial ? "partial write: " : "");
    bad_lines_describe(&upload_queue->bad_lines, &upload->reason);
    buf_add_text(&upload->reason, is_partial ? " dropped=0" : "");
    drop_body(upload_queue, upload);
    move_to_list(upload, &upload_queue->syncing);
    upload_queue->current = NULL;
    if (upload_queue->decoded.length > ROUND_SIZE)
        buf_free(&upload_queue->decoded);
}

static void parse_slice(struct upload_queue *upload_queue)
{
    struct ingest *ingest = &upload_queue->ingest;
    const struct span unread = upload_queue->unread;

    ingest_chunk(ingest, &upload_queue->unread, SLICE_SIZE);
    upload_queue->round_size +=
        MAX(unread.length - upload_queue->unread.length, ingest->text.length);
    collector_forward(upload_queue->collector, upload_queue->current->kind, buf_span(&ingest->text),
                      ingest->points);
    upload_queue->good_lines += ingest->points;
    ingest->text.length = 0;
    ingest->points = 0;
    if (upload_queue->unread.length == 0)
        end_parsing(upload_queue);
}

/* Committing */

/* Completes the uploads that wait for the commit. With a `failure`, each gets a 503 instead. */
static void finish_round(struct upload_queue *upload_queue, const char *failure)
{
    if (failure != NULL && upload_queue->current != NULL)
        end_parsing(upload_queue);
    for (struct upload *upload; (upload = TAILQ_FIRST(&upload_queue->syncing)) != NULL;) {
        if (failure != NULL)
            refuse(upload_queue, upload, MHD_HTTP_SERVICE_UNAVAILABLE, failure);
        move_to_list(upload, NULL);
        upload->on_done(upload);
    }
}

static void on_next_round(uv_timer_t *timer);

static void on_committed(bool stored, void *owner)
{
    struct upload_queue *upload_queue = owner;

    upload_queue->committing = false;
    if (upload_queue->abandoned) {
        free(upload_queue);
        return;
    }
    finish_round(upload_queue, stored ? NULL : "the spool cannot be written");
    if (!TAILQ_EMPTY(&upload_queue->waiting))
        loop_after(upload_queue->timer, 0, on_next_round);
}

static void run_round(struct upload_queue *upload_queue)
{
    struct sink *sink = upload_queue->collector->sink;

    for (upload_queue->round_size = 0;
         upload_queue->round_size < ROUND_SIZE && !TAILQ_EMPTY(&upload_queue->waiting);) {
        if (upload_queue->current == NULL)
            begin_parsing(upload_queue, TAILQ_FIRST(&upload_queue->waiting));
        if (upload_queue->current != NULL)
            parse_slice(upload_queue);
    }
    upload_queue->committing = true;
    if (upload_queue->current == NULL && TAILQ_EMPTY(&upload_queue->syncing))
        on_committed(true, upload_queue);
    else
        sink->commit(sink, on_committed, upload_queue);
}

static void on_next_round(uv_timer_t *timer)
{
    run_round(timer->data);
}

void upload_queue_submit(struct upload_queue *upload_queue, struct upload *upload)
{
    move_to_list(upload, &upload_queue->waiting);
    if (!upload_queue->committing && !uv_is_active((uv_handle_t *)upload_queue->timer))
        run_round(upload_queue);
}

struct upload_queue *upload_queue_new(struct collector *collector,
                                      const struct upload_queue_limits *limits)
{
    struct upload_queue *upload_queue = xcalloc(1, sizeof *upload_queue);

    mem_keep_heap(ROUND_SIZE, AMPLE_HEAP);
    upload_queue->collector = collector;
    upload_queue->limits = limits;
    upload_queue->timer = loop_timer(upload_queue);
    TAILQ_INIT(&upload_queue->arriving);
    TAILQ_INIT(&upload_queue->waiting);
    TAILQ_INIT(&upload_queue->syncing);
    return upload_queue;
}

void upload_queue_shutdown(struct upload_queue *upload_queue)
{
    while (!TAILQ_EMPTY(&upload_queue->waiting))
        move_to_list(TAILQ_FIRST(&upload_queue->waiting), &upload_queue->syncing);
    finish_round(upload_queue, "the relay is stopping");
}

void upload_queue_free(struct upload_queue *upload_queue)
{
    loop_close(upload_queue->timer);
    buf_free(&upload_queue->decoded);
    buf_free(&upload_queue->ingest.text);
    labels_free(&upload_queue->label_encoder);
    upload_queue->abandoned = true;
    if (!upload_queue->committing)
        free(upload_queue);
}
