#include "http/url.h"

#include <ctype.h>
#include <curl/curl.h>

#include "base/log.h"

#define MASK "***"
#define ENCODING_HINT "in a password write @ / ? # % and a space as %40 %2F %3F %23 %25 and %20"

static const char *const HTTP_SCHEMES[] = {"http", "https", NULL};
static const char *const PROXY_SCHEMES[] = {"http", "https", "socks4", "socks5", "socks5h", NULL};
static const char *const HARMLESS_PARAMETERS[] = {
    "db",        "rp",          "org",     "orgID",          "bucket",
    "precision", "consistency", "no_sync", "accept_partial", NULL,
};

static bool is_one_of(struct span word, const char *const *words)
{
    while (*words != NULL && !span_is(word, *words))
        words++;
    return *words != NULL;
}

static void set_part(CURLU *handle, CURLUPart part, const char *value)
{
    const CURLUcode code = curl_url_set(handle, part, value, CURLU_NON_SUPPORT_SCHEME);

    if (code != CURLUE_OK)
        log_fatal("cannot build a URL: libcurl error %d", (int)code);
}

static CURLU *parse(const char *url)
{
    CURLU *handle = check_alloc(curl_url());

    set_part(handle, CURLUPART_URL, url);
    return handle;
}

/* A part that is absent is empty. */
static char *get_part(CURLU *handle, CURLUPart part)
{
    char *value = NULL;
    char *copy = xstrdup(curl_url_get(handle, part, &value, 0) == CURLUE_OK ? value : "");

    curl_free(value);
    return copy;
}

static char *part_of(const char *url, CURLUPart part)
{
    CURLU *handle = parse(url);
    char *value = get_part(handle, part);

    curl_url_cleanup(handle);
    return value;
}

/* Frees the handle and returns its URL. */
static char *finish(CURLU *handle)
{
    char *url = get_part(handle, CURLUPART_URL);

    curl_url_cleanup(handle);
    return url;
}

/*
 * An unencoded "/", "?" or "#" in a password can leave a valid URL whose path, query or fragment is
 * the rest of the password. The "@" that should have ended it gives that away.
 */
static bool hides_a_password(CURLU *handle, const char *url)
{
    char *path = get_part(handle, CURLUPART_PATH);
    const bool hides = strchr(url, '#') != NULL || strchr(path, '@') != NULL ||
                       (strcmp(path, "/") == 0 && strchr(strchrnul(url, '?'), '@') != NULL);

    free(path);
    return hides;
}

/* libcurl refuses these itself only from 7.78 on. */
static bool has_space_or_control(const char *url)
{
    for (; *url != '\0'; url++)
        if (*url == ' ' || iscntrl((unsigned char)*url))
            return true;
    return false;
}

static bool check(const char *url, const char *const *schemes, struct error *error)
{
    CURLU *handle = check_alloc(curl_url());
    const CURLUcode code = curl_url_set(handle, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME);
    char *scheme = get_part(handle, CURLUPART_SCHEME);
    bool ok = true;

    if (strstr(url, "://") == NULL || (code == CURLUE_OK && !is_one_of(span_of(scheme), schemes)))
        ok = fail(error, "the URL must start with http:// or https://");
    else if (code != CURLUE_OK || has_space_or_control(url))
        ok = fail(error, "not a valid URL (%s); %s",
                  code == CURLUE_BAD_PORT_NUMBER ? "the port is not a number up to 65535"
                                                 : "check its host and its characters",
                  ENCODING_HINT);
    else if (hides_a_password(handle, url))
        ok = fail(error, "the URL has a stray @ or #; %s", ENCODING_HINT);
    free(scheme);
    curl_url_cleanup(handle);
    return ok;
}

bool url_check(const char *url, struct error *error)
{
    return check(url, HTTP_SCHEMES, error);
}

bool url_check_proxy(const char *url, struct error *error)
{
    return check(url, PROXY_SCHEMES, error);
}

static bool next_parameter(struct span *query, struct span *name, struct span *value)
{
    if (!span_next(query, '&', value))
        return false;
    *name = *value;
    span_next(value, '=', name);
    return true;
}

static void add_parameter(struct buf *query, struct span name, struct span value)
{
    buf_format(query, "%s%.*s=%.*s", query->length > 0 ? "&" : "", SPAN_ARGS(name),
               SPAN_ARGS(value));
}

/* Frees `query`. */
static void set_query(CURLU *handle, struct buf *query)
{
    set_part(handle, CURLUPART_QUERY, query->length > 0 ? buf_text(query) : NULL);
    buf_free(query);
}

bool url_has_credentials(const char *url)
{
    char *user = part_of(url, CURLUPART_USER);
    char *password = part_of(url, CURLUPART_PASSWORD);
    const bool has = user[0] != '\0' || password[0] != '\0';

    free(user);
    free(password);
    return has;
}

char *url_masked(const char *url)
{
    CURLU *handle = parse(url);
    char *query = get_part(handle, CURLUPART_QUERY);
    struct buf masked = {0};
    struct span name;
    struct span value;

    if (url_has_credentials(url)) {
        set_part(handle, CURLUPART_USER, MASK);
        set_part(handle, CURLUPART_PASSWORD, NULL);
    }
    for (struct span rest = span_of(query); next_parameter(&rest, &name, &value);) {
        if (is_one_of(name, HARMLESS_PARAMETERS))
            add_parameter(&masked, name, value);
        else if (value.length > 0)
            add_parameter(&masked, name, span_of(MASK));
        else /* It may be a bare key, or the rest of a password that holds an "&". */
            buf_format(&masked, "%s" MASK, masked.length > 0 ? "&" : "");
    }
    set_query(handle, &masked);
    free(query);
    return finish(handle);
}

static char *decode(struct span text)
{
    if (text.length == 0)
        return xstrdup("");
    char *decoded = check_alloc(curl_easy_unescape(NULL, text.data, (int)text.length, NULL));
    char *copy = xstrdup(decoded);
    curl_free(decoded);
    return copy;
}

static char *decode_parameter(struct span value)
{
    char *spaced = xstrndup(value.data, value.length);

    for (char *plus = strchr(spaced, '+'); plus != NULL; plus = strchr(plus, '+'))
        *plus = ' ';
    char *decoded = decode(span_of(spaced));
    free(spaced);
    return decoded;
}

static void add_secret(struct strlist *secrets, struct span written)
{
    char *decoded = decode(written);

    strlist_add_span(secrets, written);
    strlist_add(secrets, decoded);
    free(decoded);
}

void url_secrets(const char *url, struct strlist *secrets)
{
    char *user = part_of(url, CURLUPART_USER);
    char *password = part_of(url, CURLUPART_PASSWORD);
    char *query = part_of(url, CURLUPART_QUERY);
    struct span name;
    struct span value;

    /* A user name with no password is a token. */
    add_secret(secrets, span_of(password[0] != '\0' ? password : user));
    for (struct span rest = span_of(query); next_parameter(&rest, &name, &value);)
        if (!is_one_of(name, HARMLESS_PARAMETERS) && !span_is(name, "u"))
            add_secret(secrets, value.length > 0 ? value : name);
    free(user);
    free(password);
    free(query);
}

char *url_path(const char *url)
{
    char *path = part_of(url, CURLUPART_PATH);
    struct span trimmed = span_of(path);

    span_strip_suffix(&trimmed, "/");
    path[trimmed.length] = '\0';
    return path;
}

char *url_parameter(const char *url, const char *name)
{
    char *query = part_of(url, CURLUPART_QUERY);
    char *found = NULL;
    struct span key;
    struct span value;

    for (struct span rest = span_of(query); found == NULL && next_parameter(&rest, &key, &value);)
        if (span_is(key, name))
            found = decode_parameter(value);
    free(query);
    return found;
}

char *url_with_path(const char *url, const char *path)
{
    CURLU *handle = parse(url);

    set_part(handle, CURLUPART_PATH, path);
    return finish(handle);
}

char *url_with_credentials(const char *url, const char *from)
{
    CURLU *handle = parse(url);
    char *user = part_of(from, CURLUPART_USER);
    char *password = part_of(from, CURLUPART_PASSWORD);

    if (url_has_credentials(from) && !url_has_credentials(url)) {
        set_part(handle, CURLUPART_USER, user);
        set_part(handle, CURLUPART_PASSWORD, password);
    }
    free(user);
    free(password);
    return finish(handle);
}

char *url_of_redirect(const char *from, const char *location)
{
    CURLU *handle = check_alloc(curl_url());
    const bool is_valid = !has_space_or_control(location) &&
                          curl_url_set(handle, CURLUPART_URL, location, 0) == CURLUE_OK;
    char *scheme = get_part(handle, CURLUPART_SCHEME);
    char *old_scheme = part_of(from, CURLUPART_SCHEME);
    const bool is_allowed =
        is_valid && (strcmp(scheme, "https") == 0 || strcmp(scheme, old_scheme) == 0);

    free(scheme);
    free(old_scheme);
    if (!is_allowed) {
        curl_url_cleanup(handle);
        return NULL;
    }
    set_part(handle, CURLUPART_USER, NULL);
    set_part(handle, CURLUPART_PASSWORD, NULL);
    set_part(handle, CURLUPART_FRAGMENT, NULL);
    return finish(handle);
}

static char *server_of(const char *url)
{
    CURLU *handle = parse(url);
    char *scheme = get_part(handle, CURLUPART_SCHEME);
    char *host = get_part(handle, CURLUPART_HOST);
    char *port = get_part(handle, CURLUPART_PORT);
    const char *default_port = strcmp(scheme, "https") == 0 ? "443" : "80";
    char *server = xformat("%s://%s:%s", scheme, host, port[0] != '\0' ? port : default_port);

    free(scheme);
    free(host);
    free(port);
    curl_url_cleanup(handle);
    return server;
}

bool url_is_same_server(const char *url, const char *other)
{
    char *server = server_of(url);
    char *other_server = server_of(other);
    const bool is_same = span_is_nocase(span_of(server), other_server);

    free(server);
    free(other_server);
    return is_same;
}

char *url_with_parameter(const char *url, const char *name, const char *value)
{
    CURLU *handle = parse(url);
    char *query = get_part(handle, CURLUPART_QUERY);
    struct buf changed = {0};
    struct span key;
    struct span old_value;

    for (struct span rest = span_of(query); next_parameter(&rest, &key, &old_value);)
        if (!span_is(key, name))
            add_parameter(&changed, key, old_value);
    if (value != NULL) {
        add_parameter(&changed, span_of(name), span_of(""));
        url_add_encoded(&changed, value);
    }
    set_query(handle, &changed);
    free(query);
    return finish(handle);
}

void url_add_encoded(struct buf *out, const char *text)
{
    char *encoded = check_alloc(curl_easy_escape(NULL, text, 0));

    buf_add_text(out, encoded);
    curl_free(encoded);
}
