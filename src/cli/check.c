/* statspool check */
#include <stdio.h>

#include "agent/type_conflicts.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "send/endpoint_test.h"

static bool try_lane(struct http_client *client, const struct endpoint *endpoint, enum lane lane,
                     const struct own_fields *own)
{
    const char *key = lane == LANE_ROLLUPS ? "rollup_url" : "url";
    struct error error;

    if (!trial_write(client, endpoint, lane, &error)) {
        log_error("endpoint %s: %s: %s", endpoint->name, key, error.text);
        return false;
    }
    printf("# endpoint %s: %s: ok\n", endpoint->name, key);
    output_flush();
    own_fields_compare(own, endpoint, lane);
    return true;
}

static bool try_endpoints(const struct config *config)
{
    struct http_client *client = http_client_new();
    struct own_fields own = {0};
    bool ok = true;

    own_fields_learn(&own, config);
    putchar('\n');
    output_flush();
    for (size_t i = 0; i < config->endpoint_count; i++)
        for (enum lane lane = 0; lane < LANE_COUNT; lane++)
            if (endpoint_takes(config->endpoints[i], lane))
                ok = try_lane(client, config->endpoints[i], lane, &own) && ok;
    own_fields_free(&own);
    http_client_free(client);
    return ok;
}

static enum exit_status run_check(struct invocation *invocation, struct error *error)
{
    struct buf text = {0};

    (void)error;
    config_print(invocation->config, &text);
    output_lines(buf_span(&text));
    buf_free(&text);
    if (invocation->config->endpoint_count == 0)
        log_warning("no endpoint is configured, so points would go nowhere");
    return exit_status_of(flag_value(invocation, "endpoints") == NULL ||
                          try_endpoints(invocation->config));
}

const struct command CHECK_COMMAND = {
    .name = "check",
    .summary = "Check the settings, and print those in force with secrets masked",
    .flags = {{"endpoints", NULL, "also try each endpoint, writing nothing"}},
    .run = run_check,
};
