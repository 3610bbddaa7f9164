/* What a newly forked child gives up: capabilities and descriptors. */
#pragma once

#include "agent/supervisor/child_spec.h"

/* Leaves the process only what `spec` needs. If capabilities cannot be dropped, it is an alert. */
void privileges_drop(const struct child_spec *spec, struct status_slot *status);
