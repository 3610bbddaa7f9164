#include "probe/foreground.h"

#include <unistd.h>

#include "base/io/loop.h"
#include "base/log.h"

struct probe_run {
    struct probe *probe;
    bool interrupted;
    bool done;
    bool ok;
    struct error *error;
};

static void on_end(struct probe *probe, const struct error *error, void *owner)
{
    struct probe_run *run = owner;

    (void)probe;
    run->done = true;
    run->ok = error == NULL;
    if (error != NULL)
        *run->error = *error;
}

/* After the first signal the probe waits for its last events. A second signal ends the wait. */
static void on_signal(uv_signal_t *handle, int signal)
{
    struct probe_run *run = handle->data;

    (void)signal;
    run->done = run->done || run->interrupted;
    run->interrupted = true;
    probe_stop(run->probe);
}

static void announce(const struct query *query)
{
    if (!query_ends(query) && isatty(STDERR_FILENO))
        log_info("counting until Ctrl-C");
}

bool probe_run_local(const struct query *query, const struct probe_context *context,
                     struct result *result, struct error *error)
{
    struct probe_run run = {.ok = true, .error = error};
    struct stop_signals signals = loop_catch_stop(STOP_AT_HANGUP_TOO, on_signal, &run);

    run.probe = probe_start(query, context, on_end, &run, error);
    if (run.probe != NULL) {
        announce(query);
        loop_run_until(&run.done);
        probe_get_result(run.probe, PROBE_SO_FAR, result);
    }
    const bool ok = run.probe != NULL && run.ok;
    probe_free(run.probe);
    loop_release_stop(&signals);
    return ok;
}

static void on_remote_end(void *done)
{
    *(bool *)done = true;
}

size_t probe_run_remote(const struct query *query, struct remote_options options,
                        struct result *result, json_t **hosts)
{
    bool done = false;
    struct stop_signals signals = loop_catch_stop(STOP_AT_HANGUP_TOO, loop_set_flag, &done);

    options.on_end = on_remote_end;
    options.owner = &done;
    struct remote *remote = remote_start(query, &options);
    announce(query);
    loop_run_until(&done);
    const size_t answers = remote_get_result(remote, result);
    *hosts = remote_to_json(remote);
    remote_free(remote);
    loop_release_stop(&signals);
    return answers;
}
