/* Ceph's daemons, seen from outside through their admin sockets. */
#pragma once

#include "probe/source/source.h"

extern const struct source_type OSD_SOURCE;
extern const struct source_type MDS_SOURCE;
