/* The settings of everything that talks to an HTTP server. */
#pragma once

#include "config/http_headers.h"
#include "config/setting_types.h"
#include "http/target.h"

/* Rows for the table of a struct whose first member is a struct http_target. */
/* clang-format off */
#define HTTP_SETTING_ROWS \
    {SETTING(http_target, url, URL_TYPE)}, \
    {SETTING(http_target, username, OPTIONAL_TYPE)}, \
    {SETTING(http_target, password, SECRET_TYPE)}, \
    {SETTING(http_target, token, SECRET_TYPE)}, \
    {SETTING(http_target, ca_file, FILE_TYPE)}, \
    {SETTING(http_target, cert_file, FILE_TYPE)}, \
    {SETTING(http_target, key_file, FILE_TYPE)}, \
    {SETTING(http_target, proxy, PROXY_TYPE)}, \
    {SETTING(http_target, headers, HEADERS_TYPE)}, \
    {SETTING(http_target, timeout, DURATION_TYPE), "30s", \
     .min = 10 * MILLISECOND, .max = HOUR}
/* clang-format on */

/* A table of those alone. */
extern const struct setting HTTP_SETTINGS[];

/* Checks that there is a URL, and that the settings do not contradict each other. */
bool http_settings_check(const struct http_target *target, struct error *error);
