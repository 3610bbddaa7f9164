/* statspool probe add, list, show and rm: probes in the running agent. */
#include <stdio.h>

#include "agent/admin/adhoc_client.h"
#include "agent/admin/adhoc_probe.h"
#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/containers/grid.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/probe/common.h"

static void print_line(const char *text)
{
    char *printable = text_printable(text);

    puts(printable);
    free(printable);
}

/* A probe that cannot even start is not kept. */
static bool wait_for_start(const struct invocation *invocation, const char *name,
                           struct error *error)
{
    json_t *reply = adhoc_wait_for_result(invocation->config->admin_socket, name, 0, error);
    const bool ok = json_object_get(reply, "result") != NULL;
    struct error removal;

    if (ok && flag_value(invocation, "json") != NULL) {
        json_object_del(reply, "result");
        json_object_del(reply, "edition");
        output_json(json_incref(reply));
    } else if (ok) {
        print_line(name);
    } else if (reply != NULL) {
        error_set(error, 0, "%s", json_get_text(reply, "failure"));
        json_decref(
            adhoc_request(invocation->config->admin_socket, "probe rm", name, NULL, &removal));
    }
    json_decref(reply);
    return ok;
}

/* The shell may have split the query into words, and then its first is SELECT or opens JSON. */
static const char *name_operand(const struct strlist *operands)
{
    struct span rest = span_of(operands->items[0]);
    struct span word = rest;

    span_next_word(&rest, &word);
    return operands->count == 1 || span_is_nocase(word, "SELECT") || span_strip_prefix(&word, "{")
               ? NULL
               : operands->items[0];
}

static enum exit_status run_add(struct invocation *invocation, struct error *error)
{
    const char *name = name_operand(&invocation->operands);
    struct buf text = {0};
    struct query query;

    if ((name != NULL && !adhoc_check_name(name, error)) ||
        !probe_cli_read_query(invocation, name != NULL ? 1 : 0, &query, error))
        return EXIT_USAGE;
    query_print(&query, &text);
    json_t *reply = admin_call(invocation->config->admin_socket,
                               json_pack("{s:s, s:s*, s:s}", "command", "probe add", "name", name,
                                         "query", buf_text(&text)),
                               error);
    const bool ok =
        reply != NULL && wait_for_start(invocation, json_get_text(reply, "name"), error);
    json_decref(reply);
    buf_free(&text);
    query_free(&query);
    return exit_status_of(ok);
}

static void print_probes(const json_t *probes)
{
    static const char *const KEYS[] = {"name", "state", "added", "query"};
    struct grid grid = grid_with_headings("name state added query", COUNT_OF(KEYS));

    for (size_t i = 0; i < json_array_size(probes); i++)
        for (size_t key = 0; key < COUNT_OF(KEYS); key++)
            grid_add(&grid, json_get_text(json_array_get(probes, i), KEYS[key]));
    grid_print(&grid, SIZE_MAX);
}

static enum exit_status run_list(struct invocation *invocation, struct error *error)
{
    json_t *reply = admin_request(invocation->config->admin_socket, "probe list", error);

    if (reply == NULL)
        return EXIT_FAILED;
    if (flag_value(invocation, "json") != NULL)
        output_json(json_incref(reply));
    else
        print_probes(json_object_get(reply, "probes"));
    json_decref(reply);
    return EXIT_DONE;
}

static bool show_result(const struct invocation *invocation, json_t *reply, struct error *error)
{
    if (json_object_get(reply, "failure") != NULL)
        return fail(error, "the probe %s has failed: %s", json_get_text(reply, "name"),
                    json_get_text(reply, "failure"));

    json_t *json = json_loads(json_get_text(reply, "result"), 0, NULL);
    struct result result;
    const bool ok = result_from_json(&result, json, error);

    if (ok) {
        json_object_del(reply, "result");
        json_object_del(reply, "edition");
        if (strcmp(json_get_text(reply, "state"), "finished") != 0)
            strlist_add(&result.notes, "the probe is still running");
        probe_cli_show(invocation, &result, reply);
    }
    result_free(&result);
    json_decref(json);
    return ok;
}

static enum exit_status run_show(struct invocation *invocation, struct error *error)
{
    const char *name = invocation->operands.items[0];
    json_t *reply =
        adhoc_request(invocation->config->admin_socket, "probe show", name, NULL, error);

    if (reply != NULL && json_object_get(reply, "result") == NULL) {
        const json_int_t sequence = json_integer_value(json_object_get(reply, "edition"));
        json_decref(reply);
        reply = adhoc_wait_for_result(invocation->config->admin_socket, name, sequence, error);
    }
    const bool ok = reply != NULL && show_result(invocation, reply, error);
    json_decref(reply);
    return exit_status_of(ok);
}

static enum exit_status run_rm(struct invocation *invocation, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; i < invocation->operands.count; i++) {
        json_t *reply = adhoc_request(invocation->config->admin_socket, "probe rm",
                                      invocation->operands.items[i], NULL, error);
        if (reply == NULL)
            log_error("%s", error->text);
        ok = ok && reply != NULL;
        json_decref(reply);
    }
    error->text[0] = '\0';
    return exit_status_of(ok);
}

const struct command PROBE_ADD_COMMAND = {
    .name = "probe add",
    .operands = "[NAME] QUERY",
    .summary = "Start a query in the running agent, and print its name",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags = {{"json", NULL, "print JSON"}},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_add,
};

const struct command PROBE_LIST_COMMAND = {
    .name = "probe list",
    .summary = "List the probes that were added to the agent",
    .flags = {{"json", NULL, "print JSON in place of a table"}},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_list,
};

const struct command PROBE_SHOW_COMMAND = {
    .name = "probe show",
    .operands = "NAME",
    .summary = "Print an added probe's totals, so far or final",
    .min_operands = 1,
    .max_operands = 1,
    .flags = {{"json", NULL, "print JSON in place of a table"}},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_show,
};

const struct command PROBE_RM_COMMAND = {
    .name = "probe rm",
    .operands = "NAME...",
    .summary = "End added probes, and drop their results",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_rm,
};
