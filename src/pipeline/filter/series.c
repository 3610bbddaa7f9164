#include "pipeline/filter/series.h"

#include "line/encode.h"
#include "line/parse.h"

static struct series_name name_from_line(struct span escaped)
{
    struct buf plain = {0};

    line_add_unescaped(&plain, escaped);
    return (struct series_name){buf_release(&plain), xstrndup(escaped.data, escaped.length)};
}

static struct series_name name_from_settings(const char *plain)
{
    struct buf escaped = {0};

    /* Tags' names and values are escaped as fields' names are. */
    line_add_field_name(&escaped, span_of(plain));
    return (struct series_name){xstrdup(plain), buf_release(&escaped)};
}

static void free_name(struct series_name *name)
{
    free(name->plain);
    free(name->escaped);
}

static void append_tag(struct series *series, struct series_name key, struct series_name value)
{
    series->tags = xgrow(series->tags, series->count, &series->capacity, sizeof *series->tags);
    series->tags[series->count++] = (struct series_tag){key, value};
}

/* The last tag takes its place. */
static void remove_tag(struct series *series, size_t index)
{
    free_name(&series->tags[index].key);
    free_name(&series->tags[index].value);
    series->tags[index] = series->tags[--series->count];
    series->changed = true;
}

/* The index of a tag, or the count of tags if there is none. */
static size_t find_tag(const struct series *series, const char *key)
{
    size_t index = 0;

    while (index < series->count && strcmp(series->tags[index].key.plain, key) != 0)
        index++;
    return index;
}

void series_parse(struct series *series, struct span key)
{
    const struct span measurement = line_measurement(key);
    struct span tags = span_after(key, measurement.length);
    struct span name;
    struct span value;

    series->measurement = name_from_line(measurement);
    while (line_next_tag(&tags, &name, &value))
        append_tag(series, name_from_line(name), name_from_line(value));
}

void series_add_missing(struct series *series, const char *key, const char *value)
{
    if (value == NULL || value[0] == '\0' || find_tag(series, key) < series->count)
        return;
    append_tag(series, name_from_settings(key), name_from_settings(value));
    series->changed = true;
}

bool series_is_selected(struct series *series, const struct filter *filter)
{
    struct buf key = {0};

    series_add_key(series, &key);
    const bool is_selected = series_selector_takes(&filter->selector, buf_span(&key));
    buf_free(&key);
    return is_selected;
}

static void drop_tags(struct series *series, const struct strlist *patterns)
{
    for (size_t i = series->count; i-- > 0;)
        if (strlist_matches(patterns, series->tags[i].key.plain))
            remove_tag(series, i);
}

static void remove_repeated_tag(struct series *series, size_t index)
{
    if (series->repeated_tag == NULL)
        series->repeated_tag = xstrdup(series->tags[index].key.plain);
    remove_tag(series, index);
}

/* Removes a tag whose name a renamed one now has. Returns whether there was such a tag. */
static bool remove_one_displaced(struct series *series)
{
    for (size_t i = 0; i < series->count; i++) {
        for (size_t j = 0; series->tags[i].renamed && j < series->count; j++) {
            if (j != i && strcmp(series->tags[j].key.plain, series->tags[i].key.plain) == 0) {
                remove_repeated_tag(series, j);
                return true;
            }
        }
    }
    return false;
}

/* All are renamed at once, so that two tags can swap their names. */
static void rename_tags(struct series *series, const struct name_pairs *renames)
{
    for (size_t i = 0; i < series->count; i++) {
        struct series_tag *tag = &series->tags[i];
        const char *new_key = name_pairs_get(renames, tag->key.plain);
        tag->renamed = new_key != NULL;
        if (!tag->renamed)
            continue;
        free_name(&tag->key);
        tag->key = name_from_settings(new_key);
        series->changed = true;
    }
    while (remove_one_displaced(series))
        continue;
}

static void add_tags(struct series *series, const struct name_pairs *tags)
{
    for (size_t i = 0; i < tags->names.count; i++) {
        const size_t index = find_tag(series, tags->names.items[i]);
        if (index < series->count &&
            strcmp(series->tags[index].value.plain, tags->values.items[i]) != 0)
            remove_repeated_tag(series, index);
        series_add_missing(series, tags->names.items[i], tags->values.items[i]);
    }
}

static void rename_measurement(struct series *series, const char *name)
{
    struct buf escaped = {0};

    line_add_measurement(&escaped, span_of(name));
    free_name(&series->measurement);
    series->measurement = (struct series_name){xstrdup(name), buf_release(&escaped)};
    series->changed = true;
}

void series_apply(struct series *series, const struct filter *filter)
{
    drop_tags(series, &filter->drop_tags);
    rename_tags(series, &filter->rename_tags);
    add_tags(series, &filter->add_tags);
    if (filter->rename_measurement != NULL)
        rename_measurement(series, filter->rename_measurement);
}

static int compare_tags(const void *left, const void *right)
{
    return strcmp(((const struct series_tag *)left)->key.escaped,
                  ((const struct series_tag *)right)->key.escaped);
}

void series_add_key(struct series *series, struct buf *out)
{
    if (series->count > 1)
        qsort(series->tags, series->count, sizeof *series->tags, compare_tags);
    buf_add_text(out, series->measurement.escaped);
    for (size_t i = 0; i < series->count; i++) {
        buf_add_char(out, ',');
        buf_add_text(out, series->tags[i].key.escaped);
        buf_add_char(out, '=');
        buf_add_text(out, series->tags[i].value.escaped);
    }
}

void series_free(struct series *series)
{
    while (series->count > 0)
        remove_tag(series, series->count - 1);
    free_name(&series->measurement);
    free(series->tags);
    free(series->repeated_tag);
}
