/* statspool snapshot */
#include "pipeline/snapshot.h"
#include "cli/commands.h"
#include "cli/output.h"

static enum exit_status run_snapshot(struct invocation *invocation, struct error *error)
{
    const struct config *config = invocation->config;
    struct chain *chain = output_chain(config, CHAIN_PRINT);
    const bool ok = snapshot_create(invocation->operands.items[0], config->node.root,
                                    &config->specs, chain_sink(chain), error);

    chain_close(chain);
    return exit_status_of(ok);
}

const struct command SNAPSHOT_COMMAND = {
    .name = "snapshot",
    .operands = "DIR",
    .summary = "Copy the kernel files that the collectors read",
    .min_operands = 1,
    .max_operands = 1,
    .config_mode = CONFIG_WITHOUT_SECRETS,
    .run = run_snapshot,
};
