/* What an account may not read, and the ONTAP command that allows it. A zeroed list is empty. */
#pragma once

#include "collectors/ontap/api/request.h"

struct denials {
    struct strlist measurements;
    struct strlist grants; /* what the role needs, as its command names it */
};

/* Notes that an object of `measurement` was refused `resource`: a REST path or a ZAPI call. */
void denials_add(struct denials *denials, const struct ontap_system *system,
                 const char *measurement, const char *resource);

/* Appends a sentence on a list that is not empty. */
void denials_describe(const struct denials *denials, const struct ontap_system *system,
                      enum ontap_api api, struct buf *out);

void denials_free(struct denials *denials);
