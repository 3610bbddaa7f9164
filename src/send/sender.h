/*
 * The sender empties one queue into its endpoint, on the loop. It posts files as they lie, many to
 * a request, by turns from the newest and the oldest end. A file leaves the queue only when the
 * endpoint has answered for it.
 */
#pragma once

#include "base/status.h"
#include "send/endpoint.h"

struct sender;

/* Starts sending. The arguments must outlive the sender. */
struct sender *sender_start(const struct endpoint *endpoint, enum stream stream,
                            const char *spool_dir, struct status_slot *status);

/* Ends any back-off, though not a wait that the endpoint asked for, and looks at the queue. */
void sender_hurry(struct sender *sender);

/* Whether it has nothing to do at once: the queue is empty, or the endpoint is failing. */
bool sender_resting(const struct sender *sender);

/* Abandons any request, whose files stay in the queue, and frees the sender. */
void sender_stop(struct sender *sender);
