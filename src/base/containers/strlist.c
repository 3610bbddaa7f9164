#include "base/containers/strlist.h"

#include "base/text.h"

void strlist_add(struct strlist *list, const char *text)
{
    strlist_add_span(list, span_of(text));
}

void strlist_add_span(struct strlist *list, struct span text)
{
    list->items = xgrow(list->items, list->count + 1, &list->capacity, sizeof *list->items);
    list->items[list->count++] = xstrndup(text.data, text.length);
    list->items[list->count] = NULL;
}

bool strlist_has(const struct strlist *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

bool strlist_matches(const struct strlist *patterns, const char *text)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (text_matches(patterns->items[i], text))
            return true;
    return false;
}

static int compare_items(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void strlist_sort(struct strlist *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_items);
}

void strlist_join(const struct strlist *list, const char *separator, struct buf *out)
{
    for (size_t i = 0; i < list->count; i++) {
        buf_add_text(out, i > 0 ? separator : "");
        buf_add_text(out, list->items[i]);
    }
}

void strlist_free(struct strlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strlist){0};
}
