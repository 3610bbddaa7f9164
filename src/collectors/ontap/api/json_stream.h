/*
 * A JSON parser that takes a document piece by piece and keeps none of it. It passes on each token
 * with its dotted path, such as "records.svm.name". An array adds nothing to the path of its items.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"

enum token_kind {
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_BOOLEAN,
    TOKEN_NULL,
    TOKEN_OBJECT,
    TOKEN_OBJECT_END,
    TOKEN_ARRAY,
    TOKEN_ARRAY_END,
};

/* Valid during the handler's call only. */
struct json_token {
    enum token_kind kind;
    size_t depth; /* the number of objects and arrays around it */
    struct span path;
    struct span text; /* of a string, number or boolean; otherwise empty. It holds no NUL */
};

/* Handles one token, which it may change. False, with the error set, stops the parser. */
typedef bool json_token_handler(struct json_token *token, void *owner, struct error *error);

struct json_stream;

struct json_stream *json_stream_new(json_token_handler *handler, void *owner);

/* Parses the next piece. After a failure the stream can only be freed. */
bool json_stream_feed(struct json_stream *stream, struct span piece, struct error *error);

/* Fails unless the pieces so far make one complete document. */
bool json_stream_finish(struct json_stream *stream, struct error *error);

/* NULL is allowed. */
void json_stream_free(struct json_stream *stream);

/* Whether a token is a string, number, boolean or null. */
static inline bool token_is_scalar(const struct json_token *token)
{
    return token->kind <= TOKEN_NULL;
}
