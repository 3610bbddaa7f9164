#include "collectors/ontap/poll/poller.h"

#include "base/text.h"
#include "collectors/ontap/poll/derived_tables.h"
#include "collectors/ontap/poll/object_poll.h"

#define LONGEST_LOGIN_WAIT HOUR

enum {
    LOGIN_WAIT_GROWTH = 4
};

struct turn {
    struct subject subject;
    bool has_fact; /* its note in the record holds one */
};

struct poller {
    struct poller_options options;
    uv_timer_t *timer;
    struct filer filer;
    struct greeting greeting;
    int64_t greeting_due;
    const struct ontap_interface *interface; /* that the turns were made for */

    struct turn *turns; /* an object that breaks another down comes right after it */
    size_t count;
    size_t current;
    int64_t started;
    bool any_read;
    struct sheet *parent; /* the sheet that the current object breaks down, or NULL */

    int64_t login_wait;
    int64_t login_due;
    struct error login_error;
};

static void on_settled(const struct ontap_fault *fault, void *owner);

struct poller *poller_new(const struct poller_options *options)
{
    struct poller *poller = xcalloc(1, sizeof *poller);

    poller->options = *options;
    poller->timer = loop_timer(poller);
    filer_open(&poller->filer, &options->settings->target);
    return poller;
}

static bool is_wanted(const struct poller *poller, const struct ontap_object *object)
{
    const struct strlist *names = poller->options.objects;

    for (size_t i = 0; i < names->count; i++)
        if (object_answers_to(object, names->items[i]))
            return true;
    return names->count == 0 && object->enabled;
}

static void add_turn(struct poller *poller, const struct ontap_object *object)
{
    subject_init(&poller->turns[poller->count++].subject, object, poller->interface,
                 &poller->greeting.system, poller->options.settings);
}

static void free_turns(struct poller *poller)
{
    for (size_t i = 0; i < poller->count; i++)
        subject_free(&poller->turns[i].subject);
    free(poller->turns);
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

static void make_turns(struct poller *poller)
{
    const struct ontap_catalog *catalog = &poller->options.settings->definitions.catalog;

    free_turns(poller);
    poller->interface = poller->greeting.interface;
    poller->turns = xcalloc(catalog->count, sizeof *poller->turns);
    for (size_t i = 0; i < catalog->count; i++) {
        const struct ontap_object *object = &catalog->objects[i];
        const struct ontap_object *breakdown = breakdown_of(poller, object);
        if (object->breaks_down == NULL && (breakdown != NULL || is_wanted(poller, object)))
            add_turn(poller, object);
        if (breakdown != NULL)
            add_turn(poller, breakdown);
    }
}

static void release_parent(struct poller *poller)
{
    if (poller->parent != NULL)
        poller->options.on_sheet(poller->parent, poller->options.owner);
    poller->parent = NULL;
}

/* One wrong password may be a change under way. More of them could lock the account. */
static void note_failed_login(struct poller *poller, const struct error *error)
{
    const int64_t interval = poller->options.interval;

    poller->login_wait = poller->login_wait == 0 ? interval
                                                 : MIN(poller->login_wait * LOGIN_WAIT_GROWTH,
                                                       MAX(LONGEST_LOGIN_WAIT, interval));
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
        poller->greeting_due = 0;
    if (fault != NULL && fault->kind == FAULT_UNAUTHORIZED) {
        note_failed_login(poller, error);
        error = &poller->login_error;
    } else if (fault == NULL) {
        poller->login_wait = 0;
    }
    poller->options.on_done(error, poller->options.owner);
}

static void note_outcome(const struct poller *poller, struct turn *turn)
{
    struct subject *subject = &turn->subject;
    struct record *record = poller->options.record;
    const char *topic = subject->object->name;
    const bool failed = subject->sheet == NULL;

    if (failed && (subject->fault.kind != FAULT_MISSING || poller->options.objects_are_required)) {
        record_trouble(record, topic, "%s", subject->fault.error.text);
        turn->has_fact = false;
        return;
    }
    record_fine(record, topic);
    turn->has_fact = turn->has_fact || failed || subject->remarks.length > 0;
    if (failed)
        record_fact(record, topic, "not collected: %s", subject->fault.error.text);
    else if (turn->has_fact)
        record_fact(record, topic, "collected%s%s", subject->remarks.length > 0 ? ", but " : "",
                    buf_text(&subject->remarks));
}

static void pass_on(struct poller *poller, const struct ontap_object *object, struct sheet *sheet)
{
    const struct poller_options *options = &poller->options;

    for (size_t i = 0; i < object->rollups.count; i++) {
        const struct binding *rollup = &object->rollups.items[i];
        options->on_sheet(derive_rollup(sheet, rollup->name, &rollup->words), options->owner);
    }
    if (object->breaks_down != NULL) {
        if (poller->parent != NULL)
            options->on_sheet(
                derive_breakdown(object, sheet, poller->parent, options->settings->latency_io_reqd),
                options->owner);
        sheet_free(sheet);
    } else if (breakdown_of(poller, object) != NULL) {
        poller->parent = sheet;
    } else {
        options->on_sheet(sheet, options->owner);
    }
}

static void end_turn(struct poller *poller, struct turn *turn)
{
    struct subject *subject = &turn->subject;

    note_outcome(poller, turn);
    if (subject->sheet != NULL) {
        poller->any_read = true;
        pass_on(poller, subject->object, subject->sheet);
        subject->sheet = NULL;
    }
    if (subject->object->breaks_down != NULL)
        release_parent(poller);
}

static void end_poll(struct poller *poller)
{
    struct ontap_fault fault = {0};

    (void)fail_as(&fault, FAULT_BAD_REPLY, "no object could be read");
    if (poller->count > 0)
        error_set(&fault.error, 0, "no object could be read; %s: %s",
                  poller->turns[0].subject.object->name, poller->turns[0].subject.fault.error.text);
    finish(poller, poller->any_read ? NULL : &fault);
}

/* Goes on until a request is under way, or the poll is over. */
static void proceed(struct poller *poller)
{
    for (; poller->current < poller->count; poller->current++) {
        struct turn *turn = &poller->turns[poller->current];
        struct inquiry *inquiry = subject_inquiry(&turn->subject);
        if (inquiry != NULL) {
            filer_inquire(&poller->filer, inquiry, on_settled, poller);
            return;
        }
        end_turn(poller, turn);
    }
    end_poll(poller);
}

static void on_settled(const struct ontap_fault *fault, void *owner)
{
    struct poller *poller = owner;

    subject_settle(&poller->turns[poller->current].subject, fault);
    if (fault != NULL && fault_is_general(fault->kind))
        finish(poller, fault);
    else
        proceed(poller);
}

static void begin_turns(struct poller *poller)
{
    poller->current = 0;
    poller->any_read = false;
    for (size_t i = 0; i < poller->count; i++)
        subject_begin(&poller->turns[i].subject, poller->started);
    proceed(poller);
}

static void on_timer(uv_timer_t *timer)
{
    begin_turns(timer->data);
}

static void on_greeted(const struct ontap_fault *fault, void *owner)
{
    struct poller *poller = owner;

    if (fault != NULL) {
        finish(poller, fault);
        return;
    }
    char *description = greeting_describe(&poller->greeting);
    record_fact(poller->options.record, "api", "%s", description);
    free(description);
    poller->greeting_due = poller->started + poller->options.settings->schema_interval;
    if (poller->interface != poller->greeting.interface)
        make_turns(poller);
    begin_turns(poller);
}

bool poller_start(struct poller *poller, struct error *error)
{
    poller->started = clock_mono();
    if (poller->started < poller->login_due) {
        *error = poller->login_error;
        return false;
    }
    if (poller->started >= poller->greeting_due)
        greeting_start(&poller->greeting, &poller->filer, poller->options.settings->api, on_greeted,
                       poller);
    else
        loop_after(poller->timer, 0, on_timer);
    return true;
}

const struct greeting *poller_greeting(const struct poller *poller)
{
    return &poller->greeting;
}

void poller_free(struct poller *poller)
{
    if (poller == NULL)
        return;
    loop_close(poller->timer);
    filer_close(&poller->filer);
    sheet_free(poller->parent);
    free_turns(poller);
    greeting_free(&poller->greeting);
    free(poller);
}
