#include "send/protocol/influx/known_faults.h"

#include "line/encode.h"

/* While any fault is known, every request is inflated and parsed, so they are not kept for long. */
#define FORGET_AFTER (10 * MINUTE)

/* The horizon of a retention policy moves, and so do the timestamps of a host with a wrong clock.
 */
#define TOO_OLD_MARGIN MINUTE

enum {
    MAX_CONFLICTS = 256,
    MAX_LIMITED_MEASUREMENTS = 1024,
    MAX_SERIES = 250000, /* about 16 MiB */
};

/* The names are escaped, as they are in a line. */
struct field_conflict {
    char *measurement;
    char *field;
    enum field_type type;
};

/* What the maps point to. */
static const enum line_class CLASSES[] = {
    [CLASS_HEALTHY] = CLASS_HEALTHY,
    [CLASS_NEW_SERIES] = CLASS_NEW_SERIES,
    [CLASS_REFUSED_SERIES] = CLASS_REFUSED_SERIES,
    [CLASS_SUSPECT_SERIES] = CLASS_SUSPECT_SERIES,
};

bool known_faults_any(struct known_faults *faults, int64_t now)
{
    if (faults->seen_at != 0 && now - faults->seen_at > FORGET_AFTER)
        known_faults_free(faults);
    return faults->seen_at != 0;
}

/* A server without unsigned integers is sent them as integers, and names them so. */
static enum field_type without_sign(enum field_type type)
{
    return type == FIELD_UNSIGNED ? FIELD_INTEGER : type;
}

static bool has_conflict(const struct field_conflict *conflict, const struct line *line)
{
    struct span fields = line->fields;
    struct field field;

    if (!span_is(line->measurement, conflict->measurement))
        return false;
    while (line_next_field(&fields, &field))
        if (without_sign(field.type) == conflict->type && span_is(field.name, conflict->field))
            return true;
    return false;
}

static const enum line_class *class_of_series(const struct known_faults *faults, struct span key)
{
    const uint64_t hash = span_hash(key);

    return map_get(&faults->series, (struct span){(const char *)&hash, sizeof hash});
}

static void set_class_of_series(struct known_faults *faults, struct span key, enum line_class class)
{
    const uint64_t hash = span_hash(key);
    const struct span hash_key = {(const char *)&hash, sizeof hash};

    if (map_get(&faults->series, hash_key) == &CLASSES[class])
        return;
    if (faults->series.count == MAX_SERIES)
        map_free(&faults->series, NULL);
    map_remove(&faults->series, hash_key);
    map_put(&faults->series, hash_key, (void *)&CLASSES[class]);
}

static bool is_under_limit(const struct known_faults *faults, const struct line *line)
{
    return faults->series_limit ||
           map_get(&faults->limited_measurements, line->measurement) != NULL;
}

enum line_class known_faults_classify(const struct known_faults *faults, const struct line *line)
{
    if (faults->has_too_old && line->timestamp <= faults->too_old_until)
        return CLASS_TOO_OLD;
    for (size_t i = 0; i < faults->conflict_count; i++)
        if (has_conflict(&faults->conflicts[i], line))
            return CLASS_FIELD_TYPE;

    const enum line_class *class = class_of_series(faults, line->key);
    if (class != NULL)
        return *class;
    return is_under_limit(faults, line) ? CLASS_NEW_SERIES : CLASS_HEALTHY;
}

static void remove_conflict(struct known_faults *faults, size_t index)
{
    free(faults->conflicts[index].measurement);
    free(faults->conflicts[index].field);
    faults->conflicts[index] = faults->conflicts[--faults->conflict_count];
}

static void add_conflict(struct known_faults *faults, const char *measurement, const char *field,
                         enum field_type type)
{
    for (size_t i = 0; i < faults->conflict_count; i++) {
        const struct field_conflict *known = &faults->conflicts[i];
        if (known->type == type && strcmp(known->measurement, measurement) == 0 &&
            strcmp(known->field, field) == 0)
            return;
    }
    if (faults->conflict_count == MAX_CONFLICTS)
        remove_conflict(faults, 0);
    faults->conflicts = xgrow(faults->conflicts, faults->conflict_count, &faults->conflict_capacity,
                              sizeof *faults->conflicts);
    faults->conflicts[faults->conflict_count++] =
        (struct field_conflict){xstrdup(measurement), xstrdup(field), type};
}

static void add_limited_measurement(struct known_faults *faults, struct span measurement)
{
    struct map *limited = &faults->limited_measurements;

    if (limited->count < MAX_LIMITED_MEASUREMENTS && map_get(limited, measurement) == NULL)
        map_put(limited, measurement, (void *)&CLASSES[CLASS_NEW_SERIES]);
}

void known_faults_add(struct known_faults *faults, const struct verdict *verdict, int64_t now)
{
    struct buf measurement = {0};
    struct buf field = {0};

    line_add_key(&measurement, verdict->measurement, NULL, 0);
    line_add_field_name(&field, span_of(verdict->field));
    faults->seen_at = now;
    if (verdict->cause == CAUSE_FIELD_TYPE)
        add_conflict(faults, buf_text(&measurement), buf_text(&field), without_sign(verdict->type));
    else if (verdict->cause == CAUSE_TAG_LIMIT)
        add_limited_measurement(faults, buf_span(&measurement));
    else if (verdict->cause == CAUSE_SERIES_LIMIT)
        faults->series_limit = true;
    buf_free(&measurement);
    buf_free(&field);
}

void known_faults_stored(struct known_faults *faults, const struct line *line)
{
    for (size_t i = faults->conflict_count; i-- > 0;)
        if (has_conflict(&faults->conflicts[i], line))
            remove_conflict(faults, i);
    if (is_under_limit(faults, line) || class_of_series(faults, line->key) != NULL)
        set_class_of_series(faults, line->key, CLASS_HEALTHY);
}

void known_faults_failed(struct known_faults *faults, const struct line *line, enum cause cause,
                         int64_t now)
{
    const int64_t horizon = MIN(line->timestamp, INT64_MAX - TOO_OLD_MARGIN) + TOO_OLD_MARGIN;

    faults->seen_at = now;
    if (cause == CAUSE_TOO_OLD) {
        faults->too_old_until = faults->has_too_old ? MAX(faults->too_old_until, horizon) : horizon;
        faults->has_too_old = true;
    } else if (cause == CAUSE_TAG_LIMIT || cause == CAUSE_SERIES_LIMIT) {
        set_class_of_series(faults, line->key, CLASS_REFUSED_SERIES);
    } else if (cause == CAUSE_UNKNOWN) {
        set_class_of_series(faults, line->key, CLASS_SUSPECT_SERIES);
    }
}

void known_faults_free(struct known_faults *faults)
{
    for (size_t i = 0; i < faults->conflict_count; i++) {
        free(faults->conflicts[i].measurement);
        free(faults->conflicts[i].field);
    }
    free(faults->conflicts);
    map_free(&faults->limited_measurements, NULL);
    map_free(&faults->series, NULL);
    *faults = (struct known_faults){0};
}
