#include "cli/history/field_lookup.h"

#include "collectors/registry.h"

/* Replaces the names with those that a point had before it passed the filter. */
static void undo_filter(const struct filter *filter, const char **measurement, const char **name)
{
    const struct strlist *selected = &filter->selector.measurements;
    const struct name_pairs *renamed = &filter->rename_fields;

    if (filter->rename_measurement != NULL) {
        if (strcmp(filter->rename_measurement, *measurement) != 0 || selected->count != 1)
            return;
        *measurement = selected->items[0];
    } else if ((selected->count > 0 && !strlist_matches(selected, *measurement)) ||
               strlist_matches(&filter->selector.exclude_measurements, *measurement)) {
        return;
    }
    const char *old_name =
        name_pairs_get(&(struct name_pairs){renamed->values, renamed->names}, *name);
    if (old_name != NULL)
        *name = old_name;
}

const struct field_info *field_lookup_find(const char *measurement, const char *name, void *owner)
{
    struct field_lookup *lookup = owner;
    const struct config *config = lookup->config;

    for (size_t i = config->filter_list.count; i-- > 0;)
        undo_filter(config->filter_list.items[i], &measurement, &name);
    if (lookup->catalogue.count == 0)
        collector_specs_describe(&config->specs, &lookup->catalogue);
    const struct field_info *field =
        catalogue_find_field(&lookup->catalogue, span_of(measurement), name);

    /* Reading ONTAP's objects takes longer than many a table does. */
    if (field != NULL || lookup->has_all_kinds)
        return field;
    lookup->has_all_kinds = true;
    config_describe(config, &(struct collector_specs){0}, &lookup->catalogue, NULL);
    return catalogue_find_field(&lookup->catalogue, span_of(measurement), name);
}
