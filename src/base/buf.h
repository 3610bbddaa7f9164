/* A growable byte buffer. A zeroed one is empty. */
#pragma once

#include <string.h>

#include "base/mem.h"
#include "base/span.h"

struct buf {
    char *data;
    size_t length;
    size_t capacity;
};

/* Makes room for `extra` more bytes and a NUL. Prefer buf_room. */
void buf_grow(struct buf *buf, size_t extra);

/* Where `extra` more bytes and a NUL may be written. The caller then raises `length`. */
static inline char *buf_room(struct buf *buf, size_t extra)
{
    if (buf->data == NULL || buf->capacity - buf->length <= extra)
        buf_grow(buf, extra);
    return buf->data + buf->length;
}

/* Appends bytes. */
static inline void buf_add(struct buf *buf, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    memcpy(buf_room(buf, length), bytes, length);
    buf->length += length;
}

static inline void buf_add_char(struct buf *buf, char byte)
{
    buf_add(buf, &byte, 1);
}

static inline void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

static inline void buf_add_span(struct buf *buf, struct span span)
{
    buf_add(buf, span.data, span.length);
}

/* The contents, valid until the buffer changes. */
static inline struct span buf_span(const struct buf *buf)
{
    return (struct span){buf->data != NULL ? buf->data : "", buf->length};
}

/* Appends formatted text. */
void buf_format(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);

/* The contents as a C string, valid until the buffer changes. */
const char *buf_text(struct buf *buf);

/* The contents as a C string that the caller frees. The buffer is left empty. */
char *buf_release(struct buf *buf);

/* Removes the first `length` bytes. */
void buf_drop(struct buf *buf, size_t length);

/* Frees the memory and leaves the buffer empty. */
void buf_free(struct buf *buf);
