/* The supervisor's side of added probes. */
#include "agent/admin/adhoc_probe.h"

#include <errno.h>
#include <signal.h>

#include "agent/supervisor.h"
#include "base/json_build.h"
#include "base/json_read.h"
#include "base/log.h"
#include "probe/query/query.h"

enum {
    ADDED_LIMIT = 16,
    NAME_LIMIT = 64,
};

static const char *const STATES[] = {
    [BULLETIN_STARTING] = "starting",
    [BULLETIN_RUNNING] = "running",
    [BULLETIN_FINISHED] = "finished",
    [BULLETIN_FAILED] = "failed",
};

bool added_check_name(const char *name, struct error *error)
{
    const size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");

    return (length > 0 && length <= NAME_LIMIT && name[length] == '\0' && name[0] != '-') ||
           fail(error,
                "a probe's name has 1 to %d letters, digits, dots, underscores and inner hyphens",
                NAME_LIMIT);
}

/* The link to the probe of this name, or the NULL one that ends the list. */
static struct added_probe **link_to(struct supervisor *supervisor, const char *name)
{
    struct added_probe **link = &supervisor->added;

    while (*link != NULL && !span_is_word(span_of(name), (*link)->name))
        link = &(*link)->next;
    return link;
}

static struct added_probe **find(struct supervisor *supervisor, const json_t *request,
                                 struct error *error)
{
    const char *name = jsonread_string(request, "name");
    struct added_probe **link = link_to(supervisor, name != NULL ? name : "");

    if (*link != NULL)
        return link;
    error_set(error, 0, "no probe \"%.100s\" has been added", name != NULL ? name : "");
    return NULL;
}

static bool has_crashed(const struct supervisor *supervisor, const struct added_probe *probe)
{
    return supervisor_child(supervisor, &probe->role) == NULL &&
           (bulletin_state(probe->bulletin) < BULLETIN_FINISHED ||
            bulletin_edition(probe->bulletin) % 2 != 0);
}

static json_t *describe(const struct supervisor *supervisor, const struct added_probe *probe)
{
    const enum bulletin_state state =
        has_crashed(supervisor, probe) ? BULLETIN_FAILED : bulletin_state(probe->bulletin);

    return must_have(json_pack("{s:s, s:s, s:s, s:o}", "name", probe->name, "state", STATES[state],
                               "added", text_time(probe->since).text, "query",
                               jsonmake_text(probe->query)));
}

/* The lowest number that is free. The caller frees it. */
static char *invent_name(struct supervisor *supervisor)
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

    for (const struct added_probe *probe = supervisor->added; probe != NULL; probe = probe->next)
        count++;
    if (supervisor->give_up_at != 0)
        return fail(error, "the agent is stopping");
    if (count == ADDED_LIMIT)
        return fail(error, "the agent holds %d probes already; remove one with \"probe rm\"",
                    ADDED_LIMIT);
    if (name == NULL)
        return true;
    return added_check_name(name, error) &&
           (*link_to(supervisor, name) == NULL || fail(error, "the probe %s exists already", name));
}

/* The query in its one spelling, in which UNTIL is a fixed time. The caller frees it. */
static char *read_query(const json_t *request, struct error *error)
{
    const char *text = jsonread_string(request, "query");
    struct buf printed = {0};
    struct query query;

    if (!query_parse(&query, span_of(text != NULL ? text : ""), error))
        return NULL;
    query_print(&query, &printed);
    query_free(&query);
    return buf_release(&printed);
}

static void release(struct added_probe *probe)
{
    if (probe->bulletin != NULL)
        bulletin_free(probe->bulletin);
    free(probe->role.name);
    free(probe->query);
    free(probe->name);
    free(probe);
}

static bool launch(struct supervisor *supervisor, struct added_probe *probe, struct error *error)
{
    probe->since = clock_wall();
    probe->role = (struct role){
        .name = xformat("added probe %s", probe->name),
        .rank = RANK_COLLECTOR,
        .work = added_work,
        .config = supervisor->config,
        .subject = probe,
        .once = true,
    };
    probe->bulletin = bulletin_new();
    if (probe->bulletin == NULL)
        return fail_errno(error, "cannot make room for the result");
    return supervisor_add_child(supervisor, &probe->role) ||
           fail(error, "the agent has too many children");
}

json_t *added_answer_add(struct supervisor *supervisor, const json_t *request, struct error *error)
{
    const char *name = jsonread_string(request, "name");

    if (!can_add(supervisor, name, error))
        return NULL;
    struct added_probe *probe = xcalloc(1, sizeof *probe);
    probe->name = name != NULL ? xstrdup(name) : invent_name(supervisor);
    probe->query = read_query(request, error);
    if (probe->query == NULL || !launch(supervisor, probe, error)) {
        release(probe);
        return NULL;
    }
    *link_to(supervisor, probe->name) = probe;
    log_info("added the probe %s: %s", probe->name, probe->query);
    return describe(supervisor, probe);
}

json_t *added_answer_list(struct supervisor *supervisor, const json_t *request, struct error *error)
{
    json_t *probes = must_have(json_array());

    (void)request;
    (void)error;
    for (const struct added_probe *probe = supervisor->added; probe != NULL; probe = probe->next)
        jsonmake_append(probes, describe(supervisor, probe));
    return must_have(json_pack("{s:o}", "probes", probes));
}

/* A result goes out as the text that it is: as a tree, it would swell the supervisor. */
static void add_posting(json_t *reply, const struct bulletin *bulletin, uint64_t edition)
{
    const bool failed = bulletin_state(bulletin) == BULLETIN_FAILED;
    struct buf text = {0};

    if (bulletin_read(bulletin, edition, &text))
        jsonmake_set(reply, failed ? "failure" : "result",
                     failed ? jsonmake_text(buf_text(&text)) : json_string(buf_text(&text)));
    buf_free(&text);
}

/*
 * The supervisor cannot wait for a child. So the first request only asks it to post, and the client
 * asks again, with the edition that it was told as "after", until there is a later one.
 */
json_t *added_answer_show(struct supervisor *supervisor, const json_t *request, struct error *error)
{
    struct added_probe **link = find(supervisor, request, error);

    if (link == NULL)
        return NULL;
    const struct added_probe *probe = *link;
    const struct child *child = supervisor_child(supervisor, &probe->role);
    const json_t *after = json_object_get(request, "after");
    const uint64_t edition = bulletin_edition(probe->bulletin);
    const bool ended = bulletin_state(probe->bulletin) >= BULLETIN_FINISHED;
    json_t *reply = describe(supervisor, probe);

    jsonmake_set(reply, "edition", json_integer((json_int_t)edition));
    if (has_crashed(supervisor, probe))
        jsonmake_set(reply, "failure", json_string("its process has died; see the agent's log"));
    else if (ended || (after != NULL && (json_int_t)edition > json_integer_value(after)))
        add_posting(reply, probe->bulletin, edition);
    else if (after == NULL && child != NULL)
        child_signal(child, SIGUSR1);
    return reply;
}

json_t *added_answer_rm(struct supervisor *supervisor, const json_t *request, struct error *error)
{
    struct added_probe **link = find(supervisor, request, error);

    if (link == NULL)
        return NULL;
    struct added_probe *probe = *link;
    struct child *child = supervisor_child(supervisor, &probe->role);
    json_t *reply = describe(supervisor, probe);

    if (child != NULL) {
        child_stop(child, clock_mono());
        child->role = NULL;
    }
    log_info("removed the probe %s", probe->name);
    *link = probe->next;
    release(probe);
    return reply;
}

void added_free(struct added_probe *probes)
{
    while (probes != NULL) {
        struct added_probe *next = probes->next;
        release(probes);
        probes = next;
    }
}
