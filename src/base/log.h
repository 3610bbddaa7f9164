/* Messages on standard error, one line each, with control characters made harmless. */
#pragma once

#include <stdbool.h>

#include "base/mem.h"

/* Names the process in later messages. `name` is copied. */
void log_set_name(const char *name);

/* Switches log_debug on or off for this process. It starts off. */
void log_set_debug(bool enabled);

/* Shares that switch with the children forked later, so that a reload sets theirs too. */
void log_share_debug(void);

/* Whether log_debug prints anything, for callers whose arguments are costly to prepare. */
bool log_debug_enabled(void);

/* One line for each request, program run and the like. Never pass it a secret. */
void log_debug(const char *format, ...) PRINTF_LIKE(1, 2);
void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* For what no caller could handle. Ends the process with status 1. */
_Noreturn void log_fatal(const char *format, ...) PRINTF_LIKE(1, 2);
