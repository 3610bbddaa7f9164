/* One database in the scheduler's care: its measurements, and which of them has the next turn. */
#pragma once

#include "base/status.h"
#include "downsample/measurement_pass.h"

/* What all databases share. */
struct downsample_context {
    const char *address;         /* the server's */
    const char *state_directory; /* NULL to remember nothing on disk */
    struct period period;
    bool named; /* the user chose the databases, so one that lacks a policy is a failure */
    struct progress progress;
    bool failed; /* something has, at some time */
    struct status_slot status;
};

struct database {
    char *name;
    struct downsample_context *context;
    bool served;    /* it has both policies */
    size_t running; /* turns under way */
    int64_t spent;  /* the server's time that it has had in this pass */

    /* The rest belongs to database.c. */
    bool survey_wanted;
    bool surveying;
    struct map tables; /* by measurement */
    struct status_slot status;
};

/* One request's worth of work. */
struct turn {
    struct database *database;
    struct measurement_state *table; /* NULL for a survey of the policies and measurements */
    struct pass_step *step;
};

struct database *database_new(const char *name, struct downsample_context *context);

/* Has it surveyed and its measurements walked. One whose walk is under way goes on with that. */
void database_begin_pass(struct database *database);

/* Whether a turn is ready to be taken. */
bool database_has_work(struct database *database);

/* Takes the most urgent turn and appends its statements. False if it needed none after all. */
bool database_take_turn(struct database *database, struct turn *turn, struct buf *statements);

/* Ends a turn with its reply, or with NULL if it was cancelled. */
void database_end_turn(const struct turn *turn, const struct influxql_reply *reply);

/* Saves what is done, and frees a database that has no turn under way. */
void database_free(struct database *database);
