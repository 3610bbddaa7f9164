/* cmocka with the headers that it needs, and assertions on the project's own types. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* base/error.h has a macro of this name. fail_msg needs cmocka's, so it goes too. */
#undef fail
#undef fail_msg

#include "base/buf.h"
#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_span(actual, text)                             \
    do {                                                      \
        const struct span actual_ = (actual);                 \
        char *copy_ = xstrndup(actual_.data, actual_.length); \
        assert_string_equal(copy_, text);                     \
        free(copy_);                                          \
    } while (0)

/* Also frees `actual`. */
#define assert_string_freed(actual, text)  \
    do {                                   \
        char *owned_ = (actual);           \
        assert_non_null(owned_);           \
        assert_string_equal(owned_, text); \
        free(owned_);                      \
    } while (0)

#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)
