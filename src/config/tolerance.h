/*
 * What may be wrong with the settings without stopping a command. A command that only looks at the
 * agent is needed most when they are broken, so it skips what is wrong and goes on.
 */
#pragma once

#include "base/error.h"

struct tolerance {
    bool unreadable_secrets; /* a placeholder takes the place of each */
    bool errors;             /* the line, section or drop-in that is wrong is skipped */

    bool skipped;         /* there was such an error */
    struct error problem; /* the first one, or else the first unreadable file; or an empty text */
};

/* Whether to go on after `error`, which is then recorded. `tolerance` may be NULL, for none. */
static inline bool tolerate(struct tolerance *tolerance, const struct error *error)
{
    if (tolerance == NULL || !tolerance->errors)
        return false;
    if (!tolerance->skipped)
        tolerance->problem = *error;
    tolerance->skipped = true;
    return true;
}
