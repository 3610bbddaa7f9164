/* One database that is being downsampled: its measurements, and which request comes next. */
#pragma once

#include "base/process/status_slot.h"
#include "downsample/measurement_pass.h"

/* What all databases share. */
struct downsample_context {
    const char *address;         /* the server's */
    const char *state_directory; /* NULL to keep no state on disk */
    struct period period;
    bool named; /* the user chose the databases, so one that lacks a policy is a failure */
    struct progress progress;
    bool failed; /* anything has failed so far */
    struct status_slot status;
};

struct database {
    char *name;
    struct downsample_context *context;
    bool served;         /* it has both policies */
    size_t running;      /* requests in progress */
    int64_t server_time; /* how long its requests have taken in this pass */

    /* The rest belongs to database.c. */
    bool discovery_wanted;
    bool discovering;
    struct map measurements; /* by name */
    struct status_slot status;
};

/* One request's worth of work. */
struct database_request {
    struct database *database;
    struct measurement_state *state; /* NULL to discover the policies and measurements */
    struct pass_step *step;
};

struct database *database_new(const char *name, struct downsample_context *context);

/* Requests discovery and a pass over each measurement. A pass in progress continues. */
void database_begin_pass(struct database *database);

/* Whether a request is ready to be sent. */
bool database_has_work(struct database *database);

/* Picks the most urgent request and appends its statements. False if it needed none after all. */
bool database_next_request(struct database *database, struct database_request *request,
                           struct buf *statements);

/* Ends a request with its reply, or with NULL if it was cancelled. */
void database_end_request(const struct database_request *request,
                          const struct influxql_reply *reply);

/* Saves the checkpoints, and frees a database that has no request in progress. */
void database_free(struct database *database);
