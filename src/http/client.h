/*
 * The HTTP client: libcurl's multi interface on the loop. Connections are kept open, TLS is always
 * verified, redirects are followed only on request, and the environment's proxy settings are not
 * used.
 */
#pragma once

#include "base/error.h"
#include "http/target.h"

struct http_client;
struct http_call;

enum http_outcome {
    HTTP_ANSWERED,
    HTTP_UNREACHABLE, /* the request never left: no address, no connection, or TLS failed */
    HTTP_TIMED_OUT,
    HTTP_BROKEN,    /* the reply is cut short or damaged, or its redirect cannot be followed */
    HTTP_TOO_LARGE, /* the reply passed `reply_limit`, or `on_data` refused more */
};

/* Valid during the callback only. */
struct http_reply {
    enum http_outcome outcome;
    int status;          /* 0 if none came; a failed call may have one too */
    struct span body;    /* as much as came within `reply_limit`, followed by a NUL */
    int64_t retry_after; /* the wait that the server asked for, or 0 */
    int64_t elapsed;
    int64_t server_time; /* the wall time in its Date header, or 0 */
    bool has_header;     /* the request's `detect_header` came with it */
    bool was_repeated;   /* with `on_sent`: an old connection broke, and the body was sent again */
    bool marks_end;      /* if not, the body ended with the connection, and may be cut */
    const char *content_type; /* "" if it has none */
    const char *summary;      /* what happened, in one printable line with no secret in it */
};

struct http_request {
    const struct http_target *target; /* must outlive the call */
    const char *url;                  /* NULL for the target's own; must have passed url_check */
    const char *token_prefix;         /* what stands before a token; NULL for "Bearer " */
    const char *const *headers;       /* NULL, or a list that ends in NULL */
    struct span body;                 /* POSTed unless `data` is NULL; must outlive the call */
    size_t reply_limit;
    bool accept_gzip;
    /*
     * For a GET, whose `headers` must then outlive the call. Once a redirect has led to another
     * server, the target's credentials, headers and client certificate are no longer sent.
     */
    bool follows_redirects;
    bool timeout_is_idle; /* the target's timeout bounds the time without progress, not the call */
    const char *detect_header; /* NULL, or the name of a header to look for in the reply */

    /*
     * Optional. Takes a 2xx reply's body piece by piece, in place of `body`. False ends the call.
     */
    bool (*on_data)(struct span piece, void *owner);
    /* Optional. Called when the last of `body` is about to go. It must not use the client. */
    void (*on_sent)(void *owner);
    /* Called once, never before http_start returns. The call is freed afterwards. */
    void (*on_done)(const struct http_reply *reply, void *owner);
    void *owner;
};

/* Sets up libcurl and TLS. Calling it before forking lets the children share those pages. */
void http_prepare(void);

struct http_client *http_client_new(void);

/* Frees a client that has no call under way. Not from a callback of its own. NULL is allowed. */
void http_client_free(struct http_client *client);

/* Starts a call. Any number may run at once. */
struct http_call *http_start(struct http_client *client, const struct http_request *request);

/* Ends and frees a call that is not done, with no callback. Not from `on_data`. NULL is allowed. */
void http_cancel(struct http_call *call);

/* Makes one call and runs the loop until its `on_done` has returned. For commands. */
void http_perform(struct http_client *client, const struct http_request *request);
