#include "report/standard_names.h"

#include "report/records.h"

static void add_all(struct strlist *to, const struct strlist *from)
{
    for (size_t i = 0; i < from->count; i++)
        strlist_add(to, from->items[i]);
}

static void add_swapped(struct name_pairs *to, const struct name_pairs *from)
{
    add_all(&to->names, &from->values);
    add_all(&to->values, &from->names);
}

/* The first of `measurements` that a filter selects, or NULL. */
static const char *first_selected(const struct filter *filter, const struct strlist *measurements)
{
    for (size_t i = 0; i < measurements->count; i++)
        if (filter->selector.measurements.count == 0 ||
            strlist_matches(&filter->selector.measurements, measurements->items[i]))
            return measurements->items[i];
    return NULL;
}

/* It has no `where`, since a point that the filter did not select lacks the new names anyway. */
static struct filter *invert(const struct filter *filter, const char *selected)
{
    struct filter *inverse = filter_new(filter->name);

    if (filter->rename_measurement != NULL) {
        strlist_add(&inverse->selector.measurements, filter->rename_measurement);
        inverse->rename_measurement = xstrdup(selected);
    } else {
        add_all(&inverse->selector.measurements, &filter->selector.measurements);
    }
    add_swapped(&inverse->rename_tags, &filter->rename_tags);
    add_swapped(&inverse->rename_fields, &filter->rename_fields);
    return inverse;
}

static bool renames(const struct filter *filter)
{
    return filter->rename_measurement != NULL || filter->rename_tags.names.count > 0 ||
           filter->rename_fields.names.count > 0;
}

static void add_first(struct filter_list *list, struct filter *filter)
{
    filter_list_add(list, filter);
    memmove(list->items + 1, list->items, (list->count - 1) * sizeof(struct filter *));
    list->items[0] = filter;
}

/* Lists a collector's checked measurements, and undoes a prefix that hides them. */
static void add_collector(struct standard_names *names, const struct collector_spec *spec,
                          struct strlist *measurements)
{
    struct catalogue catalogue = {0};

    if (spec->type->many)
        return;
    collector_spec_describe(spec, &catalogue);
    for (size_t i = 0; i < catalogue.count; i++) {
        char *name = catalogue.entries[i]->name;
        const char *standard = catalogue.entries[i]->measurement.name;
        if (diagnosis_measurement(span_of(standard)) == NULL)
            continue;
        strlist_add(measurements, name);
        if (diagnosis_measurement(span_of(name)) != diagnosis_measurement(span_of(standard))) {
            add_first(&names->inverse,
                      invert(&(struct filter){spec->name, .rename_measurement = name}, standard));
            strlist_add(&names->renamed, name);
        }
    }
    catalogue_free(&catalogue);
}

void standard_names_init(struct standard_names *names, const struct filter_list *filters,
                         const struct collector_specs *collectors)
{
    struct strlist measurements = {0};

    *names = (struct standard_names){.status = xcalloc(1, sizeof *names->status)};
    for (size_t i = 0; i < collectors->count; i++)
        add_collector(names, collectors->items[i], &measurements);
    if (collectors->count > 0) {
        struct collector_spec *records =
            collector_spec_new(&DIAGNOSIS_RECORDS, NULL, collectors->items[0]->node);
        add_collector(names, records, &measurements);
        collector_spec_free(records);
    }
    for (size_t i = 0; i < filters->count; i++) {
        const struct filter *filter = filters->items[i];
        const char *selected = first_selected(filter, &measurements);
        if (selected == NULL || !renames(filter))
            continue;
        add_first(&names->inverse, invert(filter, selected));
        if (filter->rename_measurement != NULL) {
            strlist_add(&measurements, filter->rename_measurement);
            strlist_add(&names->renamed, filter->rename_measurement);
        }
    }
    names->filter = line_filter_new(
        &(struct line_filter_options){.filters = &names->inverse, .status = names->status});
    strlist_free(&measurements);
}

bool standard_names_include(struct standard_names *names, struct span key)
{
    const struct span name = line_measurement(key);

    if (span_equal(name, buf_span(&names->last_name)))
        return names->includes_last;
    names->last_name.length = 0;
    buf_add_span(&names->last_name, name);
    names->includes_last = diagnosis_measurement(name) != NULL;
    for (size_t i = 0; i < names->renamed.count; i++)
        names->includes_last = names->includes_last || span_is(name, names->renamed.items[i]);
    return names->includes_last;
}

struct span standard_names_restore_key(struct standard_names *names, struct span key)
{
    if (names->filter == NULL)
        return key;
    names->probe.length = 0;
    buf_format(&names->probe, "%.*s value=0 1", SPAN_ARGS(key));
    return standard_names_restore(names, &(struct line){buf_span(&names->probe), key}).key;
}

struct line standard_names_restore(struct standard_names *names, const struct line *line)
{
    struct line restored;

    if (names->filter == NULL)
        return *line;
    names->text.length = 0;
    line_filter_apply(names->filter, line->text, &names->text, NULL);
    struct span text = buf_span(&names->text);
    return line_next_spooled(&text, &restored) ? restored : *line;
}

void standard_names_free(struct standard_names *names)
{
    line_filter_free(names->filter);
    for (size_t i = 0; i < names->inverse.count; i++)
        filter_free(names->inverse.items[i]);
    free(names->inverse.items);
    strlist_free(&names->renamed);
    free(names->status);
    buf_free(&names->text);
    buf_free(&names->probe);
    buf_free(&names->last_name);
}
