#include "report/report.h"

#include "base/codec/json_read.h"
#include "base/log.h"
#include "history/reader.h"
#include "line/series_selector.h"
#include "report/records.h"
#include "report/store.h"

/* The engine gets this much before a range to learn from, and may follow a finding as far past. */
#define CONTEXT DAY

/* Some findings open only this long after they began. */
#define HINDSIGHT (11 * MINUTE)

/* A running diagnosis writes node_health each minute, and so covers the times this near to one. */
#define COVER (MINUTE + TICK)

/* Its newest point may be this much older, besides what waits to be published. */
#define RECORDING_LAG (3 * MINUTE)

/* So that no sum of a time and a duration here can overflow. */
#define LATEST_TIME (INT64_MAX / 2)

struct reading {
    const struct report_query *query;
    struct report *report;
    struct standard_names names;

    struct map hosts; /* of how often each was met */
    bool has_own_host;
    int64_t found; /* the time of the point that a search has found, or 0 */

    struct map recorded;  /* of each finding's index plus one, by what it is and when it began */
    int64_t *last_points; /* of each of those */
    size_t last_point_capacity;
    struct time_range *covers;
    size_t cover_count;
    size_t cover_capacity;
    bool has_stopped; /* after the last of them */

    struct diagnosis_engine *engine;
    struct time_range stretch; /* that the engine is to cover */
    size_t open_in_stretch;
    size_t known_count; /* of the findings from before it ran */
    int64_t last_in_stretch;
};

static bool read_points(struct reading *reading, struct time_range times,
                        bool (*accept)(struct span key, void *context),
                        bool (*visit)(const struct line *line, void *context), struct error *error)
{
    return history_read(&(struct history_query){reading->query->spool_dir,
                                                {times},
                                                accept,
                                                visit,
                                                reading,
                                                .on_progress = reading->query->on_progress,
                                                .takes_repeats = true},
                        error);
}

/* Finding the range and the host */

static bool is_checked(struct span key, void *context)
{
    return standard_names_include(&((struct reading *)context)->names, key);
}

static bool note_first(const struct line *line, void *context)
{
    ((struct reading *)context)->found = line->timestamp;
    return line->timestamp < SECOND;
}

/* With no --since, it also holds all that history still has, however old. */
static bool find_range(struct reading *reading, struct error *error)
{
    const struct history_range *asked = &reading->query->range;
    struct time_range *range = &reading->report->range;

    *range = (struct time_range){MIN(MAX(asked->times.first, 0), LATEST_TIME),
                                 MIN(MAX(asked->times.last, 0), LATEST_TIME)};
    if (!asked->is_recent)
        return true;
    range->first = MAX(MIN(asked->recent_since, range->last - DAY), 0);
    const struct history_range older = {{0, range->first}, true, range->first};
    const bool ok = history_read(
        &(struct history_query){reading->query->spool_dir, older, is_checked, note_first, reading},
        error);
    range->first = reading->found >= SECOND ? reading->found : range->first;
    return ok;
}

static char *host_of(struct reading *reading, struct span key)
{
    return key_tag_value(standard_names_restore_key(&reading->names, key), "hostname");
}

/* Only a series of this node is read, and its first point ends the search. */
static bool count_host(struct span key, void *context)
{
    struct reading *reading = context;

    if (!is_checked(key, context))
        return false;
    char *host = host_of(reading, key);
    size_t *count = map_get(&reading->hosts, span_of(host));
    const bool is_own = strcmp(host, reading->query->host) == 0;

    if (count == NULL)
        map_put(&reading->hosts, span_of(host), count = xcalloc(1, sizeof *count));
    const bool is_new = ++*count == 1;
    free(host);
    return is_own || is_new;
}

static bool note_host(const struct line *line, void *context)
{
    struct reading *reading = context;
    char *host = host_of(reading, line->key);

    reading->has_own_host = strcmp(host, reading->query->host) == 0;
    free(host);
    return !reading->has_own_host;
}

static bool note_own_host(const struct minute_point *minute, void *context)
{
    return note_host(&(struct line){.key = minute->key}, context);
}

struct host_choice {
    struct span name;
    size_t count;
};

/* Points with no host, such as a cluster's, are those of any. */
static bool consider_host(struct span name, void *count, void *context)
{
    struct host_choice *choice = context;

    if (choice->name.length == 0 || (name.length > 0 && *(size_t *)count > choice->count))
        *choice = (struct host_choice){name, *(size_t *)count};
    return true;
}

static bool find_host(struct reading *reading, struct error *error)
{
    struct report *report = reading->report;
    struct host_choice choice = {0};

    if (!history_read(&(struct history_query){reading->query->spool_dir,
                                              {report->range},
                                              count_host,
                                              note_host,
                                              reading,
                                              note_own_host},
                      error))
        return false;
    map_filter(&reading->hosts, consider_host, &choice);
    report->host = reading->has_own_host || choice.count == 0
                       ? xstrdup(reading->query->host)
                       : xstrndup(choice.name.data, choice.name.length);
    return true;
}

/* What was recorded */

static bool is_record(struct span key, void *context)
{
    struct reading *reading = context;

    if (record_kind_of(key) == RECORD_NONE)
        return false;
    char *host = host_of(reading, key);
    const bool is_chosen = host[0] == '\0' || strcmp(host, reading->report->host) == 0;
    free(host);
    return is_chosen;
}

/* Its subject may have been renamed, or have got its serial number, since the last point. */
static void add_recorded(struct reading *reading, const struct node_finding *finding, int64_t time)
{
    struct node_findings *all = &reading->report->findings;
    char *id =
        xformat("%d %lld %s", (int)finding->check, (long long)finding->began, finding->subject);
    size_t *known = map_get(&reading->recorded, span_of(id));

    if (known == NULL) {
        map_put(&reading->recorded, span_of(id), known = xcalloc(1, sizeof *known));
        for (size_t i = 0; finding->identity[IDENTITY_SERIAL] != NULL && i < all->count; i++)
            if (all->items[i].began == finding->began &&
                node_findings_are_alike(&all->items[i], finding))
                *known = i + 1;
    } else if (!node_findings_are_alike(&all->items[*known - 1], finding)) {
        *known = 0;
    }
    if (*known == 0) {
        reading->last_points = xgrow(reading->last_points, all->count,
                                     &reading->last_point_capacity, sizeof *reading->last_points);
        node_findings_add(all);
        *known = all->count;
    }
    node_finding_copy(&all->items[*known - 1], finding);
    reading->last_points[*known - 1] = time;
    free(id);
}

static void add_checked(struct strlist *checked, struct span names)
{
    for (struct span name; span_next_word(&names, &name);) {
        char *text = xstrndup(name.data, name.length);
        if (!strlist_has(checked, text))
            strlist_add(checked, text);
        free(text);
    }
}

static void note_seen(struct report *report, struct time_range times)
{
    times = (struct time_range){MAX(times.first, report->range.first),
                                MIN(times.last, report->range.last)};
    if (times.first <= times.last)
        report->seen = time_range_union(report->seen, times);
}

static void add_cover(struct reading *reading, const json_t *fields, int64_t time)
{
    struct report *report = reading->report;
    const char *checked = json_get_string(fields, "checked");

    reading->has_stopped = checked == NULL;
    if (checked == NULL)
        return;
    if (reading->cover_count == 0 ||
        time - reading->covers[reading->cover_count - 1].last > COVER) {
        reading->covers = xgrow(reading->covers, reading->cover_count, &reading->cover_capacity,
                                sizeof *reading->covers);
        reading->covers[reading->cover_count++].first = time;
    }
    reading->covers[reading->cover_count - 1].last = time;
    if (time >= report->range.first - COVER && time <= report->range.last + COVER)
        add_checked(&report->checked, span_of(checked));
}

static void add_record(struct reading *reading, struct span key, json_t *fields, int64_t time)
{
    struct node_finding finding = {0};

    key = standard_names_restore_key(&reading->names, key);
    if (record_kind_of(key) == RECORD_NODE)
        add_cover(reading, fields, time);
    else if (record_read_finding(key, fields, &finding))
        add_recorded(reading, &finding, time);
    node_finding_free(&finding);
    json_decref(fields);
}

static bool visit_record(const struct line *line, void *context)
{
    add_record(context, line->key, record_fields(line), line->timestamp);
    return true;
}

static bool visit_record_minute(const struct minute_point *minute, void *context)
{
    add_record(context, minute->key, record_minute_fields(minute), minute->time);
    return true;
}

/* One that node_health has gone on without was given up, as by a diagnosis that lost its state. */
static void end_abandoned(struct reading *reading)
{
    struct node_findings *all = &reading->report->findings;

    for (size_t i = 0; reading->cover_count > 0 && i < all->count; i++) {
        struct node_finding *finding = &all->items[i];
        const struct time_range cover = reading->covers[reading->cover_count - 1];
        if (finding->ended == 0 &&
            cover.last - MAX(reading->last_points[i], cover.first) > 2 * COVER)
            finding->ended = MAX(reading->last_points[i] / SECOND * SECOND, finding->began);
    }
}

/* A finding is the same in every range, so all are read. */
static bool read_records(struct reading *reading, struct error *error)
{
    return history_read(&(struct history_query){reading->query->spool_dir,
                                                {{0, LATEST_TIME}},
                                                is_record,
                                                visit_record,
                                                reading,
                                                visit_record_minute},
                        error);
}

/* The engine, for the rest */

static bool overlaps(const struct node_finding *finding, struct time_range times)
{
    return finding->began <= times.last && (finding->ended == 0 || finding->ended >= times.first);
}

static void add_found(struct reading *reading, const struct node_finding *finding)
{
    struct node_findings *all = &reading->report->findings;
    const struct time_range times = {finding->began,
                                     finding->ended != 0 ? finding->ended : INT64_MAX};

    if (!overlaps(finding, reading->stretch))
        return;
    for (size_t i = 0; i < reading->known_count; i++)
        if (overlaps(&all->items[i], times) && node_findings_are_alike(&all->items[i], finding))
            return;
    node_finding_copy(node_findings_add(all), finding);
}

static void on_finding(const struct node_finding *finding, enum finding_event event, int64_t time,
                       void *owner)
{
    struct reading *reading = owner;

    (void)time;
    if (finding->began <= reading->stretch.last)
        reading->open_in_stretch += (size_t)(event == FINDING_OPENED) - (event == FINDING_ENDED);
    if (event == FINDING_ENDED)
        add_found(reading, finding);
}

static bool is_wanted(struct span key, void *context)
{
    struct reading *reading = context;

    return reading->names.filter != NULL ? is_checked(key, context)
                                         : diagnosis_wants(reading->engine, key);
}

static bool find_wanted(const struct line *line, void *context)
{
    struct reading *reading = context;

    if (record_kind_of(line->key) == RECORD_NONE &&
        diagnosis_wants(reading->engine, standard_names_restore_key(&reading->names, line->key)))
        reading->found = line->timestamp;
    return reading->found == 0;
}

static bool feed_engine(const struct line *line, void *context)
{
    struct reading *reading = context;
    const struct line standard = standard_names_restore(&reading->names, line);

    diagnosis_add(reading->engine, &standard);
    if (line->timestamp <= reading->stretch.last)
        reading->last_in_stretch = diagnosis_last_time(reading->engine);
    return line->timestamp <= reading->stretch.last + HINDSIGHT || reading->open_in_stretch > 0;
}

static void collect(struct reading *reading, int64_t first)
{
    struct diagnosis_engine *engine = reading->engine;
    struct node_findings open = {0};
    struct strlist checked = {0};

    diagnosis_finish(engine);
    diagnosis_list_open(engine, &open);
    for (size_t i = 0; i < open.count; i++)
        add_found(reading, &open.items[i]);
    diagnosis_list_checked(engine, reading->stretch.first - DIAGNOSIS_MEMORY, &checked);
    for (size_t i = 0; i < checked.count; i++)
        add_checked(&reading->report->checked, span_of(checked.items[i]));
    note_seen(reading->report, (struct time_range){MAX(diagnosis_first_time(engine), first),
                                                   reading->last_in_stretch});
    strlist_free(&checked);
    node_findings_free(&open);
}

/* `room` is how far it may read on either side. */
static bool diagnose(struct reading *reading, struct time_range stretch, struct time_range room,
                     struct error *error)
{
    const struct time_range *range = &reading->report->range;

    stretch = (struct time_range){MAX(stretch.first, range->first), MIN(stretch.last, range->last)};
    if (stretch.first > stretch.last)
        return true;
    reading->engine = diagnosis_new(reading->query->settings, reading->report->host,
                                    (struct diagnosis_listener){on_finding, NULL, reading});
    reading->stretch = stretch;
    reading->known_count = reading->report->findings.count;
    reading->open_in_stretch = 0;
    reading->found = reading->last_in_stretch = 0;
    bool ok = read_points(reading, stretch, is_wanted, find_wanted, error);
    if (ok && reading->found != 0) {
        const int64_t first = reading->found;
        const int64_t last = MIN(stretch.last + CONTEXT, MAX(stretch.last, clock_wall()));
        ok = read_points(
            reading, (struct time_range){MAX(first - CONTEXT, room.first), MIN(last, room.last)},
            is_wanted, feed_engine, error);
        collect(reading, first);
    }
    diagnosis_engine_free(reading->engine);
    return ok;
}

bool report_is_recent(int64_t time, int64_t flush_interval)
{
    return time >= clock_wall() - RECORDING_LAG - 2 * flush_interval;
}

/* A diagnosis that starts again takes up the points after its last minute. The last one may not. */
static bool diagnose_uncovered(struct reading *reading, struct error *error)
{
    struct time_range stretch = {0};
    struct time_range room = {0};

    for (size_t i = 0; i < reading->cover_count; i++) {
        const struct time_range cover = reading->covers[i];
        stretch.last = cover.first - COVER;
        room.last = cover.first + HINDSIGHT;
        if (!diagnose(reading, stretch, room, error))
            return false;
        note_seen(reading->report, (struct time_range){cover.first - TICK, cover.last});
        stretch.first = cover.last + (i + 1 < reading->cover_count ? COVER : 0);
        room.first = cover.last - DIAGNOSIS_MEMORY;
    }
    if (reading->cover_count > 0 && !reading->has_stopped &&
        report_is_recent(stretch.first, reading->query->flush_interval)) {
        note_seen(reading->report, (struct time_range){stretch.first, clock_wall()});
        return true;
    }
    stretch.last = room.last = LATEST_TIME;
    return diagnose(reading, stretch, room, error);
}

static void finish(const char *spool_dir, struct report *report)
{
    struct node_findings *all = &report->findings;
    struct error error;
    json_t *mutes = mutes_read(spool_dir, &error);
    size_t count = 0;

    if (mutes == NULL)
        log_warning("no finding is shown as muted: %s", error.text);
    for (size_t i = 0; i < all->count; i++) {
        if (overlaps(&all->items[i], report->range))
            all->items[count++] = all->items[i];
        else
            node_finding_free(&all->items[i]);
    }
    all->count = count;
    mutes_apply(mutes, all);
    node_findings_sort(all);
    json_decref(mutes);
}

bool report_read(const struct report_query *query, struct report *report, struct error *error)
{
    struct reading reading = {query, report};

    report->seen = NO_TIME;
    standard_names_init(&reading.names, query->filters, query->collectors);
    bool ok =
        find_range(&reading, error) && find_host(&reading, error) && read_records(&reading, error);
    if (ok)
        end_abandoned(&reading);
    ok = ok && diagnose_uncovered(&reading, error);
    finish(query->spool_dir, report);
    if (report->seen.first > report->seen.last && report->findings.count == 0)
        replace_text(&report->host, NULL);
    standard_names_free(&reading.names);
    map_free(&reading.hosts, free);
    map_free(&reading.recorded, free);
    free(reading.last_points);
    free(reading.covers);
    return ok;
}

bool report_read_open(const char *spool_dir, struct report *report, struct error *error)
{
    json_t *open = store_read(spool_dir, STORE_OPEN, error);
    const json_t *findings = json_object_get(open, "findings");

    if (open == NULL)
        return false;
    report->range = ALL_TIME;
    report->seen.first = report->seen.last = json_integer_value(json_object_get(open, "time"));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        struct node_finding finding = {0};
        if (node_finding_from_json(&finding, json_array_get(findings, i)))
            node_finding_copy(node_findings_add(&report->findings), &finding);
        node_finding_free(&finding);
    }
    finish(spool_dir, report);
    json_decref(open);
    return true;
}

void report_free(struct report *report)
{
    free(report->host);
    node_findings_free(&report->findings);
    strlist_free(&report->checked);
    *report = (struct report){0};
}
