#include "collectors/relay/upload_queue.h"

#include <errno.h>

#include "base/gzip.h"
#include "base/loop.h"
#include "base/text.h"
#include "collectors/relay/reply.h"
#include "line/bad_lines.h"

/* Text is checked and compressed in slices that stay in the processor's cache. */
#define SLICE_SIZE (64 * KIB)

/* The text for one commit. It is well within what a sink may hold, even if it does not compress. */
#define ROUND_SIZE (4 * MIB)

struct inbox {
    struct collector *collector;
    const struct inbox_limits *limits;
    size_t pending; /* bytes in all bodies */

    struct upload_list arriving; /* each list has its oldest first */
    struct upload_list waiting;
    struct upload_list syncing;

    /* The first of `waiting`, once it is begun. A large one takes several rounds. */
    struct upload *current;
    struct buf inflated;
    struct span unread;
    struct intake intake;
    struct rejects rejects;
    size_t good_lines;

    size_t round_size;
    uv_timer_t *timer; /* between rounds, so that the loop turns */
    bool committing;
    bool shut;
    bool abandoned; /* to be freed when the sink calls back */
};

static void move(struct upload *upload, struct upload_list *list)
{
    if (upload->list != NULL)
        TAILQ_REMOVE(upload->list, upload, link);
    upload->list = list;
    if (list != NULL)
        TAILQ_INSERT_TAIL(list, upload, link);
}

static void drop_body(struct inbox *inbox, struct upload *upload)
{
    inbox->pending -= upload->body.length;
    buf_free(&upload->body);
}

static void refuse(struct inbox *inbox, struct upload *upload, unsigned status, const char *reason)
{
    upload->status = status;
    upload->reason.length = 0;
    buf_add_text(&upload->reason, reason);
    drop_body(inbox, upload);
    move(upload, NULL);
}

/* Receiving */

void inbox_expect(struct inbox *inbox, struct upload *upload, uint64_t size)
{
    if (size <= (uint64_t)inbox->limits->max_body)
        return;
    refuse(inbox, upload, STATUS_TOO_LARGE, "Request Entity Too Large");
    buf_format(&upload->reason, ": max_body is %s, as sent and once inflated",
               text_size(inbox->limits->max_body).text);
}

void inbox_receive(struct inbox *inbox, struct upload *upload, struct span piece)
{
    if (upload->status == 0)
        inbox_expect(inbox, upload, upload->body.length + piece.length);
    if (upload->status == 0 && upload->list == NULL)
        move(upload, &inbox->arriving);
    /* The oldest give way, so that clients which stall cannot keep the room from the others. */
    while (upload->status == 0 &&
           inbox->pending + piece.length > (size_t)inbox->limits->max_pending)
        refuse(inbox, TAILQ_FIRST(&inbox->arriving), MHD_HTTP_SERVICE_UNAVAILABLE,
               "the requests under way hold more than max_pending");
    if (upload->status != 0)
        return;
    buf_add_span(&upload->body, piece);
    inbox->pending += piece.length;
}

void inbox_forget(struct inbox *inbox, struct upload *upload)
{
    drop_body(inbox, upload);
    move(upload, NULL);
    buf_free(&upload->reason);
}

/* Reading */

static void ask_sink(struct inbox *inbox, struct upload *upload)
{
    struct sink *sink = inbox->collector->sink;
    const char *refusal = sink->refusal(sink, upload->kind);

    if (refusal == NULL)
        return;
    if (upload->kind == LINES_ROLLUP && strcmp(refusal, SINK_NO_ROUTE) == 0)
        refuse(inbox, upload, MHD_HTTP_INTERNAL_SERVER_ERROR, "retention policy not found: m1");
    else
        refuse(inbox, upload, MHD_HTTP_SERVICE_UNAVAILABLE, refusal);
}

static void inflate_body(struct inbox *inbox, struct upload *upload)
{
    inbox->inflated.length = 0;
    if (gzip_inflate(buf_span(&upload->body), (size_t)inbox->limits->max_body, &inbox->inflated)) {
        inbox->unread = buf_span(&inbox->inflated);
        drop_body(inbox, upload);
        return;
    }
    if (errno == EFBIG)
        inbox_expect(inbox, upload, UINT64_MAX);
    else
        refuse(inbox, upload, MHD_HTTP_BAD_REQUEST, "gzip: the body is damaged or cut short");
    buf_free(&inbox->inflated);
    inbox->round_size += ROUND_SIZE;
}

static void begin_reading(struct inbox *inbox, struct upload *upload)
{
    inbox->unread = buf_span(&upload->body);
    ask_sink(inbox, upload);
    if (upload->gzipped && upload->body.length > 0)
        inflate_body(inbox, upload);
    if (upload->status != 0) {
        upload->on_settled(upload);
        return;
    }
    inbox->current = upload;
    inbox->good_lines = 0;
    inbox->intake = (struct intake){
        .precision = upload->precision,
        .now = upload->arrival,
        .on_bad = rejects_note,
        .owner = &inbox->rejects,
        .text = inbox->intake.text,
    };
}

/* Gives the verdict that will stand if the commit succeeds. */
static void end_reading(struct inbox *inbox)
{
    struct upload *upload = inbox->current;
    const bool is_partial = inbox->rejects.count > 0 && inbox->good_lines > 0;

    upload->status = inbox->rejects.count > 0 ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_NO_CONTENT;
    /* InfluxDB's count leaves out the lines that it cannot parse, and clients know it so. */
    buf_add_text(&upload->reason, is_partial ? "partial write: " : "");
    rejects_describe(&inbox->rejects, &upload->reason);
    buf_add_text(&upload->reason, is_partial ? " dropped=0" : "");
    drop_body(inbox, upload);
    move(upload, &inbox->syncing);
    inbox->current = NULL;
    if (inbox->inflated.length > ROUND_SIZE)
        buf_free(&inbox->inflated);
}

static void read_slice(struct inbox *inbox)
{
    struct intake *intake = &inbox->intake;
    const struct span unread = inbox->unread;

    intake_take(intake, &inbox->unread, SLICE_SIZE);
    inbox->round_size += MAX(unread.length - inbox->unread.length, intake->text.length);
    collector_forward(inbox->collector, inbox->current->kind, buf_span(&intake->text),
                      intake->points);
    inbox->good_lines += intake->points;
    intake->text.length = 0;
    intake->points = 0;
    if (inbox->unread.length == 0)
        end_reading(inbox);
}

/* Committing */

/* Settles those that wait for a commit: as they were judged or, given a reason, as not stored. */
static void settle_round(struct inbox *inbox, const char *failure)
{
    if (failure != NULL && inbox->current != NULL)
        end_reading(inbox);
    for (struct upload *upload; (upload = TAILQ_FIRST(&inbox->syncing)) != NULL;) {
        if (failure != NULL)
            refuse(inbox, upload, MHD_HTTP_SERVICE_UNAVAILABLE, failure);
        move(upload, NULL);
        upload->on_settled(upload);
    }
}

static void on_next_round(uv_timer_t *timer);

static void on_committed(bool safe, void *owner)
{
    struct inbox *inbox = owner;

    inbox->committing = false;
    if (inbox->abandoned) {
        free(inbox);
        return;
    }
    settle_round(inbox, safe ? NULL : "the spool cannot be written");
    if (!TAILQ_EMPTY(&inbox->waiting))
        loop_after(inbox->timer, 0, on_next_round);
}

static void run_round(struct inbox *inbox)
{
    struct sink *sink = inbox->collector->sink;

    for (inbox->round_size = 0; inbox->round_size < ROUND_SIZE && !TAILQ_EMPTY(&inbox->waiting);) {
        if (inbox->current == NULL)
            begin_reading(inbox, TAILQ_FIRST(&inbox->waiting));
        if (inbox->current != NULL)
            read_slice(inbox);
    }
    inbox->committing = true;
    if (inbox->current == NULL && TAILQ_EMPTY(&inbox->syncing))
        on_committed(true, inbox);
    else
        sink->commit(sink, on_committed, inbox);
}

static void on_next_round(uv_timer_t *timer)
{
    run_round(timer->data);
}

void inbox_submit(struct inbox *inbox, struct upload *upload)
{
    move(upload, &inbox->waiting);
    if (inbox->shut)
        inbox_shut(inbox);
    else if (!inbox->committing && !uv_is_active((uv_handle_t *)inbox->timer))
        run_round(inbox);
}

struct inbox *inbox_new(struct collector *collector, const struct inbox_limits *limits)
{
    struct inbox *inbox = xcalloc(1, sizeof *inbox);

    inbox->collector = collector;
    inbox->limits = limits;
    inbox->timer = loop_timer(inbox);
    TAILQ_INIT(&inbox->arriving);
    TAILQ_INIT(&inbox->waiting);
    TAILQ_INIT(&inbox->syncing);
    return inbox;
}

void inbox_shut(struct inbox *inbox)
{
    inbox->shut = true;
    while (!TAILQ_EMPTY(&inbox->waiting))
        move(TAILQ_FIRST(&inbox->waiting), &inbox->syncing);
    settle_round(inbox, "the relay is stopping");
}

void inbox_free(struct inbox *inbox)
{
    loop_close(inbox->timer);
    buf_free(&inbox->inflated);
    buf_free(&inbox->intake.text);
    inbox->abandoned = true;
    if (!inbox->committing)
        free(inbox);
}
