/* Runs the `command` of [diagnosis] for each event. However that behaves, nothing waits for it. */
#pragma once

#include <jansson.h>

#include "base/containers/strlist.h"
#include "base/process/status_slot.h"

enum {
    NOTIFIER_RUN_LIMIT = 8
};

struct notifier_run {
    struct notifier *notifier;
    struct subprocess *program; /* NULL if the place is free */
    char *about;                /* the event's check and subject */
};

/* Set `command` and `status` in a zeroed one, which must not be moved afterwards. */
struct notifier {
    const struct strlist *command; /* may be empty */
    struct status_slot *status;
    struct notifier_run runs[NOTIFIER_RUN_LIMIT];
    json_t *waiting;
};

/* Takes the reference. Events of one check and subject are run one after another. */
void notifier_tell(struct notifier *notifier, json_t *event);

/* Gives the runs a moment to end, and kills the rest. */
void notifier_finish(struct notifier *notifier);
