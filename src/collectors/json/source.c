#include "collectors/json/source.h"

static void deliver(struct json_source *source, struct span text, struct json_result result)
{
    struct json_tree tree;
    struct error error;

    if (json_tree_parse(&tree, text, source->size_limit, &error))
        result.documents = &tree.documents;
    else if (result.failure == NULL)
        result.failure = &error;
    source->on_read(source, &result);
    json_tree_free(&tree);
}

static void on_reply(const struct http_reply *reply, void *owner)
{
    struct json_source *source = owner;
    const bool ok = reply->outcome == HTTP_ANSWERED && reply->status / 100 == 2;
    struct error failure;

    source->call = NULL;
    error_set(&failure, 0, "%s", reply->summary);
    deliver(source, reply->outcome == HTTP_ANSWERED ? reply->body : span_of(""),
            (struct json_result){
                .failure = ok ? NULL : &failure,
                .interrupted = reply->outcome == HTTP_UNREACHABLE || reply->outcome == HTTP_BROKEN,
            });
}

static void on_program_done(const struct subprocess_result *result, void *owner)
{
    struct json_source *source = owner;
    struct error failure;

    source->program = NULL;
    subprocess_describe(result, &failure);
    deliver(source, result->output, (struct json_result){.failure = result->ok ? NULL : &failure});
}

static void on_file_read(struct timed_read *reader, const struct timed_read_result *result)
{
    deliver(CONTAINER_OF(reader, struct json_source, reader),
            result->count > 0 ? buf_span(&result->files[0].text) : span_of(""),
            (struct json_result){.failure = result->failure});
}

static void read_file(struct json_source *source)
{
    source->reader.path = source->file;
    source->reader.size_limit = source->size_limit;
    source->reader.timeout = source->target->timeout;
    source->reader.on_read = on_file_read;
    timed_read_start(&source->reader);
}

void json_source_read(struct json_source *source)
{
    static const char *const HEADERS[] = {"Accept: application/json", NULL};
    const struct http_request request = {
        .target = source->target,
        .url = source->url,
        .token_prefix = source->token_prefix,
        .headers = HEADERS,
        .reply_limit = source->size_limit,
        .accept_gzip = true,
        .follows_redirects = source->follows_redirects,
        .on_done = on_reply,
        .owner = source,
    };
    const struct subprocess_options run = {
        .argv = source->argv,
        .deadline = source->target->timeout,
        .output_limit = source->size_limit,
        .on_done = on_program_done,
        .owner = source,
    };

    if (source->url != NULL)
        source->call = http_start(source->client, &request);
    else if (source->argv != NULL)
        source->program = subprocess_start(&run);
    else
        read_file(source);
}

void json_source_cancel(struct json_source *source)
{
    http_cancel(source->call);
    subprocess_cancel(source->program);
    timed_read_stop(&source->reader);
    source->call = NULL;
    source->program = NULL;
}
