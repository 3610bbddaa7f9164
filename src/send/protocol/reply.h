/* What a reply to a write means in every protocol. */
#pragma once

#include "http/client.h"
#include "send/verdict.h"

enum {
    STATUS_ACCEPTED = 202,
    STATUS_NO_CONTENT = 204,
    STATUS_BAD_REQUEST = 400,
    STATUS_REQUEST_TIMEOUT = 408,
    STATUS_CONFLICT = 409,
    STATUS_REQUEST_TOO_LARGE = 413,
    STATUS_UNPROCESSABLE = 422,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_SERVER_ERROR = 500,
    STATUS_UNAVAILABLE = 503,
};

/* Classifies a failure of the connection or the server, or a refusal for size. False for others.
 */
bool reply_read_failure(const struct http_reply *reply, struct verdict *verdict);

/* The start of a server's message, up to where it may begin to quote the data that it was sent. */
struct span reply_own_words(struct span message);

/* Whether `text` has one of `phrases`, which end in NULL. */
bool reply_contains_any(struct span text, const char *const *phrases);
