#include "base/io/call_waiter.h"

#include "base/mem.h"

/* The call is polled, since a stuck thread may outlive any loop handle that it could signal. */
#define FIRST_POLL_INTERVAL MILLISECOND
#define MAX_POLL_INTERVAL (100 * MILLISECOND)

static void on_poll(uv_timer_t *timer)
{
    struct call_waiter *waiter = timer->data;
    const bool has_returned = blocking_call_wait(waiter->call, 0);
    const int64_t time_left = waiter->deadline - clock_mono();

    if (has_returned || time_left <= 0) {
        waiter->on_done(waiter, has_returned);
        return;
    }
    waiter->poll_interval = MIN(2 * waiter->poll_interval, MAX_POLL_INTERVAL);
    loop_after(timer, MIN(waiter->poll_interval, time_left), on_poll);
}

void call_waiter_start(struct call_waiter *waiter, const struct blocking_call *call,
                       int64_t timeout)
{
    if (waiter->timer == NULL)
        waiter->timer = loop_timer(waiter);
    waiter->call = call;
    waiter->deadline = clock_mono() + timeout;
    waiter->poll_interval = FIRST_POLL_INTERVAL;
    loop_after(waiter->timer, waiter->poll_interval, on_poll);
}

void call_waiter_stop(struct call_waiter *waiter)
{
    loop_close(waiter->timer);
    waiter->timer = NULL;
}
