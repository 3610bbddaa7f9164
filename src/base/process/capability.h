/* Sets of Linux capabilities, as bit masks, and giving them up. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

#include "base/error.h"

/* The headers of kernels before 5.8 lack these two. */
#ifndef CAP_BPF
#define CAP_PERFMON 38
#define CAP_BPF 39
#endif

/* The set that holds one capability. Sets are joined with `|`. */
#define CAPABILITY(number) (UINT64_C(1) << (number))

/* Whatever the process was started with. */
#define CAPABILITIES_GRANTED UINT64_MAX

/* Stops using all capabilities but `kept`. capabilities_drop may still keep more than those. */
bool capabilities_suspend(uint64_t kept, struct error *error);

/* Gives up all but `kept` for good, for programs run later too. Call it before starting threads. */
bool capabilities_drop(uint64_t kept, struct error *error);
