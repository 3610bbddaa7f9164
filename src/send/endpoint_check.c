#include "send/endpoint_check.h"

#include "send/protocol/protocol.h"

struct endpoint_check {
    struct protocol_session session;
    struct request_body body;
    bool passed;
    struct error *error;
};

/* The first row that fits applies. */
static const struct {
    int status;
    const char *phrase;
    const char *meaning; /* NULL if all is well */
} MEANINGS[] = {
    /* InfluxDB 2 and 3 come to these last. */
    {400, "requires points", NULL},
    {400, "was empty", NULL},
    {400, "unacceptable content-encoding", NULL},
    {415, "the only Content-Encoding is gzip", NULL}, /* likewise a statspool relay */
    {400, "database is required", "the URL names no database: add ?db=NAME"},
    {400, "unsupported path", "this server has no such path"},
    {401, "", "the user name, password or token is wrong or missing"},
    {403, "", "this user may not write there"},
    {404, "database not found", "the database does not exist: see \"statspool db init\""},
    {404, "enable-remote-write-receiver",
     "Prometheus must run with --web.enable-remote-write-receiver"},
    {404, "bucket", "the bucket does not exist"},
    {404, "organization", "the organization does not exist"},
    {404, "", "this server has no such path"},
    {500, "retention policy not found",
     "the retention policy does not exist: see \"statspool db init\""},
    {0, "", "it does not answer"},
};

static const char *meaning_of(const struct http_reply *reply, const struct verdict *verdict)
{
    if (verdict->action == ACTION_DONE)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(MEANINGS); i++)
        if (MEANINGS[i].status == reply->status && span_contains(reply->body, MEANINGS[i].phrase))
            return MEANINGS[i].meaning;
    return verdict->state == QUEUE_OVERLOADED ? "it is failing or overloaded"
                                              : "it does not answer as a database does";
}

static void on_reply(const struct http_reply *reply, void *owner)
{
    struct endpoint_check *test = owner;
    struct verdict verdict =
        test->session.protocol->classify(&test->session, &test->body, reply, clock_mono());
    const char *meaning = meaning_of(reply, &verdict);

    test->passed = meaning == NULL || fail(test->error, "%s (%s)", meaning, reply->summary);
    verdict_free(&verdict);
}

bool endpoint_check(struct http_client *client, const struct endpoint *endpoint, enum stream stream,
                    struct error *error)
{
    struct endpoint_check test = {.error = error};

    protocol_session_open(&test.session, endpoint, stream);
    test.session.protocol->encode_check(&test.body);
    struct http_request request = test.session.protocol->describe(&test.session, &test.body);
    request.on_done = on_reply;
    request.owner = &test;
    http_perform(client, &request);
    buf_free(&test.body.storage);
    protocol_session_close(&test.session);
    return test.passed;
}
