#include "cli/server_flags.h"

#include "base/log.h"
#include "config/http_settings.h"
#include "http/url.h"

/* An endpoint's own timeout is meant for a write. A query may take far longer. */
#define QUERY_TIMEOUT (5 * MINUTE)

static const struct flag FLAGS[] = {SERVER_FLAGS};

/* With no --endpoint, an empty one joins the settings, which then free it with the others. */
static struct endpoint *choose_endpoint(const struct invocation *invocation, struct error *error)
{
    struct config *config = invocation->config;
    const char *name = flag_value(invocation, "endpoint");

    if (name != NULL)
        return config_require_endpoint(config, name, error);
    config->endpoints =
        xrealloc(config->endpoints, config->endpoint_count + 1, sizeof(struct endpoint *));
    config->endpoints[config->endpoint_count] = endpoint_new("");
    return config->endpoints[config->endpoint_count++];
}

/* Each flag but --endpoint is the setting of that name, with "-" for "_". */
static bool apply_flag(const struct invocation *invocation, const char *name,
                       struct http_target *target, struct error *error)
{
    const struct settings settings = {{{HTTP_SETTINGS, target}}};
    const char *text = flag_value(invocation, name);

    if (text == NULL || strcmp(name, "endpoint") == 0)
        return true;
    char *key = xstrdup(name);
    for (char *dash = strchr(key, '-'); dash != NULL; dash = strchr(dash, '-'))
        *dash = '_';
    const bool ok = settings_set(&settings, key, text, error);
    free(key);
    return ok;
}

static void warn_of_password(const char *url)
{
    char *parameter = url_parameter(url, "p");

    if (parameter != NULL || url_has_credentials(url))
        log_warning("other users can read the credentials in --url; use --username and "
                    "--password-file, --url-file or --endpoint");
    free(parameter);
}

const struct http_target *server_from_flags(struct invocation *invocation, struct error *error)
{
    struct endpoint *endpoint = choose_endpoint(invocation, error);

    if (endpoint == NULL)
        return NULL;
    struct http_target *target = &endpoint->target;
    target->timeout = QUERY_TIMEOUT;
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
        if (!apply_flag(invocation, FLAGS[i].name, target, error))
            return NULL;
    if (target->url == NULL) {
        error_set(error, 0, "name the server with --url or --endpoint");
        return NULL;
    }
    if (flag_value(invocation, "url") != NULL)
        warn_of_password(target->url);
    return http_settings_check(target, error) ? target : NULL;
}

bool server_check_databases(const struct invocation *invocation, struct error *error)
{
    return !strlist_has(flag_values(invocation, "db"), "") || fail(error, "--db needs a name");
}
