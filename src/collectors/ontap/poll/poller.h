/*
 * Polling one system: its objects one after another, with one request under way at a time. The slow
 * objects come last. A poll does not wait for them, so the next one may run beside them.
 */
#pragma once

#include "base/process/status_slot.h"
#include "collectors/ontap/api/discovery.h"
#include "collectors/ontap/poll/poll_table.h"
#include "collectors/ontap/settings.h"

/* The topic of the note in `status` on what the account may not read. */
#define PERMISSIONS_TOPIC "permissions"

struct poller;

struct poller_options {
    const struct ontap_settings *settings;
    const struct strlist *objects; /* empty for those that their files enable */
    bool missing_is_normal;        /* one of those that the system lacks is not an error */
    bool always_polls_all;         /* each poll has every object, and waits for the slow ones */
    int64_t interval;
    struct status_slot *status;

    /* Takes a measurement's values, also between polls, and frees them before the poller is. */
    void (*on_table)(struct value_table *table, void *owner);
    /* Optional. Told of an object that the system has, but that could not be read. */
    void (*on_unread)(const struct ontap_object *object, const struct error *error, void *owner);
    /* Ends a poll: with NULL if any object could be read. */
    void (*on_done)(const struct error *error, void *owner);
    void *owner;
};

/* What the options point to must outlive the poller. */
struct poller *poller_new(const struct poller_options *options);

/*
 * Starts a poll, once the last is done. False, with no callback, while failed logins are
 * waited out.
 */
bool poller_start(struct poller *poller, struct error *error);

/* What is known of the system. It is complete once there has been a table. */
const struct discovery *poller_discovery(const struct poller *poller);

/* Ends any poll with no callback. NULL is allowed. */
void poller_free(struct poller *poller);
