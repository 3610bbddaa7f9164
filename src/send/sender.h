/*
 * The sender empties one queue into its endpoint, on the loop. It decides nothing itself: it does
 * the steps that send/policy/policy.h asks for, with the disk and the network, and reports their
 * results.
 */
#pragma once

#include "base/process/status_slot.h"
#include "send/endpoint.h"

struct sender;

/* Starts sending. The arguments must outlive the sender. */
struct sender *sender_start(const struct endpoint *endpoint, enum stream stream,
                            const char *spool_dir, struct status_slot *status);

/* Has two senders keep in step, if they lead to one store that needs it. */
void sender_couple(struct sender *one, struct sender *other);

/* Ends any back-off, and lists the queue. With `by_operator`, a wait that the server asked for ends
 * too. */
void sender_wake(struct sender *sender, bool by_operator);

/* Whether it has nothing to do at once: the queue is empty, or the endpoint is failing. */
bool sender_is_idle(const struct sender *sender);

/* Has it start no further request. Returns whether the replies to all others have come. */
bool sender_wind_down(struct sender *sender);

/* Cancels its requests, whose lines stay in the queue, and frees the sender. */
void sender_stop(struct sender *sender);
