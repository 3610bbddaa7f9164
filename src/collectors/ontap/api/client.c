#include "collectors/ontap/api/client.h"

#include "base/text.h"

static const char *const REST_HEADERS[] = {"Accept: application/json", NULL};
static const char *const ZAPI_HEADERS[] = {"Content-Type: text/xml", NULL};

static void on_turn(uv_timer_t *timer);

void filer_open(struct filer *filer, const struct http_target *target)
{
    struct span url = span_of(target->url);

    while (span_strip_suffix(&url, "/"))
        continue;
    filer->target = target;
    filer->url = xstrndup(url.data, url.length);
    filer->client = http_client_new();
    filer->timer = loop_timer(filer);
}

/* The reader's fault quotes the system, which may quote the request. */
static bool read_answer(const struct filer *filer, const struct http_reply *reply,
                        struct ontap_fault *fault)
{
    const struct ontap_reply answer = {reply->status, reply->body, clock_mono()};
    struct buf quotation = {0};

    if (filer->inquiry->exchange->read(filer->inquiry, &answer, fault))
        return true;
    http_add_quotation(&quotation, filer->target, filer->url, span_of(fault->error.text));
    error_set(&fault->error, 0, "%s", buf_text(&quotation));
    buf_free(&quotation);
    return false;
}

static bool read_reply(const struct filer *filer, const struct http_reply *reply,
                       struct ontap_fault *fault)
{
    if (reply->status == 401 && reply->outcome != HTTP_ANSWERED)
        return fail_as(fault, FAULT_UNAUTHORIZED, "%s", reply->summary);
    switch (reply->outcome) {
    case HTTP_ANSWERED:
        return read_answer(filer, reply, fault);
    case HTTP_UNREACHABLE:
        return fail_as(fault, FAULT_UNREACHABLE, "%s", reply->summary);
    case HTTP_TIMED_OUT:
        return fail_as(fault, FAULT_BUSY, "%s", reply->summary);
    case HTTP_TOO_LARGE:
        return fail_as(fault, FAULT_BUSY, "the reply is too large: over %s",
                       text_rough_size(ONTAP_REPLY_LIMIT).text);
    default:
        return fail_as(fault, FAULT_BAD_REPLY, "%s", reply->summary);
    }
}

static void on_reply(const struct http_reply *reply, void *owner)
{
    struct filer *filer = owner;
    struct ontap_fault fault = {0};

    filer->call = NULL;
    if (read_reply(filer, reply, &fault))
        loop_after(filer->timer, 0, on_turn);
    else
        filer->on_done(&fault, filer->owner);
}

static void on_turn(uv_timer_t *timer)
{
    struct filer *filer = timer->data;
    struct inquiry *inquiry = filer->inquiry;
    struct ontap_request *request = &filer->request;

    request->path.length = 0;
    request->body.length = 0;
    if (inquiry->finished || !inquiry->exchange->ask(inquiry, request)) {
        filer->on_done(NULL, filer->owner);
        return;
    }
    const bool posts = request->body.length > 0;
    char *url = xformat("%s%s", filer->url, buf_text(&request->path));
    const struct http_request call = {
        .target = filer->target,
        .url = url,
        .headers = posts ? ZAPI_HEADERS : REST_HEADERS,
        .body = posts ? buf_span(&request->body) : (struct span){0},
        .reply_limit = ONTAP_REPLY_LIMIT,
        .accept_gzip = true,
        .on_done = on_reply,
        .owner = filer,
    };
    filer->call = http_start(filer->client, &call);
    free(url);
}

void filer_inquire(struct filer *filer, struct inquiry *inquiry, filer_callback *on_done,
                   void *owner)
{
    inquiry->url = filer->url;
    inquiry->timeout = filer->target->timeout;
    filer->inquiry = inquiry;
    filer->on_done = on_done;
    filer->owner = owner;
    loop_after(filer->timer, 0, on_turn);
}

void filer_close(struct filer *filer)
{
    http_cancel(filer->call);
    http_client_free(filer->client);
    loop_close(filer->timer);
    buf_free(&filer->request.path);
    buf_free(&filer->request.body);
    free(filer->url);
}
