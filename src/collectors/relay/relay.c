/* [listen NAME]: a relay that InfluxDB's clients can write to. */
#include "collectors/relay/relay.h"
#include "collectors/relay/address.h"
#include "collectors/relay/influx_api.h"
#include "spool/spool.h"

/* The name that InfluxDB gives a new database's retention policy. */
#define DEFAULT_POLICY "autogen"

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
    {SETTING(relay_settings, udp_address, OPTIONAL_TYPE)},
    {SETTING(relay_settings, databases, LIST_TYPE)},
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

static bool serves_http(const struct relay_settings *settings)
{
    return settings->server.address[0] != '\0' || settings->udp_address == NULL;
}

static bool check_http_access(const struct relay_settings *settings, struct error *error)
{
    union address address;

    if (!address_parse(settings->server.address, &address, error))
        return fail_within(error, "address");
    if (!settings->allow_anonymous && auth_is_anonymous(&settings->credentials) &&
        !address_is_loopback(&address))
        return fail(error,
                    "anyone who can reach %s could write: give a username and password, "
                    "a token, or allow_anonymous = yes",
                    settings->server.address);
    return true;
}

/* Credentials always apply to HTTP, so beside them allow_anonymous can only be meant for UDP. */
static bool check_udp_access(const struct relay_settings *settings, struct error *error)
{
    union address address;
    bool is_exposed = false;

    if (settings->udp_address != NULL) {
        if (!address_parse(settings->udp_address, &address, error))
            return fail_within(error, "udp_address");
        is_exposed = !address_is_loopback(&address);
    }
    if (is_exposed && !settings->allow_anonymous)
        return fail(error,
                    "UDP has no credentials, so anyone who can reach %s could write: "
                    "set allow_anonymous = yes, or use a loopback address",
                    settings->udp_address);
    if (!is_exposed && settings->allow_anonymous && !auth_is_anonymous(&settings->credentials))
        return fail(error, "give credentials or allow_anonymous = yes, not both");
    return true;
}

static bool check_listen(struct collector_spec *spec, struct error *error)
{
    const struct relay_settings *settings = spec->settings;
    const struct credentials *credentials = &settings->credentials;

    if ((credentials->username == NULL) != (credentials->password == NULL))
        return fail(error, "give both username and password, or neither");
    if ((settings->server.cert_file == NULL) != (settings->server.key_file == NULL))
        return fail(error, "give both cert_file and key_file, or neither");
    if (settings->limits.max_pending < settings->limits.max_body)
        return fail(error, "max_pending must be at least max_body");
    if (serves_http(settings) &&
        (!check_http_access(settings, error) || !influx_api_prepare(error)))
        return false;
    return check_udp_access(settings, error);
}

static void add_initial_names(struct relay *relay)
{
    const struct strlist *databases = &relay->settings->databases;

    for (size_t i = 0; i < databases->count; i++)
        strlist_add(&relay->names.databases, databases->items[i]);
    strlist_add(&relay->names.policies, DEFAULT_POLICY);
    if (relay->collector->spec->node->routes->queues[STREAM_ROLLUPS].count > 0)
        strlist_add(&relay->names.policies, ROLLUP_POLICY);
}

static bool open_listen(struct collector *collector, struct error *error)
{
    struct relay *relay = collector->state;
    const struct relay_settings *settings = collector->spec->settings;

    relay->settings = settings;
    relay->collector = collector;
    add_initial_names(relay);
    if (settings->udp_address != NULL) {
        relay->udp = udp_listener_start(collector, settings->udp_address, error);
        if (relay->udp == NULL)
            return false;
    }
    return !serves_http(settings) || influx_api_start(relay, error);
}

static void close_listen(struct collector *collector)
{
    struct relay *relay = collector->state;

    udp_listener_stop(relay->udp);
    influx_api_stop(relay);
    known_names_free(&relay->names);
}

const struct collector_type LISTEN = {
    .name = "listen",
    .many = true,
    .forwards = true,
    .in_sequence = true,
    .settings = SETTINGS,
    .settings_size = sizeof(struct relay_settings),
    .check = check_listen,
    .capabilities = CAPABILITY(CAP_NET_BIND_SERVICE),
    .state_size = sizeof(struct relay),
    .open = open_listen,
    .close = close_listen,
};
