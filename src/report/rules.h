/* A rule is a check of one metric against one limit, written as a table row. */
#pragma once

#include "report/findings.h"

enum rule_kind {
    RULE_END,      /* of a table */
    RULE_AT_LEAST, /* the value is `limit` or more, for `time` */
    RULE_ZERO,     /* the value is 0 */
    RULE_RISES,    /* a running count grows by `limit` or more, within `time` if that is not 0 */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows read best in this order
struct rule {
    enum rule_kind kind;
    enum checked_measurement measurement;
    enum metric metric;
    double limit;
    int64_t time;
    enum severity severity; /* a state that has ended is only a warning */
    const char *text; /* "{}" stands for the growth, the present value, or a past episode's worst */
    const char *advice;
    const char *except; /* optional: the start of the subjects that it leaves alone */
};

/*
 * Applies a table's rules in order. A series gets a finding from the first that it breaks. Returns
 * whether any rule had a series to look at.
 */
bool rules_apply(const struct rule *rules, const struct node_history *history,
                 struct findings *findings);
