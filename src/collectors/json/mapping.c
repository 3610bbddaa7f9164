#include "collectors/json/mapping.h"

#include "collectors/json/selector.h"

static void add_tag_names(struct strlist *names, const char *const *list)
{
    struct buf name = {0};

    for (; list != NULL && *list != NULL; list++) {
        name.length = 0;
        selector_add_tag_name(&name, selector_parse(*list));
        strlist_add(names, buf_text(&name));
    }
    buf_free(&name);
}

void mapping_tag_names(const struct mapping *mapping, struct strlist *names)
{
    add_tag_names(names, mapping->tags);
    add_tag_names(names, mapping->fixed_tags);
}

static bool check_items(const char *setting, const char *const *list, struct error *error)
{
    for (; list != NULL && *list != NULL; list++) {
        const struct selector item = selector_parse(*list);
        if (**list == '=' || *item.path == '\0')
            return fail(error, "%s: write NAME=PATH with no spaces around the \"=\"", setting);
        if (span_is(item.name, RESERVED_NAME) || strcmp(*list, RESERVED_NAME) == 0)
            return fail(error,
                        "%s: InfluxDB reserves the name \"time\": give another, as NAME=time",
                        setting);
        if (!path_check(item.path, error))
            return fail_within(error, "%s: %s", setting, *list);
    }
    return true;
}

static bool check_values(const char *const *values, struct error *error)
{
    long double number = 0;

    for (; values != NULL && *values != NULL; values++) {
        const char *sign = strrchr(*values, '=');
        if (sign == NULL || (sign[1] != '\0' && !selector_parse_number(span_of(sign + 1), &number)))
            return fail(error, "values: %s: write TEXT=NUMBER, with ? for each space in TEXT",
                        *values);
    }
    return true;
}

static bool check_tag_names(const struct mapping *mapping, struct error *error)
{
    struct strlist names = {0};

    mapping_tag_names(mapping, &names);
    strlist_sort(&names);
    bool ok =
        names.count <= MAPPING_TAG_LIMIT || fail(error, "more than %d tags", MAPPING_TAG_LIMIT);
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        if (strpbrk(name, "*?") != NULL || strcmp(name, RESERVED_NAME) == 0)
            ok = fail(error, "the tag %s needs a name of its own: write NAME=PATH", name);
        else if (i > 0 && strcmp(name, names.items[i - 1]) == 0)
            ok = fail(error, "two tags are named %s", name);
    }
    strlist_free(&names);
    return ok;
}

bool mapping_check(const struct mapping *mapping, struct error *error)
{
    if (mapping->rows != NULL && (mapping->rows[0] == '^' || !path_check(mapping->rows, error)))
        return fail(error, "rows: write a path as names with one dot between them, such as a.b");
    for (const char *const *tag = mapping->fixed_tags; tag != NULL && *tag != NULL; tag++)
        if (selector_parse(*tag).name.length == 0 || *selector_parse(*tag).path == '\0')
            return fail(error, "fixed_tags: write NAME=VALUE with no spaces around the \"=\"");
    if (mapping->fields == NULL && mapping->rates == NULL)
        return fail(error, "fields and rates are both empty");
    return check_items("tags", mapping->tags, error) &&
           check_items("fields", mapping->fields, error) &&
           check_items("rates", mapping->rates, error) && check_values(mapping->values, error) &&
           check_tag_names(mapping, error);
}

struct catalogue_entry *mapping_describe(const struct mapping *mapping, const char *help,
                                         struct catalogue *catalogue)
{
    struct catalogue_entry *entry = catalogue_add(
        catalogue,
        &(struct measurement){mapping->measurement, help, .of_cluster = mapping->of_cluster,
                              .other_fields = "The numbers in the JSON that its paths lead to"});
    struct strlist tags = {0};

    mapping_tag_names(mapping, &tags);
    for (size_t i = 0; i < tags.count; i++)
        catalogue_add_tag(entry,
                          (struct tag_info){catalogue_keep(catalogue, xstrdup(tags.items[i])),
                                            "As the source gives it"});
    strlist_free(&tags);
    return entry;
}
