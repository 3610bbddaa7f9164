#include "collectors/ontap/api/json_stream.h"

#include <yajl/yajl_parse.h>

#include "base/buf.h"

/* yajl scans an unfinished token again with each piece, so a long one would take quadratic time. */
#define TOKEN_LIMIT (256 * KIB)

enum {
    DEPTH_LIMIT = 64
};

struct json_stream {
    yajl_handle parser;
    json_token_handler *handler;
    void *owner;
    struct error *error; /* of the call under way */
    bool has_escapes;    /* in any piece so far. Only an escape can stand for a NUL */

    struct buf path;
    size_t path_lengths[DEPTH_LIMIT]; /* of each open object or array */
    size_t depth;
    size_t offset;       /* the bytes in earlier pieces */
    size_t token_offset; /* that of the piece which held the last token */
};

static inline int emit(struct json_stream *stream, enum token_kind kind, struct span text)
{
    struct json_token token = {kind, stream->depth, buf_span(&stream->path), text};

    stream->token_offset = stream->offset;
    return stream->handler(&token, stream->owner, stream->error);
}

static int on_null(void *stream)
{
    return emit(stream, TOKEN_NULL, span_of(""));
}

static int on_boolean(void *stream, int value)
{
    return emit(stream, TOKEN_BOOLEAN, span_of(value ? "true" : "false"));
}

/* Numbers stay text: counters take all of 64 bits, which yajl's integers do not have. */
static int on_number(void *stream, const char *text, size_t length)
{
    return emit(stream, TOKEN_NUMBER, (struct span){text, length});
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    struct json_stream *stream = context;

    if (stream->has_escapes && memchr(text, '\0', length) != NULL)
        return fail(stream->error, "malformed JSON: a string holds a NUL character");
    return emit(stream, TOKEN_STRING, (struct span){(const char *)text, length});
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    struct json_stream *stream = context;

    stream->path.length = stream->path_lengths[stream->depth - 1];
    if (stream->depth > 1)
        buf_add_char(&stream->path, '.');
    buf_add(&stream->path, key, length);
    return true;
}

static int open_container(struct json_stream *stream, enum token_kind kind)
{
    if (stream->depth == DEPTH_LIMIT)
        return fail(stream->error, "the JSON is nested more than %d levels deep", DEPTH_LIMIT);
    const int ok = emit(stream, kind, span_of(""));
    stream->path_lengths[stream->depth++] = stream->path.length;
    return ok;
}

static int close_container(struct json_stream *stream, enum token_kind kind)
{
    stream->path.length = stream->path_lengths[--stream->depth];
    return emit(stream, kind, span_of(""));
}

static int on_object(void *stream)
{
    return open_container(stream, TOKEN_OBJECT);
}

static int on_object_end(void *stream)
{
    return close_container(stream, TOKEN_OBJECT_END);
}

static int on_array(void *stream)
{
    return open_container(stream, TOKEN_ARRAY);
}

static int on_array_end(void *stream)
{
    return close_container(stream, TOKEN_ARRAY_END);
}

static const yajl_callbacks CALLBACKS = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_object_end,
    .yajl_start_array = on_array,
    .yajl_end_array = on_array_end,
};

struct json_stream *json_stream_new(json_token_handler *handler, void *owner)
{
    struct json_stream *stream = xcalloc(1, sizeof *stream);

    stream->parser = check_alloc(yajl_alloc(&CALLBACKS, NULL, stream));
    stream->handler = handler;
    stream->owner = owner;
    return stream;
}

/* A cancelled parse has its error set already, by the callback that cancelled it. */
static bool check_status(const struct json_stream *stream, yajl_status status, size_t offset)
{
    if (status != yajl_status_error)
        return status == yajl_status_ok;
    unsigned char *message = check_alloc(yajl_get_error(stream->parser, 0, NULL, 0));
    error_set(stream->error, 0, "malformed JSON at byte %zu: %.*s", offset,
              SPAN_ARGS(span_trim(span_of((const char *)message))));
    yajl_free_error(stream->parser, message);
    return false;
}

bool json_stream_feed(struct json_stream *stream, struct span piece, struct error *error)
{
    stream->error = error;
    stream->has_escapes = stream->has_escapes || memchr(piece.data, '\\', piece.length) != NULL;
    const yajl_status status =
        yajl_parse(stream->parser, (const unsigned char *)piece.data, piece.length);

    if (!check_status(stream, status, stream->offset + yajl_get_bytes_consumed(stream->parser)))
        return false;
    if (stream->offset - stream->token_offset > TOKEN_LIMIT)
        return fail(error, "a JSON value is too large: over %zu KiB", TOKEN_LIMIT / KIB);
    stream->offset += piece.length;
    return true;
}

bool json_stream_finish(struct json_stream *stream, struct error *error)
{
    stream->error = error;
    return check_status(stream, yajl_complete_parse(stream->parser), stream->offset);
}

void json_stream_free(struct json_stream *stream)
{
    if (stream == NULL)
        return;
    yajl_free(stream->parser);
    buf_free(&stream->path);
    free(stream);
}
