#include "base/process/kept_program.h"

/* `status` always has the last line of standard error, but a flood must not reach the log. */
#define ERRORS_LOG_INTERVAL (10 * SECOND)

static void on_start_due(uv_timer_t *timer);

static void raise_alert(struct kept_program *program, const char *reason)
{
    status_alert(program->status, program->topic, "%s", reason);
    program->has_failed = true;
    if (clock_mono() - program->started >= STABLE_TIME)
        program->backoff = (struct backoff){0};
}

void kept_program_kill(struct kept_program *program, const char *reason)
{
    if (program->run == NULL || program->is_killed)
        return;
    raise_alert(program, reason);
    program->is_killed = true;
    subprocess_kill(program->run);
}

static void on_idle_timeout(uv_timer_t *timer)
{
    kept_program_kill(timer->data,
                      "the program was killed for printing nothing within its timeout");
}

void kept_program_alive(struct kept_program *program)
{
    if (program->idle_timeout > 0 && program->run != NULL)
        loop_after(program->timer, program->idle_timeout, on_idle_timeout);
}

static void on_output(struct buf *output, void *owner)
{
    const struct kept_program *program = owner;

    program->on_output(output, program->owner);
}

static void on_errors(struct span errors, void *owner)
{
    struct kept_program *program = owner;
    const int64_t now = clock_mono();
    const char *line_end = memrchr(errors.data, '\n', errors.length);

    if (line_end != NULL)
        errors = span_between(line_end + 1, span_end(errors));
    char *text = xstrndup(errors.data, errors.length);

    if (now >= program->next_logged) {
        status_info(program->status, program->errors_topic, "%s", text);
        program->next_logged = now + ERRORS_LOG_INTERVAL;
    } else {
        status_quiet_info(program->status, program->errors_topic, text);
    }
    free(text);
}

static void on_done(const struct subprocess_result *result, void *owner)
{
    struct kept_program *program = owner;
    const int64_t now = clock_mono();
    struct error failure;

    program->run = NULL;
    program->on_end(result, program->owner);
    subprocess_describe(result, &failure);
    if (!program->is_killed)
        raise_alert(program, result->ok ? "the program exited with status 0" : failure.text);
    backoff_fail(&program->backoff, now, 0);
    loop_after(program->timer, program->backoff.until - now, on_start_due);
}

static void on_start_due(uv_timer_t *timer)
{
    struct kept_program *program = timer->data;

    program->started = clock_mono();
    program->is_killed = false;
    program->on_start(program->owner);
    program->run = subprocess_start(&(struct subprocess_options){
        .argv = program->argv,
        .output_limit = program->output_limit,
        .on_output = on_output,
        .on_errors = on_errors,
        .on_done = on_done,
        .owner = program,
    });
    kept_program_alive(program);
}

void kept_program_start(struct kept_program *program)
{
    program->timer = loop_timer(program);
    on_start_due(program->timer);
}

void kept_program_clear_old_alert(struct kept_program *program)
{
    if (program->run == NULL || program->is_killed || clock_mono() - program->started < STABLE_TIME)
        return;
    status_clear(program->status, program->topic);
    program->has_failed = false;
}

void kept_program_stop(struct kept_program *program)
{
    subprocess_cancel(program->run);
    loop_close(program->timer);
    program->run = NULL;
    program->timer = NULL;
}
