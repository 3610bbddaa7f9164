/*
 * For each setting in turn: lock its file, ask for the current value, and unless that is
 * sufficient, record it and set the wanted one.
 */
#include "ceph/overrides/config_override.h"

#include <errno.h>
#include <strings.h>

#include "base/codec/json_read.h"

#define LOCK_TIMEOUT (10 * SECOND)
#define LOCK_RETRY_INTERVAL (20 * MILLISECOND)

static void start_next_setting(struct config_override *override);

/* Releases the exclusive lock, and keeps the shared one in place of any from before a restart. */
static void hold_current_file(struct config_override *override)
{
    struct override_file *held = &override->held[override->current];
    struct error error;

    if (override->locked.path == NULL)
        return;
    override_file_close(held);
    *held = override->locked;
    override->locked = (struct override_file){0};
    if (!override_file_unlock(held, &error))
        override_file_close(held);
}

static void end_setting(struct config_override *override, const struct error *error)
{
    hold_current_file(override);
    if (error == NULL) {
        start_next_setting(override);
        return;
    }
    struct error failure = *error;
    error_add_context(&failure, "%s was not changed", TUNINGS[override->current].setting);
    override->on_done(&failure, override->owner);
}

static void on_set(json_t *reply, const struct error *error, void *owner)
{
    struct config_override *override = owner;
    const char *refusal = json_get_string(reply, "error");
    struct error failure;

    override->call = NULL;
    if (refusal != NULL) {
        error_set(&failure, 0, "it answered: %s", refusal);
        error = &failure;
    }
    end_setting(override, error);
}

static void on_current_value(json_t *reply, const struct error *error, void *owner)
{
    struct config_override *override = owner;
    const struct tuning *tuning = &TUNINGS[override->current];
    const char *value = json_get_string(reply, tuning->setting);
    struct error failure;

    override->call = NULL;
    if (error != NULL)
        end_setting(override, error);
    else if (value == NULL)
        end_setting(override, &(struct error){0, "the daemon has no such setting"});
    else if (tuning_is_satisfied(tuning, value))
        end_setting(override, NULL);
    else if (!override_file_write(&override->locked, value, tuning->wanted, &failure))
        end_setting(override, &failure);
    else
        override->call =
            asok_start(override->socket, asok_config_set(tuning->setting, tuning->wanted),
                       (struct asok_options){on_set, override});
}

static void on_lock_due(uv_timer_t *timer)
{
    struct config_override *override = timer->data;
    struct error error;
    const enum override_lock result =
        override_file_lock(&override->locked, override->socket, override->current, true, &error);

    if (result == OVERRIDE_BUSY && clock_mono() < override->lock_deadline)
        loop_after(timer, LOCK_RETRY_INTERVAL, on_lock_due);
    else if (result == OVERRIDE_BUSY)
        end_setting(override, &(struct error){ETIMEDOUT, "another process is still changing it"});
    else if (result == OVERRIDE_FAILED || !override_file_hold(&override->locked, &error))
        end_setting(override, &error);
    else
        override->call =
            asok_start(override->socket, asok_config_get(TUNINGS[override->current].setting),
                       (struct asok_options){on_current_value, override});
}

static void on_all_applied(uv_timer_t *timer)
{
    const struct config_override *override = timer->data;

    override->on_done(NULL, override->owner);
}

static void start_next_setting(struct config_override *override)
{
    if (override->pending == 0) {
        loop_after(override->timer, 0, on_all_applied);
        return;
    }
    override->current = (enum tunable)(ffs((int) override->pending) - 1);
    override->pending &= ~TUNABLE_BIT(override->current);
    override->lock_deadline = clock_mono() + LOCK_TIMEOUT;
    loop_after(override->timer, 0, on_lock_due);
}

void config_override_apply(struct config_override *override, unsigned tunables)
{
    config_override_cancel(override);
    override->timer = loop_timer(override);
    override->pending = tunables;
    start_next_setting(override);
}

void config_override_cancel(struct config_override *override)
{
    asok_cancel(override->call);
    override->call = NULL;
    loop_close(override->timer);
    override->timer = NULL;
    hold_current_file(override);
}

void config_override_release(struct config_override *override)
{
    config_override_cancel(override);
    for (size_t i = TUNABLE_COUNT; i > 0; i--)
        override_file_close(&override->held[i - 1]);
}
