/* statspool run */
#include "agent/supervisor/supervisor.h"
#include "cli/commands.h"

static enum exit_status run_agent(struct invocation *invocation, struct error *error)
{
    const enum supervise_result result = supervise(invocation->config_path, error);

    return result == SUPERVISE_BAD_SETTINGS ? EXIT_USAGE
                                            : exit_status_of(result == SUPERVISE_STOPPED);
}

const struct command RUN_COMMAND = {
    .name = "run",
    .summary = "Run the agent in the foreground; SIGHUP reloads, SIGTERM stops",
    .loads_config = true,
    .run = run_agent,
};
