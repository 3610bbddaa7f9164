/* The collectors of Ceph daemons. docs/ceph.md has their tags and fields. */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type CEPHSTAT;
