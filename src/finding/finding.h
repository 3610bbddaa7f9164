/* A finding: something that is wrong, in the form that every report gives it. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

enum severity {
    SEVERITY_NONE,
    SEVERITY_WARNING,
    SEVERITY_CRITICAL, /* data is at risk or out of reach now */
};

struct finding {
    const char *check;
    const char *subject;
    enum severity severity;
    const char *text; /* "; " separates its parts */
    const char *advice;
    int64_t began; /* wall time; 0 if it is about one moment only */
    int64_t ended; /* 0 while it goes on */
};

/* The keys that a finding on a drive may have besides. It ends in NULL. */
extern const char *const FINDING_IDENTITY_KEYS[];

/* A new object, to which a report may add keys of its own. */
json_t *finding_to_json(const struct finding *finding);

/* Prints such an object for people. */
void finding_print(const json_t *finding);
