#include "history/drive_names.h"

#include "base/clock.h"
#include "base/text.h"
#include "line/series_selector.h"

/* drivestat's usual interval. A drive keeps its name for at least so long after it was seen. */
#define SIGHTING_INTERVAL MINUTE

/* So much is read on either side of the range, for the sightings around its ends. */
#define MARGIN (15 * MINUTE)

/* A time in which only matching drives, or only others, were seen under a name. */
struct tenure {
    struct time_range seen;
    bool matches;
};

struct name_history {
    struct tenure *tenures; /* in time order */
    size_t count;
    size_t capacity;
    double interval; /* the shortest between two sightings, or 0 */
};

/* The caller frees it. NULL if the series has no device. */
static char *name_of(struct span key)
{
    char *host = key_tag_value(key, "hostname");
    char *device = key_tag_value(key, "device");
    char *name = device[0] != '\0' ? xformat("%s\n%s", host, device) : NULL;

    free(device);
    free(host);
    return name;
}

static struct name_history *find_name(const struct drive_names *names, struct span key)
{
    char *name = name_of(key);
    struct name_history *history = name != NULL ? map_get(&names->by_name, span_of(name)) : NULL;

    free(name);
    return history;
}

static bool has_serial(struct span key)
{
    return span_contains(key, "," SERIAL_TAG "=");
}

static bool serial_matches(const struct drive_names *names, struct span key)
{
    char *serial = key_tag_value(key, SERIAL_TAG);
    const bool matches = serial[0] != '\0' && text_matches(names->pattern, serial);

    free(serial);
    return matches;
}

/* The keys alone give the names, so this pass wants no point. */
static bool learn_name(struct span key, void *context)
{
    struct drive_names *names = context;
    char *name = has_serial(key) && serial_matches(names, key) ? name_of(key) : NULL;

    if (name != NULL && map_get(&names->by_name, span_of(name)) == NULL)
        map_put(&names->by_name, span_of(name), xcalloc(1, sizeof(struct name_history)));
    free(name);
    return false;
}

static bool is_sighting(struct span key, void *context)
{
    return has_serial(key) && drive_names_include(context, key);
}

static void add_sighting(struct drive_names *names, struct span key, int64_t time)
{
    struct name_history *history = find_name(names, key);
    const bool matches = serial_matches(names, key);
    struct tenure *last = history->count > 0 ? &history->tenures[history->count - 1] : NULL;

    if (last != NULL && last->matches == matches) {
        const double step = (double)time - (double)last->seen.last;
        if (step > 0 && (history->interval == 0 || step < history->interval))
            history->interval = step;
        last->seen.last = time;
        return;
    }
    history->tenures = xgrow(history->tenures, history->count, &history->capacity, sizeof *last);
    history->tenures[history->count++] = (struct tenure){{time, time}, matches};
}

static bool see_line(const struct line *line, void *context)
{
    add_sighting(context, line->key, line->timestamp);
    return true;
}

static bool see_minute(const struct minute_point *minute, void *context)
{
    add_sighting(context, minute->key, minute->time);
    return true;
}

bool drive_names_read(struct drive_names *names, const char *pattern, const char *spool_dir,
                      struct history_range range, struct error *error)
{
    range.times = time_range_widened(range.times, MARGIN);
    range.recent_since -= MARGIN;
    struct history_query query = {spool_dir, range, learn_name, see_line, names, see_minute};

    names->pattern = pattern;
    if (!history_read(&query, error))
        return false;
    query.accept = is_sighting;
    return names->by_name.count == 0 || history_read(&query, error);
}

bool drive_names_include(const struct drive_names *names, struct span key)
{
    return find_name(names, key) != NULL;
}

/* Between two tenures, the earlier lasts until it should have been seen again. */
bool drive_names_include_at(const struct drive_names *names, struct span key, int64_t time)
{
    const struct name_history *history = find_name(names, key);
    size_t next = 0;

    if (history == NULL)
        return false;
    const double interval = MIN(MAX(history->interval, (double)SIGHTING_INTERVAL), (double)MARGIN);
    while (next < history->count && history->tenures[next].seen.first <= time)
        next++;
    if (next > 0 && (double)time - (double)history->tenures[next - 1].seen.last < interval)
        return history->tenures[next - 1].matches;
    return next < history->count && history->tenures[next].matches &&
           (double)history->tenures[next].seen.first - (double)time <= interval;
}

static void free_history(void *value)
{
    free(((struct name_history *)value)->tenures);
    free(value);
}

void drive_names_free(struct drive_names *names)
{
    map_free(&names->by_name, free_history);
}
