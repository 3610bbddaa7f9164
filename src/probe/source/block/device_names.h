/* The devices and volumes that a query's conditions name. */
#pragma once

#include "host/root.h"
#include "probe/query/query.h"

/* Replaces operands such as /dev/loop0 or /dev/mapper/data with the names that events carry. */
void device_names_resolve(struct query *query, const struct probe_context *context);

/* Adds a note for each `device = NAME` or `volume = NAME` that no event can match at present. */
void device_names_check(const struct query *query, struct root *root, struct strlist *notes);

/* Whether the kernel has a whole device, not a partition, of this name. */
bool device_is_disk(struct root *root, const char *name);
