#include "collectors/ontap/poll/schedule.h"

enum {
    POLLS_FOR_A_RATE = 2
};

static bool is_wanted(const struct strlist *names, const struct ontap_object *object)
{
    for (size_t i = 0; i < names->count; i++)
        if (object_has_name(object, names->items[i]))
            return true;
    return names->count == 0 && object->enabled;
}

/* An extension comes with its parent, whose measurement it shares, unless it is switched off. */
static bool is_wanted_child(const struct strlist *names, const struct ontap_object *parent,
                            const struct ontap_object *child)
{
    if (child->extends == NULL)
        return is_wanted(names, child);
    for (size_t i = 0; i < names->count; i++)
        if (object_has_name(child, names->items[i]) && !object_has_name(parent, names->items[i]))
            return true;
    return child->enabled && is_wanted(names, parent);
}

/* A measurement such as svm_nfs has several objects. Only the first of them has to exist. */
static bool is_required(const struct ontap_catalog *catalog, const struct strlist *names,
                        const struct ontap_object *object)
{
    for (size_t i = 0; i < names->count; i++) {
        const struct ontap_object *meant = ontap_catalog_find(catalog, names->items[i]);
        for (size_t j = 0; meant == NULL && j < catalog->count; j++)
            if (object_has_name(&catalog->objects[j], names->items[i]))
                meant = &catalog->objects[j];
        if (meant == object)
            return true;
    }
    return false;
}

/* Appends to `chosen` an ordinary object and its wanted children, if any of them is wanted. */
static size_t choose_family(const struct ontap_catalog *catalog, const struct strlist *names,
                            const struct ontap_object *parent, const struct ontap_object **chosen)
{
    size_t count = 1;

    chosen[0] = parent;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct ontap_object *child = &catalog->objects[i];
        const char *name = object_parent(child);
        if (name == NULL || ontap_catalog_find(catalog, name) != parent)
            continue;
        if (is_wanted_child(names, parent, child))
            chosen[count++] = child;
    }
    return count > 1 || is_wanted(names, parent) ? count : 0;
}

/* The objects of one measurement stay together, so that their series can be compared. */
static enum object_group group_of(const struct ontap_catalog *catalog,
                                  const struct ontap_object *parent)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->objects[i].timeout_factor > 1 &&
            strcmp(catalog->objects[i].measurement, parent->measurement) == 0)
            return GROUP_SLOW;
    return GROUP_ORDINARY;
}

void object_schedule_make(struct object_schedule *schedule, enum object_group group,
                          const struct strlist *names, const struct ontap_interface *interface,
                          struct ontap_system *system, const struct ontap_settings *settings)
{
    const struct ontap_catalog *catalog = &settings->definitions.catalog;
    const struct ontap_object **chosen =
        xcalloc(catalog->count + 1, sizeof(const struct ontap_object *));

    for (size_t i = 0; i < catalog->count; i++)
        if (object_parent(&catalog->objects[i]) == NULL &&
            group_of(catalog, &catalog->objects[i]) == group)
            schedule->count +=
                choose_family(catalog, names, &catalog->objects[i], chosen + schedule->count);
    schedule->objects = xcalloc(schedule->count + 1, sizeof *schedule->objects);
    for (size_t i = 0; i < schedule->count; i++) {
        object_poll_init(&schedule->objects[i].poll, chosen[i], interface, system, settings);
        schedule->objects[i].is_required = is_required(catalog, names, chosen[i]);
    }
    free(chosen);
}

void object_schedule_begin(struct object_schedule *schedule, int64_t now, bool all)
{
    bool parent_is_due = true;

    for (size_t i = 0; i < schedule->count; i++) {
        struct scheduled_object *scheduled = &schedule->objects[i];
        const struct ontap_object *object = scheduled->poll.object;
        scheduled->is_deferred = false;
        /* A breakdown is divided by its parent's operations, so both must span the same time. */
        if (object->breaks_down != NULL)
            scheduled->is_due = parent_is_due;
        else
            scheduled->is_due = all || now >= scheduled->due_at;
        if (object_parent(object) == NULL)
            parent_is_due = scheduled->is_due;
        if (scheduled->is_due)
            object_poll_begin(&scheduled->poll, now);
    }
}

/* The first poll of counters gives no points, so it would be a waste to extend them. */
bool object_schedule_is_due(struct object_schedule *schedule, size_t index)
{
    struct scheduled_object *scheduled = &schedule->objects[index];
    const struct ontap_object *object = scheduled->poll.object;
    const struct scheduled_object *parent = scheduled;

    if (!scheduled->is_due || object->extends == NULL || !object->inventory)
        return scheduled->is_due;
    while (object_parent(parent->poll.object) != NULL)
        parent--;
    if (parent->last_succeeded && parent->first_polls == 1 && scheduled->first_polls == 0) {
        scheduled->first_polls = 1;
        scheduled->is_due = false;
        scheduled->is_deferred = true;
    }
    return scheduled->is_due;
}

/*
 * An object with an interval of its own is still polled twice in a row at first, so that its first
 * values come with all others. One that timed out has burdened the system, and waits a full
 * interval.
 */
void object_schedule_next(struct scheduled_object *scheduled, int64_t now, int64_t interval)
{
    const struct object_poll *poll = &scheduled->poll;
    /* Half an interval early, so that the poll that it aims at is not missed by a moment. */
    const int64_t wait = poll->object->interval - interval / 2;

    scheduled->last_succeeded = poll->table != NULL;
    if (!scheduled->last_succeeded) {
        if (poll->fault.timed_out)
            scheduled->due_at = now + wait;
        return;
    }
    scheduled->has_succeeded = true;
    if (scheduled->first_polls < POLLS_FOR_A_RATE)
        scheduled->first_polls++;
    if (scheduled->first_polls == POLLS_FOR_A_RATE)
        scheduled->due_at = poll->now + wait;
}

void object_schedule_free(struct object_schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++)
        object_poll_free(&schedule->objects[i].poll);
    free(schedule->objects);
    *schedule = (struct object_schedule){0};
}
