/*
 * The loader sends parts, each after its length: an error, which ends the reply unless it is empty;
 * the redacted settings; the environment; and the secrets of each child in turn. Those are strings
 * that end in NUL: one for each of its secret settings, then any variables that it is to have.
 */
#include "agent/supervisor/loader.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/log.h"
#include "base/process/environment.h"
#include "base/text.h"

/* The supervisor waits this long at a reload. Its clients wait a little longer for it. */
#define RELOAD_LIMIT (8 * SECOND)

/* Steps through a child's secret settings, starting from a zeroed cursor. */
struct secret_cursor {
    size_t section; /* 0 for its own settings, then 1 for the first shared section */
    struct bound_setting bound;
};

static bool next_secret(const struct child_spec *spec, struct secret_cursor *at)
{
    for (;; at->section++, at->bound = (struct bound_setting){0}) {
        if (at->section > 0 && (spec->sections == NULL || spec->sections[at->section - 1] == NULL))
            return false;
        const struct settings settings =
            at->section == 0
                ? spec->settings
                : node_section_settings(&spec->config->node, spec->sections[at->section - 1]);
        while (settings_next(&settings, &at->bound))
            if (at->bound.row->type->is_secret)
                return true;
    }
}

/* The strings stay in use as long as the process. */
static void put_variables(struct span entries)
{
    for (struct span entry; span_next(&entries, '\0', &entry);)
        if (span_contains(entry, "=") && putenv((char *)entry.data) != 0)
            log_fatal("cannot set a variable: %s", strerror(errno));
}

/* In a child */

void loader_unpack_secrets(const struct child_spec *spec)
{
    struct span rest = {spec->secrets.data, spec->secrets.length};
    struct span value;
    struct error error;

    for (struct secret_cursor at = {0}; next_secret(spec, &at) && span_next(&rest, '\0', &value);)
        if (!at.bound.row->type->parse(at.bound.row, value.data, at.bound.value, &error))
            log_fatal("%s: %s", at.bound.row->key, error.text);
    put_variables(rest);
}

/* In the loader, which exits without freeing anything */

static void send_part(struct buf *part)
{
    if (!file_write_fd(STDOUT_FILENO,
                       (struct span){(const char *)&part->length, sizeof part->length}) ||
        !file_write_fd(STDOUT_FILENO, buf_span(part)))
        _exit(EXIT_FAILURE);
    part->length = 0;
}

/* An operator's own program, which has every capability, may well be a client of the same system.
 */
static bool may_have_variable(const struct child_spec *spec, const struct shared_section *type)
{
    for (size_t i = 0; spec->sections != NULL && spec->sections[i] != NULL; i++)
        if (spec->sections[i] == type)
            return true;
    return spec->capabilities == CAPABILITIES_GRANTED;
}

static void pack_secrets(const struct child_spec *spec, struct buf *part)
{
    const struct node *node = &spec->config->node;

    for (struct secret_cursor at = {0}; next_secret(spec, &at); buf_add_char(part, '\0'))
        at.bound.row->type->print(at.bound.row, at.bound.value, true, part);
    for (size_t i = 0; i < node->section_count; i++) {
        const char *name = node->sections[i].type->secret_variable;
        const char *value = name != NULL ? getenv(name) : NULL;
        if (value != NULL && may_have_variable(spec, node->sections[i].type))
            buf_format(part, "%s=%s%c", name, value, '\0');
    }
}

static void load_and_send(const char *path)
{
    struct buf part = {0};
    struct error error;
    struct config *config = config_load(path, CONFIG_STRICT, &error);

    buf_add_text(&part, config == NULL ? error.text : "");
    send_part(&part);
    if (config == NULL)
        return;
    config_redact(config, &part);
    send_part(&part);
    for (char **entry = environ; *entry != NULL; entry++)
        buf_add(&part, *entry, strlen(*entry) + 1);
    send_part(&part);

    config_remove_secret_variables(config);
    const struct child_specs specs = child_specs_make(config);
    for (size_t i = 0; i < specs.count; i++) {
        pack_secrets(&specs.items[i], &part);
        send_part(&part);
    }
}

static _Noreturn void run(const char *path, const struct loaded_config *previous, int output)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || dup2(output, STDOUT_FILENO) < 0)
        _exit(EXIT_FAILURE);
    if (previous != NULL) {
        file_close_inherited(); /* if it hangs, it must not keep the spool locked */
        put_variables((struct span){previous->environment.data, previous->environment.length});
    }
    load_and_send(path);
    _exit(EXIT_SUCCESS);
}

/* In the supervisor */

static bool receive_bytes(int socket, char *bytes, size_t length, struct error *error)
{
    for (size_t done = 0; done < length;) {
        const ssize_t count = TEMP_FAILURE_RETRY(read(socket, bytes + done, length - done));
        if (count < 0 && errno == EAGAIN)
            return fail(error, "the settings, or a file that they name, cannot be read within %s",
                        text_duration(RELOAD_LIMIT).text);
        if (count <= 0) {
            error_set(error, count < 0 ? errno : EPIPE,
                      "the process that reads the settings failed");
            return false;
        }
        done += (size_t)count;
    }
    return true;
}

static bool receive_part(int socket, struct sealed *part, struct error *error)
{
    size_t length = 0;

    if (!receive_bytes(socket, (char *)&length, sizeof length, error))
        return false;
    *part = sealed_new(length);
    return receive_bytes(socket, part->data, length, error);
}

static bool receive(int socket, const char *path, struct loaded_config *loaded, struct error *error)
{
    struct sealed refusal = {0};
    struct sealed redacted = {0};
    bool ok = receive_part(socket, &refusal, error) &&
              (refusal.length == 0 || fail(error, "%.*s", SPAN_ARGS(refusal))) &&
              receive_part(socket, &redacted, error) &&
              receive_part(socket, &loaded->environment, error);

    if (ok) {
        loaded->config =
            config_from_redacted(path, (struct span){redacted.data, redacted.length}, error);
        ok = loaded->config != NULL;
    }
    if (ok)
        loaded->child_specs = child_specs_make(loaded->config);
    for (size_t i = 0; ok && i < loaded->child_specs.count; i++)
        ok = receive_part(socket, &loaded->child_specs.items[i].secrets, error);
    sealed_free(&redacted);
    sealed_free(&refusal);
    return ok;
}

static void remove_secret_variables(const struct config *config)
{
    config_remove_secret_variables(config);
    for (size_t i = 0; i < config->node.section_count; i++)
        if (config->node.sections[i].type->secret_variable != NULL)
            environment_remove(config->node.sections[i].type->secret_variable);
}

bool loader_run(const char *path, const struct loaded_config *previous,
                struct loaded_config *loaded, struct error *error)
{
    const struct timeval limit = {.tv_sec = previous != NULL ? RELOAD_LIMIT / SECOND : 0};
    int ends[2] = {-1, -1};
    pid_t pid = -1;

    *loaded = (struct loaded_config){0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0)
        pid = previous != NULL ? sealed_fork(&previous->environment) : fork();
    if (pid == 0)
        run(path, previous, ends[1]);
    bool ok = pid > 0 || fail_errno(error, "cannot start a process to read the settings");
    file_close(&ends[1]);
    ok = ok && receive(ends[0], path, loaded, error);
    file_close(&ends[0]);
    /* One that is stuck in the kernel may outlast the signal. The supervisor reaps it later. */
    if (pid > 0 && (ok || kill(pid, SIGKILL) == 0))
        (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, ok ? 0 : WNOHANG));
    if (ok)
        remove_secret_variables(loaded->config);
    return ok;
}

void loaded_config_free(struct loaded_config *loaded)
{
    child_specs_free(&loaded->child_specs);
    config_free(loaded->config);
    sealed_free(&loaded->environment);
}
