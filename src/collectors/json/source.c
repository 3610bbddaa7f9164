#include "collectors/json/source.h"

#include "base/file.h"
#include "base/json_build.h"
#include "base/json_read.h"

/* jansson goes on to quote the text, and a server's text may quote a secret. */
static void describe_syntax_error(const json_error_t *problem, struct span before,
                                  struct error *error)
{
    const char *quotation = strstr(problem->text, " near '");
    int line = problem->line;

    for (size_t i = 0; i < before.length; i++)
        line += before.data[i] == '\n' ? 1 : 0;
    error_set(
        error, 0, "not JSON: line %d: %.*s", line,
        (int)(quotation != NULL ? (size_t)(quotation - problem->text) : strlen(problem->text)),
        problem->text);
}

json_t *json_source_parse(struct span text, struct error *error)
{
    json_t *documents = check_alloc(json_array());
    json_error_t problem;

    span_strip_bom(&text);
    for (struct span rest = span_trim(text); rest.length > 0;) {
        json_t *document = json_parse_span(rest, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &problem);
        if (document == NULL) {
            describe_syntax_error(&problem, span_between(text.data, rest.data), error);
            json_decref(documents);
            return NULL;
        }
        json_append_new(documents, document);
        rest = span_trim(span_after(rest, (size_t)problem.position));
    }
    return documents;
}

static void deliver(struct json_source *source, struct span text, struct json_result result)
{
    struct error error;

    result.documents = json_source_parse(text, &error);
    if (result.documents == NULL && result.failure == NULL)
        result.failure = &error;
    source->on_read(source, &result);
    json_decref(result.documents);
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

static void read_file(struct json_source *source)
{
    struct buf text = {0};
    struct error failure;
    const bool ok = file_read(AT_FDCWD, source->file, source->size_limit, &text, &failure);

    deliver(source, ok ? buf_span(&text) : span_of(""),
            (struct json_result){.failure = ok ? NULL : &failure});
    buf_free(&text);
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
    source->call = NULL;
    source->program = NULL;
}
