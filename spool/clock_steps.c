#include "spool/clock_steps.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/io/statefile.h"
#include "base/text.h"
#include "spool/fs_ops.h"

#define CLOCK_FILE "clock"
#define FORMAT_KIND "clock"
#define FILE_LIMIT (16 * KIB)
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

/* Smaller changes of the offset are noise, and do not matter for expiry. */
#define MIN_STEP (2 * SECOND)

/* Time for NTP to correct a hardware clock that was wrong at boot. */
#define SETTLE_TIME (10 * MINUTE)

enum {
    FORMAT_VERSION = 1
};

static void read_boot_id(char id[BOOT_ID_SIZE])
{
    struct buf text = {0};
    const bool found = file_read(AT_FDCWD, BOOT_ID_PATH, BOOT_ID_SIZE, &text, IGNORE_ERROR);

    text_copy_truncated(id, BOOT_ID_SIZE, found ? span_trim(buf_span(&text)) : span_of("unknown"));
    buf_free(&text);
}

static void parse(struct clock_steps *steps, struct span text)
{
    struct span line;
    struct span boot_id;
    struct clock_period period;

    if (!span_next(&text, '\n', &line) || !span_next_word(&line, &boot_id))
        return;
    if (!span_is(boot_id, steps->boot_id)) {
        steps->settle_time = SETTLE_TIME;
        return;
    }
    span_next_i64(&line, &steps->settle_time);
    while (steps->count < CLOCK_PERIOD_LIMIT && span_next(&text, '\n', &line) &&
           span_next_i64(&line, &period.offset) && span_next_i64(&line, &period.start) &&
           span_next_i64(&line, &period.end)) {
        steps->periods[steps->count++] = period;
        steps->now = period.end;
    }
}

void clock_steps_load(struct clock_steps *steps, const struct spool *spool)
{
    struct buf contents = {0};
    const bool found = fs_read(spool, CLOCK_FILE, FILE_LIMIT, &contents, IGNORE_ERROR);
    struct span text = buf_span(&contents);

    *steps = (struct clock_steps){0};
    read_boot_id(steps->boot_id);
    if (found && statefile_decode(&text, FORMAT_KIND, FORMAT_VERSION, IGNORE_ERROR))
        parse(steps, text);
    buf_free(&contents);
}

/* A failure is not reported here: the spool's writers meet the same one, and report it. */
void clock_steps_save(struct clock_steps *steps, const struct spool *spool)
{
    struct buf body = {0};
    struct buf contents = {0};

    if (!steps->unsaved)
        return;
    buf_format(&body, "%s %" PRId64 "\n", steps->boot_id, steps->settle_time);
    for (size_t i = 0; i < steps->count; i++) {
        const struct clock_period *period = &steps->periods[i];
        buf_format(&body, "%" PRId64 " %" PRId64 " %" PRId64 "\n", period->offset, period->start,
                   period->end);
    }
    statefile_encode(&contents, FORMAT_KIND, FORMAT_VERSION, buf_span(&body));
    steps->unsaved = !fs_write(spool, CLOCK_FILE, buf_span(&contents), IGNORE_ERROR);
    buf_free(&contents);
    buf_free(&body);
}

static void add_period(struct clock_steps *steps, struct clock_period period)
{
    if (steps->count == CLOCK_PERIOD_LIMIT)
        memmove(steps->periods, steps->periods + 1, --steps->count * sizeof period);
    steps->periods[steps->count++] = period;
    steps->unsaved = true;
}

int64_t clock_steps_observe(struct clock_steps *steps, int64_t wall, int64_t since_boot)
{
    const int64_t offset = wall - since_boot;
    const int64_t last_update = steps->now;

    steps->now = since_boot;
    if (steps->count == 0) {
        add_period(steps, (struct clock_period){offset, 0, since_boot});
        return 0;
    }
    struct clock_period *current = &steps->periods[steps->count - 1];
    const int64_t step = offset - current->offset;
    current->end = since_boot;
    if (llabs(step) < MIN_STEP)
        return 0;
    add_period(steps, (struct clock_period){offset, last_update, since_boot});
    return step;
}

int64_t clock_steps_update(struct clock_steps *steps)
{
    return clock_steps_observe(steps, clock_wall(), clock_boot());
}

int64_t clock_steps_age(const struct clock_steps *steps, int64_t wall)
{
    int64_t within = INT64_MAX; /* by the periods in which that time occurred */
    int64_t before = INT64_MAX; /* by those that began later, for a time from an earlier boot */

    for (size_t i = 0; i < steps->count; i++) {
        const struct clock_period *period = &steps->periods[i];
        if (wall > period->offset + period->end + MIN_STEP)
            continue;
        const int64_t age = period->offset + steps->now - wall;
        if (wall >= period->offset + period->start - MIN_STEP)
            within = MIN(within, age);
        else
            before = MIN(before, age);
    }
    const int64_t age = within != INT64_MAX ? within : before;
    return age != INT64_MAX ? MAX(age, 0) : 0;
}

bool clock_steps_is_settled(const struct clock_steps *steps)
{
    return steps->settle_time == 0 || steps->now >= steps->settle_time;
}
