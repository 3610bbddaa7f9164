#include "config/http_settings.h"

#include "http/url.h"

const struct setting HTTP_SETTINGS[] = {
    HTTP_SETTING_ROWS,
    {0},
};

bool http_settings_check(const struct http_target *target, struct error *error)
{
    if (target->url == NULL)
        return fail(error, "url is missing");
    if (target->password != NULL && target->username == NULL)
        return fail(error, "password needs a username beside it");
    if (target->username != NULL && url_has_credentials(target->url))
        return fail(error, "give credentials in the url or as username and password, not both");
    if (target->token != NULL && (target->username != NULL || url_has_credentials(target->url)))
        return fail(error, "give a token or a user name and password, not both");
    if (http_headers_have(&target->headers, "Authorization") &&
        (target->token != NULL || target->username != NULL || url_has_credentials(target->url)))
        return fail(error, "give credentials or an Authorization header in headers, not both");
    if (target->key_file != NULL && target->cert_file == NULL)
        return fail(error, "key_file needs a cert_file beside it");
    return true;
}
