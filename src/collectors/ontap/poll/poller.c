#include "collectors/ontap/poll/poller.h"

#include "base/text.h"
#include "collectors/ontap/poll/derived_tables.h"
#include "collectors/ontap/poll/permissions.h"
#include "collectors/ontap/poll/schedule.h"
#include "collectors/ontap/poll/series_collisions.h"

#define MAX_LOGIN_WAIT HOUR

enum {
    LOGIN_WAIT_GROWTH = 4
};

/* One group of objects, with a connection of its own. */
struct group_poll {
    struct poller *poller;
    struct ontap_client client;
    struct object_schedule schedule;
    uv_timer_t *timer;

    bool is_running;
    size_t current;             /* in the schedule */
    struct value_table *parent; /* the last ordinary object's table, kept for its children */
    struct map series;          /* those that have been given out */
};

struct poller {
    struct poller_options options;
    struct discovery discovery;
    int64_t discovery_due;
    const struct ontap_interface *interface; /* that the schedules were made for */
    struct group_poll groups[GROUP_COUNT];
    bool has_permissions_note;

    /* The poll under way. */
    int64_t started;
    bool includes_slow; /* the slow group was not running at its start */

    int64_t login_wait;
    int64_t login_due;
    struct error login_error;
};

static void on_query_done(const struct ontap_fault *fault, void *owner);
static void start_group(struct group_poll *group);

struct poller *poller_new(const struct poller_options *options)
{
    struct poller *poller = xcalloc(1, sizeof *poller);

    poller->options = *options;
    for (size_t i = 0; i < GROUP_COUNT; i++) {
        struct group_poll *group = &poller->groups[i];
        group->poller = poller;
        group->timer = loop_timer(group);
        ontap_client_open(&group->client, &options->settings->target);
    }
    return poller;
}

static void emit(const struct group_poll *group, struct value_table *table)
{
    group->poller->options.on_table(table, group->poller->options.owner);
}

static void emit_parent(struct group_poll *group)
{
    if (group->parent != NULL)
        emit(group, group->parent);
    group->parent = NULL;
}

/* One wrong password may be a change under way. More of them could lock the account. */
static void note_failed_login(struct poller *poller, const struct error *error)
{
    const int64_t interval = poller->options.interval;

    poller->login_wait = poller->login_wait == 0 ? interval
                                                 : MIN(poller->login_wait * LOGIN_WAIT_GROWTH,
                                                       MAX(MAX_LOGIN_WAIT, interval));
    /* Half an interval early, so that the poll it aims at is not missed by a moment. */
    poller->login_due = poller->started + poller->login_wait - interval / 2;
    error_set(&poller->login_error, 0, "%s; trying again after %s, so as not to lock the account",
              error->text, text_duration(poller->login_wait).text);
}

static void finish(struct poller *poller, const struct ontap_fault *fault)
{
    const struct error *error = fault != NULL ? &fault->error : NULL;

    if (fault != NULL && fault->kind == FAULT_SUSPENDED)
        poller->discovery_due = 0;
    if (fault != NULL && fault->kind == FAULT_UNAUTHORIZED) {
        note_failed_login(poller, error);
        error = &poller->login_error;
    } else if (fault == NULL) {
        poller->login_wait = 0;
    }
    poller->options.on_done(error, poller->options.owner);
}

/*
 * No system has every object, and a role need not allow them all. So neither is an error, unless
 * the object was asked for by name or, for a role, has been allowed before.
 */
static bool is_error(const struct poller *poller, const struct scheduled_object *scheduled)
{
    switch (scheduled->poll.fault.kind) {
    case FAULT_MISSING:
        return scheduled->is_required && !poller->options.missing_is_normal;
    case FAULT_FORBIDDEN:
        return scheduled->is_required || scheduled->has_succeeded;
    default:
        return true;
    }
}

static void note_outcome(const struct poller *poller, struct scheduled_object *scheduled)
{
    struct object_poll *poll = &scheduled->poll;
    struct status_slot *status = poller->options.status;
    const char *topic = poll->object->name;
    const bool failed = !scheduled->last_succeeded;

    if (failed && poll->fault.kind != FAULT_MISSING && poller->options.on_unread != NULL)
        poller->options.on_unread(poll->object, &poll->fault.error, poller->options.owner);
    if (failed ? is_error(poller, scheduled) : poll->withholds_rows) {
        status_alert(status, topic, "%s", poll->fault.error.text);
        scheduled->has_note = false;
        return;
    }
    status_clear(status, topic);
    /* An object that has gone after it was collected is worth a note. */
    if (failed ? scheduled->has_succeeded : poll->notes.length > 0)
        scheduled->has_note = true;
    if (scheduled->has_note && failed)
        status_info(status, topic, "not collected: %s", poll->fault.error.text);
    else if (scheduled->has_note)
        status_info(status, topic, "collected%s%s", poll->notes.length > 0 ? ", but " : "",
                    buf_text(&poll->notes));
}

static bool any_is_deferred(const struct object_schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++)
        if (schedule->objects[i].is_deferred)
            return true;
    return false;
}

static void add_denials(struct denials *denials, const struct ontap_system *system,
                        const struct object_schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++) {
        const struct object_poll *poll = &schedule->objects[i].poll;
        for (size_t stage = 0; stage < STAGE_DONE; stage++)
            if (poll->denied[stage] != NULL)
                denials_add(denials, system, poll->object->measurement, poll->denied[stage]);
    }
}

/* There is one note for all objects, so it waits until each has been tried. */
static void note_permissions(struct poller *poller)
{
    const struct ontap_system *system = &poller->discovery.system;
    struct denials denials = {0};
    struct buf text = {0};

    if (any_is_deferred(&poller->groups[GROUP_ORDINARY].schedule))
        return;
    for (size_t i = 0; i < GROUP_COUNT; i++)
        add_denials(&denials, system, &poller->groups[i].schedule);
    if (denials.grants.count > 0) {
        denials_describe(&denials, system, poller->interface->api, &text);
        poller->has_permissions_note = true;
    } else {
        buf_add_text(&text, "the account may read all objects");
    }
    if (poller->has_permissions_note)
        status_info(poller->options.status, PERMISSIONS_TOPIC, "%s", buf_text(&text));
    buf_free(&text);
    denials_free(&denials);
}

/* An extension does not count: a row of it that had the tags of its parent's would be joined. */
static bool shares_measurement(const struct object_schedule *schedule,
                               const struct ontap_object *object)
{
    size_t count = 0;

    for (size_t i = 0; i < schedule->count; i++) {
        const struct ontap_object *other = schedule->objects[i].poll.object;
        if (other->extends == NULL && strcmp(other->measurement, object->measurement) == 0)
            count++;
    }
    return count > 1;
}

static void separate_series(struct group_poll *group, struct object_poll *poll,
                            struct value_table *table)
{
    struct buf note = {0};

    series_collisions_separate(
        table, shares_measurement(&group->schedule, poll->object) ? &group->series : NULL, &note);
    if (note.length > 0)
        buf_format(&poll->notes, "%s%s", poll->notes.length > 0 ? "; " : "", buf_text(&note));
    buf_free(&note);
}

/* Takes the table of a successful poll, and passes it on with all that is derived from it. */
static void consume_table(struct group_poll *group, struct object_poll *poll)
{
    const struct ontap_object *object = poll->object;
    struct value_table *parent = group->parent;
    struct value_table *table = poll->table;

    poll->table = NULL;
    for (size_t i = 0; i < object->rollups.count; i++) {
        const struct name_rule *rollup = &object->rollups.items[i];
        emit(group, derive_rollup(table, rollup->name, &rollup->words));
    }
    if (object->breaks_down != NULL) {
        if (parent != NULL)
            emit(group, derive_breakdown(object, table, parent,
                                         group->poller->options.settings->latency_io_reqd));
        table_free(table);
        return;
    }
    const bool joins = object->extends != NULL && parent != NULL && parent->extension == NULL;
    if (joins)
        derive_join(parent, table, &object->join_on);
    separate_series(group, poll, table);
    if (object->extends == NULL)
        group->parent = table;
    else if (!joins)
        emit(group, table);
}

static void finish_object(struct group_poll *group, struct scheduled_object *scheduled)
{
    object_schedule_next(scheduled, clock_mono(), group->poller->options.interval);
    if (scheduled->last_succeeded)
        consume_table(group, &scheduled->poll);
    note_outcome(group->poller, scheduled);
}

/*
 * Whether any object works, not counting those that only extend another. If not, `culprit` is the
 * first that failed, or better the first of those that the system has.
 */
static bool any_works(const struct object_schedule *schedule, const struct object_poll **culprit)
{
    for (size_t i = 0; i < schedule->count; i++) {
        const struct scheduled_object *scheduled = &schedule->objects[i];
        if (scheduled->last_succeeded && scheduled->poll.object->extends == NULL)
            return true;
        if (scheduled->is_due && !scheduled->last_succeeded &&
            (*culprit == NULL || ((*culprit)->fault.kind == FAULT_MISSING &&
                                  scheduled->poll.fault.kind != FAULT_MISSING)))
            *culprit = &scheduled->poll;
    }
    return false;
}

/* A poll fails only if no object works. */
static void end_poll(struct poller *poller)
{
    const struct object_poll *culprit = NULL;
    struct ontap_fault fault = {0};

    for (size_t i = 0; i < GROUP_COUNT; i++) {
        if (any_works(&poller->groups[i].schedule, &culprit)) {
            finish(poller, NULL);
            return;
        }
    }
    (void)fail_as(&fault, FAULT_BAD_REPLY, "no object could be read");
    if (culprit != NULL)
        error_set(&fault.error, 0, "no object could be read; %s: %s", culprit->object->name,
                  culprit->fault.error.text);
    finish(poller, &fault);
}

/* Whether the poll lasts until this group has ended. */
static bool is_awaited(const struct group_poll *group)
{
    const struct poller *poller = group->poller;

    return group == &poller->groups[GROUP_ORDINARY] || poller->options.always_polls_all ||
           poller->groups[GROUP_ORDINARY].schedule.count == 0;
}

/* `fault` is NULL, or one of the whole system. */
static void end_group(struct group_poll *group, const struct ontap_fault *fault)
{
    struct poller *poller = group->poller;
    struct group_poll *slow = &poller->groups[GROUP_SLOW];
    const bool slow_is_next = group != slow && fault == NULL && poller->includes_slow;

    emit_parent(group);
    map_free(&group->series, NULL);
    group->is_running = false;
    if (slow_is_next)
        start_group(slow);
    else if (fault == NULL)
        note_permissions(poller);

    if (!is_awaited(group) || (slow_is_next && is_awaited(slow)))
        return;
    if (fault != NULL)
        finish(poller, fault);
    else
        end_poll(poller);
}

/* Goes on until a request is under way, or the group's objects are done. */
static void proceed(struct group_poll *group)
{
    for (; group->current < group->schedule.count; group->current++) {
        struct scheduled_object *scheduled = &group->schedule.objects[group->current];
        if (object_parent(scheduled->poll.object) == NULL)
            emit_parent(group);
        if (!object_schedule_is_due(&group->schedule, group->current))
            continue;
        struct api_query *query = object_poll_next_query(&scheduled->poll);
        if (query != NULL) {
            ontap_client_run(&group->client, query, on_query_done, group);
            return;
        }
        finish_object(group, scheduled);
    }
    end_group(group, NULL);
}

static void on_query_done(const struct ontap_fault *fault, void *owner)
{
    struct group_poll *group = owner;
    struct scheduled_object *scheduled = &group->schedule.objects[group->current];

    object_poll_query_done(&scheduled->poll, fault);
    if (fault == NULL || !fault_is_system_wide(fault->kind)) {
        proceed(group);
        return;
    }
    /* With no poll to fail, the object's own alert is all that tells of it. */
    if (!is_awaited(group))
        finish_object(group, scheduled);
    end_group(group, fault);
}

static void on_start(uv_timer_t *timer)
{
    struct group_poll *group = timer->data;
    const struct poller *poller = group->poller;

    group->current = 0;
    object_schedule_begin(&group->schedule, poller->started, poller->options.always_polls_all);
    proceed(group);
}

static void start_group(struct group_poll *group)
{
    group->is_running = true;
    loop_after(group->timer, 0, on_start);
}

static void on_discovered(const struct ontap_fault *fault, void *owner)
{
    struct poller *poller = owner;
    const struct poller_options *options = &poller->options;

    if (fault != NULL) {
        finish(poller, fault);
        return;
    }
    char *description = discovery_describe(&poller->discovery);
    status_info(options->status, "api", "%s", description);
    free(description);
    poller->discovery_due = poller->started + options->settings->schema_interval;
    if (poller->interface != poller->discovery.interface) {
        poller->interface = poller->discovery.interface;
        for (enum object_group group = 0; group < GROUP_COUNT; group++) {
            struct object_schedule *schedule = &poller->groups[group].schedule;
            object_schedule_free(schedule);
            object_schedule_make(schedule, group, options->objects, poller->interface,
                                 &poller->discovery.system, options->settings);
        }
    }
    start_group(&poller->groups[GROUP_ORDINARY]);
}

bool poller_start(struct poller *poller, struct error *error)
{
    struct group_poll *ordinary = &poller->groups[GROUP_ORDINARY];

    poller->started = clock_mono();
    if (poller->started < poller->login_due) {
        *error = poller->login_error;
        return false;
    }
    poller->includes_slow = !poller->groups[GROUP_SLOW].is_running;
    /* Discovery may replace the schedules, so it waits until none is in use. */
    if (poller->started >= poller->discovery_due && poller->includes_slow)
        discovery_start(&poller->discovery, &ordinary->client, poller->options.settings->api,
                        on_discovered, poller);
    else
        start_group(ordinary);
    return true;
}

const struct discovery *poller_discovery(const struct poller *poller)
{
    return &poller->discovery;
}

void poller_free(struct poller *poller)
{
    if (poller == NULL)
        return;
    for (size_t i = 0; i < GROUP_COUNT; i++) {
        struct group_poll *group = &poller->groups[i];
        loop_close(group->timer);
        ontap_client_close(&group->client);
        table_free(group->parent);
        map_free(&group->series, NULL);
        object_schedule_free(&group->schedule);
    }
    discovery_free(&poller->discovery);
    free(poller);
}
