/* What runs in a collector's child and in an endpoint's. */
#pragma once

#include "agent/role.h"

/* For a role whose subject is a collector's spec. */
bool work_collect(const struct role *role, struct record *record);

/* For a role whose subject is an endpoint. */
bool work_send(const struct role *role, struct record *record);

/* Runs the loop until SIGTERM. */
void work_until_stopped(void);
