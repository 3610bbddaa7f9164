#include "collectors/ontap/describe.h"

#include "base/log.h"
#include "collectors/ontap/definitions/field_quantity.h"
#include "collectors/ontap/poll/counter_plan.h"
#include "collectors/ontap/poll/derived_tables.h"
#include "collectors/ontap/settings.h"

static void add_field(struct catalogue *catalogue, struct catalogue_entry *entry,
                      const struct ontap_object *object, const char *name, char *help)
{
    const struct quantity quantity = field_quantity(object, name);

    name = field_exported_name(name);
    if (measurement_field(&entry->measurement, name) != NULL)
        free(help);
    else
        catalogue_add_field(entry, (struct field_info){catalogue_keep(catalogue, xstrdup(name)),
                                                       quantity, catalogue_keep(catalogue, help),
                                                       strcmp(name, "new_status_code") == 0});
}

static void add_tag(struct catalogue *catalogue, struct catalogue_entry *entry, const char *name)
{
    if (measurement_tag(&entry->measurement, name) == NULL)
        catalogue_add_tag(entry, (struct tag_info){catalogue_keep(catalogue, xstrdup(name)),
                                                   "As the system gives it"});
}

static void add_labels(struct catalogue *catalogue, struct catalogue_entry *entry,
                       const struct ontap_object *object)
{
    for (enum ontap_api api = 0; api < API_AUTO; api++) {
        const struct name_rules *labels = &object->sources[api].labels;
        for (size_t i = 0; i < labels->count; i++) {
            const struct name_rule *label = &labels->items[i];
            if (label->kind == LABEL_TEXT)
                catalogue_add_field(
                    entry, (struct field_info){catalogue_keep(catalogue, xstrdup(label->name)),
                                               TEXT_FIELD, "As the system gives it"});
            else
                add_tag(catalogue, entry, label->name);
        }
    }
}

static void add_fields(struct catalogue *catalogue, struct catalogue_entry *entry,
                       const struct ontap_object *object)
{
    for (enum ontap_api api = 0; object->breaks_down == NULL && api < API_AUTO; api++) {
        const struct object_source *source = &object->sources[api];
        for (size_t i = 0; i < source->fields.count; i++) {
            const struct name_rule *field = &source->fields.items[i];
            add_field(catalogue, entry, object, field->name,
                      xformat("%s of %s", field->words.items[0], source->table));
            if (span_contains(span_of(field->name), "latency"))
                add_field(catalogue, entry, object, QUEUE_FIELD,
                          xstrdup("Mean number of operations in flight"));
        }
    }
    for (size_t i = 0; i < object->percentages.count; i++) {
        const struct name_rule *rule = &object->percentages.items[i];
        add_field(catalogue, entry, object, rule->name,
                  xformat("%s in percent of %s", rule->words.items[0], rule->words.items[1]));
    }
    for (size_t i = 0; i < object->resources.count; i++) {
        char *name = xformat("resource_latency_%s", object->resources.items[i].words.items[0]);
        add_field(catalogue, entry, object, name,
                  xformat("Time of an operation at %s", object->resources.items[i].name));
        free(name);
    }
}

static struct catalogue_entry *add_measurement(struct catalogue *catalogue, const char *name,
                                               const struct ontap_object *object)
{
    struct catalogue_entry *entry = catalogue_add(
        catalogue, &(struct measurement){
                       catalogue_keep(catalogue, xstrdup(name)),
                       catalogue_keep(catalogue, xformat("From ONTAP's object %s", object->name)),
                       .of_cluster = true,
                       .other_tags = INSTANCE_ID_TAG ", where no other tells two instances apart",
                       .other_fields = "An array gives FIELD_LABEL for each of its labels"});

    add_tag(catalogue, entry, "cluster");
    add_fields(catalogue, entry, object);
    return entry;
}

static void add_objects(struct catalogue *catalogue, const struct ontap_catalog *objects)
{
    for (size_t i = 0; i < objects->count; i++) {
        const struct ontap_object *object = &objects->objects[i];
        add_labels(catalogue, add_measurement(catalogue, object->measurement, object),
                   object->breaks_down != NULL ? ontap_catalog_find(objects, object->breaks_down)
                                               : object);
        for (size_t j = 0; j < object->rollups.count; j++) {
            const struct name_rule *rollup = &object->rollups.items[j];
            struct catalogue_entry *entry = add_measurement(catalogue, rollup->name, object);
            for (size_t k = 0; k < rollup->words.count; k++)
                add_tag(catalogue, entry, rollup->words.items[k]);
            add_field(catalogue, entry, object, MEMBERS_FIELD, xstrdup("How many were merged"));
        }
    }
}

void ontap_describe(const struct collector_spec *spec, struct catalogue *catalogue)
{
    const struct ontap_settings *settings = spec->settings;
    struct ontap_catalog built_in = {0};
    struct error error;

    if (settings->definitions.catalog.count > 0) {
        add_objects(catalogue, &settings->definitions.catalog);
        return;
    }
    if (!ontap_catalog_read(&built_in, NULL, false, &error))
        log_fatal("%s", error.text);
    add_objects(catalogue, &built_in);
    ontap_catalog_free(&built_in);
}
