/* statspool run */
#include "agent/supervisor.h"
#include "cli/commands.h"

static enum exit_status run_agent(struct invocation *invocation, struct error *error)
{
    return exit_status_of(supervise(&invocation->config, error));
}

const struct command RUN_COMMAND = {
    .name = "run",
    .summary = "Run the agent in the foreground; SIGHUP reloads, SIGTERM stops",
    .run = run_agent,
};
