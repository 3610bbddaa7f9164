#include "agent/admin/requests.h"

#include <unistd.h>

#include "agent/admin/adhoc_probe.h"
#include "agent/supervisor/supervisor.h"
#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/text.h"

static json_t *describe_notes(const struct status_slot *status)
{
    json_t *notes = check_alloc(json_array());
    struct status_note note;

    for (size_t i = 0; i < STATUS_NOTE_LIMIT && i < status->note_count; i++)
        if (status_read_note(status, i, &note))
            json_append_new(notes,
                            json_pack("{s:o, s:o, s:b, s:s}", "topic", json_printable(note.topic),
                                      "text", json_printable(note.text), "trouble",
                                      note.is_alert != 0, "since", text_time(note.since).text));
    return notes;
}

static const char *state_of(const struct child *child)
{
    if (child->pid == 0)
        return "restarting";
    if (child->killed)
        return "hung";
    return child->kill_at != 0 ? "stopping" : "running";
}

static json_t *describe_child(const struct child *child)
{
    const struct status_slot *status = child->status;

    return json_pack(
        "{s:o, s:o?, s:s, s:I, s:I, s:I, s:I, s:I, s:o}", "name", json_printable(child->name),
        "pid", child->pid != 0 ? json_integer(child->pid) : NULL, "state", state_of(child),
        "restarts", (json_int_t)status->restarts, "points", (json_int_t)status->points, "filtered",
        (json_int_t)status->filtered, "late_samples", (json_int_t)status->late, "unspooled",
        (json_int_t)status->lost, "notes", describe_notes(status));
}

static json_t *answer_status(struct supervisor *supervisor, const json_t *request,
                             struct error *error)
{
    json_t *children = check_alloc(json_array());

    (void)request;
    (void)error;
    for (const struct child *child = supervisor->children; child != NULL; child = child->next)
        json_append_new(children, describe_child(child));
    return check_alloc(json_pack("{s:i, s:s, s:s, s:o, s:o}", "pid", getpid(), "version",
                                 PACKAGE_VERSION, "since", text_time(supervisor->started).text,
                                 "notes", describe_notes(supervisor->status), "children",
                                 children));
}

static json_t *answer_flush(struct supervisor *supervisor, const json_t *request,
                            struct error *error)
{
    supervisor_flush(supervisor);
    return answer_status(supervisor, request, error);
}

/* Bad settings are no error of the request: the client must tell them from a failure to ask. */
static json_t *answer_reload(struct supervisor *supervisor, const json_t *request,
                             struct error *error)
{
    (void)request;
    if (supervisor->give_up_at != 0) {
        error_set(error, 0, "the agent is stopping");
        return NULL;
    }
    if (supervisor_reload(supervisor, error))
        return check_alloc(json_object());
    return check_alloc(json_pack("{s:o}", "refused", json_printable(error->text)));
}

/* Names a child that has been told to stop and has not yet, if there is one. */
static json_t *answer_reload_progress(struct supervisor *supervisor, const json_t *request,
                                      struct error *error)
{
    (void)request;
    (void)error;
    for (const struct child *child = supervisor->children; child != NULL; child = child->next)
        if (child->kill_at != 0)
            return check_alloc(json_pack("{s:o}", "waiting_for", json_printable(child->name)));
    return check_alloc(json_object());
}

static const struct {
    const char *command;
    json_t *(*answer)(struct supervisor *supervisor, const json_t *request, struct error *error);
} REQUESTS[] = {
    {"status", answer_status},         {"flush", answer_flush},
    {"reload", answer_reload},         {"reload progress", answer_reload_progress},
    {"probe add", adhoc_answer_add},   {"probe list", adhoc_answer_list},
    {"probe show", adhoc_answer_show}, {"probe rm", adhoc_answer_rm},
};

json_t *requests_answer(const json_t *request, void *supervisor, struct error *error)
{
    const char *command = json_get_string(request, "command");

    for (size_t i = 0; command != NULL && i < COUNT_OF(REQUESTS); i++)
        if (strcmp(command, REQUESTS[i].command) == 0)
            return REQUESTS[i].answer(supervisor, request, error);
    error_set(error, 0,
              "the running agent, version " PACKAGE_VERSION
              ", does not support this request; restart it if it was upgraded");
    return NULL;
}
