#include "collectors/ontap/poll/poller.h"

#include "base/text.h"
#include "collectors/ontap/poll/derived_tables.h"
#include "collectors/ontap/poll/object_poll.h"

#define MAX_LOGIN_WAIT HOUR

enum {
    LOGIN_WAIT_GROWTH = 4
};

struct scheduled_object {
    struct object_poll poll;
    bool has_note; /* `status` has an informational note on it */
};

struct poller {
    struct poller_options options;
    uv_timer_t *timer;
    struct ontap_client client;
    struct discovery discovery;
    int64_t discovery_due;
    const struct ontap_interface *interface; /* that the schedule was made for */

    struct scheduled_object *objects; /* an object that breaks another down comes right after it */
    size_t count;
    size_t current;
    int64_t started;
    bool any_read;
    struct value_table *parent; /* the table that the current object breaks down, or NULL */

    int64_t login_wait;
    int64_t login_due;
    struct error login_error;
};

static void on_query_done(const struct ontap_fault *fault, void *owner);

struct poller *poller_new(const struct poller_options *options)
{
    struct poller *poller = xcalloc(1, sizeof *poller);

    poller->options = *options;
    poller->timer = loop_timer(poller);
    ontap_client_open(&poller->client, &options->settings->target);
    return poller;
}

static bool is_wanted(const struct poller *poller, const struct ontap_object *object)
{
    const struct strlist *names = poller->options.objects;

    for (size_t i = 0; i < names->count; i++)
        if (object_has_name(object, names->items[i]))
            return true;
    return names->count == 0 && object->enabled;
}

static void schedule_object(struct poller *poller, const struct ontap_object *object)
{
    object_poll_init(&poller->objects[poller->count++].poll, object, poller->interface,
                     &poller->discovery.system, poller->options.settings);
}

static void free_schedule(struct poller *poller)
{
    for (size_t i = 0; i < poller->count; i++)
        object_poll_free(&poller->objects[i].poll);
    free(poller->objects);
    poller->count = 0;
}

/* The wanted object that breaks `parent` down, or NULL. */
static const struct ontap_object *breakdown_of(const struct poller *poller,
                                               const struct ontap_object *parent)
{
    const struct ontap_catalog *catalog = &poller->options.settings->definitions.catalog;

    for (size_t i = 0; i < catalog->count; i++) {
        const struct ontap_object *object = &catalog->objects[i];
        if (object->breaks_down != NULL &&
            ontap_catalog_find(catalog, object->breaks_down) == parent && is_wanted(poller, object))
            return object;
    }
    return NULL;
}

static void make_schedule(struct poller *poller)
{
    const struct ontap_catalog *catalog = &poller->options.settings->definitions.catalog;

    free_schedule(poller);
    poller->interface = poller->discovery.interface;
    poller->objects = xcalloc(catalog->count, sizeof *poller->objects);
    for (size_t i = 0; i < catalog->count; i++) {
        const struct ontap_object *object = &catalog->objects[i];
        const struct ontap_object *breakdown = breakdown_of(poller, object);
        if (object->breaks_down == NULL && (breakdown != NULL || is_wanted(poller, object)))
            schedule_object(poller, object);
        if (breakdown != NULL)
            schedule_object(poller, breakdown);
    }
}

static void release_parent(struct poller *poller)
{
    if (poller->parent != NULL)
        poller->options.on_table(poller->parent, poller->options.owner);
    poller->parent = NULL;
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

    release_parent(poller);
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

static void note_outcome(const struct poller *poller, struct scheduled_object *scheduled)
{
    struct object_poll *poll = &scheduled->poll;
    struct status_slot *status = poller->options.status;
    const char *topic = poll->object->name;
    const bool failed = poll->table == NULL;

    if (failed && (poll->fault.kind != FAULT_MISSING || poller->options.objects_are_required)) {
        status_alert(status, topic, "%s", poll->fault.error.text);
        scheduled->has_note = false;
        return;
    }
    status_clear(status, topic);
    scheduled->has_note = scheduled->has_note || failed || poll->notes.length > 0;
    if (failed)
        status_info(status, topic, "not collected: %s", poll->fault.error.text);
    else if (scheduled->has_note)
        status_info(status, topic, "collected%s%s", poll->notes.length > 0 ? ", but " : "",
                    buf_text(&poll->notes));
}

static void emit_tables(struct poller *poller, const struct ontap_object *object,
                        struct value_table *table)
{
    const struct poller_options *options = &poller->options;

    for (size_t i = 0; i < object->rollups.count; i++) {
        const struct binding *rollup = &object->rollups.items[i];
        options->on_table(derive_rollup(table, rollup->name, &rollup->words), options->owner);
    }
    if (object->breaks_down != NULL) {
        if (poller->parent != NULL)
            options->on_table(
                derive_breakdown(object, table, poller->parent, options->settings->latency_io_reqd),
                options->owner);
        table_free(table);
    } else if (breakdown_of(poller, object) != NULL) {
        poller->parent = table;
    } else {
        options->on_table(table, options->owner);
    }
}

static void finish_object(struct poller *poller, struct scheduled_object *scheduled)
{
    struct object_poll *poll = &scheduled->poll;

    note_outcome(poller, scheduled);
    if (poll->table != NULL) {
        poller->any_read = true;
        emit_tables(poller, poll->object, poll->table);
        poll->table = NULL;
    }
    if (poll->object->breaks_down != NULL)
        release_parent(poller);
}

static void end_poll(struct poller *poller)
{
    struct ontap_fault fault = {0};

    (void)fail_as(&fault, FAULT_BAD_REPLY, "no object could be read");
    if (poller->count > 0)
        error_set(&fault.error, 0, "no object could be read; %s: %s",
                  poller->objects[0].poll.object->name, poller->objects[0].poll.fault.error.text);
    finish(poller, poller->any_read ? NULL : &fault);
}

/* Goes on until a request is under way, or the poll is over. */
static void proceed(struct poller *poller)
{
    for (; poller->current < poller->count; poller->current++) {
        struct scheduled_object *scheduled = &poller->objects[poller->current];
        struct api_query *query = object_poll_next_query(&scheduled->poll);
        if (query != NULL) {
            ontap_client_run(&poller->client, query, on_query_done, poller);
            return;
        }
        finish_object(poller, scheduled);
    }
    end_poll(poller);
}

static void on_query_done(const struct ontap_fault *fault, void *owner)
{
    struct poller *poller = owner;

    object_poll_query_done(&poller->objects[poller->current].poll, fault);
    if (fault != NULL && fault_is_system_wide(fault->kind))
        finish(poller, fault);
    else
        proceed(poller);
}

static void begin_poll(struct poller *poller)
{
    poller->current = 0;
    poller->any_read = false;
    for (size_t i = 0; i < poller->count; i++)
        object_poll_begin(&poller->objects[i].poll, poller->started);
    proceed(poller);
}

static void on_timer(uv_timer_t *timer)
{
    begin_poll(timer->data);
}

static void on_discovered(const struct ontap_fault *fault, void *owner)
{
    struct poller *poller = owner;

    if (fault != NULL) {
        finish(poller, fault);
        return;
    }
    char *description = discovery_describe(&poller->discovery);
    status_info(poller->options.status, "api", "%s", description);
    free(description);
    poller->discovery_due = poller->started + poller->options.settings->schema_interval;
    if (poller->interface != poller->discovery.interface)
        make_schedule(poller);
    begin_poll(poller);
}

bool poller_start(struct poller *poller, struct error *error)
{
    poller->started = clock_mono();
    if (poller->started < poller->login_due) {
        *error = poller->login_error;
        return false;
    }
    if (poller->started >= poller->discovery_due)
        discovery_start(&poller->discovery, &poller->client, poller->options.settings->api,
                        on_discovered, poller);
    else
        loop_after(poller->timer, 0, on_timer);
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
    loop_close(poller->timer);
    ontap_client_close(&poller->client);
    table_free(poller->parent);
    free_schedule(poller);
    discovery_free(&poller->discovery);
    free(poller);
}
