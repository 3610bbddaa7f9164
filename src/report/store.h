/* The files of JSON in the spool's directory diagnosis/, and the mutes that are one of them. */
#pragma once

#include "diagnosis/node_finding.h"
#include "spool/spool.h"

#define STORE_STATE "state" /* of the engine */
#define STORE_OPEN "open"   /* {"time", "findings"}, for `report --check` */

/* A new value, or NULL. The error's code is ENOENT if there is no such file. */
json_t *store_read(const char *spool_dir, const char *name, struct error *error);

/* Replaces a file as a whole, and drops the reference. */
bool store_write(const char *spool_dir, const char *name, json_t *value, struct error *error);

/*
 * Those that have not expired, as a new array of {"subject", "check", "until"}; or NULL. The
 * subject is a pattern. The others may be null, and `until` is in seconds since 1970.
 */
json_t *mutes_read(const char *spool_dir, struct error *error);

/* `mutes` may be NULL. */
bool mutes_cover(const json_t *mutes, const struct node_finding *finding);

/* Sets `is_muted` of those that are open. */
void mutes_apply(const json_t *mutes, struct node_findings *findings);

struct mute {
    const char *subject;
    const char *check; /* NULL for all */
    int64_t until;     /* 0 for ever */
};

/* Adds one, in place of any of its subject and check. */
bool mutes_add(const char *spool_dir, const struct mute *mute, struct error *error);

/* Removes those of a subject, or only that of one check. It fails if there is none. */
bool mutes_remove(const char *spool_dir, const struct mute *mute, struct error *error);
