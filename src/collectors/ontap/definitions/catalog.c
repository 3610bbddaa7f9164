#include "collectors/ontap/definitions/catalog.h"

#include <ctype.h>
#include <strings.h>

#include "collectors/ontap/api/schema.h"
#include "config/dropin.h"
#include "config/setting_types.h"

const char *const ONTAP_API_NAMES[] = {"rest", "zapi", "keyperf", "auto", NULL};

static const char *const DEFAULT_KEYS[API_AUTO] = {"id", "instance_uuid", "uuid"};

static const struct setting OBJECT_SETTINGS[] = {
    {SETTING(ontap_object, measurement, OPTIONAL_TYPE)},
    {SETTING(ontap_object, enabled, SWITCH_TYPE), "yes"},
    {SETTING(ontap_object, flexgroups, SWITCH_TYPE), "no"},
    {SETTING(ontap_object, latency_threshold, SWITCH_TYPE), "yes"},
    {SETTING(ontap_object, breaks_down, OPTIONAL_TYPE)},
    {SETTING(ontap_object, queue_length, LIST_TYPE)},
    {0},
};

static const struct setting SOURCE_SETTINGS[] = {
    {SETTING(object_source, table, OPTIONAL_TYPE)},
    {SETTING(object_source, table_7mode, OPTIONAL_TYPE)},
    {SETTING(object_source, statistics, TEXT_TYPE), "statistics"},
    {SETTING(object_source, key, LIST_TYPE)},
    {SETTING(object_source, lookup, OPTIONAL_TYPE)},
    {SETTING(object_source, lookup_on, LIST_TYPE)},
    {SETTING(object_source, lookup_only, LIST_TYPE)},
    {0},
};

/* What follows `prefix` in an entry's key, or NULL. */
static const char *name_after(const struct entry *entry, const char *prefix)
{
    const size_t length = strlen(prefix);

    return strncasecmp(entry->key, prefix, length) == 0 ? entry->key + length : NULL;
}

static bool bind_type(struct ontap_object *object, const char *name, const struct entry *entry,
                      struct error *error)
{
    enum counter_type type = COUNTER_RAW;

    if (entry->value[0] != '\0' &&
        (!counter_type_parse(span_of(entry->value), &type) || type == COUNTER_STRING))
        return fail(error, "a type is raw, delta, rate, average or percent");
    return bindings_set(&object->types, name, entry->value, entry->origin, error);
}

static bool bind_in_object(void *values, const struct entry *entry, struct error *error)
{
    struct ontap_object *object = values;
    const char *type = name_after(entry, "type.");
    const char *rollup = name_after(entry, "rollup.");
    const char *resource = name_after(entry, "resource.");

    if (type != NULL)
        return bind_type(object, type, entry, error);
    if (rollup != NULL)
        return bindings_set(&object->rollups, rollup, entry->value, entry->origin, error);
    if (resource != NULL)
        return bindings_set(&object->resources, resource, entry->value, entry->origin, error);
    return fail(error, "an [object] has type.FIELD, rollup.MEASUREMENT and resource.NAME; tags and "
                       "fields go in [rest NAME], [zapi NAME] or [keyperf NAME]");
}

/* "fields = a b" is short for "field.a = a" and "field.b = b". */
static bool bind_same_names(struct object_source *source, const struct entry *entry,
                            struct error *error)
{
    static const struct setting NAMES = {.key = "fields", .type = &LIST_TYPE};
    struct strlist names = {0};
    bool ok = LIST_TYPE.parse(&NAMES, entry->value, &names, error);

    for (size_t i = 0; ok && i < names.count; i++)
        ok = bindings_set(&source->fields, names.items[i], names.items[i], entry->origin, error);
    strlist_free(&names);
    return ok;
}

static bool bind_in_source(void *values, const struct entry *entry, struct error *error)
{
    struct object_source *source = values;
    const char *field = name_after(entry, "field.");
    const char *text = name_after(entry, "text.");
    const char *label = text != NULL ? text : name_after(entry, "tag.");

    if (strcasecmp(entry->key, "fields") == 0)
        return bind_same_names(source, entry, error);
    if (field != NULL && strchr(entry->value, '~') != NULL)
        return fail(error, "a pattern belongs to a tag or a text, not to a field");
    if (field != NULL)
        return bindings_set(&source->fields, field, entry->value, entry->origin, error);
    if (label == NULL)
        return fail(error, "expected fields, field.NAME, tag.NAME or text.NAME");
    if (!bindings_set(&source->labels, label, entry->value, entry->origin, error))
        return false;
    struct binding *binding = bindings_find(&source->labels, label);
    if (binding != NULL)
        binding->is_text = text != NULL;
    return true;
}

/* Hands the entries that bind a name to `bind`, and the others to the table of settings. */
static bool apply(const struct section *section, const struct setting *rows, void *values,
                  bool (*bind)(void *values, const struct entry *entry, struct error *error),
                  struct error *error)
{
    const struct settings settings = {{{rows, values}}};
    struct section plain = {0};
    bool ok = true;

    settings_init(&settings);
    if (section == NULL)
        return true;
    plain.entries = xcalloc(section->count + 1, sizeof *plain.entries);
    for (size_t i = 0; ok && i < section->count; i++) {
        const struct entry *entry = &section->entries[i];
        if (strchr(entry->key, '.') == NULL && strcasecmp(entry->key, "fields") != 0)
            plain.entries[plain.count++] = *entry;
        else if (!bind(values, entry, error))
            ok = fail_within(error, ORIGIN_FORMAT, ORIGIN_ARGS(entry->origin));
    }
    ok = ok && settings_apply(&settings, &plain, error);
    free(plain.entries);
    return ok;
}

static void add_unique(struct strlist *list, const char *name)
{
    if (!strlist_has(list, name))
        strlist_add(list, name);
}

static void collect_properties(struct object_source *source)
{
    for (size_t i = 0; i < source->key.count; i++)
        add_unique(&source->properties, source->key.items[i]);
    if (source->lookup != NULL) {
        add_unique(&source->properties, source->lookup_on.items[0]);
        add_unique(&source->lookup_properties, source->lookup_on.items[1]);
    }
    if (source->lookup_only.count > 0)
        add_unique(&source->lookup_properties, source->lookup_only.items[0]);
    for (size_t i = 0; i < source->labels.count; i++) {
        const struct strlist *words = &source->labels.items[i].words;
        for (size_t j = 0; j < words->count; j++) {
            struct span word = span_of(words->items[j]);
            if (span_strip_prefix(&word, LOOKUP_PREFIX))
                add_unique(&source->lookup_properties, word.data);
            else if (!span_strip_prefix(&word, FIXED_PREFIX) && !span_is(word, SYSTEM_WORD))
                add_unique(&source->properties, word.data);
        }
    }
}

static bool is_made_of(const char *text, const char *punctuation)
{
    for (; *text != '\0'; text++)
        if (!isalnum((unsigned char)*text) && strchr(punctuation, *text) == NULL)
            return false;
    return true;
}

static bool is_api_path(const char *text)
{
    struct span path = span_of(text);

    return span_strip_prefix(&path, "/api/") && is_made_of(text, "/_-");
}

/* Paths and the names of ZAPI calls and elements have no escaped form, so they are checked. */
static bool check_lookup(const struct object_source *source, enum ontap_api api,
                         struct error *error)
{
    if (source->lookup_on.count != 2)
        return fail(error, "lookup_on names a property of the row and one of the listing");
    if (source->lookup_only.count == 1)
        return fail(error, "lookup_only names a property of the listing and the values to keep");
    if (api != API_ZAPI)
        return is_api_path(source->lookup) || fail(error, "lookup is a path below /api/");
    struct span call = span_of(source->lookup);
    if (!span_strip_suffix(&call, "-get-iter") || !is_made_of(source->lookup, "-") ||
        (source->lookup_only.count > 0 && !is_made_of(source->lookup_only.items[0], "-")))
        return fail(error, "lookup is a call such as qos-workload-get-iter");
    return true;
}

static bool finish_source(const struct ontap_object *object, struct object_source *source,
                          enum ontap_api api, struct error *error)
{
    if (source->table == NULL)
        return fail(error, "table is missing");
    if (source->fields.count == 0)
        return fail(error, "it has no field");
    if (api == API_KEYPERF && !is_api_path(source->table))
        return fail(error, "table is a path below /api/");
    if (source->lookup != NULL && !check_lookup(source, api, error))
        return false;
    for (size_t i = 0; i < object->rollups.count; i++) {
        const struct binding *rollup = &object->rollups.items[i];
        if (bindings_find(&source->labels, rollup->words.items[0]) == NULL)
            return fail(error, "rollup.%s needs tag.%s", rollup->name, rollup->words.items[0]);
    }
    if (source->key.count == 0)
        strlist_add(&source->key, DEFAULT_KEYS[api]);
    collect_properties(source);
    return source->lookup != NULL || source->lookup_properties.count == 0 ||
           fail(error, "lookup is missing");
}

static bool build_object(struct ontap_object *object, const struct sections *sections,
                         struct error *error)
{
    if (!apply(sections_find(sections, "object", object->name), OBJECT_SETTINGS, object,
               bind_in_object, error))
        return false;
    if (object->measurement == NULL)
        object->measurement = xstrdup(object->name);
    for (enum ontap_api api = 0; api < API_AUTO; api++) {
        const struct section *section = sections_find(sections, ONTAP_API_NAMES[api], object->name);
        struct object_source *source = &object->sources[api];
        if (!apply(section, SOURCE_SETTINGS, source, bind_in_source, error))
            return false;
        if (section != NULL && !finish_source(object, source, api, error))
            return fail_in_section(section, error);
    }
    return true;
}

static bool check_header(const struct section *section, struct error *error)
{
    bool known = strcmp(section->kind, "object") == 0;

    for (enum ontap_api api = 0; api < API_AUTO; api++)
        known = known || strcmp(section->kind, ONTAP_API_NAMES[api]) == 0;
    if (!known || section->name[0] == '\0')
        return fail(error, "expected [object NAME], [rest NAME], [zapi NAME] or [keyperf NAME]");
    return is_made_of(section->name, "_-") || fail(error, "a name has letters, digits, _ and -");
}

static bool check_parent(const struct ontap_catalog *catalog, const struct ontap_object *object,
                         struct error *error)
{
    const struct ontap_object *parent = ontap_catalog_find(catalog, object->breaks_down);

    if (parent == NULL || parent->breaks_down != NULL)
        return fail(error, "[object %s]: breaks_down must name an ordinary object", object->name);
    return true;
}

static bool build(struct ontap_catalog *catalog, struct error *error)
{
    const struct sections *sections = &catalog->sections;

    catalog->objects = xcalloc(sections->count + 1, sizeof *catalog->objects);
    for (size_t i = 0; i < sections->count; i++) {
        const struct section *section = &sections->items[i];
        if (!check_header(section, error))
            return fail_in_section(section, error);
        if (ontap_catalog_find(catalog, section->name) != NULL)
            continue;
        struct ontap_object *object = &catalog->objects[catalog->count++];
        object->name = xstrdup(section->name);
        if (!build_object(object, sections, error))
            return false;
    }
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->objects[i].breaks_down != NULL &&
            !check_parent(catalog, &catalog->objects[i], error))
            return false;
    return true;
}

static bool read_file(const char *path, struct span text, void *context, struct error *error)
{
    struct ontap_catalog *catalog = context;

    catalog->digest = (catalog->digest >> 1) ^ span_hash(text);
    return sections_parse(&catalog->sections, path, text, error);
}

bool ontap_catalog_read(struct ontap_catalog *catalog, const char *path, bool required,
                        struct error *error)
{
    for (const struct builtin_file *file = ONTAP_BUILTIN_FILES; file->path != NULL; file++)
        if (!sections_parse(&catalog->sections, file->path, span_of(file->text), error))
            return false;
    if (path == NULL)
        return build(catalog, error);
    char *directory = xformat("%s.d", path);
    const bool ok = dropin_read_all(path, directory, required, read_file, catalog, error);
    free(directory);
    return ok && build(catalog, error);
}

const struct ontap_object *ontap_catalog_find(const struct ontap_catalog *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (strcasecmp(catalog->objects[i].name, name) == 0)
            return &catalog->objects[i];
    return NULL;
}

bool object_has_name(const struct ontap_object *object, const char *name)
{
    for (size_t i = 0; i < object->rollups.count; i++)
        if (strcasecmp(object->rollups.items[i].name, name) == 0)
            return true;
    return strcasecmp(object->name, name) == 0 || strcasecmp(object->measurement, name) == 0;
}

static void free_object(struct ontap_object *object)
{
    for (size_t i = 0; i < API_AUTO; i++) {
        struct object_source *source = &object->sources[i];
        settings_free(&(struct settings){{{SOURCE_SETTINGS, source}}});
        bindings_free(&source->labels);
        bindings_free(&source->fields);
        strlist_free(&source->properties);
        strlist_free(&source->lookup_properties);
    }
    settings_free(&(struct settings){{{OBJECT_SETTINGS, object}}});
    bindings_free(&object->types);
    bindings_free(&object->rollups);
    bindings_free(&object->resources);
    free(object->name);
}

void ontap_catalog_free(struct ontap_catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++)
        free_object(&catalog->objects[i]);
    free(catalog->objects);
    sections_free(&catalog->sections);
    *catalog = (struct ontap_catalog){0};
}
