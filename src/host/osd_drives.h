/* Which Ceph OSDs keep their data, database or log on each drive. */
#pragma once

#include "base/containers/map.h"
#include "host/root.h"

/* Gets the devices or partitions that an OSD's links lead to. */
typedef void osd_visitor(uint64_t number, const struct strlist *devices, void *context);

/* Visits each OSD whose directory may be read. */
void osd_list_devices(struct root *root, osd_visitor *visit, void *context);

/*
 * Fills an empty map from a whole drive's name to its OSDs' numbers, such as "3" or "3|12". The
 * caller frees the values. The map stays empty if the OSDs' directories may not be read.
 */
void osd_drives_read(struct root *root, struct map *osds_by_drive);
