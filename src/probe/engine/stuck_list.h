/*
 * Requests that have been in flight for too long. The engine counts an operation when it completes,
 * so without this list a hung device or daemon would look idle.
 */
#pragma once

#include "base/clock.h"
#include "base/containers/strlist.h"

#define STUCK_AFTER (2 * SECOND)

enum {
    STUCK_LIST_LIMIT = 100,
};

/* One or more requests that differ only in age. */
struct stuck_request {
    const char *host;    /* set when results of several hosts are merged; otherwise NULL */
    const char *device;  /* a block device or a daemon */
    const char *owner;   /* a process's name or a client; NULL if unknown */
    const char *op;      /* NULL if unknown */
    const char *address; /* of a client's machine; otherwise NULL */
    const char *state;   /* what a daemon says that they wait for; otherwise NULL */
    int64_t pid;         /* 0 if unknown, or if the owner is not a process */
    uint64_t count;
    int64_t age;         /* of the oldest */
    bool age_is_minimum; /* they started before the probe did */
};

/* It owns its entries' strings. A zeroed one is empty. */
struct stuck_list {
    struct stuck_request *items; /* oldest first */
    size_t count;
    size_t capacity;
    uint64_t unlisted; /* requests in younger entries, past STUCK_LIST_LIMIT */
};

/* Adds a copy of `request`, or adds it to an equal entry. */
void stuck_list_add(struct stuck_list *list, const struct stuck_request *request);

/* Adds all of `other`. Unless `host` is NULL, it becomes the host of those entries. */
void stuck_list_add_all(struct stuck_list *list, const struct stuck_list *other, const char *host);

/* Appends a line of text for each entry. Names in it are not yet safe for a terminal. */
void stuck_list_describe(const struct stuck_list *list, struct strlist *lines);

/* Leaves the list empty. */
void stuck_list_free(struct stuck_list *list);
