/* The commands' side of ad hoc probes. Each function returns a new reference to a reply, or NULL.
 */
#pragma once

#include "agent/admin/client.h"

/* Sends a request about the probe `name`. It takes the reference to `after`, which may be NULL. */
json_t *adhoc_request(const char *socket, const char *command, const char *name, json_t *after,
                      struct error *error);

/* Repeats "probe show" until the reply has a result or a failure later than sequence `after`. */
json_t *adhoc_wait_for_result(const char *socket, const char *name, json_int_t after,
                              struct error *error);
