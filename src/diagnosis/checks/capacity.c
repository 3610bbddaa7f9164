/* capacity: file systems and thin pools that are full now, or will be soon at their present rate.
 */
#include "diagnosis/checks/checks.h"

#define MOSTLY_USED 80.0 /* percent */
#define SOON_IF_MOSTLY_USED DAY
#define VERY_SOON (15 * MINUTE)

/* It must fall this far below its limit to end, so that use near the limit does not flap. */
#define HYSTERESIS 1.0

/* The present rate is measured over each of these times that shows steady growth. */
static const int64_t RATE_WINDOWS[FILL_WINDOWS] = {30 * MINUTE, 5 * MINUTE, MINUTE};

const char *const FILE_SYSTEM_FIELDS[] = {"used_percent", "inodes_used",  "inodes_total",
                                          "read_only",    "unresponsive", NULL};
const char *const MAPPER_FIELDS[] = {"sync_percent", "sync_action", "data_percent",
                                     "metadata_percent", NULL};

#define SPACE(name, advice)                                     \
    {                                                           \
        CHECK_SPACE, name, SIGN_STATE, SEVERITY_WARNING, advice \
    }

static const struct sign_type BLOCKS =
    SPACE("the file system", "Remove files, or extend the file system.");
static const struct sign_type INODES =
    SPACE("the file system's inode table", "Remove small files.");
static const struct sign_type POOL_DATA = SPACE(
    "the thin pool", "Extend the pool, or run fstrim on its volumes. Writes fail once it is full.");
static const struct sign_type POOL_METADATA =
    SPACE("the thin pool's metadata", "Extend it with \"lvextend --poolmetadatasize\".");

/* Notes a sample. Returns INFINITY unless use grows steadily; a double, as it may be centuries. */
static double time_until_full(struct fill_history *history, double used, int64_t time)
{
    double left = INFINITY;

    for (size_t window = 0; window < FILL_WINDOWS; window++) {
        struct fill_sample *samples = history->samples[window];
        if (time - samples[0].time >= RATE_WINDOWS[window] / FILL_PARTS) {
            memmove(samples + 1, samples, FILL_PARTS * sizeof *samples);
            samples[0] = (struct fill_sample){time, used};
        }
        double growth = samples[FILL_PARTS].time > 0 && used >= samples[0].used ? INFINITY : 0;
        for (size_t part = 0; growth > 0 && part < FILL_PARTS; part++)
            growth = fmin(growth, (samples[part].used - samples[part + 1].used) /
                                      (double)(samples[part].time - samples[part + 1].time));
        const double at_this_rate = growth > 0 ? fmax(100 - used, 0) / growth : INFINITY;
        /* One minute of copying is no trend either, unless there is no time to wait and see. */
        if (window + 1 < FILL_WINDOWS || at_this_rate < (double)VERY_SOON)
            left = fmin(left, at_this_rate);
    }
    return left;
}

static void check_space(struct diagnosis_engine *engine, const struct point_series *series,
                        const struct sign_type *type, size_t index, double used, int64_t time)
{
    const struct thresholds *limits = engine->limits;
    struct subject *subject = series_subject(engine, series);

    if (!isfinite(used)) {
        sign_keep(subject, type, time);
        return;
    }
    const double left = time_until_full((struct fill_history *)series->state + index, used, time);
    const bool fills_soon = left < (double)MAX(limits->capacity_full_within,
                                               used >= MOSTLY_USED ? SOON_IF_MOSTLY_USED : 0);
    const double margin = sign_find(subject, type) != NULL ? HYSTERESIS : 0;

    engine_has_checked(engine, CHECK_SPACE);
    if (used < limits->capacity_percent - margin && !fills_soon) {
        sign_clear(engine, subject, type, time);
        return;
    }
    struct sign *sign = sign_raise(engine, subject, type, time, time);
    if (sign == NULL)
        return;
    const double critical =
        limits->capacity_critical_percent - (sign->severity == SEVERITY_CRITICAL ? HYSTERESIS : 0);
    sign->source = series->source;
    sign->severity =
        used >= critical || left < (double)VERY_SOON ? SEVERITY_CRITICAL : SEVERITY_WARNING;
    if (fills_soon && used < 100)
        sign_say(sign, "%s is %.1f%% full, and at its present rate will be full in %s", type->name,
                 used, text_approx_duration((int64_t)left).text);
    else
        sign_say(sign, "%s is %.1f%% full", type->name, used);
}

void file_system_take(struct diagnosis_engine *engine, struct point_series *series,
                      const struct point_values *values)
{
    const double *field = values->slots;
    const int64_t time = values->line->timestamp;
    /* An image or a snapshot that is mounted read-only is full by design. */
    const double share = field[3] > 0 ? 0 : 1;

    check_space(engine, series, &BLOCKS, 0, share * field[0], time);
    check_space(engine, series, &INODES, 1, share * 100 * field[1] / field[2], time);
    if (!isnan(field[0]) && !(field[3] > 0) && !(field[4] > 0))
        shutdown_clear(engine, series->subject, time);
}

void mapper_take(struct diagnosis_engine *engine, struct point_series *series,
                 const struct point_values *values)
{
    sync_take(engine, series, values);
    check_space(engine, series, &POOL_DATA, 0, values->slots[2], values->line->timestamp);
    check_space(engine, series, &POOL_METADATA, 1, values->slots[3], values->line->timestamp);
}
