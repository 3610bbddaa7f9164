/* The recorder: the child that writes each published batch to the archive. */
#pragma once

#include "agent/supervisor/child_spec.h"

/* Records what is due, for a command that finds no agent running. Failures are logged. */
void recorder_run_once(const struct config *config);

/* The child's main function. */
bool recorder_main(const struct child_spec *spec, struct status_slot *status);
