#include "base/mem.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"

enum {
    FIRST_CAPACITY = 8
};

void *check_alloc(void *pointer)
{
    if (pointer == NULL)
        log_fatal("out of memory");
    return pointer;
}

void *xcalloc(size_t count, size_t size)
{
    return check_alloc(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *items, size_t count, size_t size)
{
    return check_alloc(reallocarray(items, MAX(count, 1), size));
}

void *xgrow(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = MAX(FIRST_CAPACITY, count * 2);
    return xrealloc(items, *capacity, size);
}

char *xstrdup(const char *text)
{
    return check_alloc(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return check_alloc(strndup(text, length));
}

char *xvformat(const char *format, va_list arguments)
{
    char *text = NULL;

    return check_alloc(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xformat(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    return text;
}

void *mem_map_shared(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return memory != MAP_FAILED ? memory : NULL;
}

void mem_keep_heap(size_t large_block, size_t kept)
{
    mallopt(M_MMAP_THRESHOLD, (int)large_block);
    mallopt(M_TRIM_THRESHOLD, (int)kept);
}
