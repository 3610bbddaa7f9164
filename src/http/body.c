#include "http/body.h"

#include "base/log.h"

enum {
    PIECE_SIZE = 32768,
    GZIP_OR_ZLIB = MAX_WBITS + 32, /* for inflateInit2 */
    STATUS_OK = 200,
    STATUS_PARTIAL_CONTENT = 206,
};

static void check_zlib(int result)
{
    if (result != Z_OK)
        log_fatal("cannot inflate: zlib error %d", result);
}

static void add_encodings(struct http_body *body, struct span list)
{
    for (struct span name; span_next(&list, ',', &name);) {
        name = span_trim(name);
        if (name.length == 0 || span_is_nocase(name, "identity"))
            continue;
        const bool is_known = span_is_nocase(name, "gzip") || span_is_nocase(name, "x-gzip") ||
                              span_is_nocase(name, "deflate");
        body->encoding = is_known && body->encoding == BODY_PLAIN ? BODY_DEFLATED : BODY_UNKNOWN;
        body->marks_end = true;
    }
}

void http_body_add_header(struct http_body *body, struct span line)
{
    struct span name;

    /* A proxy's answer to CONNECT, or a 100 Continue, may have come first. */
    if (span_strip_prefix(&line, "HTTP/")) {
        body->has_all_headers = false;
        body->marks_end = false;
        body->encoding = BODY_PLAIN;
    } else if (span_trim(line).length == 0) {
        body->has_all_headers = true;
    } else if (!body->has_all_headers && span_next(&line, ':', &name)) {
        if (span_is_nocase(name, "Content-Length") || span_is_nocase(name, "Transfer-Encoding"))
            body->marks_end = true;
        else if (span_is_nocase(name, "Content-Encoding") && body->decodes)
            add_encodings(body, line);
    }
}

static bool inflate_piece(struct http_body *body, struct span piece)
{
    z_stream *stream = body->stream;
    char text[PIECE_SIZE];

    stream->next_in = (Bytef *)piece.data;
    stream->avail_in = (uInt)piece.length;
    do {
        if (body->ends_member)
            check_zlib(inflateReset(stream));
        stream->next_out = (Bytef *)text;
        stream->avail_out = sizeof text;
        const int result = inflate(stream, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
            body->problem = "the reply's gzip data is damaged";
            return false;
        }
        body->ends_member = result == Z_STREAM_END;
        const struct span made = {text, sizeof text - stream->avail_out};
        if (made.length > 0 && !body->on_text(made, body->owner))
            return false;
    } while (stream->avail_in > 0 || (stream->avail_out == 0 && !body->ends_member));
    return true;
}

bool http_body_add(struct http_body *body, struct span piece)
{
    if (piece.length == 0)
        return true;
    if (body->encoding == BODY_PLAIN)
        return body->on_text(piece, body->owner);
    if (body->encoding == BODY_UNKNOWN) {
        body->problem = "the reply's Content-Encoding is not gzip";
        return false;
    }
    if (body->stream == NULL) {
        body->stream = xcalloc(1, sizeof *body->stream);
        check_zlib(inflateInit2(body->stream, GZIP_OR_ZLIB));
    }
    return inflate_piece(body, piece);
}

bool http_body_end(struct http_body *body, int status)
{
    /* Servers also put Content-Encoding on errors and 204s that have no body. */
    const bool is_deflated =
        body->encoding == BODY_DEFLATED && (body->stream != NULL || status == STATUS_OK);

    if (!body->has_all_headers)
        body->problem = "the reply is cut short in its headers";
    else if (is_deflated && !body->ends_member)
        body->problem = "the reply's gzip data is cut short";
    else if (status == STATUS_PARTIAL_CONTENT)
        body->problem = "the reply is only a part of the whole";
    return body->problem == NULL;
}

void http_body_free(struct http_body *body)
{
    if (body->stream != NULL)
        check_zlib(inflateEnd(body->stream));
    free(body->stream);
    body->stream = NULL;
}
