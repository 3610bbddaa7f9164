/* Which Ceph OSDs keep their data, database or log on each drive. */
#pragma once

#include "base/containers/map.h"
#include "host/root.h"

/*
 * Fills an empty map from a whole drive's name to its OSDs' numbers, such as "3" or "3|12". The
 * caller frees the values. The map stays empty if the OSDs' directories may not be read.
 */
void osd_drives_read(struct root *root, struct map *osds_by_drive);
