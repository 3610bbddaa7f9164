/*
 * The things that a source lists each time, such as CPUs or drives, with what a collector remembers
 * of each. One that is missing from a listing is forgotten, so it returns with no baseline.
 */
#pragma once

#include "base/buf.h"
#include "base/map.h"

/* The first member of a collector's own struct, which starts out zeroed. */
struct member {
    char *name;
    struct buf key; /* its series key, if it has one */
    bool known;     /* it was in the previous listing too */
    size_t name_length;
    size_t index;
};

struct roster {
    /* Set once by the collector. */
    size_t member_size;
    void (*release)(void *member, void *context); /* optional */
    void *context;

    double elapsed; /* seconds from the previous listing to this one */

    struct member **members; /* in the order of the last listing, which is the likely next one */
    size_t count;
    size_t capacity;
    size_t met;
    struct map by_name;
    int64_t mono;
};

/* Starts a listing made at monotonic time `mono`. If time has not advanced, all is forgotten. */
void roster_begin(struct roster *roster, int64_t mono);

/* The member of this name, new if need be. NULL if the listing has had it already. */
void *roster_meet(struct roster *roster, struct span name);

/* Ends a listing, and forgets those that it lacked. */
void roster_end(struct roster *roster);

void roster_free(struct roster *roster);
