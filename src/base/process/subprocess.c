#include "base/process/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/io/loop.h"
#include "base/log.h"
#include "base/text.h"

#define READ_STEP (64 * KIB)
#define ERRORS_KEPT ((size_t)512)

enum {
    OUTPUT,
    ERRORS,
    STREAM_COUNT
};

struct stream {
    int fd;
    uv_poll_t *watch;
    struct buf received;
};

struct subprocess {
    struct subprocess_options options;
    char *name;
    uv_process_t *process;
    pid_t group;
    int lifeline[2]; /* a pipe: see arm_lifeline */
    int64_t started; /* monotonic time */
    bool exited;
    bool cancelled;
    bool in_callback;
    uv_timer_t *timer;
    struct stream streams[STREAM_COUNT];
    struct subprocess_result result;
};

static void close_stream(struct stream *stream)
{
    loop_close(stream->watch);
    stream->watch = NULL;
    file_close(&stream->fd);
}

static void on_orphan_exit(uv_process_t *process, int64_t status, int signal)
{
    (void)status;
    (void)signal;
    loop_close(process);
}

static void kill_group(const struct subprocess *program)
{
    if (program->group > 0)
        kill(-program->group, SIGKILL);
}

static void release(struct subprocess *program)
{
    if (program->exited) {
        loop_close(program->process);
    } else {
        /* The handle stays until the process is reaped, but keeps no loop running. */
        kill_group(program);
        program->process->exit_cb = on_orphan_exit;
        uv_unref((uv_handle_t *)program->process);
    }
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        close_stream(&program->streams[i]);
        buf_free(&program->streams[i].received);
    }
    file_close(&program->lifeline[0]);
    file_close(&program->lifeline[1]);
    loop_close(program->timer);
    free(program->name);
    free(program);
}

static void on_finished(uv_timer_t *timer)
{
    struct subprocess *program = timer->data;
    struct subprocess_result *result = &program->result;

    result->ok = result->failure.text[0] == '\0';
    result->output = buf_span(&program->streams[OUTPUT].received);
    result->errors = span_trim(buf_span(&program->streams[ERRORS].received));
    log_debug("program %s: %s, %.3f s", program->name, result->ok ? "ok" : result->failure.text,
              (double)(clock_mono() - program->started) / SECOND);
    if (!program->cancelled)
        program->options.on_done(result, program->options.owner);
    release(program);
}

/* Stops reading. The timer reports the result and frees the run, which the caller may still use. */
static void finish_run(struct subprocess *program)
{
    for (size_t i = 0; i < STREAM_COUNT; i++)
        close_stream(&program->streams[i]);
    loop_after(program->timer, 0, on_finished);
}

static void on_deadline(uv_timer_t *timer)
{
    struct subprocess *program = timer->data;

    error_set(&program->result.failure, 0, "%s was ended after %s", program->name,
              text_duration(program->options.deadline).text);
    if (program->options.wait_for_exit)
        kill_group(program);
    else
        finish_run(program);
}

static void deliver(struct subprocess *program, struct stream *stream)
{
    const struct subprocess_options *options = &program->options;

    program->in_callback = true;
    if (stream == &program->streams[ERRORS]) {
        buf_drop(&stream->received,
                 stream->received.length - MIN(stream->received.length, ERRORS_KEPT));
        if (options->on_errors != NULL)
            options->on_errors(span_trim(buf_span(&stream->received)), options->owner);
    } else if (options->on_output != NULL) {
        options->on_output(&stream->received, options->owner);
    }
    program->in_callback = false;
}

/* Reads once from a stream. Returns whether there may be more right now. */
static bool read_stream(struct subprocess *program, struct stream *stream)
{
    if (stream->fd < 0)
        return false;
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(stream->fd, buf_room(&stream->received, READ_STEP), READ_STEP));
    if (count <= 0) {
        if (count == 0 || errno != EAGAIN)
            close_stream(stream);
        return false;
    }
    stream->received.length += (size_t)count;
    deliver(program, stream);
    if (program->streams[OUTPUT].received.length > program->options.output_limit) {
        error_set(&program->result.failure, 0, "%s was ended for printing more than %s",
                  program->name, text_size((int64_t)program->options.output_limit).text);
        finish_run(program);
    }
    return true;
}

static void on_readable(uv_poll_t *watch, int status, int events)
{
    struct subprocess *program = watch->data;

    (void)status;
    (void)events;
    read_stream(program,
                &program->streams[watch == program->streams[OUTPUT].watch ? OUTPUT : ERRORS]);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal)
{
    struct subprocess *program = process->data;
    struct error *failure = &program->result.failure;

    program->exited = true;
    kill_group(program);
    /*
     * What it printed is in the pipes by now. Waiting for their end could mean waiting for a
     * daemon.
     */
    for (size_t i = 0; i < STREAM_COUNT; i++)
        while (read_stream(program, &program->streams[i]))
            continue;
    if (failure->text[0] == '\0' && signal != 0)
        error_set(failure, 0, "%s was killed by signal %d", program->name, signal);
    else if (failure->text[0] == '\0' && status != 0)
        error_set(failure, 0, "%s exited with status %d", program->name, (int)status);
    finish_run(program);
}

/*
 * Has the kernel kill the program's group when this process dies. When one end of a pipe is closed,
 * the owner of the other end gets a signal. Only we hold the ends, and either may be closed first.
 * A parent-death signal would reach the program alone, and libuv gives no way to set one.
 */
static bool arm_lifeline(struct subprocess *program)
{
    if (pipe2(program->lifeline, O_CLOEXEC) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(program->lifeline); i++) {
        const int fd = program->lifeline[i];
        if (fcntl(fd, F_SETOWN, -program->group) != 0 || fcntl(fd, F_SETSIG, SIGKILL) != 0 ||
            fcntl(fd, F_SETFL, O_ASYNC) != 0)
            return false;
    }
    return true;
}

/* Returns 0 or a negative errno. */
static int spawn(struct subprocess *program, int input, const int write_ends[STREAM_COUNT])
{
    uv_stdio_container_t stdio[] = {
        {.flags = input >= 0 ? UV_INHERIT_FD : UV_IGNORE, .data.fd = input},
        {.flags = UV_INHERIT_FD, .data.fd = write_ends[OUTPUT]},
        {.flags = UV_INHERIT_FD, .data.fd = write_ends[ERRORS]},
    };
    const uv_process_options_t options = {
        .file = program->options.argv[0],
        .args = (char **)program->options.argv,
        .env = (char **)program->options.environment,
        .flags = UV_PROCESS_DETACHED,
        .stdio = stdio,
        .stdio_count = COUNT_OF(stdio),
        .exit_cb = on_process_exit,
    };

    program->process = xcalloc(1, sizeof *program->process);
    const int result = uv_spawn(loop_get(), program->process, &options);
    program->process->data = program;
    if (result != 0)
        return result;
    program->group = program->process->pid;
    if (!arm_lifeline(program))
        log_warning("%s would keep running if this process died: %s", program->name,
                    strerror(errno));
    log_debug("program %s: started as process %d", program->name, program->group);
    return 0;
}

/* Only our end is non-blocking, since few programs expect that of theirs. Returns 0 or -errno. */
static int open_output_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 ? 0 : -errno;
}

/* Unlike a pipe, a file never waits for a program that does not read. Returns 0 or -errno. */
static int open_input(struct span text, int *fd)
{
    *fd = memfd_create("input", MFD_CLOEXEC);
    return *fd >= 0 && file_write_fd(*fd, text) && lseek(*fd, 0, SEEK_SET) == 0 ? 0 : -errno;
}

struct subprocess *subprocess_start(const struct subprocess_options *options)
{
    struct subprocess *program = xcalloc(1, sizeof *program);
    int write_ends[STREAM_COUNT] = {-1, -1};
    int input = -1;
    int result = options->input.length > 0 ? open_input(options->input, &input) : 0;

    program->options = *options;
    program->name = xstrdup(options->argv[0]);
    program->timer = loop_timer(program);
    program->lifeline[0] = -1;
    program->lifeline[1] = -1;
    program->started = clock_mono();
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        int ends[2] = {-1, -1};
        if (result == 0)
            result = open_output_pipe(ends);
        program->streams[i].fd = ends[0];
        write_ends[i] = ends[1];
    }
    if (result == 0)
        result = spawn(program, input, write_ends);
    file_close(&input);
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        struct stream *stream = &program->streams[i];
        file_close(&write_ends[i]);
        if (result == 0)
            stream->watch = loop_watch(stream->fd, UV_READABLE, on_readable, program);
    }
    if (result != 0) {
        program->exited = true;
        error_set(&program->result.failure, -result, "cannot run %s", program->name);
        finish_run(program);
    } else if (options->deadline > 0) {
        loop_after(program->timer, options->deadline, on_deadline);
    }
    return program;
}

void subprocess_describe(const struct subprocess_result *result, struct error *error)
{
    error_set(error, 0, "%s%s%.*s", result->failure.text, result->errors.length > 0 ? ": " : "",
              SPAN_ARGS(result->errors));
}

void subprocess_kill(struct subprocess *program)
{
    if (!program->exited)
        kill_group(program);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        close_stream(&program->streams[i]);
}

void subprocess_cancel(struct subprocess *program)
{
    if (program == NULL)
        return;
    program->cancelled = true;
    if (program->in_callback)
        finish_run(program);
    else
        release(program);
}

struct pid_search {
    pid_t pid;
    bool found;
};

static void match_process(uv_handle_t *handle, void *context)
{
    struct pid_search *search = context;

    if (handle->type == UV_PROCESS && ((uv_process_t *)handle)->pid == search->pid)
        search->found = true;
}

/* libuv must reap its own processes, so each is looked at before it is waited for. */
void subprocess_reap_orphans(void)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0)
            return;
        struct pid_search search = {info.si_pid, false};
        uv_walk(loop_get(), match_process, &search);
        if (search.found || waitpid(info.si_pid, NULL, WNOHANG) <= 0)
            return;
    }
}
