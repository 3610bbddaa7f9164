/* The child's side of an added probe. */
#include "agent/admin/adhoc_probe.h"
#include "agent/supervisor/child_main.h"
#include "base/io/loop.h"
#include "base/log.h"
#include "probe/probe.h"

struct adhoc_run {
    struct probe_shm *shm;
    struct probe *probe;
    bool ended;
};

/* The caller frees it. */
static char *encode(struct result *result)
{
    for (bool cut = false;; cut = true) {
        json_t *json = result_to_json(result, RESULT_MERGEABLE);
        char *text = check_alloc(json_dumps(json, JSON_COMPACT));
        json_decref(json);
        if (strlen(text) <= PROBE_SHM_LIMIT)
            return text;
        free(text);
        if (!cut)
            strlist_add(&result->notes, "the whole result is too large for the agent to hold, so "
                                        "its LIMIT was lowered");
        result->query.limit = result->count / 2;
        result_sort(result);
    }
}

static void publish_result(const struct adhoc_run *run, enum probe_shm_state state)
{
    struct result result;

    probe_get_result(run->probe, PROBE_SO_FAR, &result);
    char *text = encode(&result);
    probe_shm_write(run->shm, state, span_of(text));
    free(text);
    result_free(&result);
}

static void publish_failure(const struct adhoc_run *run, const struct error *error)
{
    log_warning("%s", error->text);
    probe_shm_write(run->shm, PROBE_FAILED, span_of(error->text));
}

static void on_end(struct probe *probe, const struct error *error, void *owner)
{
    struct adhoc_run *run = owner;

    (void)probe;
    if (error != NULL)
        publish_failure(run, error);
    else
        publish_result(run, PROBE_FINISHED);
    run->ended = true;
}

static void on_result_request(uv_signal_t *signal, int number)
{
    const struct adhoc_run *run = signal->data;

    (void)number;
    if (!run->ended)
        publish_result(run, PROBE_RUNNING);
}

bool adhoc_probe_main(const struct child_spec *spec, struct status_slot *status)
{
    const struct adhoc_probe *added = spec->subject;
    const struct probe_context context = probe_context_of(&spec->config->node);
    struct adhoc_run run = {.shm = added->shm};
    struct query query;
    struct error error;

    (void)status;
    if (query_parse(&query, span_of(added->query), &error))
        run.probe = probe_start(&query, &context, on_end, &run, &error);
    query_free(&query);
    if (run.probe == NULL) {
        publish_failure(&run, &error);
        return true;
    }
    publish_result(&run, PROBE_RUNNING);
    uv_signal_t *result_request = loop_signal(SIGUSR1, on_result_request, &run);
    child_run_until(&run.ended);
    child_close_signal(result_request);
    probe_free(run.probe);
    return true;
}
