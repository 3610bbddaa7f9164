/* Which objects of one system are polled, in which order, and how often. */
#pragma once

#include "collectors/ontap/poll/object_poll.h"

struct scheduled_object {
    struct object_poll poll;
    bool is_required; /* it was asked for by name, so its absence is an error */
    bool is_due;      /* in the current poll */
    bool is_deferred; /* in the current poll: its first poll waits for the next */
    bool has_note;    /* `status` has an informational note on it */
    bool last_succeeded;
    bool has_succeeded;
    unsigned first_polls; /* counts up to the two that the first values need */
    int64_t due_at;       /* monotonic */
};

/* Each group of objects has its own schedule. */
enum object_group {
    GROUP_ORDINARY,
    GROUP_SLOW, /* the measurements with an object whose requests may take longer than `timeout` */
    GROUP_COUNT,
};

/* An object that breaks down or extends another comes right after it. A zeroed one is empty. */
struct object_schedule {
    struct scheduled_object *objects;
    size_t count;
};

/*
 * Fills an empty schedule with the objects of `group` that have one of `names`, or with the enabled
 * ones if there are no names. All arguments but `names` must outlive it.
 */
void object_schedule_make(struct object_schedule *schedule, enum object_group group,
                          const struct strlist *names, const struct ontap_interface *interface,
                          struct ontap_system *system, const struct ontap_settings *settings);

/* Begins the polls of the objects that are due at `now`, or with `all` of every object. */
void object_schedule_begin(struct object_schedule *schedule, int64_t now, bool all);

/* Whether the object at `index` is to be polled now that its turn has come. */
bool object_schedule_is_due(struct object_schedule *schedule, size_t index);

/* Decides when an object whose poll has ended at `now` is next due. Polls are `interval` apart. */
void object_schedule_next(struct scheduled_object *scheduled, int64_t now, int64_t interval);

/* Frees the memory and leaves the schedule empty. */
void object_schedule_free(struct object_schedule *schedule);
