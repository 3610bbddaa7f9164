/* Reading files of line protocol into a sink, for `write`. */
#pragma once

#include "base/containers/strlist.h"
#include "base/error.h"
#include "pipeline/sink/sink.h"

/*
 * Checks each line of the files and writes it to `sink`. "-", or no file, is standard input.
 * `precision` is the nanoseconds in one unit of the timestamps. It stops at the first bad line, and
 * the error names the file, the line and the cause.
 */
bool line_import(const struct strlist *paths, int64_t precision, struct sink *sink,
                 struct error *error);
