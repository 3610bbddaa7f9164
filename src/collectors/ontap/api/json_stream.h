/*
 * A JSON parser that takes a document piece by piece and keeps none of it. It passes on each token
 * with its dotted path, such as "records.svm.name". An array adds nothing to the path of its items.
 */
#pragma once

#include "base/codec/json_scanner.h"

enum {
    JSON_STREAM_DEPTH = 64
};

/* Valid during the handler's call only. */
struct json_token {
    enum token_kind kind; /* a value, or the end of one */
    size_t depth;         /* the number of objects and arrays around it */
    struct span path;
    struct span text; /* of a string, number or boolean; otherwise empty. It holds no NUL */
};

/* Handles one token, which it may change. False, with the error set, stops the parser. */
typedef bool json_token_handler(struct json_token *token, void *owner, struct error *error);

/* Set the first two members of a zeroed one. */
struct json_stream {
    json_token_handler *handler;
    void *owner;

    struct json_scanner scanner;
    struct buf path;
    size_t path_lengths[JSON_STREAM_DEPTH]; /* of each open object or array */
    bool is_complete;
};

/* Parses the next piece of one document. After a failure the stream can only be freed. */
bool json_stream_feed(struct json_stream *stream, struct span piece, bool is_last,
                      struct error *error);

void json_stream_free(struct json_stream *stream);

/* Whether a token is a string, number, boolean or null. */
static inline bool token_is_scalar(const struct json_token *token)
{
    return token->kind <= TOKEN_NULL;
}
