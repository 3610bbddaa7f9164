/* statspool replay */
#include "cli/commands.h"
#include "cli/output.h"
#include "pipeline/snapshot.h"

static enum exit_status run_replay(struct invocation *invocation, struct error *error)
{
    const bool rollups = flag_value(invocation, "rollup") != NULL;
    struct chain *chain =
        output_chain(invocation->config, rollups ? CHAIN_PRINT_ROLLUPS : CHAIN_PRINT);
    const bool ok = snapshot_replay(&invocation->operands, &invocation->config->specs,
                                    chain_sink(chain), error);

    chain_close(chain);
    return exit_status_of(ok);
}

const struct command REPLAY_COMMAND = {
    .name = "replay",
    .operands = "DIR...",
    .summary = "Print the points for a series of snapshots",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags = {{"rollup", NULL, "print their minute rollups instead"}},
    .config_mode = CONFIG_WITHOUT_SECRETS,
    .run = run_replay,
};
