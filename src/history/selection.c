#include "history/selection.h"

#include <fnmatch.h>

/* Names that come and go must not make memory grow with the range. */
enum {
    CACHE_LIMIT = 100000
};

static bool ANSWERS[] = {false, true};

char *name_unescaped(struct span name)
{
    struct buf text = {0};

    line_add_unescaped(&text, name);
    return buf_release(&text);
}

static bool name_is(struct span name, const char *wanted)
{
    if (memchr(name.data, '\\', name.length) == NULL)
        return span_is(name, wanted);
    char *plain = name_unescaped(name);
    const bool same = strcmp(plain, wanted) == 0;
    free(plain);
    return same;
}

char *key_tag_value(struct span key, const char *tag)
{
    struct span tags = span_after(key, line_measurement(key).length);

    for (struct span name, value; line_next_tag(&tags, &name, &value);)
        if (name_is(name, tag))
            return name_unescaped(value);
    return xstrdup("");
}

char *field_string(const struct field *field)
{
    struct buf text = {0};

    line_add_unquoted(&text, field->value);
    return buf_release(&text);
}

bool selection_add_where(struct selection *selection, const char *condition, struct error *error)
{
    const char *equals = strchr(condition, '=');

    if (equals == NULL || equals == condition)
        return fail(error, "\"%s\" is not of the form TAG=PATTERN", condition);
    strlist_add_span(&selection->tags, span_trim(span_between(condition, equals)));
    strlist_add_span(&selection->values, span_trim(span_of(equals + 1)));
    const char *pattern = selection->values.items[selection->values.count - 1];
    if (selection->literal == NULL && strpbrk(pattern, "*?[\\, =") == NULL)
        selection->literal = pattern;
    return true;
}

static bool remember(struct map *cache, struct span name, bool answer)
{
    if (cache->count == CACHE_LIMIT)
        map_free(cache, NULL);
    map_put(cache, name, &ANSWERS[answer]);
    return answer;
}

static bool tags_match(const struct selection *selection, struct span key)
{
    bool matches = true;

    for (size_t i = 0; matches && i < selection->tags.count; i++) {
        char *value = key_tag_value(key, selection->tags.items[i]);
        matches = fnmatch(selection->values.items[i], value, 0) == 0;
        free(value);
    }
    return matches;
}

/* The cheapest tests come first, since most lines fail them. */
bool selection_has_series(struct selection *selection, struct span key)
{
    if (selection->literal != NULL && !span_contains(key, selection->literal))
        return false;
    if (selection->measurement != NULL && !name_is(line_measurement(key), selection->measurement))
        return false;
    if (selection->tags.count == 0)
        return true;
    const bool *known = map_get(&selection->series_cache, key);
    return known != NULL ? *known
                         : remember(&selection->series_cache, key, tags_match(selection, key));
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
    strlist_free(&selection->tags);
    strlist_free(&selection->values);
    map_free(&selection->series_cache, NULL);
    map_free(&selection->field_cache, NULL);
}
