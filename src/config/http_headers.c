/* No message here quotes a value, or an item that may be part of one, since values are secret. */
#include "config/http_headers.h"

#include <ctype.h>

#define SEPARATORS ", \t"
#define EXAMPLE "write NAME=VALUE, and put quotes around a value that holds spaces or commas"

/* RFC 9110's token. */
#define NAME_CHARACTERS \
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&*+-.^_`|~"

/* A second value for one of these would make the server misread the request. */
static const char *const RESERVED[] = {"Connection",   "Content-Encoding", "Content-Length",
                                       "Content-Type", "Expect",           "Transfer-Encoding"};

static bool has_header(const struct strlist *headers, struct span name)
{
    for (size_t i = 0; i < headers->count; i++)
        if (strncasecmp(headers->items[i], name.data, name.length) == 0 &&
            headers->items[i][name.length] == '=')
            return true;
    return false;
}

bool http_headers_have(const struct strlist *headers, const char *name)
{
    return has_header(headers, span_of(name));
}

/* Reads a value, which may be in quotes, and moves `*text` past it. */
static bool parse_value(const char **text, struct span *value, struct error *error)
{
    const char first = **text;

    if (first == '"' || first == '\'') {
        const char *end = strchr(*text + 1, first);
        if (end == NULL || (end[1] != '\0' && strchr(SEPARATORS, end[1]) == NULL))
            return fail(error, "its value must end with the quote that it starts with");
        *value = span_between(*text + 1, end);
        *text = end + 1;
    } else {
        *value = (struct span){*text, strcspn(*text, SEPARATORS)};
        *text = span_end(*value);
    }
    *value = span_trim(*value);
    for (size_t i = 0; i < value->length; i++)
        if (!isprint((unsigned char)value->data[i]))
            return fail(error, "its value holds a control character, or one that is not ASCII");
    return value->length > 0 || fail(error, "its value is empty; " EXAMPLE);
}

static bool parse_header(const char **text, struct strlist *headers, struct error *error)
{
    const struct span name = {*text, strspn(*text, NAME_CHARACTERS)};
    struct span value;

    if (span_is(name, "#") || **text == ';')
        return fail(error, "a comment must have a line of its own");
    if (name.length == 0 || *span_end(name) != '=')
        return fail(error, "it does not start with a header's name and \"=\"; " EXAMPLE);
    for (size_t i = 0; i < COUNT_OF(RESERVED); i++)
        if (span_is_nocase(name, RESERVED[i]))
            return fail(error, "statspool sets %s itself", RESERVED[i]);
    if (has_header(headers, name))
        return fail(error, "an earlier item has the same name");
    *text = span_end(name) + 1;
    if (!parse_value(text, &value, error))
        return false;
    char *header = xformat("%.*s=%.*s", SPAN_ARGS(name), SPAN_ARGS(value));
    strlist_add(headers, header);
    free(header);
    return true;
}

static bool parse_headers(const struct setting *setting, const char *text, void *value,
                          struct error *error)
{
    struct strlist *headers = value;

    (void)setting;
    strlist_free(headers);
    while (*(text += strspn(text, SEPARATORS)) != '\0')
        if (!parse_header(&text, headers, error))
            return fail_within(error, "item %zu", headers->count + 1);
    return true;
}

/* A value that holds both kinds of quote was written without any, and so needs none. */
static const char *quote_for(const char *value)
{
    if (strchr(value, '"') == NULL)
        return "\"";
    return strchr(value, '\'') == NULL ? "'" : "";
}

static bool print_headers(const struct setting *setting, const void *value, bool reveal,
                          struct buf *out)
{
    const struct strlist *headers = value;

    (void)setting;
    for (size_t i = 0; i < headers->count; i++) {
        const char *secret = strchr(headers->items[i], '=') + 1;
        const char *quote = reveal ? quote_for(secret) : "";
        buf_format(out, "%s%.*s%s%s%s", i > 0 ? " " : "",
                   SPAN_ARGS(span_between(headers->items[i], secret)), quote,
                   reveal ? secret : "***", quote);
    }
    return headers->count > 0;
}

static void release_headers(void *value)
{
    strlist_free(value);
}

const struct setting_type HEADERS_TYPE = {parse_headers, print_headers, release_headers, true,
                                          "Unreadable=yes"};
