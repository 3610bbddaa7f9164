/* The checks of `report`. Each is pure. docs/report.md gives their rules, and the reasons. */
#pragma once

#include "report/rules.h"

/* The longest that a check waits before it reports a state. */
#define LONGEST_CHECK_TIME (2 * MINUTE)

/* Adds to `findings`. Returns false if the history lacks the data that it needs. */
typedef bool check_function(const struct node_history *history, struct findings *findings);

/* A part of a check that rests on one measurement, and so can be left undone by itself. */
struct check_part {
    const char *check;
    enum checked_measurement measurement;
    const char *title;
    const char *needs;
};

/* It ends in a zeroed row. */
extern const struct check_part CHECK_PARTS[];

/* It has rules, a function, or both. */
struct node_check {
    const char *name;
    const char *title;
    const char *needs; /* what to say if it had no data */
    const struct rule *rules;
    check_function *function;
};

/* The most urgent first. It ends in a zeroed row. */
extern const struct node_check NODE_CHECKS[];

/* Runs a check. Returns whether it had any data. */
bool node_check_run(const struct node_check *check, const struct node_history *history,
                    struct findings *findings);

/* The checks that are more than a rule. */
check_function check_slow_drives;
check_function check_overloaded_drives;
check_function check_latency_spikes;
check_function check_capacity;
check_function check_gaps;
check_function check_vanished_drives;
