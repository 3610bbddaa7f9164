#include "http/target.h"

#include <ctype.h>

#include "base/text.h"
#include "http/url.h"

const char *const TLS_VERSION_NAMES[] = {"default", "1.0", "1.1", "1.2", "1.3", NULL};

enum {
    QUOTATION_LIMIT = 400
};

/* What follows these is a secret in an encoding of its own. */
static const char *const SCHEMES[] = {"Basic ", "Bearer "};
enum {
    MIN_ENCODED_SECRET = 8
};

static void add_secret(struct strlist *secrets, const char *secret)
{
    struct buf in_json = {0};

    if (secret == NULL)
        return;
    for (const char *byte = secret; *byte != '\0'; byte++) {
        if (*byte == '"' || *byte == '\\')
            buf_add_char(&in_json, '\\');
        buf_add_char(&in_json, *byte);
    }
    strlist_add(secrets, secret);
    strlist_add(secrets, buf_text(&in_json));
    buf_free(&in_json);
}

static size_t credentials_length(struct span text)
{
    for (size_t i = 0; i < COUNT_OF(SCHEMES); i++) {
        struct span rest = text;
        size_t length = 0;
        if (!span_strip_prefix(&rest, SCHEMES[i]))
            continue;
        while (length < rest.length && isgraph((unsigned char)rest.data[length]) &&
               rest.data[length] != '"')
            length++;
        if (length >= MIN_ENCODED_SECRET)
            return strlen(SCHEMES[i]) + length;
    }
    return 0;
}

/* The length of the longest secret that `text` starts with, or 0. */
static size_t secret_length(const struct strlist *secrets, struct span text)
{
    size_t longest = credentials_length(text);

    for (size_t i = 0; i < secrets->count; i++) {
        struct span rest = text;
        if (span_strip_prefix(&rest, secrets->items[i]))
            longest = MAX(longest, text.length - rest.length);
    }
    return longest;
}

void http_add_redacted(struct buf *out, const struct http_target *target, const char *url,
                       struct span text)
{
    struct strlist secrets = {0};
    struct buf masked = {0};

    add_secret(&secrets, target->password);
    add_secret(&secrets, target->token);
    for (size_t i = 0; i < target->headers.count; i++)
        add_secret(&secrets, strchr(target->headers.items[i], '=') + 1);
    url_secrets(url, &secrets);
    if (target->proxy != NULL)
        url_secrets(target->proxy, &secrets);

    for (text = span_trim(text); text.length > 0 && masked.length < QUOTATION_LIMIT;) {
        const size_t hidden = secret_length(&secrets, text);
        if (hidden > 0)
            buf_add_text(&masked, "***");
        else if (isspace((unsigned char)text.data[0]))
            buf_add_char(&masked, ' ');
        else
            buf_add_char(&masked, text.data[0]);
        text = span_after(text, MAX(hidden, 1));
    }
    text_add_printable(out, buf_span(&masked));
    buf_add_text(out, text.length > 0 ? "..." : "");
    buf_free(&masked);
    strlist_free(&secrets);
}
