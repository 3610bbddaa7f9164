#include "collectors/storpool/storpool_conf.h"

#include "config/dropin.h"
#include "config/setting_types.h"

#define DEFAULT_HOST "127.0.0.1"
#define DEFAULT_PORT "81"

static const struct {
    const char *name;
    bool from_environment;
} KEYS[STORPOOL_KEY_COUNT] = {
    [SP_OURID] = {"SP_OURID", false},
    [SP_STATDB_ADDITIONAL] = {"SP_STATDB_ADDITIONAL", false},
    [SP_API_HTTP_HOST] = {"SP_API_HTTP_HOST", true},
    [SP_API_HTTP_PORT] = {"SP_API_HTTP_PORT", true},
    [SP_AUTH_TOKEN] = {"SP_AUTH_TOKEN", true},
};

struct storpool_reader {
    struct storpool_conf *conf;
    const char *host;
    const char *path;
    int line;
    bool applies; /* we are above the first section, or in this host's */
};

/* Takes ownership of `origin`. */
static void set(struct storpool_conf *conf, enum storpool_key key, struct span value, char *origin)
{
    free(conf->values[key]);
    free(conf->origins[key]);
    conf->values[key] = value.length > 0 ? xstrndup(value.data, value.length) : NULL;
    conf->origins[key] = origin;
}

/* Reads the next line that is not a comment, joined with its continuation lines. */
static bool next_statement(struct storpool_reader *reader, struct span *rest, struct buf *statement)
{
    struct span line;

    statement->length = 0;
    while (span_next(rest, '\n', &line)) {
        const struct span trimmed = span_trim(line);
        reader->line++;
        if (statement->length == 0 &&
            (trimmed.length == 0 || strchr("#;", trimmed.data[0]) != NULL))
            continue;
        span_strip_suffix(&line, "\r");
        const bool continues = span_strip_suffix(&line, "\\");
        if (continues && statement->length == 0)
            line = span_trim(line);
        buf_add_span(statement, line);
        if (!continues)
            return true;
    }
    return statement->length > 0;
}

static bool apply(struct storpool_reader *reader, struct span statement, struct error *error)
{
    struct span key;

    if (span_strip_prefix(&statement, "[")) {
        if (!span_strip_suffix(&statement, "]"))
            return fail(error, "a section starts with [HOST] alone on a line");
        reader->applies = span_is(span_trim(statement), reader->host);
        return true;
    }
    if (!span_contains(statement, "=") || !span_next(&statement, '=', &key) ||
        span_trim(key).length == 0 || span_contains(span_trim(key), " "))
        return fail(error, "expected KEY=VALUE, a [HOST] section, or a comment after # or ;");
    for (enum storpool_key i = 0; reader->applies && i < STORPOOL_KEY_COUNT; i++)
        if (span_is(span_trim(key), KEYS[i].name))
            set(reader->conf, i, span_trim(statement),
                xformat("%s:%d", reader->path, reader->line));
    return true;
}

bool storpool_conf_parse(struct storpool_conf *conf, const char *path, struct span text,
                         const char *host, struct error *error)
{
    struct storpool_reader reader = {.conf = conf, .host = host, .path = path, .applies = true};
    struct buf statement = {0};
    bool ok = true;

    while (ok && next_statement(&reader, &text, &statement))
        ok = apply(&reader, span_trim(buf_span(&statement)), error) ||
             fail_within(error, "%s:%d", path, reader.line);
    buf_free(&statement);
    return ok;
}

static bool parse_file(const char *path, struct span text, void *context, struct error *error)
{
    const struct storpool_reader *reader = context;

    return storpool_conf_parse(reader->conf, path, text, reader->host, error);
}

/* Reads `path` and `path`.d if they exist, then the environment. */
static bool read_conf(struct storpool_conf *conf, const char *path, const char *host,
                      struct error *error)
{
    struct storpool_reader reader = {.conf = conf, .host = host};
    char *directory = xformat("%s.d", path);
    const bool ok = dropin_read_all(path, directory, false, parse_file, &reader, error);

    for (enum storpool_key i = 0; i < STORPOOL_KEY_COUNT; i++) {
        const char *value = KEYS[i].from_environment ? getenv(KEYS[i].name) : NULL;
        if (value != NULL)
            set(conf, i, span_of(value), xstrdup("the environment"));
    }
    free(directory);
    return ok;
}

void storpool_conf_free(struct storpool_conf *conf)
{
    for (enum storpool_key i = 0; i < STORPOOL_KEY_COUNT; i++)
        set(conf, i, span_of(""), NULL);
}

static char *take(struct storpool_conf *conf, enum storpool_key key)
{
    char *value = conf->values[key];

    conf->values[key] = NULL;
    return value;
}

static char *format_address(const char *host, const char *port)
{
    const bool is_bare_ipv6 = strchr(host, ':') != NULL && host[0] != '[';

    return xformat(is_bare_ipv6 ? "[%s]:%s" : "%s:%s", host, port);
}

static bool import(void *values, const char *nodename, struct imported_defaults *defaults,
                   struct error *error)
{
    struct storpool_node *node = values;
    struct storpool_conf conf = {0};
    const bool ok =
        node->storpool_conf == NULL || read_conf(&conf, node->storpool_conf, nodename, error);
    const char *host = conf.values[SP_API_HTTP_HOST];
    const char *port = conf.values[SP_API_HTTP_PORT];

    node->address =
        format_address(host != NULL ? host : DEFAULT_HOST, port != NULL ? port : DEFAULT_PORT);
    node->token = take(&conf, SP_AUTH_TOKEN);
    defaults->server = take(&conf, SP_OURID);
    defaults->endpoint_idle = !node->storpool_feed;
    if (ok && node->storpool_feed && conf.values[SP_STATDB_ADDITIONAL] != NULL) {
        defaults->url = take(&conf, SP_STATDB_ADDITIONAL);
        defaults->url_origin =
            xformat("%s: SP_STATDB_ADDITIONAL", conf.origins[SP_STATDB_ADDITIONAL]);
    }
    storpool_conf_free(&conf);
    return ok;
}

static const struct setting AGENT_SETTINGS[] = {
    {SETTING(storpool_node, storpool_conf, OPTIONAL_TYPE), "/etc/storpool.conf"},
    {SETTING(storpool_node, storpool_feed, SWITCH_TYPE), "yes"},
    {0},
};

static const struct setting API_SETTINGS[] = {
    {SETTING(storpool_node, address, SECRET_TYPE)},
    {SETTING(storpool_node, token, SECRET_TYPE)},
    {0},
};

const struct shared_section STORPOOL_API_SECTION = {
    NULL, API_SETTINGS, sizeof(struct storpool_node), .secret_variable = "SP_AUTH_TOKEN"};

const struct foreign_settings STORPOOL_CONF = {&STORPOOL_API_SECTION, AGENT_SETTINGS, "additional",
                                               import};
