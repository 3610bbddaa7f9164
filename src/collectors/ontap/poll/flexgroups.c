#include "collectors/ontap/poll/flexgroups.h"

#include "collectors/ontap/poll/derived_tables.h"

#define FLEXGROUP "flexgroup"
#define CONSTITUENT "flexgroup_constituent"
#define MEMBER_MARK "__"

enum {
    MEMBER_DIGITS = 4,
    STYLE_LIMIT = 250000,
};

enum style_property {
    PROPERTY_NAME,
    PROPERTY_SVM,
    PROPERTY_STYLE,
    PROPERTY_COUNT,
};

enum membership {
    NOT_MEMBER,
    MEMBER,
    MAYBE_MEMBER,
};

struct style_source {
    const char *listing;
    const char *properties[PROPERTY_COUNT];
};

static const struct style_source REST_STYLES = {"/api/storage/volumes",
                                                {"name", "svm.name", "style"}};
static const struct style_source ZAPI_STYLES = {"volume-get-iter",
                                                {"volume-id-attributes/name",
                                                 "volume-id-attributes/owning-vserver-name",
                                                 "volume-id-attributes/style-extended"}};

/* The values in the maps. Only their addresses matter. */
static char is_member;
static char is_not_member;

/* Takes a member's number off `name`. False if it has none. */
static bool strip_member_number(struct span *name)
{
    uint64_t number = 0;

    if (name->length <= strlen(MEMBER_MARK) + MEMBER_DIGITS)
        return false;
    struct span stem = {name->data, name->length - MEMBER_DIGITS};
    if (!span_to_u64(span_after(*name, stem.length), &number) ||
        !span_strip_suffix(&stem, MEMBER_MARK))
        return false;
    *name = stem;
    return true;
}

static struct span make_key(struct buf *key, const char *svm, const char *volume)
{
    key->length = 0;
    label_set_add(key, span_of(svm));
    label_set_add(key, span_of(volume));
    return buf_span(key);
}

/* Sets `key` for a row that is named like a member. False for any other row. */
static bool key_of_candidate(const struct value_table *volumes, const struct table_row *row,
                             struct buf *key)
{
    const char *volume = table_label(volumes, row, "volume");
    struct span name = span_of(volume);

    if (!strip_member_number(&name))
        return false;
    make_key(key, table_label(volumes, row, "svm"), volume);
    return true;
}

bool styles_are_needed(const struct volume_styles *styles, const struct value_table *volumes,
                       bool only_new)
{
    struct buf key = {0};
    bool needed = false;

    for (size_t i = 0; !needed && i < volumes->count; i++)
        if (key_of_candidate(volumes, &volumes->rows[i], &key))
            needed = !only_new || map_get(&styles->known, buf_span(&key)) == NULL;
    buf_free(&key);
    return needed;
}

struct listing styles_listing(struct volume_styles *styles, enum ontap_api api)
{
    const struct style_source *source = api == API_ZAPI ? &ZAPI_STYLES : &REST_STYLES;

    if (styles->properties.count == 0) {
        for (size_t i = 0; i < PROPERTY_COUNT; i++)
            strlist_add(&styles->properties, source->properties[i]);
        strlist_add(&styles->filter, source->properties[PROPERTY_NAME]);
        strlist_add(&styles->filter, "*" MEMBER_MARK "*");
    }
    return (struct listing){source->listing, &styles->properties, &styles->filter, false};
}

bool styles_add(struct volume_styles *styles, const struct perf_row *record, struct error *error)
{
    const char *name = perf_row_property(record, styles->properties.items[PROPERTY_NAME]);
    const char *svm = perf_row_property(record, styles->properties.items[PROPERTY_SVM]);
    const char *style = perf_row_property(record, styles->properties.items[PROPERTY_STYLE]);
    struct buf key = {0};

    if (name == NULL || svm == NULL || (style != NULL && strcmp(style, CONSTITUENT) == 0))
        return true;
    if (styles->listed.count == STYLE_LIMIT)
        return fail(error, "more than %d records", STYLE_LIMIT);
    if (map_get(&styles->listed, make_key(&key, svm, name)) == NULL)
        map_put(&styles->listed, buf_span(&key), &is_not_member);
    buf_free(&key);
    return true;
}

void styles_commit(struct volume_styles *styles)
{
    map_free(&styles->known, NULL);
    styles->known = styles->listed;
    styles->listed = (struct map){0};
}

void styles_abandon(struct volume_styles *styles)
{
    map_free(&styles->listed, NULL);
}

void styles_assume_members(struct volume_styles *styles, const struct value_table *volumes)
{
    struct buf key = {0};

    for (size_t i = 0; i < volumes->count; i++)
        if (key_of_candidate(volumes, &volumes->rows[i], &key) &&
            map_get(&styles->known, buf_span(&key)) == NULL)
            map_put(&styles->known, buf_span(&key), &is_member);
    buf_free(&key);
}

void styles_free(struct volume_styles *styles)
{
    map_free(&styles->known, NULL);
    map_free(&styles->listed, NULL);
    strlist_free(&styles->properties);
    strlist_free(&styles->filter);
}

bool source_has_styles(const struct object_source *source)
{
    const struct name_rule *style = name_rules_find(&source->labels, "style");

    if (style == NULL)
        return false;
    struct span word = span_of(style->words.items[0]);
    return !span_strip_prefix(&word, FIXED_PREFIX);
}

/* A FlexGroup spans nodes and aggregates, so it has neither tag. Its name serves as its id. */
static struct span group_labels(const struct value_table *volumes, const struct table_row *row,
                                struct span volume, struct buf *set)
{
    const char *text = row->labels;

    set->length = 0;
    for (size_t i = 0; i < volumes->labels->count; i++, text = label_set_next(text)) {
        const struct span name = span_of(volumes->labels->items[i].name);
        if (span_is(name, "volume"))
            label_set_add(set, volume);
        else if (span_is(name, "style"))
            label_set_add(set, span_of(FLEXGROUP));
        else if (span_is(name, "node") || span_is(name, "aggr"))
            label_set_add(set, span_of(""));
        else
            label_set_add(set, span_of(text));
    }
    label_set_add(set, volume);
    return buf_span(set);
}

static enum membership membership_of(const struct value_table *volumes, const struct table_row *row,
                                     const struct volume_styles *styles, struct buf *key)
{
    if (!key_of_candidate(volumes, row, key))
        return NOT_MEMBER;
    if (styles == NULL)
        return strcmp(table_label(volumes, row, "style"), CONSTITUENT) == 0 ? MEMBER : NOT_MEMBER;
    const void *style = map_get(&styles->known, buf_span(key));
    if (style == NULL)
        return MAYBE_MEMBER;
    return style == &is_member ? MEMBER : NOT_MEMBER;
}

bool flexgroups_merge(struct value_table *volumes, const struct volume_styles *styles,
                      bool has_totals)
{
    const size_t count = volumes->count;
    struct map groups = {0};
    struct buf scratch = {0};
    bool all_known = true;

    /* The table is rebuilt in place: each row that is read adds at most one. */
    volumes->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct table_row row = volumes->rows[i];
        const enum membership membership = membership_of(volumes, &row, styles, &scratch);
        const bool member = membership != NOT_MEMBER;
        const bool is_group =
            styles == NULL && strcmp(table_label(volumes, &row, "style"), FLEXGROUP) == 0;
        if (!member && !is_group) {
            volumes->rows[volumes->count++] = row;
            continue;
        }
        if (membership == MAYBE_MEMBER) {
            all_known = false;
            for (size_t j = 0; j < volumes->width; j++)
                row.values[j].kind = VALUE_WITHHELD;
        }
        struct span name = span_of(table_label(volumes, &row, "volume"));
        if (member)
            strip_member_number(&name);
        if (!member || !has_totals)
            merge_into_group(volumes, &groups, group_labels(volumes, &row, name, &scratch),
                             row.values, volumes->width);
        free(row.labels);
        free(row.values);
    }
    map_free(&groups, NULL);
    buf_free(&scratch);
    return all_known;
}
