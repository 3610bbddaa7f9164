#include "history/selection.h"

/* Names that come and go must not make memory grow with the range. */
enum {
    CACHE_LIMIT = 100000
};

static bool ANSWERS[] = {false, true};

char *field_string(const struct field *field)
{
    struct buf text = {0};

    line_add_unquoted(&text, field->value);
    return buf_release(&text);
}

void selection_prepare(struct selection *selection)
{
    const struct strlist *patterns = &selection->series.where.values;

    for (size_t i = 0; selection->literal == NULL && i < patterns->count; i++)
        if (strpbrk(patterns->items[i], "*?[\\, =") == NULL)
            selection->literal = patterns->items[i];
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
                                    series_selector_takes(&selection->series, key));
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
    map_free(&selection->series_cache, NULL);
    map_free(&selection->field_cache, NULL);
}
