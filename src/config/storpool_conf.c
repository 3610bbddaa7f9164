#include "config/storpool_conf.h"

#include "config/dropin.h"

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

bool storpool_conf_read(struct storpool_conf *conf, const char *path, const char *host,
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
