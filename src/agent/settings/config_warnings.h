/* Warnings about settings that are legal, but almost surely a mistake. */
#pragma once

#include "agent/settings/config.h"

/* Logs a warning for each. `config` must have been loaded from `sections` without an error. */
void config_warn(struct config *config);
