/* Memory. Allocation succeeds or ends the process; the supervisor then starts a fresh one. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Returns `pointer`, the result of some library's allocation, or ends the process if it is NULL. */
void *check_alloc(void *pointer) __attribute__((returns_nonnull));

/* Zeroed room for `count` items. The caller frees the result, here and below. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* Resizes `items`, which may be NULL, to `count` items. */
void *xrealloc(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Returns `items` with room for one more than `count`, and updates `capacity`. */
void *xgrow(void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

/* A copy of `text`, or of its first `length` bytes. */
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));

/* A newly allocated, formatted string. */
char *xformat(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *xvformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* Zeroed memory shared with the children forked later, or NULL. Only used pages are allocated. */
void *mem_map_shared(size_t size);

/* Enough for a process that goes through large buffers all the time. */
#define AMPLE_HEAP (16 * MIB)

/*
 * Spares a process from faulting in the pages of its buffers anew each time. Blocks smaller than
 * `large_block` then come from the heap, and free space at its top is returned to the system only
 * by malloc_trim, or once it is more than `kept`.
 */
void mem_keep_heap(size_t large_block, size_t kept);
