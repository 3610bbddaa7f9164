/* The commands' side of the admin socket. agent/admin/server.h describes the protocol. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/*
 * Sends a request, whose reference it takes, and returns a new reference to the reply. NULL on
 * failure, and then the error's code is ESRCH if no agent is running.
 */
json_t *admin_call(const char *path, json_t *request, struct error *error);

/* The same for a request that is only its command. */
json_t *admin_request(const char *path, const char *command, struct error *error);

/* False only if it is certain that no agent is running. */
bool admin_agent_may_run(const char *path);
