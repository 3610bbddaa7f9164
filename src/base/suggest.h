/* Finding the name that a misspelt one was meant to be. */
#pragma once

#include "base/containers/strlist.h"
#include "base/error.h"

/* The candidate with the fewest edits from `word`, ignoring letter case. NULL if none is close. */
const char *suggest_nearest(const char *word, const struct strlist *candidates);

/* Appends ` (did you mean "NAME"?)` if a candidate is close, and nothing otherwise. */
void suggest_add_hint(struct buf *out, const char *word, const struct strlist *candidates);

/* Fails with "unknown WHAT", a hint from `candidates` for `word`, and all that is `accepted`. */
bool suggest_fail_unknown(const char *what, const char *word, const struct strlist *candidates,
                          const struct strlist *accepted, struct error *error);
