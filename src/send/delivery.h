/*
 * The way from one queue to its endpoint: what the sender and its clinic both use, what either has
 * learnt of the endpoint, and the bookkeeping of both.
 */
#pragma once

#include "base/backoff.h"
#include "base/status.h"
#include "send/endpoint.h"
#include "send/verdict.h"
#include "spool/filelock.h"
#include "spool/queue.h"

struct channel {
    const struct endpoint *endpoint;
    const char *spool_dir;
    struct status_slot *status;
    struct http_client *client;
    char *queue;
    char *url;
    char *delivery_topic; /* for notes in the record */
    char *loss_topic;

    uint64_t accepted;    /* requests that the endpoint has taken data from */
    int64_t resume_at;    /* monotonic time before which it has asked for no requests */
    size_t ceiling;       /* the most text for a request, learnt from a 413 */
    int64_t ceiling_ends; /* monotonic time at which larger requests get another chance */
    bool holding;         /* the clinic has files that keep failing */
    bool complained;      /* the log has a complaint, and no recovery yet */
    int64_t shaky_until;  /* monotonic time until which a failure is a relapse */
    bool relapsed;        /* so the recovery is not logged before then */
    struct ledger ledger; /* the state, and the counts that are not on disk yet */
};

/* The spool, opened for one piece of work, with the claims on its files. */
struct visit {
    struct spool spool;
    struct filelocks locks;
};

void channel_init(struct channel *channel, const struct endpoint *endpoint, enum stream stream,
                  const char *spool_dir, struct status_slot *status);
void channel_free(struct channel *channel);

/* Opens the spool. channel_leave is safe after a failure too, and more than once. */
bool channel_visit(const struct channel *channel, struct visit *visit, struct error *error);
void channel_leave(struct visit *visit);

/*
 * Claims a waiting batch and appends its stored bytes to `out`. One that is damaged is set aside.
 * One that another process has claimed counts as gone.
 */
enum fetch_result channel_fetch(struct channel *channel, const struct visit *visit,
                                const struct batch *batch, struct buf *out, struct error *error);

/* Like channel_fetch, but appends the lines that the endpoint takes, and adds to `*points`. */
enum fetch_result channel_fetch_text(struct channel *channel, const struct visit *visit,
                                     const struct batch *batch, struct buf *out, size_t *points,
                                     struct error *error);

/* Posts a draft, which must stay as it is until the call has ended. */
struct http_call *channel_post(const struct channel *channel, const struct batch_builder *builder,
                               void (*on_done)(const struct http_reply *reply, void *owner),
                               void *owner);

/* Judges the reply to a draft published at wall time `time`, learns from it, and counts it. */
struct verdict channel_judge(struct channel *channel, const struct http_reply *reply,
                             const struct batch_builder *builder, int64_t time);

/* The most text that a request may hold now. */
size_t channel_ceiling(const struct channel *channel);

/* Notes what holds the queue up, for the log and the ledger, and makes `backoff` wait for it. */
void channel_fail(struct channel *channel, struct backoff *backoff, enum queue_state state,
                  const char *why);

/* Notes whether, and why, some files keep failing while the endpoint takes others. */
void channel_hold(struct channel *channel, bool holding, const char *why);

/* Brings the ledger on disk up to date. What cannot be written is kept for the next time. */
void channel_save(struct channel *channel);

/* Reports that lines were set aside, which has counted them already. */
void channel_note_aside(struct channel *channel, const char *why);
