/* What commands show. A failure to write to standard output ends the process. */
#pragma once

#include <jansson.h>

#include "agent/settings/config.h"
#include "base/mem.h"

/* Prints lines: exactly, or on a terminal in their printable form. */
void output_lines(struct span text);

/* Prints a value, indented, and drops the reference. */
void output_json(json_t *value);

/* Prints a value as JSON or else with `print_text`, and drops the reference. */
void output_document(json_t *value, bool as_json, void (*print_text)(const json_t *value));

/* Writes out what is buffered, and checks all that was printed so far. */
void output_flush(void);

/* Rewrites the line of progress, if standard error is a terminal. An empty text removes it. */
void output_progress(const char *format, ...) PRINTF_LIKE(1, 2);

/* A chain that ends on standard output: CHAIN_PRINT or CHAIN_PRINT_ROLLUPS. The caller closes it.
 */
struct chain *output_chain(const struct config *config, enum chain_output output);

/* Shows how much of a read is done, from 0 to 1, once that has taken a while; and removes that. */
void output_progress_share(double share);
void output_progress_end(void);
