/* statspool sample */
#include <strings.h>

#include "base/log.h"
#include "base/loop.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "collectors/self/selfstat.h"
#include "config/setting_types.h"

struct session {
    struct sampler *samplers;
    size_t count;
    size_t running;
    bool done;
    bool failed;
};

struct sampler {
    struct collector collector;
    struct session *session;
    struct root root;
    struct status_slot status;
    uv_timer_t *timer;
    int64_t left; /* samples, with the first */
};

static void note_failure(const struct sampler *sampler, const struct error *error)
{
    log_error("%s: %s", sampler->collector.spec->name, error->text);
    sampler->session->failed = true;
}

static void end_sampler(const struct sampler *sampler)
{
    struct session *session = sampler->session;

    session->done = --session->running == 0;
}

static void on_due(uv_timer_t *timer);

/* A source that has answered once may well do so again, so only the first sample must succeed. */
static void on_finished(struct collector *collector, const struct error *error)
{
    struct sampler *sampler = CONTAINER_OF(collector, struct sampler, collector);

    if (error != NULL)
        note_failure(sampler, error);
    if (--sampler->left == 0 || (error != NULL && collector->tick.priming))
        end_sampler(sampler);
    else
        loop_after(sampler->timer, collector->tick.mono + collector->spec->interval - clock_mono(),
                   on_due);
}

static void on_due(uv_timer_t *timer)
{
    struct sampler *sampler = timer->data;
    struct collector *collector = &sampler->collector;
    const struct instant now = clock_now();
    const struct tick tick = {.timestamp = now.wall - now.wall % collector->spec->interval,
                              .mono = now.mono,
                              .priming = collector->tick.mono == 0};

    collector_sample(collector, tick, on_finished);
}

static void start_sampler(struct session *session, const struct collector_spec *spec, int64_t count)
{
    struct sampler *sampler = &session->samplers[session->count++];
    struct error error;

    sampler->session = session;
    sampler->root.path = spec->node->root;
    sampler->timer = loop_timer(sampler);
    sampler->left = count + 1;
    sampler->collector = (struct collector){
        .spec = spec, .root = &sampler->root, .status = &sampler->status, .sink = output_sink()};
    session->running++;
    session->done = false;
    if (collector_open(&sampler->collector, &error)) {
        loop_after(sampler->timer, 0, on_due);
        return;
    }
    note_failure(sampler, &error);
    end_sampler(sampler);
}

static bool is_named(const struct collector_spec *spec, const char *name)
{
    return strcasecmp(spec->name, name) == 0 || strcasecmp(spec->section, name) == 0;
}

static bool is_wanted(const struct collector_spec *spec, const struct strlist *names)
{
    bool wanted = names->count == 0 && spec->enabled && spec->type != &SELFSTAT;

    for (size_t i = 0; i < names->count; i++)
        wanted = wanted || is_named(spec, names->items[i]);
    return wanted && spec->interval > 0;
}

static bool check_name(const struct config *config, const char *name, struct error *error)
{
    struct buf known = {0};
    bool found = false;

    for (size_t i = 0; i < config->spec_count; i++) {
        const struct collector_spec *spec = config->specs[i];
        if (spec->interval == 0)
            continue;
        found = found || is_named(spec, name);
        buf_format(&known, "%s%s", known.length > 0 ? ", " : "", spec->name);
    }
    if (!found)
        error_set(error, 0, "\"%s\" is nothing that can be sampled; accepted: %s", name,
                  buf_text(&known));
    buf_free(&known);
    return found;
}

/* Collectors may have programs to end or settings to put back. */
static void on_interrupt(uv_signal_t *signal, int number)
{
    struct session *session = signal->data;

    (void)number;
    session->done = true;
    session->failed = true;
}

static bool take_samples(const struct config *config, const struct strlist *names, int64_t count)
{
    struct session session = {xcalloc(config->spec_count, sizeof(struct sampler)), .done = true};
    struct stop_signals signals = loop_catch_stop(STOP_AT_INT_OR_TERM, on_interrupt, &session);

    for (size_t i = 0; i < config->spec_count; i++)
        if (is_wanted(config->specs[i], names))
            start_sampler(&session, config->specs[i], count);
    loop_run_until(&session.done);
    for (size_t i = 0; i < session.count; i++)
        loop_close(session.samplers[i].timer);
    for (size_t i = 0; i < session.count; i++)
        collector_close(&session.samplers[i].collector);
    loop_release_stop(&signals);
    free(session.samplers);
    return !session.failed;
}

static enum exit_status run_sample(struct invocation *invocation, struct error *error)
{
    static const struct setting COUNT = {"count", &NUMBER_TYPE, .min = 1, .max = INT32_MAX};
    const struct strlist *names = &invocation->operands;
    int64_t count = 1;

    if (!flag_parse(invocation, &COUNT, &count, error))
        return EXIT_USAGE;
    for (size_t i = 0; i < names->count; i++)
        if (!check_name(invocation->config, names->items[i], error))
            return EXIT_USAGE;
    return exit_status_of(take_samples(invocation->config, names, count));
}

const struct command SAMPLE_COMMAND = {
    .name = "sample",
    .operands = "[NAME...]",
    .summary = "Sample collectors an interval apart, and print their points",
    .max_operands = ANY_NUMBER,
    .flags = {{"count", "N", "how many intervals (1)"}},
    .run = run_sample,
};
