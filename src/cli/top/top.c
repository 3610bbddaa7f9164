/* statspool top: a live query on the whole screen. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/io/file.h"
#include "cli/commands.h"
#include "cli/probe/common.h"
#include "cli/top/controller.h"
#include "cli/top/terminal.h"
#include "cli/top/views.h"

static void on_keys(uv_poll_t *poll, int status, int events)
{
    struct controller *controller = poll->data;

    (void)events;
    /* A terminal that has hung up stays readable for ever. */
    controller->done = controller->done || status < 0 || !isatty(STDIN_FILENO);
    for (int key; !controller->done && (key = terminal_key()) != PRESS_NONE;)
        controller_press(controller, key);
    screen_draw(&controller->screen);
}

static void on_resize(uv_signal_t *handle, int signal)
{
    (void)signal;
    terminal_reset();
    screen_draw(handle->data);
}

static bool interact(struct controller *controller, struct error *error)
{
    const int flags = fcntl(STDIN_FILENO, F_GETFL);
    uv_poll_t *keys = loop_watch(STDIN_FILENO, UV_READABLE, on_keys, controller);
    uv_signal_t *resize = loop_signal(SIGWINCH, on_resize, &controller->screen);

    /* libuv has made the terminal non-blocking, which neither ncurses nor the shell expects. */
    const bool ok = ((flags >= 0 && fcntl(STDIN_FILENO, F_SETFL, flags) == 0) ||
                     fail_errno(error, "cannot set up the terminal")) &&
                    terminal_open(error);
    if (ok) {
        screen_draw(&controller->screen);
        loop_run_until(&controller->done);
        terminal_close();
    }
    loop_close(resize);
    loop_close(keys);
    return ok;
}

static bool read_view(const struct strlist *operands, struct query *query, struct error *error)
{
    struct buf text = {0};

    strlist_join(operands, " ", &text);
    const bool ok =
        view_parse(query, operands->count > 0 ? buf_span(&text) : span_of(VIEWS[0].name), error);
    buf_free(&text);
    return ok;
}

static enum exit_status run_top(struct invocation *invocation, struct error *error)
{
    const struct node *node = &invocation->config->node;
    struct controller controller = {
        .options = {.context = probe_cli_context(invocation), .hosts.period = PROBE_INTERVAL},
        .screen = {.hostname = node->hostname, .hosts = flag_values(invocation, "host")},
    };
    struct query query;

    if (!probe_cli_read_hosts(invocation, &controller.options.hosts, error) ||
        !probe_cli_read_interval(invocation, &controller.options.hosts.interval, error) ||
        !read_view(&invocation->operands, &query, error))
        return EXIT_USAGE;

    struct stop_signals signals =
        loop_catch_stop(STOP_AT_HANGUP_TOO, loop_set_flag, &controller.done);
    const bool ok = terminal_check(error) && controller_start(&controller, &query, error) &&
                    interact(&controller, error);
    controller_free(&controller);
    loop_release_stop(&signals);
    query_free(&query);
    return exit_status_of(ok);
}

const struct command TOP_COMMAND = {
    .name = "top",
    .operands = "[processes|devices|images|clients|folders|QUERY]",
    .summary = "Show who is loading the disks, or any query, live on the whole screen",
    .max_operands = ANY_NUMBER,
    .flags = {{"interval", "DURATION", "the time between results (default: 1s)"},
              TUNE_HISTORY_FLAG,
              HOST_FLAGS},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_top,
};
