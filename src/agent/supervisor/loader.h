/*
 * Reads the settings for the supervisor, so that no child inherits another's secret.
 *
 * Parsing leaves copies of a secret in freed memory, on the stack and in registers. So the files
 * are read by a short-lived process, the loader. It sends back the settings with a placeholder for
 * each secret, which all children inherit, and each child's own secrets, which the supervisor keeps
 * sealed. A restarted child thus gets the settings in force, whatever the files say by then.
 */
#pragma once

#include "agent/supervisor/child_spec.h"

/* Settings without secrets, and the children that they call for. */
struct loaded_config {
    struct config *config;
    struct child_specs child_specs;
    struct sealed environment; /* as the agent was started with it, for the next loader */
};

/*
 * Reads the settings, and removes the variables that hold secrets from this process's environment.
 * `previous` is NULL at start-up. The error has a code if the loader failed, not the settings.
 * Free `loaded` in any case.
 */
bool loader_run(const char *path, const struct loaded_config *previous,
                struct loaded_config *loaded, struct error *error);

void loaded_config_free(struct loaded_config *loaded);

/* In a new child: puts its secrets in the place of their placeholders. */
void loader_unpack_secrets(const struct child_spec *spec);
