#include "base/io/loop.h"

#include "base/io/file.h"
#include "base/log.h"

enum {
    FILES_CLOSING_LIMIT = 8,
};

static uv_loop_t *the_loop;
static unsigned files_closing;

void loop_check(int result)
{
    if (result < 0)
        log_fatal("event loop: %s", uv_strerror(result));
}

uv_loop_t *loop_get(void)
{
    if (the_loop == NULL) {
        the_loop = xcalloc(1, sizeof *the_loop);
        loop_check(uv_loop_init(the_loop));
    }
    return the_loop;
}

static void stop_if_done(uv_prepare_t *before_waiting)
{
    if (*(const bool *)before_waiting->data)
        uv_stop(before_waiting->loop);
}

void loop_run_until(const bool *done)
{
    uv_prepare_t *before_waiting = xcalloc(1, sizeof *before_waiting);

    loop_check(uv_prepare_init(loop_get(), before_waiting));
    before_waiting->data = (void *)done;
    loop_check(uv_prepare_start(before_waiting, stop_if_done));
    while (!*done)
        uv_run(loop_get(), UV_RUN_DEFAULT);
    loop_close(before_waiting);
}

void loop_finish(void)
{
    if (the_loop == NULL)
        return;
    uv_run(the_loop, UV_RUN_NOWAIT);
    if (uv_loop_close(the_loop) == 0) {
        free(the_loop);
        the_loop = NULL;
    }
}

uv_timer_t *loop_timer(void *owner)
{
    uv_timer_t *timer = xcalloc(1, sizeof *timer);

    loop_check(uv_timer_init(loop_get(), timer));
    timer->data = owner;
    return timer;
}

void loop_after(uv_timer_t *timer, int64_t wait, uv_timer_cb callback)
{
    /*
     * libuv's clock drops parts of a millisecond, so the extra one keeps the timer from firing
     * early. It also keeps a timer that restarts itself from starving the loop's descriptors.
     */
    uv_update_time(timer->loop);
    loop_check(uv_timer_start(timer, callback, clock_timeout(wait) + 1, 0));
}

void loop_soon(uv_timer_t *timer, uv_timer_cb callback)
{
    loop_check(uv_timer_start(timer, callback, 0, 0));
}

static void on_file_closed(uv_fs_t *request)
{
    files_closing--;
    uv_fs_req_cleanup(request);
    free(request);
}

void loop_close_file(int fd)
{
    sigset_t all;
    sigset_t before;

    if (files_closing == FILES_CLOSING_LIMIT) {
        file_close(&fd);
        return;
    }
    files_closing++;
    /* The first call starts libuv's threads, which must not be the ones to take a signal. */
    sigfillset(&all);
    loop_check(-pthread_sigmask(SIG_BLOCK, &all, &before));
    loop_check(uv_fs_close(loop_get(), xcalloc(1, sizeof(uv_fs_t)), fd, on_file_closed));
    loop_check(-pthread_sigmask(SIG_SETMASK, &before, NULL));
}

uv_poll_t *loop_watch(int fd, int events, uv_poll_cb callback, void *owner)
{
    uv_poll_t *watch = xcalloc(1, sizeof *watch);

    loop_check(uv_poll_init(loop_get(), watch, fd));
    watch->data = owner;
    loop_check(uv_poll_start(watch, events, callback));
    return watch;
}

uv_signal_t *loop_signal(int signal, uv_signal_cb callback, void *owner)
{
    uv_signal_t *handle = xcalloc(1, sizeof *handle);
    sigset_t set;

    loop_check(uv_signal_init(loop_get(), handle));
    handle->data = owner;
    loop_check(uv_signal_start(handle, callback, signal));
    uv_unref((uv_handle_t *)handle);
    sigemptyset(&set);
    sigaddset(&set, signal);
    loop_check(-pthread_sigmask(SIG_UNBLOCK, &set, NULL));
    return handle;
}

struct stop_signals loop_catch_stop(enum stop_kinds kinds, uv_signal_cb callback, void *owner)
{
    return (struct stop_signals){
        .interrupt = loop_signal(SIGINT, callback, owner),
        .terminate = loop_signal(SIGTERM, callback, owner),
        .hangup = kinds == STOP_AT_HANGUP_TOO ? loop_signal(SIGHUP, callback, owner) : NULL,
    };
}

void loop_release_stop(const struct stop_signals *signals)
{
    loop_close(signals->interrupt);
    loop_close(signals->terminate);
    loop_close(signals->hangup);
}

void loop_set_flag(uv_signal_t *handle, int signal)
{
    (void)signal;
    *(bool *)handle->data = true;
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

void loop_close(void *handle)
{
    if (handle != NULL)
        uv_close(handle, free_handle);
}
