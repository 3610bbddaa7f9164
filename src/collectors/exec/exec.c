/* [exec NAME]: line protocol from a program that is run at each interval, or kept running. */
#include "collectors/exec/exec.h"
#include "base/backoff.h"
#include "base/io/loop.h"
#include "base/process/subprocess.h"
#include "line/bad_lines.h"

/* After running for this long, a keep_running program's earlier failures are forgotten. */
#define STABLE_TIME (10 * SECOND)

/* A program prints a line in one go, so a quote that stays open for this long is a mistake. */
#define OPEN_QUOTE_TIMEOUT (3 * SECOND)

/* The default for a run at each interval. A keep_running program has no default timeout. */
#define DEFAULT_TIMEOUT (30 * SECOND)

#define PROGRAM_TOPIC "program"
#define ERRORS_TOPIC "standard error"
#define LINES_TOPIC "lines"

struct exec_settings {
    struct strlist command;
    bool keep_running;
    int precision; /* an index of PRECISIONS */
    int64_t timeout;
    int64_t max_output;
};

static const char *const PRECISIONS[] = {"ns", "us", "ms", "s", NULL};

static const struct setting SETTINGS[] = {
    {SETTING(exec_settings, command, COMMAND_TYPE)},
    {SETTING(exec_settings, keep_running, SWITCH_TYPE), "no"},
    {SETTING(exec_settings, precision, CHOICE_TYPE), "ns", .words = PRECISIONS},
    {SETTING(exec_settings, timeout, DURATION_TYPE), "0", .max = DAY},
    {SETTING(exec_settings, max_output, SIZE_TYPE), "16MiB", .min = KIB, .max = 64 * MIB},
    {0},
};

struct exec {
    const struct exec_settings *settings;
    struct subprocess *program;
    struct ingest ingest;
    struct bad_lines bad_lines;

    /* With keep_running. */
    uv_timer_t *timer; /* the idle timeout while it runs; otherwise its next start */
    struct backoff backoff;
    int64_t started;  /* monotonic time, like the next two */
    int64_t last_bad; /* when it last printed a bad line */
    int64_t quote_opened;
};

/* Output */

/* Forwards the complete lines at the start of `output`, and returns the rest. */
static struct span forward_lines(struct collector *collector, struct span output, bool last)
{
    struct ingest *ingest = &((struct exec *)collector->state)->ingest;

    ingest_feed(ingest, &output, last);
    collector_forward(collector, LINES_FORWARDED, buf_span(&ingest->text), ingest->points);
    ingest->text.length = 0;
    ingest->points = 0;
    return output;
}

/* Returns whether there were any. */
static bool report_bad_lines(struct collector *collector)
{
    struct exec *exec = collector->state;
    struct buf text = {0};

    if (exec->bad_lines.count == 0)
        return false;
    bad_lines_describe(&exec->bad_lines, &text);
    status_alert(collector->status, LINES_TOPIC, "%s", buf_text(&text));
    buf_free(&text);
    return true;
}

/* A line that a failure truncated could parse as a valid line with a wrong value. */
static void forward_last_lines(struct collector *collector, const struct subprocess_result *result)
{
    struct exec *exec = collector->state;
    const struct span rest = span_trim(forward_lines(collector, result->output, result->ok));

    if (!result->ok && rest.length > 0)
        bad_lines_add(&exec->ingest, rest, "the program failed before the line's end");
}

static void start_program(struct collector *collector, struct subprocess_options options)
{
    struct exec *exec = collector->state;

    exec->ingest = (struct ingest){
        .precision = ingest_precision(span_of(PRECISIONS[exec->settings->precision])),
        .now = collector->tick.timestamp,
        .on_bad = bad_lines_add,
        .owner = &exec->bad_lines,
        .text = exec->ingest.text,
    };
    options.argv = exec->settings->command.items;
    options.owner = collector;
    exec->program = subprocess_start(&options);
}

/* A run at each interval */

static void on_run_done(const struct subprocess_result *result, void *owner)
{
    struct collector *collector = owner;
    struct exec *exec = collector->state;
    struct error failure;

    exec->program = NULL;
    forward_last_lines(collector, result);
    buf_free(&exec->ingest.text);
    if (!report_bad_lines(collector))
        status_clear(collector->status, LINES_TOPIC);
    subprocess_describe(result, &failure);
    /* A failure is logged as the sample's error, and so is the recovery. */
    status_quiet_info(collector->status, PROGRAM_TOPIC,
                      result->ok ? "exited with status 0" : result->failure.text);
    if (result->ok && result->errors.length > 0)
        status_info(collector->status, ERRORS_TOPIC, "%.*s", SPAN_ARGS(result->errors));
    collector_finish(collector, result->ok ? NULL : &failure);
}

/* A program that is kept running */

static void on_start_due(uv_timer_t *timer);

static void restart_later(struct collector *collector, const char *reason)
{
    struct exec *exec = collector->state;
    const int64_t now = clock_mono();

    exec->program = NULL;
    status_alert(collector->status, PROGRAM_TOPIC, "%s", reason);
    if (now - exec->started >= STABLE_TIME)
        exec->backoff = (struct backoff){0};
    backoff_fail(&exec->backoff, now, 0);
    loop_after(exec->timer, exec->backoff.until - now, on_start_due);
}

static void on_idle_timeout(uv_timer_t *timer)
{
    struct collector *collector = timer->data;
    struct exec *exec = collector->state;

    subprocess_cancel(exec->program);
    restart_later(collector, "the program was killed for printing nothing within its timeout");
}

static void restart_idle_timer(struct exec *exec)
{
    if (exec->settings->timeout > 0)
        loop_after(exec->timer, exec->settings->timeout, on_idle_timeout);
}

static void on_daemon_output(struct buf *output, void *owner)
{
    struct collector *collector = owner;
    struct exec *exec = collector->state;
    const struct instant now = clock_now();
    const bool was_waiting = exec->ingest.awaits_quote;
    const size_t lines_before = exec->ingest.line_number;

    if (now.mono - exec->quote_opened >= OPEN_QUOTE_TIMEOUT)
        ingest_stop_waiting(&exec->ingest);
    exec->ingest.now = now.wall;
    buf_drop(output, output->length - forward_lines(collector, buf_span(output), false).length);
    if (!was_waiting ||
        (exec->ingest.line_number > lines_before && exec->ingest.skip_state == SKIP_NOTHING))
        exec->quote_opened = now.mono;
    if (report_bad_lines(collector))
        exec->last_bad = now.mono;
    restart_idle_timer(exec);
}

static void on_daemon_errors(struct span errors, void *owner)
{
    const struct collector *collector = owner;
    const char *line_end = memrchr(errors.data, '\n', errors.length);

    if (line_end != NULL)
        errors = span_between(line_end + 1, span_end(errors));
    status_info(collector->status, ERRORS_TOPIC, "%.*s", SPAN_ARGS(errors));
}

static void on_daemon_done(const struct subprocess_result *result, void *owner)
{
    struct error failure;

    forward_last_lines(owner, result);
    report_bad_lines(owner);
    subprocess_describe(result, &failure);
    restart_later(owner, result->ok ? "the program exited with status 0" : failure.text);
}

static void on_start_due(uv_timer_t *timer)
{
    struct collector *collector = timer->data;
    struct exec *exec = collector->state;

    exec->started = clock_mono();
    /* A line that is too long is skipped as it arrives, so at most one line is ever held. */
    start_program(collector, (struct subprocess_options){
                                 .output_limit = 2 * LINE_LENGTH_LIMIT,
                                 .on_output = on_daemon_output,
                                 .on_errors = on_daemon_errors,
                                 .on_done = on_daemon_done,
                             });
    restart_idle_timer(exec);
}

static void clear_old_alerts(struct collector *collector)
{
    const struct exec *exec = collector->state;

    if (collector->tick.mono - exec->last_bad >= STABLE_TIME)
        status_clear(collector->status, LINES_TOPIC);
    if (exec->program != NULL && collector->tick.mono - exec->started >= STABLE_TIME)
        status_clear(collector->status, PROGRAM_TOPIC);
}

/* The collector */

static enum sample_result sample_exec(struct collector *collector, struct error *error)
{
    const struct exec_settings *settings = collector->spec->settings;
    const struct subprocess_options run = {
        .deadline = settings->timeout,
        .output_limit = (size_t)settings->max_output,
        .on_done = on_run_done,
    };

    (void)error;
    if (settings->keep_running)
        clear_old_alerts(collector);
    if (settings->keep_running || collector->tick.priming)
        return SAMPLE_DONE;
    start_program(collector, run);
    return SAMPLE_PENDING;
}

static bool check_exec(struct collector_spec *spec, struct error *error)
{
    struct exec_settings *settings = spec->settings;

    if (settings->timeout == 0 && !settings->keep_running)
        settings->timeout = DEFAULT_TIMEOUT;
    return settings->command.count > 0 || fail(error, "command is missing");
}

static bool open_exec(struct collector *collector, struct error *error)
{
    struct exec *exec = collector->state;

    (void)error;
    exec->settings = collector->spec->settings;
    exec->timer = loop_timer(collector);
    if (exec->settings->keep_running)
        on_start_due(exec->timer);
    return true;
}

static void close_exec(struct collector *collector)
{
    struct exec *exec = collector->state;

    subprocess_cancel(exec->program);
    loop_close(exec->timer);
    buf_free(&exec->ingest.text);
}

const struct collector_type EXEC = {
    .name = "exec",
    .many = true,
    .forwards = true,
    .in_sequence = true,
    .interval = "60s",
    .settings = SETTINGS,
    .settings_size = sizeof(struct exec_settings),
    .check = check_exec,
    .capabilities = CAPABILITIES_GRANTED,
    .state_size = sizeof(struct exec),
    .open = open_exec,
    .sample = sample_exec,
    .close = close_exec,
};
