#include "collectors/ontap/definitions/object_check.h"

#include <ctype.h>

static const char *const DEFAULT_KEYS[API_AUTO] = {"id", "instance_uuid", "uuid"};

bool name_is_made_of(const char *name, const char *punctuation)
{
    for (; *name != '\0'; name++)
        if (!isalnum((unsigned char)*name) && strchr(punctuation, *name) == NULL)
            return false;
    return true;
}

bool object_check(const struct ontap_object *object, struct error *error)
{
    if (object->extends != NULL && object->breaks_down != NULL)
        return fail(error, "give extends or breaks_down, not both");
    if ((object->extends != NULL) != (object->join_on.count > 0))
        return fail(error, "extends and join_on go together");
    for (size_t i = 0; i < object->percentages.count; i++)
        if (object->percentages.items[i].words.count != 2)
            return fail(error, "percent.%s names two fields: a part and its total",
                        object->percentages.items[i].name);
    return true;
}

static void add_unique(struct strlist *list, const char *name)
{
    if (!strlist_has(list, name))
        strlist_add(list, name);
}

static void add_words(struct object_source *source, const struct name_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct strlist *words = &rules->items[i].words;
        for (size_t j = 0; j < words->count; j++) {
            struct span word = span_of(words->items[j]);
            if (span_strip_prefix(&word, LOOKUP_PREFIX))
                add_unique(&source->lookup_properties, word.data);
            else if (!span_strip_prefix(&word, FIXED_PREFIX) && !span_is(word, SYSTEM_WORD))
                add_unique(&source->properties, word.data);
        }
    }
}

static void collect_properties(const struct ontap_object *object, struct object_source *source)
{
    for (size_t i = 0; i < source->key.count; i++)
        add_unique(&source->properties, source->key.items[i]);
    if (source->lookup != NULL) {
        add_unique(&source->properties, source->lookup_on.items[0]);
        add_unique(&source->lookup_properties, source->lookup_on.items[1]);
    }
    if (source->lookup_only.count > 0)
        add_unique(&source->lookup_properties, source->lookup_only.items[0]);
    if (source->metrocluster_state != NULL)
        add_unique(&source->properties, source->metrocluster_state);
    add_words(source, &source->labels);
    if (object->inventory)
        add_words(source, &source->fields);
}

static bool is_api_path(const char *text)
{
    struct span path = span_of(text);

    return span_strip_prefix(&path, "/api/") && name_is_made_of(text, "/_-");
}

/* Paths and the names of ZAPI calls and elements have no escaped form, so they are checked. */
static bool check_listing(enum ontap_api api, const char *key, const char *name,
                          const struct strlist *filter, struct error *error)
{
    struct span call = span_of(name);

    if (api != API_ZAPI)
        return is_api_path(name) || fail(error, "%s is a path below /api/", key);
    if (!span_strip_suffix(&call, "-get-iter") || !name_is_made_of(name, "-"))
        return fail(error, "%s is a call such as qos-workload-get-iter", key);
    if (filter->count > 0 && !name_is_made_of(filter->items[0], "-/"))
        return fail(error, "\"%s\" is not the name of a ZAPI element", filter->items[0]);
    return true;
}

static bool check_lookup(const struct object_source *source, enum ontap_api api,
                         struct error *error)
{
    if (source->lookup_on.count != 2)
        return fail(error, "lookup_on names a property of the row and one of the listing");
    if (source->lookup_only.count == 1)
        return fail(error, "lookup_only names a property of the listing and the values to keep");
    return check_listing(api, "lookup", source->lookup, &source->lookup_only, error);
}

static bool check_table(const struct ontap_object *object, const struct object_source *source,
                        enum ontap_api api, struct error *error)
{
    if (source->table == NULL)
        return fail(error, "table is missing");
    if (api != API_KEYPERF && !object->inventory)
        return source->filter.count == 0 ||
               fail(error, "filter needs a table that is a listing, not a counter table");
    if (source->filter.count == 1)
        return fail(error, "filter names a property and the values to keep");
    if (source->table_7mode != NULL && !name_is_made_of(source->table_7mode, "-"))
        return fail(error, "table_7mode is a call such as volume-list-info");
    return check_listing(api, "table", source->table, &source->filter, error);
}

static bool check_fields(const struct ontap_object *object, const struct object_source *source,
                         struct error *error)
{
    for (size_t i = 0; !object->inventory && i < source->fields.count; i++) {
        const struct name_rule *field = &source->fields.items[i];
        if (field->pattern != NULL)
            return fail(error,
                        ORIGIN_FORMAT ": a pattern belongs to a tag or a text, not to a field",
                        ORIGIN_ARGS(field->origin));
    }
    return source->fields.count > 0 || fail(error, "it has no field");
}

static bool check_tags(const struct ontap_object *object, const struct object_source *source,
                       struct error *error)
{
    for (size_t i = 0; i < object->rollups.count; i++) {
        const struct name_rule *rollup = &object->rollups.items[i];
        if (name_rules_find(&source->labels, rollup->words.items[0]) == NULL)
            return fail(error, "rollup.%s needs tag.%s", rollup->name, rollup->words.items[0]);
    }
    for (size_t i = 0; i < object->join_on.count; i++)
        if (name_rules_find(&source->labels, object->join_on.items[i]) == NULL)
            return fail(error, "join_on needs tag.%s", object->join_on.items[i]);
    return true;
}

bool object_finish_source(struct ontap_object *object, enum ontap_api api, struct error *error)
{
    struct object_source *source = &object->sources[api];

    if (!check_table(object, source, api, error) || !check_fields(object, source, error) ||
        !check_tags(object, source, error))
        return false;
    if (source->lookup != NULL && !check_lookup(source, api, error))
        return false;
    if (source->key.count == 0)
        strlist_add(&source->key, DEFAULT_KEYS[api]);
    collect_properties(object, source);
    for (size_t i = 0; object->inventory && api == API_ZAPI && i < source->properties.count; i++)
        if (!name_is_made_of(source->properties.items[i], "-/_"))
            return fail(error, "\"%s\" is not the name of a ZAPI element",
                        source->properties.items[i]);
    return source->lookup != NULL || source->lookup_properties.count == 0 ||
           fail(error, "lookup is missing");
}
