/* The collectors that read the Linux kernel. docs/measurements.md has their tags and fields. */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type CPUSTAT;
extern const struct collector_type DISKIOSTAT;
extern const struct collector_type IOSTAT;
extern const struct collector_type MEMSTAT;
extern const struct collector_type NETSTAT;
