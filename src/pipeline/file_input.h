/* Reading files of line protocol into a sink, for `write`. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"
#include "pipeline/sink/sink.h"

/*
 * Checks each line of the files and writes it to `sink`. "-", or no file, is standard input.
 * `precision` is the nanoseconds in one unit of the timestamps. It stops at the first bad line, and
 * the error names the file, the line and the cause.
 */
bool file_input_read(const struct strlist *paths, int64_t precision, struct sink *sink,
                     struct error *error);
