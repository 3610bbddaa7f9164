#include "agent/admin/requests.h"

#include <unistd.h>

#include "agent/admin/adhoc_probe.h"
#include "agent/supervisor.h"
#include "base/json_build.h"
#include "base/json_read.h"
#include "base/text.h"

static json_t *describe_notes(const struct record *record)
{
    json_t *notes = must_have(json_array());
    struct note note;

    for (size_t i = 0; i < MIN(record->note_count, RECORD_NOTES); i++)
        if (record_read_note(record, i, &note))
            jsonmake_append(notes,
                            json_pack("{s:o, s:o, s:b, s:s}", "topic", jsonmake_text(note.topic),
                                      "text", jsonmake_text(note.text), "trouble", note.trouble,
                                      "since", text_time(note.since).text));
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
    const struct record *record = child->record;

    return json_pack("{s:o, s:o?, s:s, s:I, s:I, s:I, s:I, s:o}", "name",
                     jsonmake_text(record->name), "pid",
                     child->pid != 0 ? json_integer(child->pid) : NULL, "state", state_of(child),
                     "restarts", (json_int_t)record->restarts, "points", (json_int_t)record->points,
                     "late_samples", (json_int_t)record->late, "unspooled",
                     (json_int_t)record->lost, "notes", describe_notes(record));
}

static json_t *answer_status(struct supervisor *supervisor, const json_t *request,
                             struct error *error)
{
    json_t *children = must_have(json_array());

    (void)request;
    (void)error;
    for (const struct child *child = supervisor->children; child != NULL; child = child->next)
        jsonmake_append(children, describe_child(child));
    return must_have(json_pack("{s:i, s:s, s:s, s:o, s:o}", "pid", getpid(), "version",
                               PACKAGE_VERSION, "since", text_time(supervisor->started).text,
                               "notes", describe_notes(supervisor->record), "children", children));
}

static json_t *answer_flush(struct supervisor *supervisor, const json_t *request,
                            struct error *error)
{
    supervisor_hurry(supervisor);
    return answer_status(supervisor, request, error);
}

static const struct {
    const char *command;
    json_t *(*answer)(struct supervisor *supervisor, const json_t *request, struct error *error);
} REQUESTS[] = {
    {"status", answer_status},         {"flush", answer_flush},
    {"probe add", added_answer_add},   {"probe list", added_answer_list},
    {"probe show", added_answer_show}, {"probe rm", added_answer_rm},
};

json_t *requests_answer(const json_t *request, void *supervisor, struct error *error)
{
    const char *command = jsonread_string(request, "command");

    for (size_t i = 0; command != NULL && i < COUNT_OF(REQUESTS); i++)
        if (strcmp(command, REQUESTS[i].command) == 0)
            return REQUESTS[i].answer(supervisor, request, error);
    error_set(error, 0, "the running agent, version " PACKAGE_VERSION ", knows no such request");
    return NULL;
}
