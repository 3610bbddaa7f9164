#include "agent/watch/notifier.h"

#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/io/loop.h"
#include "base/log.h"
#include "base/process/subprocess.h"

#define DEADLINE (30 * SECOND)
#define STOP_GRACE SECOND

/* An event that would wait behind so many is dropped. */
enum {
    WAITING_LIMIT = 10000
};

#define TOPIC "command"
#define OVERFLOW_TOPIC "command queue"

static void start_waiting(struct notifier *notifier);

static void drop_output(struct buf *output, void *owner)
{
    (void)owner;
    output->length = 0;
}

static void end_run(struct notifier_run *run)
{
    free(run->about);
    *run = (struct notifier_run){0};
}

static void on_done(const struct subprocess_result *result, void *owner)
{
    struct notifier_run *run = owner;
    struct notifier *notifier = run->notifier;
    struct error error;

    if (result->ok) {
        status_clear(notifier->status, TOPIC);
    } else {
        subprocess_describe(result, &error);
        status_alert(notifier->status, TOPIC, "the command of [diagnosis] was not told of %s: %s",
                     run->about, error.text);
    }
    end_run(run);
    start_waiting(notifier);
}

/* A free place, or NULL if there is none, or a run is about the same. */
static struct notifier_run *place_for(struct notifier *notifier, const char *about)
{
    struct notifier_run *place = NULL;

    for (struct notifier_run *run = notifier->runs; run < notifier->runs + NOTIFIER_RUN_LIMIT;
         run++) {
        if (run->program == NULL)
            place = run;
        else if (strcmp(run->about, about) == 0)
            return NULL;
    }
    return place;
}

static void start_waiting(struct notifier *notifier)
{
    for (size_t i = 0; i < json_array_size(notifier->waiting) && place_for(notifier, "") != NULL;) {
        json_t *event = json_array_get(notifier->waiting, i);
        char *about =
            xformat("%s on %s", json_get_text(event, "check"), json_get_text(event, "subject"));
        struct notifier_run *run = place_for(notifier, about);
        struct buf input = {0};
        if (run == NULL) {
            free(about);
            i++;
            continue;
        }
        json_add_line(&input, json_incref(event));
        json_array_remove(notifier->waiting, i);
        *run = (struct notifier_run){notifier, .about = about};
        run->program = subprocess_start(&(struct subprocess_options){
            notifier->command->items, DEADLINE, MIB, .input = buf_span(&input),
            .on_output = drop_output, .on_done = on_done, .owner = run});
        buf_free(&input);
    }
    if (json_array_size(notifier->waiting) == 0)
        status_clear(notifier->status, OVERFLOW_TOPIC);
}

void notifier_tell(struct notifier *notifier, json_t *event)
{
    if (json_array_size(notifier->waiting) == WAITING_LIMIT)
        status_alert(notifier->status, OVERFLOW_TOPIC,
                     "the command of [diagnosis] is too slow, and is not told of further findings");
    if (notifier->command->count == 0 || json_array_size(notifier->waiting) == WAITING_LIMIT) {
        json_decref(event);
        return;
    }
    if (notifier->waiting == NULL)
        notifier->waiting = check_alloc(json_array());
    json_append_new(notifier->waiting, event);
    start_waiting(notifier);
}

static bool is_busy(const struct notifier *notifier)
{
    for (size_t i = 0; i < NOTIFIER_RUN_LIMIT; i++)
        if (notifier->runs[i].program != NULL)
            return true;
    return false;
}

static void on_grace_over(uv_timer_t *timer)
{
    *(bool *)timer->data = true;
}

void notifier_finish(struct notifier *notifier)
{
    bool is_over = false;
    uv_timer_t *timer = loop_timer(&is_over);

    loop_after(timer, STOP_GRACE, on_grace_over);
    while (is_busy(notifier) && !is_over)
        uv_run(loop_get(), UV_RUN_ONCE);
    loop_close(timer);
    if (is_busy(notifier))
        log_warning("the command of [diagnosis] is killed, with %zu more events waiting for it",
                    json_array_size(notifier->waiting));
    for (size_t i = 0; i < NOTIFIER_RUN_LIMIT; i++) {
        subprocess_cancel(notifier->runs[i].program);
        end_run(&notifier->runs[i]);
    }
    json_decref(notifier->waiting);
    notifier->waiting = NULL;
}
