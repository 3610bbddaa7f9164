/* Why something failed, in words for the operator. Functions that take one fill it on failure. */
#pragma once

#include <stdbool.h>

#include "base/mem.h"

enum {
    ERROR_TEXT_SIZE = 2048
};

struct error {
    int code;                   /* the errno behind it, or 0 */
    char text[ERROR_TEXT_SIZE]; /* a longer message ends in "..." */
};

/* Sets the message. A `code` other than 0 adds its description. */
void error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts a context and ": " before the message. */
void error_add_context(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* The argument for a call whose reason for failing is of no use. A comment says why not. */
#define IGNORE_ERROR (&(struct error){0})

/* The argument for each of several steps that all run, of which the first failure is reported. */
#define FIRST_ERROR(ok_so_far, error) ((ok_so_far) ? (error) : IGNORE_ERROR)

/* Ends the macros below. With a plain false, compilers would warn where the result is unused. */
static inline bool error_result(void)
{
    return false;
}

/* Each sets the error and is false, for `return fail(error, ...)`. fail_errno needs <errno.h>. */
#define fail(error, ...) (error_set(error, 0, __VA_ARGS__), error_result())
#define fail_errno(error, ...) (error_set(error, errno, __VA_ARGS__), error_result())
#define fail_within(error, ...) (error_add_context(error, __VA_ARGS__), error_result())
