#include "cli/probe/common.h"

#include "cli/output.h"
#include "config/setting_types.h"

struct probe_context probe_cli_context(const struct invocation *invocation)
{
    struct probe_context context = probe_context_of(&invocation->config->node);

    if (flag_value(invocation, "tune-history") != NULL)
        context.tune_history = true;
    return context;
}

bool probe_cli_read_query(const struct invocation *invocation, size_t first, struct query *query,
                          struct error *error)
{
    struct buf text = {0};

    for (size_t i = first; i < invocation->operands.count; i++)
        buf_format(&text, "%s%s", i > first ? " " : "", invocation->operands.items[i]);
    const bool ok = query_parse(query, buf_span(&text), error);
    buf_free(&text);
    return ok;
}

bool probe_cli_read_hosts(const struct invocation *invocation, struct remote_options *options,
                          struct error *error)
{
    const char *command = flag_value(invocation, "remote-command");

    options->names = flag_values(invocation, "host");
    options->command = command != NULL ? command : "statspool";
    options->tune_history = flag_value(invocation, "tune-history") != NULL;
    if (command != NULL && options->names->count == 0)
        return fail(error, "--remote-command needs --host");
    return remote_check_names(options->names, error);
}

bool probe_cli_read_interval(const struct invocation *invocation, int64_t *interval,
                             struct error *error)
{
    static const struct setting INTERVAL = {"interval", &DURATION_TYPE, .min = 100 * MILLISECOND,
                                            .max = MINUTE};

    *interval = SECOND;
    return flag_parse(invocation, &INTERVAL, interval, error);
}

void probe_cli_show(const struct invocation *invocation, const struct result *result, json_t *extra)
{
    struct buf text = {0};

    if (flag_value(invocation, "json") != NULL) {
        json_t *json = result_to_json(result, RESULT_PLAIN);
        if (extra != NULL && json_object_update_missing(json, extra) != 0)
            check_alloc(NULL);
        output_json(json);
        return;
    }
    result_print(result, &text);
    output_lines(buf_span(&text));
    buf_free(&text);
}
