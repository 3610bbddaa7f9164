/*
 * Bytes that a process keeps for one of its children. They are in pages of their own, which fork
 * leaves out. The kernel fills them, so no copy is left on the heap, on the stack or in a register.
 */
#pragma once

#include <sys/types.h>

#include "base/span.h"

/* A zeroed one is empty. */
struct sealed {
    char *data;
    size_t length;
};

/* Maps room for `length` bytes, for a system call to fill. */
struct sealed sealed_new(size_t length);

/* Like fork, but the child inherits these bytes, as ordinary memory. */
pid_t sealed_fork(const struct sealed *sealed);

bool sealed_equal(const struct sealed *left, const struct sealed *right);

void sealed_free(const struct sealed *sealed);
