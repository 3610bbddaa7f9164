#include "ceph/overrides/config_restore.h"

#include <errno.h>

#include "base/codec/json_read.h"
#include "base/io/loop.h"
#include "ceph/admin_socket.h"
#include "ceph/overrides/override_file.h"

#define LOCK_RETRY_INTERVAL (50 * MILLISECOND)
#define TIMEOUT_RETRY_INTERVAL SECOND
#define FAILURE_RETRY_INTERVAL (10 * SECOND)

struct answer {
    bool done;
    json_t *reply;
    struct error error; /* its text is empty after a success */
};

static void on_answer(json_t *reply, const struct error *error, void *owner)
{
    struct answer *answer = owner;

    answer->done = true;
    answer->reply = json_incref(reply);
    if (error != NULL)
        answer->error = *error;
}

/*
 * Repeats a request until the daemon answers or is gone, and returns the reply or NULL. A daemon
 * that resumes also runs the copies that timed out, in order, which is harmless.
 */
static json_t *ask(const char *socket, json_t *request, struct error *error)
{
    struct answer answer;

    for (;;) {
        answer = (struct answer){0};
        asok_start(socket, json_incref(request), (struct asok_options){on_answer, &answer});
        loop_run_until(&answer.done);
        if (!asok_is_timeout(&answer.error))
            break;
        clock_sleep(TIMEOUT_RETRY_INTERVAL);
    }
    json_decref(request);
    *error = answer.error;
    return answer.reply;
}

static bool compare_setting(const char *socket, const char *setting, const char *expected,
                            bool *equal, struct error *error)
{
    json_t *reply = ask(socket, asok_config_get(setting), error);
    const bool answered = reply != NULL;

    *equal = strcmp(json_get_text(reply, setting), expected) == 0;
    json_decref(reply);
    return answered;
}

static bool restore_value(const char *socket, const char *setting, const char *previous,
                          const char *set, struct error *error)
{
    bool equal = false;

    if (!compare_setting(socket, setting, set, &equal, error))
        return false;
    /* If it differs, the daemon has restarted or the operator has chosen another value. */
    if (!equal)
        return true;
    /* Any value set here would keep hiding the monitors' configuration, so try unsetting first. */
    json_decref(ask(socket, asok_config_unset(setting), error));
    if (!compare_setting(socket, setting, previous, &equal, error))
        return false;
    if (equal)
        return true;
    json_decref(ask(socket, asok_config_set(setting, previous), error));
    return compare_setting(socket, setting, previous, &equal, error) && equal;
}

static bool restore_file(const char *socket, enum tunable tunable, const struct override_file *file)
{
    struct error error;
    char *previous = NULL;
    char *set = NULL;
    bool ok = override_file_read(file, &previous, &set, &error);

    /* A daemon that has exited has taken the change with it. */
    if (ok && previous != NULL)
        ok = restore_value(socket, TUNINGS[tunable].setting, previous, set, &error) ||
             asok_is_gone(&error);
    free(previous);
    free(set);
    return ok && override_file_remove(file, &error);
}

/* The file stays locked after a failure, which tells the janitor to start no second restorer. */
static void restore_setting(const char *socket, enum tunable tunable, int64_t hold_deadline)
{
    for (bool done = false; !done;) {
        struct override_file file;
        struct error error;
        const enum override_lock result = override_file_lock(&file, socket, tunable, false, &error);

        if (result != OVERRIDE_LOCKED) {
            done = result == OVERRIDE_FAILED;
        } else if (override_file_is_held(&file)) {
            done = clock_mono() >= hold_deadline;
        } else {
            done = restore_file(socket, tunable, &file);
            if (!done)
                clock_sleep(FAILURE_RETRY_INTERVAL);
        }
        override_file_close(&file);
        if (!done)
            clock_sleep(LOCK_RETRY_INTERVAL);
    }
}

void config_restore(const char *socket, int64_t hold_timeout)
{
    const int64_t hold_deadline = clock_mono() + hold_timeout;

    for (size_t i = TUNABLE_COUNT; i > 0; i--)
        restore_setting(socket, (enum tunable)(i - 1), hold_deadline);
}
