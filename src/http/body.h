/*
 * Decodes a reply's body, and finds out whether it is complete. libcurl is not asked to do that: it
 * takes a gzip stream that is cut for a complete one, and refuses a second member.
 */
#pragma once

#include <zlib.h>

#include "base/span.h"

enum body_encoding {
    BODY_PLAIN,
    BODY_DEFLATED, /* gzip members, or zlib's format */
    BODY_UNKNOWN,
};

struct http_body {
    /* Set by the owner, in a zeroed one. */
    bool decodes;                                    /* Content-Encoding is to be undone */
    bool (*on_text)(struct span piece, void *owner); /* false refuses more */
    void *owner;

    const char *problem; /* what is wrong with the reply, or NULL */
    bool marks_end;      /* by a length, chunks or gzip, and not only by closing the connection */

    bool has_all_headers;
    enum body_encoding encoding;
    z_stream *stream;
    bool ends_member; /* the input so far ends with a complete member */
};

/* Takes each line of the headers, including the status line and the empty last one. */
void http_body_add_header(struct http_body *body, struct span line);

/* Takes the next bytes as they were sent. False if `on_text` refuses, or with `problem` set. */
bool http_body_add(struct http_body *body, struct span piece);

/* Ends a reply that libcurl found no fault with. False, with `problem` set, if it is incomplete. */
bool http_body_end(struct http_body *body, int status);

void http_body_free(struct http_body *body);
