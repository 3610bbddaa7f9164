/* What commands show. A failure to write to standard output ends the process. */
#pragma once

#include <jansson.h>

#include "base/mem.h"
#include "pipeline/sink/sink.h"

/* Prints lines: exactly, or on a terminal with their control characters made harmless. */
void output_lines(struct span text);

/* Prints a value, indented, and drops the reference. */
void output_json(json_t *value);

/* Writes out what is buffered, and checks all that was printed so far. */
void output_flush(void);

/* Rewrites the line of progress, if standard error is a terminal. An empty text removes it. */
void output_progress(const char *format, ...) PRINTF_LIKE(1, 2);

/* A sink that prints. */
struct sink *output_sink(void);
