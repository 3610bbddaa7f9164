/* How much of its I/O limits a cgroup uses. Each limit is for one device and one direction. */
#pragma once

#include "collectors/linux/host/cgroup_io.h"

struct io_limit {
    char *device; /* "MAJOR:MINOR" */
    enum io_direction direction;
    bool is_of_bytes; /* and not of operations */
    double per_second;
};

/* A zeroed one is empty. */
struct io_limits {
    struct io_limit *items;
    size_t count;
    size_t capacity;
};

/* Replaces `limits` with those in a cgroup's `directory`. A bad file leaves none. */
void io_limits_read(struct io_limits *limits, struct kernel_reader *reader, const char *directory,
                    enum cgroup_io_format format);

/* The highest use of any of them in the last interval of `io`, in percent. NAN if there is none. */
double io_limits_use(const struct io_limits *limits, const struct cgroup_io *io, double seconds);

/* Leaves it empty. */
void io_limits_free(struct io_limits *limits);
