#include "collectors/ontap/poll/labels.h"

#include "collectors/ontap/poll/poll_table.h"

enum {
    LOOKUP_LIMIT = 250000
};

static bool is_kept(const struct strlist *only, const struct perf_row *record)
{
    const char *value = only->count > 0 ? perf_row_property(record, only->items[0]) : NULL;

    for (size_t i = 1; value != NULL && i < only->count; i++)
        if (strcmp(value, only->items[i]) == 0)
            return true;
    return only->count == 0;
}

bool lookup_add(struct map *lookup, const struct object_source *source, struct perf_row *record,
                struct error *error)
{
    const char *key = perf_row_property(record, source->lookup_on.items[1]);

    if (key == NULL || !is_kept(&source->lookup_only, record) ||
        map_get(lookup, span_of(key)) != NULL)
        return true;
    if (lookup->count == LOOKUP_LIMIT)
        return fail(error, "more than %d records", LOOKUP_LIMIT);
    struct perf_row *kept = xcalloc(1, sizeof *kept);
    *kept = *record;
    *record = (struct perf_row){0};
    map_put(lookup, span_of(key), kept);
    return true;
}

static void free_record(void *record)
{
    perf_row_free(record);
    free(record);
}

void lookup_free(struct map *lookup)
{
    map_free(lookup, free_record);
}

/* All that the words of a label can refer to. */
struct label_scope {
    const struct ontap_system *system;
    const struct perf_row *row;
    const struct perf_row *record; /* of the lookup, or NULL */
};

static struct span resolve(const struct label_scope *scope, const struct name_rule *label,
                           struct span word)
{
    const char *text = NULL;

    if (span_strip_prefix(&word, FIXED_PREFIX))
        return word;
    if (span_is(word, SYSTEM_WORD))
        text = scope->system->is_7mode ? scope->system->name : NULL;
    else if (!span_strip_prefix(&word, LOOKUP_PREFIX))
        text = perf_row_property(scope->row, word.data);
    else if (scope->record != NULL)
        text = perf_row_property(scope->record, word.data);
    return text != NULL ? name_rule_pick(label, text) : span_of("");
}

/*
 * MetroCluster keeps an offline copy of each SVM of the partner site, named SVM-mc. After a
 * switchover that copy is online, and then its volumes do belong to this cluster.
 */
static bool is_standby_copy(const struct object_source *source, const struct perf_row *row,
                            const char *labels)
{
    const struct name_rule *tag = name_rules_find(&source->labels, "svm");
    const char *state = perf_row_property(row, source->metrocluster_state);

    if (tag == NULL || (state != NULL && strcmp(state, "online") == 0))
        return false;
    struct span svm = span_of(label_set_at(labels, (size_t)(tag - source->labels.items)));
    return span_strip_suffix(&svm, "-mc");
}

bool labels_of_row(const struct object_source *source, const struct ontap_system *system,
                   const struct map *lookup, const struct perf_row *row, struct span key,
                   struct buf *labels)
{
    const char *link = lookup != NULL ? perf_row_property(row, source->lookup_on.items[0]) : NULL;
    const struct label_scope scope = {system, row,
                                      link != NULL ? map_get(lookup, span_of(link)) : NULL};

    if (lookup != NULL && scope.record == NULL && source->lookup_only.count > 0)
        return false;
    labels->length = 0;
    for (size_t i = 0; i < source->labels.count; i++) {
        const struct name_rule *label = &source->labels.items[i];
        struct span text = span_of("");
        for (size_t j = 0; text.length == 0 && j < label->words.count; j++)
            text = resolve(&scope, label, span_of(label->words.items[j]));
        label_set_add(labels, text);
    }
    label_set_add(labels, key);
    return source->metrocluster_state == NULL || !is_standby_copy(source, row, labels->data);
}

bool key_of_row(const struct object_source *source, const struct perf_row *row, struct buf *key)
{
    key->length = 0;
    for (size_t i = 0; i < source->key.count; i++) {
        const char *part = perf_row_property(row, source->key.items[i]);
        if (part == NULL)
            continue;
        if (key->length > 0)
            buf_add_char(key, ':');
        buf_add_text(key, part);
    }
    if (key->length == 0 && perf_row_property(row, "id") != NULL)
        buf_add_text(key, perf_row_property(row, "id"));
    return key->length > 0;
}
