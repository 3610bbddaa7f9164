#include "pipeline/filter/filter.h"

#include <strings.h>

#include "config/setting_types.h"
#include "pipeline/node.h"

static const struct setting_type CONDITIONS_TYPE;
static const struct setting_type RENAMES_TYPE;
static const struct setting_type TAGS_TYPE;

static void release_pairs(void *value)
{
    name_pairs_free(value);
}

static bool add_pair(const struct setting_type *type, const char *item, struct name_pairs *pairs,
                     struct error *error)
{
    const char *equals = strchr(item, '=');

    if (type == &CONDITIONS_TYPE)
        return series_condition_add(pairs, item, error) && text_value_check(equals + 1, error);
    if (equals == NULL || equals == item || equals[1] == '\0')
        return fail(error, "\"%s\" is not of the form %s, with no spaces in it", item,
                    type == &RENAMES_TYPE ? "OLD=NEW" : "TAG=VALUE");
    if (!text_value_check(equals + 1, error))
        return false;

    char *name = xstrndup(item, (size_t)(equals - item));
    const char *written = type == &RENAMES_TYPE ? equals + 1 : name;
    bool ok = true;
    if (strlist_has(&pairs->names, name))
        ok = fail(error, "%s is named twice", name);
    else if (name_is_reserved(written))
        ok = fail(error, "InfluxDB takes no tag or field named \"%s\"", written);
    if (ok) {
        strlist_add(&pairs->names, name);
        strlist_add(&pairs->values, equals + 1);
    }
    free(name);
    return ok;
}

static bool parse_pairs(const struct setting *setting, const char *text, void *value,
                        struct error *error)
{
    struct strlist items = {0};
    bool ok = LIST_TYPE.parse(setting, text, &items, error);

    release_pairs(value);
    for (size_t i = 0; ok && i < items.count; i++)
        ok = add_pair(setting->type, items.items[i], value, error);
    strlist_free(&items);
    return ok;
}

static bool print_pairs(const struct setting *setting, const void *value, bool reveal,
                        struct buf *out)
{
    const struct name_pairs *pairs = value;

    (void)setting;
    (void)reveal;
    for (size_t i = 0; i < pairs->names.count; i++)
        buf_format(out, "%s%s=%s", i > 0 ? " " : "", pairs->names.items[i], pairs->values.items[i]);
    return pairs->names.count > 0;
}

static const struct setting_type CONDITIONS_TYPE = {parse_pairs, print_pairs, release_pairs};
static const struct setting_type RENAMES_TYPE = {parse_pairs, print_pairs, release_pairs};
static const struct setting_type TAGS_TYPE = {parse_pairs, print_pairs, release_pairs};

static const struct setting SETTINGS[] = {
    {SETTING_IN(filter, selector, measurements, LIST_TYPE)},
    {SETTING_IN(filter, selector, where, CONDITIONS_TYPE)},
    {SETTING(filter, drop, SWITCH_TYPE), "no"},
    {SETTING(filter, keep_fields, LIST_TYPE)},
    {SETTING(filter, drop_fields, LIST_TYPE)},
    {SETTING(filter, drop_tags, LIST_TYPE)},
    {SETTING(filter, rename_tags, RENAMES_TYPE)},
    {SETTING(filter, rename_fields, RENAMES_TYPE)},
    {SETTING(filter, add_tags, TAGS_TYPE)},
    {SETTING(filter, rename_measurement, OPTIONAL_TYPE)},
    {0},
};

struct settings filter_settings(struct filter *filter)
{
    return (struct settings){{{SETTINGS, filter}}};
}

struct filter *filter_new(const char *name)
{
    struct filter *filter = xcalloc(1, sizeof *filter);
    const struct settings settings = filter_settings(filter);

    filter->name = xstrdup(name);
    settings_init(&settings);
    return filter;
}

void filter_free(struct filter *filter)
{
    const struct settings settings = filter_settings(filter);

    settings_free(&settings);
    free(filter->name);
    free(filter);
}

bool filter_changes_series(const struct filter *filter)
{
    return filter->drop_tags.count > 0 || filter->rename_tags.names.count > 0 ||
           filter->add_tags.names.count > 0 || filter->rename_measurement != NULL;
}

bool filter_changes_fields(const struct filter *filter)
{
    return filter->keep_fields.count > 0 || filter->drop_fields.count > 0 ||
           filter->rename_fields.names.count > 0;
}

const char *name_pairs_get(const struct name_pairs *pairs, const char *name)
{
    for (size_t i = 0; i < pairs->names.count; i++)
        if (strcmp(pairs->names.items[i], name) == 0)
            return pairs->values.items[i];
    return NULL;
}

void filter_list_add(struct filter_list *list, struct filter *filter)
{
    list->items = xrealloc(list->items, list->count + 1, sizeof(struct filter *));
    list->items[list->count++] = filter;
}

struct filter *filter_list_find(const struct filter_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcasecmp(list->items[i]->name, name) == 0)
            return list->items[i];
    return NULL;
}
