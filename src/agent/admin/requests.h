/* What the supervisor answers on the admin socket. */
#pragma once

#include "agent/admin/server.h"

/* The admin_handler whose owner is a struct supervisor. */
json_t *requests_answer(const json_t *request, void *supervisor, struct error *error);
