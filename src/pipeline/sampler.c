#include "pipeline/sampler.h"

#include "base/io/loop.h"
#include "base/log.h"

/* Long enough for meaningful rates, and short enough for someone who is waiting. */
#define FIRST_INTERVAL SECOND

struct sample_run {
    struct sampler *samplers;
    size_t count;
    const struct chain_options *output;
    size_t running;
    bool done;
    bool failed;
};

struct sampler {
    struct collector collector;
    struct sample_run *run;
    struct chain *chain;
    struct root root;
    struct status_slot status;
    uv_timer_t *timer;
    int64_t left; /* samples, with the first */
};

static void report_failure(const struct sampler *sampler, const struct error *error)
{
    log_error("%s: %s", sampler->collector.spec->name, error->text);
    sampler->run->failed = true;
}

static void end_sampler(const struct sampler *sampler)
{
    struct sample_run *run = sampler->run;

    run->done = --run->running == 0;
}

static void on_due(uv_timer_t *timer);

/* A source that has answered once may well do so again, so only the first sample must succeed. */
static void on_finished(struct collector *collector, const struct error *error)
{
    struct sampler *sampler = CONTAINER_OF(collector, struct sampler, collector);
    const int64_t interval = collector->spec->interval;
    const int64_t wait = collector->tick.priming ? MIN(interval, FIRST_INTERVAL) : interval;

    if (error != NULL)
        report_failure(sampler, error);
    if (--sampler->left == 0 || (error != NULL && collector->tick.priming))
        end_sampler(sampler);
    else
        loop_after(sampler->timer, collector->tick.mono + wait - clock_mono(), on_due);
}

static void on_due(uv_timer_t *timer)
{
    struct sampler *sampler = timer->data;
    struct collector *collector = &sampler->collector;
    const struct instant now = clock_now();
    const bool is_first = collector->tick.mono == 0;
    const struct tick tick = {.timestamp = now.wall - now.wall % collector->spec->interval,
                              .mono = now.mono,
                              .priming = is_first && !collector->spec->type->no_rates,
                              .interactive = true};

    collector_sample(collector, tick, on_finished);
}

static void start_sampler(struct sample_run *run, const struct collector_spec *spec, int64_t count)
{
    struct sampler *sampler = &run->samplers[run->count++];
    struct chain_options output = *run->output;
    struct error error;

    output.node_tags = spec->node_tags ? spec->node : NULL;
    sampler->chain = chain_open(&output);
    sampler->run = run;
    sampler->root.path = spec->node->root;
    sampler->timer = loop_timer(sampler);
    sampler->left = spec->type->no_rates ? count : count + 1;
    sampler->collector = (struct collector){.spec = spec,
                                            .root = &sampler->root,
                                            .status = &sampler->status,
                                            .sink = chain_sink(sampler->chain)};
    run->running++;
    run->done = false;
    if (collector_open(&sampler->collector, &error)) {
        loop_after(sampler->timer, 0, on_due);
        return;
    }
    if (!collector_stays_idle(spec, &error))
        report_failure(sampler, &error);
    end_sampler(sampler);
}

/* Collectors may have programs to end or settings to put back. */
static void on_interrupt(uv_signal_t *signal, int number)
{
    struct sample_run *run = signal->data;

    (void)number;
    run->done = true;
    run->failed = true;
}

bool sampler_run(const struct collector_specs *specs, int64_t count,
                 const struct chain_options *output)
{
    struct sample_run run = {xcalloc(specs->count, sizeof(struct sampler)), .output = output,
                             .done = true};
    struct stop_signals signals = loop_catch_stop(STOP_AT_INT_OR_TERM, on_interrupt, &run);

    for (size_t i = 0; i < specs->count; i++)
        start_sampler(&run, specs->items[i], count);
    loop_run_until(&run.done);
    for (size_t i = 0; i < run.count; i++)
        loop_close(run.samplers[i].timer);
    for (size_t i = 0; i < run.count; i++) {
        collector_close(&run.samplers[i].collector);
        chain_close(run.samplers[i].chain);
    }
    loop_release_stop(&signals);
    free(run.samplers);
    return !run.failed;
}
