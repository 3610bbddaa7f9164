#include "send/protocol/protocol.h"

#include "http/url.h"

enum {
    AUTO,
    INFLUX,
    PROMETHEUS,
    PROTOCOL_END,
};

const char *const PROTOCOL_NAMES[PROTOCOL_END + 1] = {
    [AUTO] = "auto", [INFLUX] = "influx", [PROMETHEUS] = "prometheus"};

static const struct protocol *const PROTOCOLS[PROTOCOL_END] = {
    [INFLUX] = &INFLUX_PROTOCOL, [PROMETHEUS] = &PROMETHEUS_PROTOCOL};

/* A path that none knows may be a proxy's, and gets line protocol. */
static int select_by_path(const char *url)
{
    char *path = url_path(url);
    int selected = INFLUX;

    for (int protocol = AUTO + 1; protocol < PROTOCOL_END; protocol++) {
        for (const char *const *ending = PROTOCOLS[protocol]->paths; *ending != NULL; ending++) {
            struct span rest = span_of(path);
            if (span_strip_suffix(&rest, *ending))
                selected = protocol;
        }
    }
    free(path);
    return selected;
}

static bool check_path(const char *key, const char *url, struct error *error)
{
    char *path = url != NULL ? url_path(url) : NULL;
    const bool ok = path == NULL || path[0] != '\0';

    free(path);
    return ok ||
           fail(error,
                "%s needs the path to write to: /write?db=NAME, "
                "/api/v2/write?org=NAME&bucket=NAME, /api/v3/write_lp?db=NAME or /api/v1/write",
                key);
}

bool protocol_resolve(struct endpoint *endpoint, struct error *error)
{
    if (!check_path("url", endpoint->target.url, error) ||
        !check_path("rollup_url", endpoint->rollup_url, error))
        return false;
    if (endpoint->protocol == AUTO) {
        endpoint->protocol =
            endpoint->target.url != NULL ? select_by_path(endpoint->target.url) : INFLUX;
        if (endpoint->rollup_url != NULL &&
            select_by_path(endpoint->rollup_url) != endpoint->protocol)
            return fail(error, "the paths of url and rollup_url are of different protocols; "
                               "if both take the same one, name it with \"protocol\"");
    }
    const struct protocol *protocol = protocol_of(endpoint);
    if (protocol->needs_order)
        endpoint->order = ORDER_OLDEST;
    return protocol->prepare == NULL || protocol->prepare(endpoint, error);
}

const struct protocol *protocol_of(const struct endpoint *endpoint)
{
    return PROTOCOLS[endpoint->protocol != AUTO ? endpoint->protocol : INFLUX];
}

void protocol_session_open(struct protocol_session *session, const struct endpoint *endpoint,
                           enum stream stream)
{
    session->protocol = protocol_of(endpoint);
    session->endpoint = endpoint;
    session->url = endpoint_url(endpoint, stream);
    session->state = xcalloc(1, session->protocol->state_size);
    session->frontier = INT64_MIN;
    session->protocol->open(session);
}

void protocol_session_close(struct protocol_session *session)
{
    if (session->partner != NULL)
        session->partner->partner = NULL;
    session->protocol->close(session);
    free(session->state);
    free(session->url);
}

void protocol_session_couple(struct protocol_session *one, struct protocol_session *other)
{
    char *path = url_path(one->url);
    char *other_path = url_path(other->url);

    if (one->endpoint == other->endpoint && url_is_same_server(one->url, other->url) &&
        strcmp(path, other_path) == 0) {
        one->partner = other;
        other->partner = one;
    }
    free(other_path);
    free(path);
}
