#include "probe/result/result.h"

#include <math.h>

struct row *result_add_row(struct result *result)
{
    result->rows = xgrow(result->rows, result->count, &result->capacity, sizeof *result->rows);
    result->rows[result->count] = (struct row){0};
    return &result->rows[result->count++];
}

double result_value(const struct result *result, const struct row *row, const struct value *value)
{
    return value_of(value, &row->counters, row->histogram, result->duration);
}

double result_rank(const struct result *result, const struct row *row)
{
    const struct query *query = &result->query;
    const double rank = query->moving ? row->average : result_value(result, row, &query->sort);

    return isnan(rank) ? -1 : rank;
}

/* Ties go by key, so that rows hold still from one result to the next. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct result *result = context;
    const struct row *first = left;
    const struct row *second = right;
    const double first_rank = result_rank(result, first);
    const double second_rank = result_rank(result, second);
    int order = (first_rank < second_rank) - (first_rank > second_rank);

    for (size_t i = 0; order == 0 && i < result->query.group_count; i++) {
        if (first->keys[i] != NULL && second->keys[i] != NULL)
            order = strverscmp(first->keys[i], second->keys[i]);
        else
            order = (first->keys[i] == NULL) - (second->keys[i] == NULL);
    }
    return order;
}

void result_truncate(struct result *result, size_t count)
{
    while (result->count > count) {
        struct row *row = &result->rows[--result->count];
        for (size_t i = 0; i < QUERY_GROUPS; i++)
            free(row->keys[i]);
        free(row->histogram);
    }
}

void result_sort(struct result *result)
{
    if (result->count > 0)
        qsort_r(result->rows, result->count, sizeof *result->rows, compare_rows, result);
    if (result->query.limit > 0)
        result_truncate(result, (size_t)MIN(result->query.limit, result->count));
}

const char *result_error_value(const struct query *query)
{
    if (value_is_total(&query->sort))
        return query->sort.name.text;
    return query->sort.kind == VALUE_BANDWIDTH ? "bytes" : "ops";
}

void result_free(struct result *result)
{
    result_truncate(result, 0);
    free(result->rows);
    strlist_free(&result->notes);
    stuck_list_free(&result->stuck);
    query_free(&result->query);
    *result = (struct result){0};
}
