#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    SMALLEST_CAPACITY = 64
};

void buf_grow(struct buf *buf, size_t extra)
{
    const size_t needed = MAX(buf->length + extra + 1, SMALLEST_CAPACITY);

    buf->capacity = MAX(needed, buf->capacity + buf->capacity / 2);
    buf->data = xrealloc(buf->data, buf->capacity, 1);
}

void buf_format(struct buf *buf, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    buf_add(buf, check_alloc(length < 0 ? NULL : text), (size_t)length);
    free(text);
}

const char *buf_text(struct buf *buf)
{
    *buf_room(buf, 0) = '\0';
    return buf->data;
}

char *buf_release(struct buf *buf)
{
    buf_text(buf);
    char *text = buf->data;
    *buf = (struct buf){0};
    return text;
}

void buf_drop(struct buf *buf, size_t length)
{
    if (length == 0)
        return;
    buf->length -= length;
    memmove(buf->data, buf->data + length, buf->length);
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
