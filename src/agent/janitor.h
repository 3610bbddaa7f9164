/* The janitor: the child that sweeps the spool every second. */
#pragma once

#include "agent/supervisor/child_spec.h"

/*
 * One round, and the recorder's, for a command that finds no agent running. Losses and failures are
 * logged. Returns the number of collectors whose saved minute has not ended yet.
 */
size_t janitor_sweep_once(const struct config *config);

/* The child's main function. */
bool janitor_main(const struct child_spec *spec, struct status_slot *status);
