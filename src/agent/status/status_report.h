/* The document that `status` prints: the running agent's children, and each queue in the spool. */
#pragma once

#include <jansson.h>

#include "agent/settings/config.h"

/* A new reference to the document, or NULL. No agent needs to be running, and a spool that
 * hangs is reported as stalled. */
json_t *status_report_make(const struct config *config, struct error *error);
