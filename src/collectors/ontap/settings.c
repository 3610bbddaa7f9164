#include "collectors/ontap/settings.h"

#include <inttypes.h>

#include "collectors/ontap/api/request.h"

#define DEFAULT_DEFINITIONS "/etc/statspool/ontap.conf"

static bool parse_definitions(const struct setting *setting, const char *text, void *value,
                              struct error *error)
{
    struct ontap_definitions *definitions = value;

    return OPTIONAL_TYPE.parse(setting, text, &definitions->path, error);
}

/* A reload restarts a collector if its revealed settings differ, so they include the digest. */
static bool print_definitions(const struct setting *setting, const void *value, bool reveal,
                              struct buf *out)
{
    const struct ontap_definitions *definitions = value;

    (void)setting;
    if (definitions->path != NULL)
        buf_add_text(out, definitions->path);
    if (reveal)
        buf_format(out, " %" PRIx64, definitions->catalog.digest);
    return reveal || definitions->path != NULL;
}

static void release_definitions(void *value)
{
    struct ontap_definitions *definitions = value;

    free(definitions->path);
    ontap_catalog_free(&definitions->catalog);
}

static const struct setting_type DEFINITIONS_TYPE = {
    .parse = parse_definitions,
    .print = print_definitions,
    .release = release_definitions,
};

#define LIMIT(member, kind)                    \
    .key = "report_" #member, .type = &(kind), \
    .offset = offsetof(struct ontap_settings, limits.member)

const struct setting ONTAP_SETTINGS[] = {
    HTTP_SETTING_ROWS,
    {SETTING(http_target, tls_min_version, CHOICE_TYPE), "default", .words = TLS_VERSION_NAMES},
    {SETTING(ontap_settings, api, CHOICE_TYPE), "auto", .words = ONTAP_API_NAMES},
    {SETTING(ontap_settings, objects, LIST_TYPE)},
    {SETTING(ontap_settings, latency_io_reqd, REAL_TYPE), "10"},
    {SETTING(ontap_settings, batch_size, NUMBER_TYPE), "500", .min = 1, .max = DEFAULT_BATCH_SIZE},
    {SETTING(ontap_settings, schema_interval, DURATION_TYPE), "1d", .max = 365 * DAY},
    {SETTING(ontap_settings, listing_interval, DURATION_TYPE), "10m", .max = DAY},
    {SETTING(ontap_settings, definitions, DEFINITIONS_TYPE)},
    {LIMIT(disk_iops, REAL_TYPE), "400"},
    {LIMIT(disk_throughput, SIZE_TYPE), "50MB"},
    {LIMIT(latency, DURATION_TYPE), "20ms"},
    {LIMIT(queue_full, REAL_TYPE), "0"},
    {LIMIT(busy, REAL_TYPE), "90", .max = 100},
    {LIMIT(full, REAL_TYPE), "90", .max = 100},
    {LIMIT(parallel_domains, LIST_TYPE), "*exempt* host* wafl_xcleaner"},
    {0},
};

static bool check_object(const struct ontap_catalog *catalog, const char *name, struct error *error)
{
    struct buf known = {0};

    for (size_t i = 0; i < catalog->count; i++)
        if (object_has_name(&catalog->objects[i], name))
            return true;
    for (size_t i = 0; i < catalog->count; i++)
        buf_format(&known, "%s%s", i > 0 ? ", " : "", catalog->objects[i].name);
    error_set(error, 0, "objects: unknown object \"%s\"; accepted: %s", name, buf_text(&known));
    buf_free(&known);
    return false;
}

bool ontap_settings_check(struct ontap_settings *settings, struct error *error)
{
    struct ontap_catalog *catalog = &settings->definitions.catalog;
    const char *path = settings->definitions.path;

    if (!http_settings_check(&settings->target, error))
        return false;
    if (strpbrk(settings->target.url, "?#") != NULL)
        return fail(error, "url is the system's address, such as https://filer1, with no ? or #");
    if (settings->api == API_ZAPI && ZAPI_INTERFACE.why_absent != NULL)
        return fail(error, "api: %s", ZAPI_INTERFACE.why_absent);
    ontap_catalog_free(catalog);
    if (!ontap_catalog_read(catalog, path != NULL ? path : DEFAULT_DEFINITIONS, path != NULL,
                            error))
        return fail_within(error, "definitions");
    for (size_t i = 0; i < settings->objects.count; i++)
        if (!check_object(catalog, settings->objects.items[i], error))
            return false;
    return true;
}
