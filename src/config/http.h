/* The settings of everything that talks to an HTTP server. */
#pragma once

#include "config/types.h"
#include "http/target.h"

/* Rows for a struct http_target. */
extern const struct setting HTTP_SETTINGS[];

/* Checks that there is a URL, and that the settings do not contradict each other. */
bool http_settings_check(const struct http_target *target, struct error *error);
