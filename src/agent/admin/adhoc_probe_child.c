/* The child's side of an added probe. */
#include "agent/admin/adhoc_probe.h"
#include "agent/child_main.h"
#include "base/log.h"
#include "base/loop.h"
#include "probe/probe.h"

struct job {
    struct bulletin *bulletin;
    struct probe *probe;
    bool ended;
};

/* The caller frees it. */
static char *encode(struct result *result)
{
    for (bool cut = false;; cut = true) {
        json_t *json = result_to_json(result, RESULT_MERGEABLE);
        char *text = must_have(json_dumps(json, JSON_COMPACT));
        json_decref(json);
        if (strlen(text) <= BULLETIN_LIMIT)
            return text;
        free(text);
        if (!cut)
            strlist_add(&result->notes, "the whole result is too large for the agent to hold, so "
                                        "its LIMIT was lowered");
        result->query.limit = result->count / 2;
        result_sort(result);
    }
}

static void post_result(const struct job *job, enum bulletin_state state)
{
    struct result result;

    probe_take(job->probe, PROBE_SO_FAR, &result);
    char *text = encode(&result);
    bulletin_post(job->bulletin, state, span_of(text));
    free(text);
    result_free(&result);
}

static void post_failure(const struct job *job, const struct error *error)
{
    log_warning("%s", error->text);
    bulletin_post(job->bulletin, BULLETIN_FAILED, span_of(error->text));
}

static void on_end(struct probe *probe, const struct error *error, void *owner)
{
    struct job *job = owner;

    (void)probe;
    if (error != NULL)
        post_failure(job, error);
    else
        post_result(job, BULLETIN_FINISHED);
    job->ended = true;
}

static void on_post_now(uv_signal_t *signal, int number)
{
    const struct job *job = signal->data;

    (void)number;
    if (!job->ended)
        post_result(job, BULLETIN_RUNNING);
}

bool added_work(const struct role *role, struct record *record)
{
    const struct added_probe *added = role->subject;
    const struct node *node = &role->config->node;
    struct job job = {.bulletin = added->bulletin};
    struct query query;
    struct error error;

    (void)record;
    if (query_parse(&query, span_of(added->query), &error))
        job.probe = probe_start(&query, &(struct probe_context){node->root, &node->ceph}, on_end,
                                &job, &error);
    query_free(&query);
    if (job.probe == NULL) {
        post_failure(&job, &error);
        return true;
    }
    post_result(&job, BULLETIN_RUNNING);
    uv_signal_t *post_now = loop_signal(SIGUSR1, on_post_now, &job);
    work_until(&job.ended);
    work_stop_listening(post_now);
    probe_free(job.probe);
    return true;
}
