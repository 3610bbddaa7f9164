#include "agent/supervisor.h"

#include <inttypes.h>
#include <malloc.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/admin/adhoc_probe.h"
#include "agent/admin/requests.h"
#include "base/file.h"
#include "base/log.h"
#include "base/systemd_notify.h"

/* Past this, a child is stuck in the kernel, and waiting does not help. */
#define STOP_LIMIT (25 * SECOND)

struct child *supervisor_child(const struct supervisor *supervisor, const struct role *role)
{
    struct child *child = supervisor->children;

    while (child != NULL && child->role != role)
        child = child->next;
    return child;
}

bool supervisor_add_child(struct supervisor *supervisor, const struct role *role)
{
    struct record *record = board_take(role->name);
    struct child **end = &supervisor->children;

    if (record == NULL) {
        log_error("%s is not started: there are too many children", role->name);
        return false;
    }
    while (*end != NULL)
        end = &(*end)->next;
    *end = xcalloc(1, sizeof **end);
    **end = (struct child){.role = role, .rank = role->rank, .record = record};
    return true;
}

/* Makes the children fit `config`, which it takes. Only those that it affects are restarted. */
static void adopt(struct supervisor *supervisor, struct config *config)
{
    const struct roles roles = roles_make(config);

    for (struct child *child = supervisor->children; child != NULL; child = child->next) {
        if (child->role != NULL && child->role->once)
            continue;
        const struct role *role = roles_find(&roles, child->record->name);
        if (role == NULL || child->role == NULL ||
            strcmp(role->fingerprint, child->role->fingerprint) != 0)
            child_stop(child, clock_mono());
        child->role = role;
    }
    for (struct added_probe *probe = supervisor->added; probe != NULL; probe = probe->next)
        probe->role.config = config;
    roles_free(&supervisor->roles);
    config_free(supervisor->config);
    supervisor->roles = roles;
    supervisor->config = config;
    for (size_t i = 0; i < roles.count; i++)
        if (supervisor_child(supervisor, &roles.items[i]) == NULL)
            supervisor_add_child(supervisor, &roles.items[i]);
    if (config->endpoint_count == 0)
        log_warning("no endpoint is configured, so points go nowhere");
}

void supervisor_hurry(const struct supervisor *supervisor)
{
    for (const struct child *child = supervisor->children; child != NULL; child = child->next)
        child_signal(child, SIGUSR1);
}

static bool can_adopt(const struct seat *seat, const struct config *config, struct error *error)
{
    return (strcmp(config->spool_dir, seat->spool_path) == 0 &&
            strcmp(config->admin_socket, seat->socket_path) == 0) ||
           fail(error, "the spool's dir and admin_socket change only with a restart");
}

static void reload(struct supervisor *supervisor)
{
    char *state = xformat("RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_mono() / MICROSECOND);
    struct error error;

    notify_manager(state);
    free(state);
    struct config *config = config_load(supervisor->config->path, &error);
    if (config != NULL && can_adopt(&supervisor->seat, config, &error)) {
        adopt(supervisor, config);
        record_fine(supervisor->record, "reload");
        log_info("reloaded");
    } else {
        /* Each attempt deserves its own complaint. */
        if (record_troubled(supervisor->record))
            log_warning("reload: the old settings stay in force: %s", error.text);
        record_trouble(supervisor->record, "reload", "the old settings stay in force: %s",
                       error.text);
        config_free(config);
    }
    supervisor_hurry(supervisor);
    notify_manager("READY=1");
}

static void begin_stopping(struct supervisor *supervisor)
{
    if (supervisor->give_up_at == 0)
        supervisor->give_up_at = clock_mono() + STOP_LIMIT;
    notify_manager("STOPPING=1");
}

static void stop_next_rank(struct supervisor *supervisor, int64_t now)
{
    enum rank lowest = RANK_COUNT;

    for (const struct child *child = supervisor->children; child != NULL; child = child->next)
        if (child->pid != 0 && !child->killed)
            lowest = MIN(lowest, child->rank);
    for (struct child *child = supervisor->children; child != NULL; child = child->next) {
        if (child->rank <= lowest) {
            child_stop(child, now);
            child->role = NULL;
        }
    }
}

static void reap(struct supervisor *supervisor)
{
    int status = 0;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct child *child = supervisor->children;
        while (child != NULL && child->pid != pid)
            child = child->next;
        if (child == NULL)
            continue;
        /* A SIGTERM to the whole process group stops children before they are asked. */
        child->kill_at = MAX(child->kill_at, supervisor->give_up_at);
        child_ended(child, status, clock_mono());
    }
}

static void take_signals(struct supervisor *supervisor)
{
    struct signalfd_siginfo signal;

    while (read(supervisor->signals, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGCHLD)
            reap(supervisor);
        else if (signal.ssi_signo == SIGUSR1)
            supervisor_hurry(supervisor);
        else if (signal.ssi_signo != SIGHUP)
            begin_stopping(supervisor);
        else if (supervisor->give_up_at == 0)
            reload(supervisor);
    }
}

static void forget(struct child **link)
{
    struct child *child = *link;

    *link = child->next;
    board_release(child->record);
    free(child);
}

/* Returns the monotonic time at which a child next needs attention. */
static int64_t tend_children(struct supervisor *supervisor, int64_t now)
{
    int64_t due = now + child_pulse_interval(supervisor->config->hang_timeout);

    if (supervisor->give_up_at != 0)
        stop_next_rank(supervisor, now);
    for (struct child **link = &supervisor->children; *link != NULL;) {
        const int64_t child_due = child_tend(*link, now);
        due = MIN(due, child_due);
        if ((*link)->pid == 0 && (*link)->role == NULL)
            forget(link);
        else
            link = &(*link)->next;
    }
    return due;
}

static void wait_until(struct supervisor *supervisor, int64_t due)
{
    struct admin *admin = supervisor->seat.admin;
    struct pollfd polls[1 + ADMIN_POLL_COUNT] = {{.fd = supervisor->signals, .events = POLLIN}};

    if (admin != NULL)
        admin_prepare(admin, polls + 1);
    if (poll(polls, admin != NULL ? COUNT_OF(polls) : 1, (int)clock_timeout(due - clock_mono())) <
            0 &&
        errno != EINTR)
        log_fatal("cannot wait: %s", strerror(errno));
    if (polls[0].revents != 0)
        take_signals(supervisor);
    if (admin != NULL)
        admin_serve(admin, polls + 1);
}

/* What held the supervisor up, such as Ctrl-Z or a frozen cgroup, held its children up too. */
static void excuse_pause(const struct supervisor *supervisor, int64_t due, int64_t now)
{
    if (now - due < child_pulse_interval(supervisor->config->hang_timeout))
        return;
    for (struct child *child = supervisor->children; child != NULL; child = child->next)
        child->record->pulse = now;
}

/* Once running, only a rival for the spool ends the agent. Anything else may mend. */
static bool keep_seat(struct supervisor *supervisor, struct error *error)
{
    if (seat_keep(&supervisor->seat, error))
        return true;
    record_trouble(supervisor->record, SEAT_TOPIC, "%s", error->text);
    return error->code != EWOULDBLOCK;
}

static bool serve(struct supervisor *supervisor, struct error *error)
{
    int64_t due = tend_children(supervisor, clock_mono());
    bool seated = true;

    log_info("version " PACKAGE_VERSION " is running");
    notify_manager("READY=1");
    while (supervisor->give_up_at == 0 ||
           (supervisor->children != NULL && clock_mono() < supervisor->give_up_at)) {
        wait_until(supervisor, due);
        const int64_t now = clock_mono();
        excuse_pause(supervisor, due, now);
        due = tend_children(supervisor, now);
        if (supervisor->give_up_at == 0 && !(seated = keep_seat(supervisor, error)))
            begin_stopping(supervisor);
        notify_manager("WATCHDOG=1");
    }
    return seated;
}

static bool catch_signals(struct supervisor *supervisor, struct error *error)
{
    static const int SIGNALS[] = {SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaddset(&set, SIGNALS[i]);
    /* An inherited SIG_IGN would make the kernel reap the children. */
    if (signal(SIGCHLD, SIG_DFL) != SIG_ERR && sigprocmask(SIG_BLOCK, &set, NULL) == 0)
        supervisor->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return supervisor->signals >= 0 || fail_errno(error, "cannot catch signals");
}

bool supervise(struct config **config, struct error *error)
{
    char *spool_path = xstrdup((*config)->spool_dir);
    char *socket_path = xstrdup((*config)->admin_socket);
    struct supervisor supervisor = {.signals = -1, .started = clock_wall()};

    /* A publisher's thread allocates little, and an arena of its own would only take memory. */
    mallopt(M_ARENA_MAX, 1);
    http_prepare();
    board_create();
    supervisor.record = board_take("supervisor");
    supervisor.seat = (struct seat){spool_path,  socket_path,       requests_answer,
                                    &supervisor, supervisor.record, {.dir = -1}};
    bool ok = catch_signals(&supervisor, error) && seat_keep(&supervisor.seat, error);
    if (ok) {
        adopt(&supervisor, *config);
        ok = serve(&supervisor, error);
        *config = supervisor.config;
    }
    while (supervisor.children != NULL) {
        log_warning("%s is stuck in the kernel", supervisor.children->record->name);
        forget(&supervisor.children);
    }
    added_free(supervisor.added);
    roles_free(&supervisor.roles);
    seat_leave(&supervisor.seat);
    file_close(&supervisor.signals);
    free(socket_path);
    free(spool_path);
    return ok;
}
