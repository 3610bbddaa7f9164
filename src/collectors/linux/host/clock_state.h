/* What the kernel knows of the accuracy of its clock, as the time service has told it. */
#pragma once

#include "host/kernel_reader.h"

/* An unknown value is NAN. */
struct clock_state {
    double offset;       /* milliseconds that the kernel has yet to add to the time */
    double synchronized; /* 1 or 0 */
};

/* The state comes from a system call, so a snapshot holds it in a file of its own. */
struct clock_state clock_state_read(struct kernel_reader *reader);
