#include "history/selection.h"

/* Names that come and go must not make memory grow with the range. */
enum {
    CACHE_LIMIT = 100000
};

static bool ANSWERS[] = {false, true};

bool selection_prepare(struct selection *selection, const char *spool_dir,
                       struct history_range range, struct error *error)
{
    const struct name_pairs *where = &selection->series.where;
    struct name_pairs *others = &selection->by_name.where;
    const char *serial = NULL;

    drive_names_free(&selection->drives);
    map_free(&selection->series_cache, NULL);
    name_pairs_free(others);
    selection->by_name.measurements = selection->series.measurements;
    for (size_t i = 0; i < where->names.count; i++) {
        const char *pattern = where->values.items[i];
        const bool is_serial = strcmp(where->names.items[i], SERIAL_TAG) == 0;
        if (is_serial && serial == NULL && pattern[0] != '\0') {
            serial = pattern;
            pattern = ""; /* a series with a serial number of its own is judged by that */
        } else if (selection->literal == NULL && strpbrk(pattern, "*?[\\, =") == NULL) {
            selection->literal = pattern;
        }
        strlist_add(&others->names, where->names.items[i]);
        strlist_add(&others->values, pattern);
    }
    return serial == NULL || drive_names_read(&selection->drives, serial, spool_dir, range, error);
}

static bool is_of_drive(const struct selection *selection, struct span key)
{
    return selection->drives.by_name.count > 0 && series_selector_takes(&selection->by_name, key) &&
           drive_names_include(&selection->drives, key);
}

bool selection_has_time(const struct selection *selection, struct span key, int64_t time)
{
    return selection->drives.by_name.count == 0 || span_contains(key, "," SERIAL_TAG "=") ||
           drive_names_include_at(&selection->drives, key, time);
}

static bool remember(struct map *cache, struct span name, bool answer)
{
    if (cache->count == CACHE_LIMIT)
        map_free(cache, NULL);
    map_put(cache, name, &ANSWERS[answer]);
    return answer;
}

/* The cheapest test comes first, since most lines fail it. */
bool selection_has_series(struct selection *selection, struct span key)
{
    if (selection->literal != NULL && !span_contains(key, selection->literal))
        return false;
    if (selection->series.where.names.count == 0)
        key = line_measurement(key);
    const bool *known = map_get(&selection->series_cache, key);
    return known != NULL ? *known
                         : remember(&selection->series_cache, key,
                                    series_selector_takes(&selection->series, key) ||
                                        is_of_drive(selection, key));
}

bool selection_has_field(struct selection *selection, struct span name)
{
    if (selection->fields.count == 0)
        return true;
    const bool *known = map_get(&selection->field_cache, name);
    if (known != NULL)
        return *known;
    char *plain = name_unescaped(name);
    const bool wanted = strlist_matches(&selection->fields, plain);
    free(plain);
    return remember(&selection->field_cache, name, wanted);
}

void selection_free(struct selection *selection)
{
    strlist_free(&selection->fields);
    strlist_free(&selection->series.measurements);
    name_pairs_free(&selection->series.where);
    name_pairs_free(&selection->by_name.where);
    drive_names_free(&selection->drives);
    map_free(&selection->series_cache, NULL);
    map_free(&selection->field_cache, NULL);
}
