#include "cli/top/views.h"

#define IO_VALUES "SELECT ops, read_bytes, write_bytes, latency"
#define BUSIEST " LIMIT 100"

/* An MDS reports its updates in bursts, as its journal commits, so that view has a moving average.
 */
const struct view VIEWS[VIEW_COUNT] = {
    {"processes", IO_VALUES ", errors FROM block GROUP BY comm, pid, device" BUSIEST},
    {"devices", IO_VALUES ", errors, latency_p99 FROM block GROUP BY device, volume" BUSIEST},
    {"images", IO_VALUES " FROM osd GROUP BY pool, rbd_image" BUSIEST},
    {"clients", IO_VALUES " FROM osd GROUP BY client_id" BUSIEST},
    {"folders", "SELECT ops, latency FROM mds GROUP BY top_dir SORT BY movingAverage(ops)" BUSIEST},
};

/* What Enter groups by next: who, doing what, to what. Each source has some of these. */
static const char *const DRILL_DOWN_ORDER[] = {
    "metadata_op_type", "client_id", "rados_op_type", "object_id", "dname", "comm", "op", "size",
    "device",           "pid",
};

bool view_parse(struct query *query, struct span text, struct error *error)
{
    const struct span word = span_trim(text);
    struct strlist names = {0};
    struct buf list = {0};

    for (size_t i = 0; i < VIEW_COUNT; i++)
        if (span_is_nocase(word, VIEWS[i].name))
            return query_parse(query, span_of(VIEWS[i].query), error);
    if (query_parse(query, text, error))
        return true;
    if (span_contains(word, " "))
        return false;
    for (size_t i = 0; i < VIEW_COUNT; i++)
        strlist_add(&names, VIEWS[i].name);
    strlist_join(&names, ", ", &list);
    error_add_context(error, "this is neither a view (%s) nor a valid query", buf_text(&list));
    buf_free(&list);
    strlist_free(&names);
    return false;
}

void view_move_sort(struct query *query, int step)
{
    const size_t count = query->value_count;
    size_t next = 0;

    for (size_t i = 0; i < count; i++)
        if (strcmp(query->values[i].name.text, query->sort.name.text) == 0)
            next = (step > 0 ? i + 1 : i + count - 1) % count;
    query->sort = query->values[next];
}

static bool is_fixed(const struct query *query, const struct attribute *attribute)
{
    for (size_t i = 0; i < query->condition_count; i++)
        if (query->conditions[i].attribute == attribute &&
            query->conditions[i].comparison == COMPARE_EQUAL)
            return true;
    return false;
}

static void group_by(struct query *query, const struct attribute *attribute)
{
    query->groups[0] = attribute;
    query->group_count = 1;
}

bool view_narrow(struct query *query, const struct row *row, struct error *error)
{
    for (size_t i = 0; i < query->group_count; i++)
        if (row->keys[i] != NULL && !is_fixed(query, query->groups[i]) &&
            !query_add_condition(query, query->groups[i], COMPARE_EQUAL, span_of(row->keys[i]),
                                 error))
            return false;
    for (size_t i = 0; i < COUNT_OF(DRILL_DOWN_ORDER); i++) {
        const struct attribute *next =
            source_attribute(query->source, span_of(DRILL_DOWN_ORDER[i]));
        if (next != NULL && !is_fixed(query, next)) {
            group_by(query, next);
            return true;
        }
    }
    return fail(error, "there is nothing more to tell this row's operations apart by");
}

void view_regroup(struct query *query)
{
    struct strlist names = {0};
    size_t start = 0;

    source_list_attributes(query->source, &names);
    for (size_t i = 0; query->group_count == 1 && i < names.count; i++)
        if (strcmp(names.items[i], query->groups[0]->name) == 0)
            start = i + 1;
    for (size_t i = 0; i < names.count; i++) {
        const struct attribute *next =
            source_attribute(query->source, span_of(names.items[(start + i) % names.count]));
        if (source_can_group_by(query->source, next) && !is_fixed(query, next)) {
            group_by(query, next);
            break;
        }
    }
    strlist_free(&names);
}
