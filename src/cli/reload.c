/* statspool reload */
#include <errno.h>

#include "agent/admin/reload_client.h"
#include "cli/commands.h"

static enum exit_status run_reload(struct invocation *invocation, struct error *error)
{
    const struct config *config = invocation->config;
    const enum reload_result result = reload_request(config->admin_socket, error);

    /* The mistake in the settings may be the very reason why the agent was not found. */
    if (result == RELOAD_FAILED && error->code == ESRCH && config->incomplete) {
        error_add_context(error, "%s; also", config->problem);
        return EXIT_USAGE;
    }
    return result == RELOAD_REFUSED ? EXIT_USAGE : exit_status_of(result == RELOAD_APPLIED);
}

const struct command RELOAD_COMMAND = {
    .name = "reload",
    .summary = "Have the running agent apply its settings, and wait for the result",
    .config_mode = CONFIG_BEST_EFFORT,
    .reports_config_problem = true,
    .run = run_reload,
};
