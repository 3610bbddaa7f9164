/* The predefined views of `top`, and the changes that its keys make to a query. */
#pragma once

#include "probe/result/result.h"

struct view {
    const char *name;
    const char *query;
};

enum {
    VIEW_COUNT = 5,
};

/* The first is the default. */
extern const struct view VIEWS[VIEW_COUNT];

/* Reads the name of a view, or a query. After a failure there is nothing to free. */
bool view_parse(struct query *query, struct span text, struct error *error);

/* Sorts by the selected value that is `step`, 1 or -1, along from the present one. */
void view_move_sort(struct query *query, int step);

/* Keeps only the events of one of its rows, and groups those by what tells them apart next. */
bool view_narrow(struct query *query, const struct row *row, struct error *error);

/* Groups by the source's next attribute that no condition has fixed. */
void view_regroup(struct query *query);
