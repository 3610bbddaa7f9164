#include "agent/child_main.h"

#include "pipeline/runner.h"
#include "pipeline/sink/publisher.h"
#include "pipeline/sink/rollup_state.h"
#include "send/sender.h"
#include "spool/queue.h"

/* How long a sender that is told to stop may go on with the collectors' last points. */
#define DRAIN_LIMIT (2 * SECOND)
#define DRAIN_POLL (10 * MILLISECOND)

#define START_TOPIC "start"

struct senders {
    struct sender *lanes[LANE_COUNT];
    int64_t deadline;
    bool drained;
};

/* Closing the handle brings the default action back, which must not cut the clean-up short. */
void work_stop_listening(uv_signal_t *signal)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal->signum);
    loop_must(-pthread_sigmask(SIG_BLOCK, &set, NULL));
    loop_close(signal);
}

void work_until(bool *done)
{
    uv_signal_t *terminate = loop_signal(SIGTERM, loop_set_flag, done);

    loop_run_until(done);
    work_stop_listening(terminate);
}

void work_until_stopped(void)
{
    bool stopped = false;

    work_until(&stopped);
}

static void on_publish_now(uv_signal_t *signal, int number)
{
    (void)number;
    publisher_flush(signal->data);
}

static bool collect_into(struct sink *sink, const struct role *role, struct record *record)
{
    struct root root = {.path = role->config->node.root};
    struct runner runner = {
        .collector = {.spec = role->subject, .root = &root, .record = record, .sink = sink},
    };
    struct error error;
    const bool started = runner_start(&runner, &error);

    if (started) {
        record_fine(record, START_TOPIC);
        work_until_stopped();
    } else {
        record_trouble(record, START_TOPIC, "%s", error.text);
    }
    runner_stop(&runner);
    return started;
}

static bool collect_and_roll_up(struct sink *sink, const struct role *role, struct record *record)
{
    if (role->config->routes.queues[LANE_ROLLUPS].count == 0)
        return collect_into(sink, role, record);
    struct keeper *keeper = keeper_start(sink, role->config->spool_dir, role->name);
    const bool ok = collect_into(keeper_sink(keeper), role, record);
    keeper_stop(keeper);
    return ok;
}

bool work_collect(const struct role *role, struct record *record)
{
    const struct config *config = role->config;
    const struct publisher_options options = {config->spool_dir, &config->routes,
                                              config->flush_interval, record};
    struct publisher *publisher = publisher_new(&options);
    uv_signal_t *publish_now = loop_signal(SIGUSR1, on_publish_now, publisher);
    const bool ok = collect_and_roll_up(publisher_sink(publisher), role, record);

    work_stop_listening(publish_now);
    publisher_finish(publisher);
    return ok;
}

static void hurry(struct senders *senders)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (senders->lanes[lane] != NULL)
            sender_hurry(senders->lanes[lane]);
}

static void on_send_now(uv_signal_t *signal, int number)
{
    (void)number;
    hurry(signal->data);
}

static void on_drain_poll(uv_timer_t *timer)
{
    struct senders *senders = timer->data;
    bool resting = true;

    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        resting = resting && (senders->lanes[lane] == NULL || sender_resting(senders->lanes[lane]));
    senders->drained = resting || clock_mono() >= senders->deadline;
    loop_after(timer, DRAIN_POLL, on_drain_poll);
}

static void drain(struct senders *senders)
{
    uv_timer_t *timer = loop_timer(senders);

    senders->deadline = clock_mono() + DRAIN_LIMIT;
    hurry(senders);
    loop_after(timer, DRAIN_POLL, on_drain_poll);
    loop_run_until(&senders->drained);
    loop_close(timer);
}

/* The minutes that the collectors have just saved go out too, in case the agent never returns. */
static void drain_and_stop(struct senders *senders, const struct role *role)
{
    const struct endpoint *endpoint = role->subject;
    char *queue = queue_name(endpoint->name, LANE_ROLLUPS);
    struct routes own = {0};

    if (endpoint_takes(endpoint, LANE_ROLLUPS))
        strlist_add(&own.queues[LANE_ROLLUPS], queue);
    struct loan loan = keeper_lend(role->config->spool_dir, &own);
    drain(senders);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (senders->lanes[lane] != NULL)
            sender_stop(senders->lanes[lane]);
    keeper_recall(&loan);
    routes_free(&own);
    free(queue);
}

bool work_send(const struct role *role, struct record *record)
{
    const struct endpoint *endpoint = role->subject;
    struct senders senders = {0};

    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (endpoint_takes(endpoint, lane))
            senders.lanes[lane] = sender_start(endpoint, lane, role->config->spool_dir, record);
    uv_signal_t *send_now = loop_signal(SIGUSR1, on_send_now, &senders);
    work_until_stopped();
    work_stop_listening(send_now);
    drain_and_stop(&senders, role);
    return true;
}
