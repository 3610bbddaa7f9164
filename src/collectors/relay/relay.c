/* [listen NAME]: a relay that InfluxDB's clients can write to. */
#include "collectors/relay/relay.h"
#include "collectors/relay/address.h"
#include "collectors/relay/influx_api.h"

/* Like SETTING, for a member of one of the parts. */
#define PART(part, part_type, member, kind) \
    .key = #member, .type = &(kind),        \
    .offset = offsetof(struct relay_settings, part) + offsetof(struct part_type, member)
#define SERVER(member, kind) PART(server, http_server_settings, member, kind)
#define CREDENTIAL(member, kind) PART(credentials, credentials, member, kind)
#define LIMIT(member, kind) PART(limits, upload_queue_limits, member, kind)

/* A process may have 1024 descriptors unless someone raises that, and the spool needs a few. */
enum {
    MAX_CONNECTIONS = 960
};

static const struct setting SETTINGS[] = {
    {SERVER(address, TEXT_TYPE), "127.0.0.1:8186"},
    {CREDENTIAL(username, OPTIONAL_TYPE)},
    {CREDENTIAL(password, SECRET_TYPE)},
    {CREDENTIAL(token, SECRET_TYPE)},
    {SETTING(relay_settings, allow_anonymous, SWITCH_TYPE), "no"},
    {SERVER(cert_file, FILE_TYPE)},
    {SERVER(key_file, FILE_TYPE)},
    {LIMIT(max_body, SIZE_TYPE), "32MiB", .min = KIB, .max = GIB},
    {LIMIT(max_pending, SIZE_TYPE), "128MiB", .min = KIB, .max = GIB},
    {SERVER(max_connections, NUMBER_TYPE), "512", .min = 1, .max = MAX_CONNECTIONS},
    {SERVER(idle_timeout, DURATION_TYPE), "2m", .min = SECOND, .max = DAY},
    {SERVER(request_timeout, DURATION_TYPE), "5m", .min = SECOND, .max = DAY},
    {0},
};

static bool check_listen(struct collector_spec *spec, struct error *error)
{
    const struct relay_settings *settings = spec->settings;
    const struct credentials *credentials = &settings->credentials;
    union address address;

    if (!address_parse(settings->server.address, &address, error))
        return fail_within(error, "address");
    if ((credentials->username == NULL) != (credentials->password == NULL))
        return fail(error, "give both username and password, or neither");
    if ((settings->server.cert_file == NULL) != (settings->server.key_file == NULL))
        return fail(error, "give both cert_file and key_file, or neither");
    if (settings->limits.max_pending < settings->limits.max_body)
        return fail(error, "max_pending must be at least max_body");
    if (settings->allow_anonymous && !auth_is_anonymous(credentials))
        return fail(error, "give credentials or allow_anonymous = yes, not both");
    if (!settings->allow_anonymous && auth_is_anonymous(credentials) &&
        !address_is_loopback(&address))
        return fail(error,
                    "anyone who can reach %s could write: give a username and password, "
                    "a token, or allow_anonymous = yes",
                    settings->server.address);
    return true;
}

static bool open_listen(struct collector *collector, struct error *error)
{
    struct relay *relay = collector->state;
    const struct http_handlers handlers = influx_api_handlers(relay);

    relay->settings = collector->spec->settings;
    relay->upload_queue = upload_queue_new(collector, &relay->settings->limits);
    relay->server =
        http_server_start(&relay->settings->server, &handlers, collector->status, error);
    return relay->server != NULL;
}

static void close_listen(struct collector *collector)
{
    struct relay *relay = collector->state;

    upload_queue_shutdown(relay->upload_queue);
    http_server_stop(relay->server);
    upload_queue_free(relay->upload_queue);
}

const struct collector_type LISTEN = {
    .name = "listen",
    .many = true,
    .forwards = true,
    .settings = SETTINGS,
    .settings_size = sizeof(struct relay_settings),
    .check = check_listen,
    .capabilities = CAPABILITY(CAP_NET_BIND_SERVICE),
    .state_size = sizeof(struct relay),
    .open = open_listen,
    .close = close_listen,
};
