/* The block layer as a source of events. Each event's detail is a struct block_record. */
#pragma once

#include "probe/source/source.h"

extern const struct source_type BLOCK_SOURCE;

/* By enum block_op. BLOCK_OTHER has NULL. */
extern const char *const BLOCK_OP_NAMES[];

/* device, volume, op and size */
extern const struct plugin DEVICE_PLUGIN;

/* pid, comm and cgroup */
extern const struct plugin PROCESS_PLUGIN;
