#include "base/containers/strlist.h"

#include "base/text.h"

static void add_owned(struct strlist *list, char *text)
{
    list->items = xgrow(list->items, list->count + 1, &list->capacity, sizeof *list->items);
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strlist_add(struct strlist *list, const char *text)
{
    add_owned(list, xstrdup(text));
}

void strlist_add_span(struct strlist *list, struct span text)
{
    add_owned(list, xstrndup(text.data, text.length));
}

void strlist_format(struct strlist *list, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_owned(list, xvformat(format, arguments));
    va_end(arguments);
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
