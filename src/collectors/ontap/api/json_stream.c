#include "collectors/ontap/api/json_stream.h"

/* An unfinished token is scanned again with each piece, so a long one would take quadratic time. */
#define TOKEN_LIMIT (256 * KIB)

/* Brings the path up to date for a token, and passes on any but a key. */
static bool pass_on(struct json_stream *stream, enum token_kind kind, struct error *error)
{
    struct buf *path = &stream->path;
    size_t depth = stream->scanner.depth;

    if (kind == TOKEN_KEY) {
        path->length = stream->path_lengths[depth - 1];
        if (depth > 1)
            buf_add_char(path, '.');
        buf_add_span(path, stream->scanner.text);
        return true;
    }
    if (stream->is_complete)
        return fail(error, "malformed JSON: trailing garbage");
    if (kind == TOKEN_OBJECT || kind == TOKEN_ARRAY) {
        if (depth > JSON_STREAM_DEPTH)
            return fail(error, "the JSON is nested more than %d levels deep", JSON_STREAM_DEPTH);
        stream->path_lengths[--depth] = path->length;
    } else if (kind == TOKEN_OBJECT_END || kind == TOKEN_ARRAY_END) {
        path->length = stream->path_lengths[depth];
        stream->is_complete = depth == 0;
    }
    struct json_token token = {kind, depth, buf_span(path), stream->scanner.text};
    return stream->handler(&token, stream->owner, error);
}

bool json_stream_feed(struct json_stream *stream, struct span piece, bool is_last,
                      struct error *error)
{
    struct json_scanner *scanner = &stream->scanner;

    json_scanner_add(scanner, piece, is_last);
    for (enum token_kind kind; (kind = json_scanner_next(scanner, error)) != TOKEN_NONE;) {
        if (kind == TOKEN_ERROR)
            return fail_within(error, "malformed JSON at byte %zu", json_scanner_offset(scanner));
        if (!pass_on(stream, kind, error))
            return false;
    }
    if (scanner->input.length - scanner->at > TOKEN_LIMIT)
        return fail(error, "a JSON value is too large: over %zu KiB", TOKEN_LIMIT / KIB);
    return !is_last || stream->is_complete || fail(error, "malformed JSON: the reply is empty");
}

void json_stream_free(struct json_stream *stream)
{
    buf_free(&stream->scanner.input);
    buf_free(&stream->path);
}
