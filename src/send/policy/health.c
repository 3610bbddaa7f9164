#include "send/policy/health.h"

#include "base/text.h"

/* Wrong credentials or a missing database need a person, so there is no point in trying sooner. */
#define MISCONFIGURED_WAIT SECOND

/* An acceptance shows for this long that the endpoint does not refuse everything. */
#define ACCEPTANCE_LIFETIME MINUTE

/* A rate limit that lets nothing through for longer than this is an outage. */
#define PACING_TIME (10 * SECOND)

/*
 * Long searches may have a burst of failed requests, enough to search a large file. After that they
 * get one a second, so that a fault which repeats cannot flood the server.
 */
#define SEARCH_INTERVAL SECOND
#define SEARCH_BURST (50000 * SEARCH_INTERVAL)

struct endpoint_health health_new(uint64_t seed)
{
    return (struct endpoint_health){.random = seed, .search_at = INT64_MIN};
}

void health_stall(struct endpoint_health *health, enum queue_state state, const char *error)
{
    health->failure_state = state;
    text_copy_truncated(health->failure, sizeof health->failure, span_of(error));
}

void health_back_off(struct endpoint_health *health, struct backoff *backoff,
                     enum queue_state state, int64_t now)
{
    if (now < backoff->until)
        return;
    health->random = span_hash((struct span){(const char *)&health->random, sizeof health->random});
    backoff_fail_with(backoff, now, state == QUEUE_MISCONFIGURED ? MISCONFIGURED_WAIT : 0,
                      health->random);
}

static void recover(struct endpoint_health *health)
{
    health->failure_state = QUEUE_OK;
    health->backoff = (struct backoff){0};
}

void health_set_working(struct endpoint_health *health, bool stored, int64_t now)
{
    if (stored) {
        health->accepted++;
        health->accepted_at = now;
    }
    if (health_is_stalled(health))
        health->retry_backoff = (struct backoff){0};
    if (health->failure_state != QUEUE_DISK_ERROR)
        recover(health);
}

void health_clear_disk_error(struct endpoint_health *health)
{
    if (health->failure_state == QUEUE_DISK_ERROR)
        recover(health);
}

void health_charge_search(struct endpoint_health *health, int64_t now)
{
    health->search_at = MAX(health->search_at, now - SEARCH_BURST) + SEARCH_INTERVAL;
}

bool health_has_accepted_since(const struct endpoint_health *health, uint64_t mark, int64_t now)
{
    return mark != NEVER && health->accepted > mark &&
           now - health->accepted_at < ACCEPTANCE_LIFETIME && !health_is_stalled(health);
}

bool health_is_paced(const struct endpoint_health *health, int64_t now)
{
    return health->accepted > 0 && now - health->accepted_at < PACING_TIME &&
           !health_is_stalled(health);
}

int64_t health_due(const struct endpoint_health *health)
{
    return MAX(health->backoff.until, health->resume_at);
}

/* A file that has had no turn yet does not wait for the back-off that others have caused. */
int64_t health_retry_due(const struct endpoint_health *health, bool is_new)
{
    const int64_t backoff = is_new && !health_is_stalled(health) ? 0 : health->retry_backoff.until;

    return MAX(MAX(backoff, health->search_at), health->resume_at);
}

void health_wake(struct endpoint_health *health, bool by_operator)
{
    health->backoff.until = 0;
    health->retry_backoff.until = 0;
    if (by_operator) {
        health->backoff.failures = 0;
        health->retry_backoff.failures = 0;
        health->resume_at = 0;
        health->search_at = INT64_MIN;
    }
}
