#include "agent/child.h"

#include <dirent.h>
#include <errno.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/proctitle.h"
#include "base/text.h"

#define STOP_LIMIT (10 * SECOND)
#define LONGEST_PULSE_INTERVAL (5 * SECOND)

/* A child that has lived this long is restarted at once. */
#define STEADY_TIME (5 * SECOND)

/* malloc keeps what a burst has freed, such as a backlog's requests, until it is told not to. */
#define TRIM_INTERVAL (20 * SECOND)

#define TOPIC "process"

enum {
    PULSES_PER_TIMEOUT = 4,
};

/* In the child */

struct pulse {
    struct record *record;
    pid_t supervisor;
    int64_t interval;
    int64_t started;
    int64_t trimmed;
};

int64_t child_pulse_interval(int64_t hang_timeout)
{
    return MIN(hang_timeout / PULSES_PER_TIMEOUT, LONGEST_PULSE_INTERVAL);
}

static void on_pulse(uv_timer_t *timer)
{
    struct pulse *pulse = timer->data;

    if (getppid() != pulse->supervisor)
        _exit(EXIT_FAILURE);
    pulse->record->pulse = clock_mono();
    if (pulse->record->pulse - pulse->started >= STEADY_TIME)
        record_fine(pulse->record, TOPIC);
    if (pulse->record->pulse - pulse->trimmed >= TRIM_INTERVAL) {
        malloc_trim(0);
        pulse->trimmed = pulse->record->pulse;
    }
    loop_after(timer, pulse->interval, on_pulse);
}

/* The spool's lock above all must end with the supervisor. */
static void close_inherited(void)
{
    struct strlist names = {0};
    struct error error;
    uint64_t fd = 0;

    if (!file_list(AT_FDCWD, "/proc/self/fd", DT_UNKNOWN, &names, &error))
        log_fatal("%s", error.text);
    for (size_t i = 0; i < names.count; i++)
        if (span_to_u64(span_of(names.items[i]), &fd) && fd > STDERR_FILENO)
            close((int)fd);
    strlist_free(&names);
}

static void take_name(const char *name)
{
    const char *last_word = strrchr(name, ' ');
    char *full = xformat("statspool: %s", name);
    char *brief = xformat("sp:%s", last_word != NULL ? last_word + 1 : name);

    log_set_name(name);
    title_set(full, brief);
    free(brief);
    free(full);
}

/* The supervisor's signals stay blocked, so a terminal's SIGINT or SIGHUP reaches only it. */
static _Noreturn void run(const struct child *child, pid_t supervisor)
{
    const struct role *role = child->role;
    struct pulse pulse = {child->record, supervisor,
                          child_pulse_interval(role->config->hang_timeout), child->started};
    sigset_t set;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != supervisor)
        _exit(EXIT_FAILURE);
    take_name(role->name);
    close_inherited();
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    if (unsetenv("NOTIFY_SOCKET") != 0 || sigprocmask(SIG_UNBLOCK, &set, NULL) != 0)
        log_fatal("cannot start: %s", strerror(errno));

    uv_timer_t *timer = loop_timer(&pulse);
    loop_after(timer, pulse.interval, on_pulse);
    const bool ok = role->work(role, child->record);
    loop_close(timer);
    loop_finish();
    exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* In the supervisor */

static bool runs_once(const struct child *child)
{
    return child->role != NULL && child->role->once;
}

/* The note is the child's, but it is not running, and the log should carry its name. */
static void note_end(struct child *child, const char *how, const char *detail, int64_t now)
{
    if (runs_once(child)) {
        log_warning("%s: %s%s", child->record->name, how, detail);
        child->role = NULL;
        return;
    }
    log_set_name(child->record->name);
    record_trouble(child->record, TOPIC, "%s%s; restarting it", how, detail);
    log_set_name("");
    if (now - child->started >= STEADY_TIME && !child->killed)
        child->backoff = (struct backoff){0};
    backoff_fail(&child->backoff, now, 0);
}

static void start(struct child *child, int64_t now)
{
    const pid_t supervisor = getpid();

    child->record->restarts += child->backoff.failures > 0 ? 1 : 0;
    child->record->pulse = now;
    child->started = now;
    const pid_t pid = fork();
    if (pid == 0)
        run(child, supervisor);
    if (pid < 0)
        note_end(child, "cannot fork: ", strerror(errno), now);
    else
        child->pid = pid;
}

void child_signal(const struct child *child, int signal)
{
    if (child->pid > 0 && kill(child->pid, signal) != 0)
        log_warning("cannot signal %s: %s", child->record->name, strerror(errno));
}

/* One that is stuck in the kernel may take long to die. It is not replaced until it has. */
int64_t child_tend(struct child *child, int64_t now)
{
    if (child->pid == 0 && child->role != NULL && now >= child->backoff.until)
        start(child, now);
    if (child->pid == 0)
        return child->role != NULL ? child->backoff.until : INT64_MAX;
    if (child->killed)
        return INT64_MAX;

    const int64_t deadline = child->kill_at != 0
                                 ? child->kill_at
                                 : child->record->pulse + child->role->config->hang_timeout;
    if (now < deadline)
        return deadline;
    child_signal(child, SIGKILL);
    child->killed = true;
    return INT64_MAX;
}

void child_stop(struct child *child, int64_t now)
{
    child->backoff = (struct backoff){0};
    if (child->pid == 0 || child->kill_at != 0)
        return;
    child_signal(child, SIGTERM);
    child->kill_at = now + STOP_LIMIT;
}

void child_ended(struct child *child, int status, int64_t now)
{
    char *detail = WIFSIGNALED(status) ? xformat("by a signal (%s)", strsignal(WTERMSIG(status)))
                                       : xformat("with status %d", WEXITSTATUS(status));

    if (runs_once(child) && status == 0)
        child->role = NULL;
    else if (child->kill_at == 0 && child->killed)
        note_end(child, "hung for ", text_rough_duration(now - child->record->pulse).text, now);
    else if (child->kill_at == 0)
        note_end(child, "ended ", detail, now);
    else if (child->killed)
        log_warning("%s did not stop in time, and was killed", child->record->name);
    else if (status != 0)
        log_warning("%s ended %s", child->record->name, detail);
    /* Troubles under the old settings may have no meaning under the new. */
    if (child->kill_at != 0)
        child->record->note_count = 0;
    child->pid = 0;
    child->kill_at = 0;
    child->killed = false;
    free(detail);
}
