/* Sets of Linux capabilities, as bit masks. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

/* The headers of kernels before 5.8 lack these two. */
#ifndef CAP_BPF
#define CAP_PERFMON 38
#define CAP_BPF 39
#endif

/* The set that holds one capability. Sets are joined with `|`. */
#define CAPABILITY(number) (UINT64_C(1) << (number))

/* Whatever the process was started with. */
#define CAPABILITIES_GRANTED UINT64_MAX
