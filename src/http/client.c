#include "http/client.h"

#include <curl/curl.h>

#include "base/log.h"
#include "base/loop.h"

#define CONNECT_TIMEOUT (10 * SECOND)

struct http_client {
    CURLM *multi;
    uv_timer_t *timer;
};

struct http_call {
    struct http_client *client;
    struct http_request request;
    char *url;
    CURL *easy;
    struct curl_slist *headers;
    struct buf body;
    bool too_large;
    int64_t started;
    bool *done;
    char problem[CURL_ERROR_SIZE];
};

/* What the loop's handle for a socket needs to know. */
struct socket_watch {
    struct http_client *client;
    curl_socket_t socket;
    uv_poll_t *poll;
};

static void must(CURLcode code)
{
    if (code != CURLE_OK)
        log_fatal("libcurl: %s", curl_easy_strerror(code));
}

static void must_multi(CURLMcode code)
{
    if (code != CURLM_OK)
        log_fatal("libcurl: %s", curl_multi_strerror(code));
}

void http_prepare(void)
{
    static bool prepared;

    if (!prepared)
        must(curl_global_init(CURL_GLOBAL_DEFAULT));
    prepared = true;
}

static int status_of(const struct http_call *call)
{
    long status = 0;

    must(curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status));
    return (int)status;
}

static enum http_outcome outcome_of(const struct http_call *call, CURLcode code)
{
    long request_size = 0;

    must(curl_easy_getinfo(call->easy, CURLINFO_REQUEST_SIZE, &request_size));
    if (call->too_large)
        return HTTP_TOO_LARGE;
    if (code == CURLE_OK)
        return HTTP_ANSWERED;
    if (request_size == 0 || code == CURLE_COULDNT_CONNECT ||
        code == CURLE_PEER_FAILED_VERIFICATION)
        return HTTP_UNREACHABLE;
    return code == CURLE_OPERATION_TIMEDOUT ? HTTP_TIMED_OUT : HTTP_BROKEN;
}

static void summarize(const struct http_call *call, const struct http_reply *reply, CURLcode code,
                      struct buf *out)
{
    const struct http_target *target = call->request.target;
    const bool succeeded = reply->status / 100 == 2;

    if (reply->status != 0)
        buf_format(out, "HTTP %d", reply->status);
    if (reply->outcome == HTTP_TOO_LARGE && succeeded) {
        buf_add_text(out, ": the reply is too large");
    } else if (code != CURLE_OK && (succeeded || reply->body.length == 0)) {
        buf_add_text(out, reply->status != 0 ? ": " : "");
        http_add_quotation(
            out, target, call->url,
            span_of(call->problem[0] != '\0' ? call->problem : curl_easy_strerror(code)));
    } else if (span_trim(reply->body).length > 0) {
        buf_add_text(out, ": ");
        http_add_quotation(out, target, call->url, reply->body);
    }
}

static void free_call(struct http_call *call)
{
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->headers);
    buf_free(&call->body);
    free(call->url);
    free(call);
}

static void finish_call(struct http_call *call, CURLcode code)
{
    curl_off_t retry_after = 0;
    struct buf summary = {0};

    must(curl_easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &retry_after));
    buf_text(&call->body);
    struct http_reply reply = {
        .outcome = outcome_of(call, code),
        .status = status_of(call),
        .body = buf_span(&call->body),
        .retry_after = MIN(MAX(retry_after, 0), DAY / SECOND) * SECOND,
        .elapsed = clock_mono() - call->started,
    };
    summarize(call, &reply, code, &summary);
    reply.summary = buf_text(&summary);
    must_multi(curl_multi_remove_handle(call->client->multi, call->easy));
    call->request.on_done(&reply, call->request.owner);
    if (call->done != NULL)
        *call->done = true;
    buf_free(&summary);
    free_call(call);
}

static void drive(struct http_client *client, curl_socket_t socket, int events)
{
    int count = 0;

    must_multi(curl_multi_socket_action(client->multi, socket, events, &count));
    for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &count)) != NULL;) {
        char *call = NULL;
        must(curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call));
        finish_call((void *)call, message->data.result);
    }
}

/* On a socket's error libcurl is told to read, since a 413 may lie in front of the reset. */
static void on_socket_ready(uv_poll_t *poll, int status, int events)
{
    const struct socket_watch *watch = poll->data;
    const bool failed = status < 0;

    /* libuv stops watching after an error, and libcurl may need more than one turn to finish. */
    if (failed)
        loop_check(uv_poll_start(poll, UV_READABLE | UV_WRITABLE, on_socket_ready));
    drive(watch->client, watch->socket,
          (failed || (events & UV_READABLE) != 0 ? CURL_CSELECT_IN : 0) |
              (failed || (events & UV_WRITABLE) != 0 ? CURL_CSELECT_OUT : 0));
}

static int on_socket_change(CURL *easy, curl_socket_t socket, int what, void *owner, void *known)
{
    struct http_client *client = owner;
    struct socket_watch *watch = known;
    const int events = ((what & CURL_POLL_IN) != 0 ? UV_READABLE : 0) |
                       ((what & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0);

    (void)easy;
    if (what == CURL_POLL_REMOVE) {
        loop_close(watch != NULL ? watch->poll : NULL);
        free(watch);
    } else if (watch != NULL) {
        loop_check(uv_poll_start(watch->poll, events, on_socket_ready));
    } else {
        watch = xcalloc(1, sizeof *watch);
        *watch = (struct socket_watch){client, socket,
                                       loop_watch(socket, events, on_socket_ready, watch)};
        must_multi(curl_multi_assign(client->multi, socket, watch));
    }
    return 0;
}

static void on_timer(uv_timer_t *timer)
{
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *multi, long milliseconds, void *owner)
{
    struct http_client *client = owner;

    (void)multi;
    if (milliseconds < 0)
        loop_check(uv_timer_stop(client->timer));
    else if (milliseconds == 0)
        loop_soon(client->timer, on_timer);
    else
        loop_after(client->timer, milliseconds * MILLISECOND, on_timer);
    return 0;
}

struct http_client *http_client_new(void)
{
    struct http_client *client = xcalloc(1, sizeof *client);

    http_prepare();
    client->multi = check_alloc(curl_multi_init());
    client->timer = loop_timer(client);
    must_multi(curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, on_socket_change));
    must_multi(curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client));
    must_multi(curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, on_timer_change));
    must_multi(curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client));
    return client;
}

void http_client_free(struct http_client *client)
{
    if (client == NULL)
        return;
    must_multi(curl_multi_cleanup(client->multi));
    loop_close(client->timer);
    free(client);
}

static size_t on_body(const char *data, size_t size, size_t count, void *owner)
{
    struct http_call *call = owner;
    const struct http_request *request = &call->request;
    const struct span piece = {data, size * count};

    if (request->on_data != NULL && status_of(call) / 100 == 2) {
        call->too_large = !request->on_data(piece, request->owner);
    } else {
        const size_t room = request->reply_limit - call->body.length;
        buf_add(&call->body, piece.data, MIN(piece.length, room));
        call->too_large = piece.length > room;
    }
    return call->too_large ? 0 : piece.length;
}

static void add_header(struct http_call *call, const char *header)
{
    call->headers = check_alloc(curl_slist_append(call->headers, header));
}

static void set_text(const struct http_call *call, CURLoption option, const char *value)
{
    if (value != NULL)
        must(curl_easy_setopt(call->easy, option, value));
}

static void set_number(const struct http_call *call, CURLoption option, long value)
{
    must(curl_easy_setopt(call->easy, option, value));
}

static void set_target(struct http_call *call, const struct http_target *target)
{
    const char *token_prefix = call->request.token_prefix;

    set_text(call, CURLOPT_USERNAME, target->username);
    set_text(call, CURLOPT_PASSWORD, target->password);
    set_text(call, CURLOPT_SSLCERT, target->cert_file);
    set_text(call, CURLOPT_SSLKEY, target->key_file);
    set_text(call, CURLOPT_PROXY, target->proxy != NULL ? target->proxy : "");
    set_text(call, CURLOPT_NOPROXY, "");
    set_number(call, CURLOPT_TIMEOUT_MS, (long)clock_timeout(target->timeout));
    set_number(call, CURLOPT_CONNECTTIMEOUT_MS, (long)clock_timeout(CONNECT_TIMEOUT));
    if (target->ca_file != NULL) {
        set_text(call, CURLOPT_CAINFO, target->ca_file);
        must(curl_easy_setopt(call->easy, CURLOPT_CAPATH, NULL));
    }
    if (target->token != NULL) {
        char *header = xformat("Authorization: %s%s",
                               token_prefix != NULL ? token_prefix : "Bearer ", target->token);
        add_header(call, header);
        free(header);
    }
}

static void set_request(struct http_call *call, const struct http_request *request)
{
    set_text(call, CURLOPT_URL, call->url);
    set_text(call, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    set_text(call, CURLOPT_ACCEPT_ENCODING, request->accept_gzip ? "gzip" : NULL);
    set_number(call, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    set_number(call, CURLOPT_NOSIGNAL, 1);
    set_number(call, CURLOPT_TCP_KEEPALIVE, 1);
    if (request->body.data != NULL) {
        set_number(call, CURLOPT_POSTFIELDSIZE, (long)request->body.length);
        set_text(call, CURLOPT_POSTFIELDS, request->body.data);
        add_header(call, "Expect:");
    }
    for (const char *const *header = request->headers; header != NULL && *header != NULL; header++)
        add_header(call, *header);
}

struct http_call *http_start(struct http_client *client, const struct http_request *request)
{
    struct http_call *call = xcalloc(1, sizeof *call);

    call->client = client;
    call->request = *request;
    call->url = xstrdup(request->url != NULL ? request->url : request->target->url);
    call->easy = check_alloc(curl_easy_init());
    call->started = clock_mono();
    set_target(call, request->target);
    set_request(call, request);
    must(curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers));
    must(curl_easy_setopt(call->easy, CURLOPT_PRIVATE, call));
    must(curl_easy_setopt(call->easy, CURLOPT_ERRORBUFFER, call->problem));
    must(curl_easy_setopt(call->easy, CURLOPT_WRITEFUNCTION, on_body));
    must(curl_easy_setopt(call->easy, CURLOPT_WRITEDATA, call));
    must_multi(curl_multi_add_handle(client->multi, call->easy));
    return call;
}

void http_cancel(struct http_call *call)
{
    if (call == NULL)
        return;
    must_multi(curl_multi_remove_handle(call->client->multi, call->easy));
    free_call(call);
}

void http_perform(struct http_client *client, const struct http_request *request)
{
    bool done = false;

    http_start(client, request)->done = &done;
    loop_run_until(&done);
}
