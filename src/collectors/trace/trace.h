/* The collectors that count block operations in the kernel, with BPF. */
#pragma once

#include "pipeline/collector.h"

#define TRACE_CAPABILITIES (CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON))

/* The devices that diskiostat leaves out too. */
#define TRACE_EXCLUDE "loop* ram* zram* sr* fd*"

extern const struct collector_type LATENCYSTAT;
extern const struct collector_type PROCESSSTAT;
