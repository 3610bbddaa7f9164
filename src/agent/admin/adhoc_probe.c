/* The supervisor's side of added probes. */
#include "agent/admin/adhoc_probe.h"

#include <errno.h>
#include <signal.h>

#include "agent/supervisor/supervisor.h"
#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/log.h"
#include "probe/probe.h"
#include "probe/query/query.h"

enum {
    ADHOC_LIMIT = 16,
    NAME_LIMIT = 64,
};

static const char *const STATES[] = {
    [PROBE_STARTING] = "starting",
    [PROBE_RUNNING] = "running",
    [PROBE_FINISHED] = "finished",
    [PROBE_FAILED] = "failed",
};

bool adhoc_check_name(const char *name, struct error *error)
{
    const size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");

    return (length > 0 && length <= NAME_LIMIT && name[length] == '\0' && name[0] != '-') ||
           fail(error,
                "a probe's name has 1 to %d letters, digits, dots, underscores and inner hyphens",
                NAME_LIMIT);
}

/* The link to the probe of this name, or the NULL one that ends the list. */
static struct adhoc_probe **link_to(struct supervisor *supervisor, const char *name)
{
    struct adhoc_probe **link = &supervisor->added;

    while (*link != NULL && !span_is_nocase(span_of(name), (*link)->name))
        link = &(*link)->next;
    return link;
}

static struct adhoc_probe **find(struct supervisor *supervisor, const json_t *request,
                                 struct error *error)
{
    const char *name = json_get_string(request, "name");
    struct adhoc_probe **link = link_to(supervisor, name != NULL ? name : "");

    if (*link != NULL)
        return link;
    error_set(error, 0, "no probe \"%.100s\" has been added", name != NULL ? name : "");
    return NULL;
}

static bool has_crashed(const struct supervisor *supervisor, const struct adhoc_probe *probe)
{
    return supervisor_child(supervisor, &probe->spec) == NULL &&
           (probe_shm_state(probe->shm) < PROBE_FINISHED ||
            probe_shm_sequence(probe->shm) % 2 != 0);
}

static json_t *describe(const struct supervisor *supervisor, const struct adhoc_probe *probe)
{
    const enum probe_shm_state state =
        has_crashed(supervisor, probe) ? PROBE_FAILED : probe_shm_state(probe->shm);

    return check_alloc(json_pack("{s:s, s:s, s:s, s:o}", "name", probe->name, "state",
                                 STATES[state], "added", text_time(probe->since).text, "query",
                                 json_printable(probe->query)));
}

/* The lowest number that is free. The caller frees it. */
static char *default_name(struct supervisor *supervisor)
{
    for (unsigned number = 1;; number++) {
        char *name = xformat("%u", number);
        if (*link_to(supervisor, name) == NULL)
            return name;
        free(name);
    }
}

static bool can_add(struct supervisor *supervisor, const char *name, struct error *error)
{
    size_t count = 0;

    for (const struct adhoc_probe *probe = supervisor->added; probe != NULL; probe = probe->next)
        count++;
    if (supervisor->give_up_at != 0)
        return fail(error, "the agent is stopping");
    if (count == ADHOC_LIMIT)
        return fail(error, "the agent holds %d probes already; remove one with \"probe rm\"",
                    ADHOC_LIMIT);
    if (name == NULL)
        return true;
    return adhoc_check_name(name, error) &&
           (*link_to(supervisor, name) == NULL || fail(error, "the probe %s exists already", name));
}

/* The query in canonical form, in which UNTIL is a fixed time. The caller frees it. */
static char *read_query(const json_t *request, struct error *error)
{
    const char *text = json_get_string(request, "query");
    struct buf printed = {0};
    struct query query;

    if (!query_parse(&query, span_of(text != NULL ? text : ""), error))
        return NULL;
    query_print(&query, &printed);
    query_free(&query);
    return buf_release(&printed);
}

static void release(struct adhoc_probe *probe)
{
    if (probe->shm != NULL)
        probe_shm_free(probe->shm);
    free(probe->spec.name);
    free(probe->query);
    free(probe->name);
    free(probe);
}

static bool launch(struct supervisor *supervisor, struct adhoc_probe *probe, struct error *error)
{
    probe->since = clock_wall();
    probe->spec = (struct child_spec){
        .name = xformat("added probe %s", probe->name),
        .stop_order = STOP_ORDER_COLLECTOR,
        .main_function = adhoc_probe_main,
        .config = supervisor->in_force.config,
        .subject = probe,
        .once = true,
        .capabilities = PROBE_CAPABILITIES,
    };
    probe->shm = probe_shm_new();
    if (probe->shm == NULL)
        return fail_errno(error, "cannot make room for the result");
    return supervisor_add_child(supervisor, &probe->spec) ||
           fail(error, "the agent has too many children");
}

json_t *adhoc_answer_add(struct supervisor *supervisor, const json_t *request, struct error *error)
{
    const char *name = json_get_string(request, "name");

    if (!can_add(supervisor, name, error))
        return NULL;
    struct adhoc_probe *probe = xcalloc(1, sizeof *probe);
    probe->name = name != NULL ? xstrdup(name) : default_name(supervisor);
    probe->query = read_query(request, error);
    if (probe->query == NULL || !launch(supervisor, probe, error)) {
        release(probe);
        return NULL;
    }
    *link_to(supervisor, probe->name) = probe;
    log_info("added the probe %s: %s", probe->name, probe->query);
    return describe(supervisor, probe);
}

json_t *adhoc_answer_list(struct supervisor *supervisor, const json_t *request, struct error *error)
{
    json_t *probes = check_alloc(json_array());

    (void)request;
    (void)error;
    for (const struct adhoc_probe *probe = supervisor->added; probe != NULL; probe = probe->next)
        json_append_new(probes, describe(supervisor, probe));
    return check_alloc(json_pack("{s:o}", "probes", probes));
}

/* The result is sent as a string. Parsed, it would take much of the supervisor's memory. */
static void add_result(json_t *reply, const struct probe_shm *shm, uint64_t sequence)
{
    const bool failed = probe_shm_state(shm) == PROBE_FAILED;
    struct buf text = {0};

    if (probe_shm_read(shm, sequence, &text)) {
        json_t *result = failed ? NULL : json_string(buf_text(&text));
        if (result != NULL)
            json_set_new(reply, "result", result);
        else
            json_set_new(reply, "failure",
                         json_printable(failed ? buf_text(&text) : "its result is not UTF-8"));
    }
    buf_free(&text);
}

/*
 * The supervisor cannot wait for a child. So the first request only asks it to publish, and the
 * client asks again, passing the reply's "edition" as "after", until there is a later result.
 */
json_t *adhoc_answer_show(struct supervisor *supervisor, const json_t *request, struct error *error)
{
    struct adhoc_probe **link = find(supervisor, request, error);

    if (link == NULL)
        return NULL;
    const struct adhoc_probe *probe = *link;
    const struct child *child = supervisor_child(supervisor, &probe->spec);
    const json_t *after = json_object_get(request, "after");
    const uint64_t sequence = probe_shm_sequence(probe->shm);
    const bool ended = probe_shm_state(probe->shm) >= PROBE_FINISHED;
    json_t *reply = describe(supervisor, probe);

    json_set_new(reply, "edition", json_integer((json_int_t)sequence));
    if (has_crashed(supervisor, probe))
        json_set_new(reply, "failure", json_string("its process has died; see the agent's log"));
    else if (ended || (after != NULL && (json_int_t)sequence > json_integer_value(after)))
        add_result(reply, probe->shm, sequence);
    else if (after == NULL && child != NULL)
        child_signal(child, SIGUSR1);
    return reply;
}

json_t *adhoc_answer_rm(struct supervisor *supervisor, const json_t *request, struct error *error)
{
    struct adhoc_probe **link = find(supervisor, request, error);

    if (link == NULL)
        return NULL;
    struct adhoc_probe *probe = *link;
    struct child *child = supervisor_child(supervisor, &probe->spec);
    json_t *reply = describe(supervisor, probe);

    if (child != NULL) {
        child_stop(child, clock_mono());
        child->spec = NULL;
    }
    log_info("removed the probe %s", probe->name);
    *link = probe->next;
    release(probe);
    return reply;
}

void adhoc_free(struct adhoc_probe *probes)
{
    while (probes != NULL) {
        struct adhoc_probe *next = probes->next;
        release(probes);
        probes = next;
    }
}
