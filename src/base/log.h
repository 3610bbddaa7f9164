/* Messages on standard error, one line each, with control characters made harmless. */
#pragma once

#include "base/mem.h"

/* Names the process in later messages. `name` is copied. */
void log_set_name(const char *name);

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* For what no caller could handle. Ends the process with status 1. */
_Noreturn void log_fatal(const char *format, ...) PRINTF_LIKE(1, 2);
