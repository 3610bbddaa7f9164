/* Where JSON comes from: a URL, a program or a file. */
#pragma once

#include "base/process/subprocess.h"
#include "collectors/json/document.h"
#include "http/client.h"
#include "pipeline/timed_read.h"

/* Valid during the callback only. */
struct json_result {
    const struct json_node
        *documents;              /* an array, or NULL if not JSON; may be set on failure too */
    const struct error *failure; /* NULL if all went well */
    bool interrupted;            /* the server was unreachable, or closed the connection */
};

struct json_source {
    /* Set by the owner, in a zeroed one. Its `url`, `argv` or `file` says which kind it is. */
    const struct http_target *target; /* its timeout also applies to a program or a file */
    struct http_client *client;
    const char *url;
    const char *token_prefix;
    bool follows_redirects;
    char *const *argv;
    const char *file;
    size_t size_limit;
    void (*on_read)(struct json_source *source, const struct json_result *result);

    struct http_call *call;
    struct subprocess *program;
    struct timed_read reader;
};

/* Reads it once. `on_read` may be called before this returns. */
void json_source_read(struct json_source *source);

/* Cancels any read in progress, with no callback. */
void json_source_cancel(struct json_source *source);
