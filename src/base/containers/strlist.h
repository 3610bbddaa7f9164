/* A list that owns its strings. A zeroed one is empty. */
#pragma once

#include "base/buf.h"

struct strlist {
    char **items; /* followed by NULL unless the list is empty, so that it can be an argv */
    size_t count;
    size_t capacity;
};

/* Appends a copy. */
void strlist_add(struct strlist *list, const char *text);
void strlist_add_span(struct strlist *list, struct span text);
void strlist_format(struct strlist *list, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether an item equals `text`. */
bool strlist_has(const struct strlist *list, const char *text);

/* Whether an item is a pattern that matches `text`, as in text_matches. */
bool strlist_matches(const struct strlist *patterns, const char *text);

/* Sorts by bytes. */
void strlist_sort(struct strlist *list);

/* Appends the items to `out`, with `separator` between them. */
void strlist_join(const struct strlist *list, const char *separator, struct buf *out);

/* Frees the items and leaves the list empty. */
void strlist_free(struct strlist *list);
