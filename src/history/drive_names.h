/*
 * The names that a drive has had, and when. The kernel's counters have only the name, which
 * another drive may take, so this is learned from the points that have a serial number beside it.
 */
#pragma once

#include "history/reader.h"

#define SERIAL_TAG "serial"

/* A zeroed one knows no name. */
struct drive_names {
    const char *pattern; /* for the serial number */
    struct map by_name;  /* of struct name_history, by host and device */
};

/* Learns the names of the drives that match, in a range. `pattern` must outlive the result. */
bool drive_names_read(struct drive_names *names, const char *pattern, const char *spool_dir,
                      struct history_range range, struct error *error);

/* Whether a series' host and device were ever those of a matching drive. */
bool drive_names_include(const struct drive_names *names, struct span key);

/* Whether they were at that time. */
bool drive_names_include_at(const struct drive_names *names, struct span key, int64_t time);

void drive_names_free(struct drive_names *names);
