/*
 * Snapshots of the kernel's files. A snapshot is made by taking one sample through a root that
 * copies every file that is read, so it always holds exactly what the collectors need.
 */
#pragma once

#include "pipeline/collector.h"

/*
 * Copies files from below `root` into `directory`, which must be empty or absent. It changes
 * `specs` so that they select everything. No point reaches `sink`.
 */
bool snapshot_create(const char *directory, const char *root, const struct collector_specs *specs,
                     struct sink *sink, struct error *error);

/* Samples each snapshot in turn, at the time that it records, and writes the points to `sink`. */
bool snapshot_replay(const struct strlist *directories, const struct collector_specs *specs,
                     struct sink *sink, struct error *error);
