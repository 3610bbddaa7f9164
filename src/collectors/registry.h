/* The list of all types of collector. */
#pragma once

#include "pipeline/collector.h"

/* Ends in NULL. */
extern const struct collector_type *const COLLECTOR_TYPES[];

/* Every shared section that a collector reads. Ends in NULL. */
extern const struct shared_section *const SHARED_SECTIONS[];

/* The other program whose settings give ours their defaults. */
extern const struct foreign_settings *const FOREIGN_SETTINGS;

/* The names of the types that are not `many`. Ends in NULL. */
const char *const *collector_names(void);

/*
 * Adds the measurements of `specs`, and of each kind of section that they lack. `outside`, unless
 * it is NULL, gets the kinds whose measurements other programs name.
 */
void registry_describe(const struct collector_specs *specs, const struct node *node,
                       struct catalogue *catalogue, struct strlist *outside);

/* Whether a collector is one of the kernel, ONTAP, StorPool or Ceph. */
bool registry_is_diagnosed(const struct collector_type *type);
