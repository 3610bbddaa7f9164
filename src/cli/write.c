/* statspool write: all input is checked and staged, and only then published. */
#include <inttypes.h>

#include "agent/admin/client.h"
#include "agent/janitor.h"
#include "base/log.h"
#include "cli/commands.h"
#include "line/ingest.h"
#include "pipeline/line_import.h"

static bool spool_files(const struct invocation *invocation, int64_t precision, struct error *error)
{
    const struct config *config = invocation->config;
    struct chain *chain = chain_open(&(struct chain_options){
        .output = CHAIN_TRANSACTION,
        .settings = config_chain_settings(config),
        .node_tags = flag_value(invocation, "node-tags") != NULL ? &config->node : NULL,
    });
    struct error cause;
    const bool ok = line_import(&invocation->operands, precision, chain_sink(chain), &cause)
                        ? chain_commit(chain, error)
                        : fail(error, "%s; nothing was spooled", cause.text);

    if (ok && chain_filtered(chain) > 0)
        log_info("filters dropped %" PRIu64 " points", chain_filtered(chain));
    chain_close(chain);
    return ok;
}

static enum exit_status run_write(struct invocation *invocation, struct error *error)
{
    const struct config *config = invocation->config;
    const char *unit = flag_value(invocation, "precision");
    const int64_t precision = ingest_precision(span_of(unit != NULL ? unit : "ns"));

    if (precision == 0) {
        error_set(error, 0, "--precision: accepted: ns, us, ms, s");
        return EXIT_USAGE;
    }
    if (config->endpoint_count == 0) {
        error_set(error, 0, "no endpoint is configured, so there is no queue to write to");
        return EXIT_USAGE;
    }
    if (!spool_files(invocation, precision, error))
        return EXIT_FAILED;
    if (!admin_agent_may_run(config->admin_socket))
        janitor_sweep_once(config);
    return EXIT_DONE;
}

const struct command WRITE_COMMAND = {
    .name = "write",
    .operands = "[FILE...]",
    .summary = "Spool line protocol from files or standard input for every endpoint",
    .max_operands = ANY_NUMBER,
    .flags = {{"precision", "UNIT", "of the timestamps: ns (default), us, ms or s"},
              {"node-tags", NULL, "add hostname, server and [tags] where a line lacks them"}},
    .config_mode = CONFIG_WITHOUT_SECRETS,
    .run = run_write,
};
