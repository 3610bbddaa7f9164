#include "base/io/blocking_call.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "base/io/loop.h"
#include "base/mem.h"

/* Guards `running` and `abandoned` of every call. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;

static void free_call(struct blocking_call *call)
{
    if (call->release != NULL)
        call->release(call);
    free(call);
}

static void *run_call(void *argument)
{
    struct blocking_call *call = argument;

    call->run(call);
    loop_check(-pthread_mutex_lock(&lock));
    call->running = false;
    if (call->abandoned)
        free_call(call);
    loop_check(-pthread_cond_broadcast(&returned));
    loop_check(-pthread_mutex_unlock(&lock));
    return NULL;
}

bool blocking_call_start(struct blocking_call *call)
{
    sigset_t all;
    sigset_t before;
    pthread_t thread;

    /* The thread inherits this mask, so a signal is never left with a thread that is stuck. */
    sigfillset(&all);
    loop_check(-pthread_sigmask(SIG_BLOCK, &all, &before));
    call->running = true;
    const int result = pthread_create(&thread, NULL, run_call, call);
    if (result == 0)
        loop_check(-pthread_detach(thread));
    else
        call->running = false;
    loop_check(-pthread_sigmask(SIG_SETMASK, &before, NULL));
    errno = result;
    return result == 0;
}

bool blocking_call_wait(const struct blocking_call *call, int64_t deadline)
{
    const struct timespec until = {deadline / SECOND, deadline % SECOND};
    int result = 0;

    loop_check(-pthread_mutex_lock(&lock));
    while (call->running && result == 0)
        result = pthread_cond_clockwait(&returned, &lock, CLOCK_MONOTONIC, &until);
    const bool has_returned = !call->running;
    loop_check(-pthread_mutex_unlock(&lock));
    return has_returned;
}

void blocking_call_free(struct blocking_call *call)
{
    if (call == NULL)
        return;
    loop_check(-pthread_mutex_lock(&lock));
    if (call->running)
        call->abandoned = true;
    else
        free_call(call);
    loop_check(-pthread_mutex_unlock(&lock));
}
