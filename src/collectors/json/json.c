/* [json NAME]: points from the JSON that a URL, a program or a file gives. */
#include "collectors/json/json.h"
#include "collectors/json/mapper.h"
#include "collectors/json/source.h"
#include "config/http_settings.h"

struct json_settings {
    struct http_target target;
    struct strlist command;
    char *file;
    int64_t max_size;
    char *measurement;
    char *rows;
    struct strlist tags;
    struct strlist fixed_tags;
    struct strlist fields;
    struct strlist rates;
    struct strlist values;
};

static const struct setting SETTINGS[] = {
    HTTP_SETTING_ROWS,
    {SETTING(json_settings, command, COMMAND_TYPE)},
    {SETTING(json_settings, file, OPTIONAL_TYPE)},
    {SETTING(json_settings, max_size, SIZE_TYPE), "16MiB", .min = KIB, .max = 256 * MIB},
    {SETTING(json_settings, measurement, OPTIONAL_TYPE)},
    {SETTING(json_settings, rows, OPTIONAL_TYPE)},
    {SETTING(json_settings, tags, LIST_TYPE)},
    {SETTING(json_settings, fixed_tags, LIST_TYPE)},
    {SETTING(json_settings, fields, LIST_TYPE), "*"},
    {SETTING(json_settings, rates, LIST_TYPE)},
    {SETTING(json_settings, values, LIST_TYPE)},
    {0},
};

struct json_state {
    struct json_source source;
    struct mapping mapping;
    struct mapper mapper;
};

static struct mapping mapping_of(const struct collector_spec *spec)
{
    const struct json_settings *settings = spec->settings;

    return (struct mapping){
        .measurement = settings->measurement != NULL ? settings->measurement : spec->name,
        .rows = settings->rows,
        .tags = (const char *const *)settings->tags.items,
        .fields = (const char *const *)settings->fields.items,
        .rates = (const char *const *)settings->rates.items,
        .fixed_tags = (const char *const *)settings->fixed_tags.items,
        .values = (const char *const *)settings->values.items,
    };
}

static void describe_json(const struct collector_spec *spec, struct catalogue *catalogue)
{
    const struct mapping mapping = mapping_of(spec);

    if (spec->enabled != COLLECTOR_OFF)
        mapping_describe(&mapping, "The rows of a [json] section", catalogue);
}

static bool check_json(struct collector_spec *spec, struct error *error)
{
    const struct json_settings *settings = spec->settings;
    const struct mapping mapping = mapping_of(spec);
    const bool has_url = settings->target.url != NULL;

    if (has_url + (settings->command.count > 0) + (settings->file != NULL) != 1)
        return fail(error, "give one of url, command and file");
    return (!has_url || http_settings_check(&settings->target, error)) &&
           mapping_check(&mapping, error);
}

static bool map_documents(struct mapper *mapper, const struct json_node *documents,
                          struct error *error)
{
    if (documents->length == 0)
        return fail(error, "not JSON: the input is empty");
    if (!mapper_run(mapper, documents, error))
        return false;
    if (mapper->rows > 0 && mapper->empty_rows == mapper->rows)
        return fail(error, "no numeric value matches `fields` or `rates` in any row; "
                           "`values` can map text to numbers");
    return true;
}

static void on_read(struct json_source *source, const struct json_result *result)
{
    struct mapper *mapper = &CONTAINER_OF(source, struct json_state, source)->mapper;
    const struct error *failure = result->failure;
    struct error error;

    /* A failed program's JSON is still used: smartctl exits with an error for a failing drive. */
    if (failure == NULL || (source->argv != NULL && result->documents != NULL)) {
        if (!map_documents(mapper, result->documents, &error) && failure == NULL)
            failure = &error;
    }
    mapper_finish_sample(mapper->collector, failure, mapper->rows > mapper->empty_rows);
}

static bool open_json(struct collector *collector, struct error *error)
{
    const struct json_settings *settings = collector->spec->settings;
    struct json_state *state = collector->state;

    (void)error;
    state->mapping = mapping_of(collector->spec);
    state->mapper = (struct mapper){collector, &state->mapping};
    state->source = (struct json_source){
        .target = &settings->target,
        .client = settings->target.url != NULL ? http_client_new() : NULL,
        .url = settings->target.url,
        .follows_redirects = true,
        .argv = settings->command.items,
        .file = settings->file,
        .size_limit = (size_t)settings->max_size,
        .on_read = on_read,
    };
    return true;
}

static enum sample_result sample_json(struct collector *collector, struct error *error)
{
    struct json_state *state = collector->state;

    (void)error;
    json_source_read(&state->source);
    return SAMPLE_PENDING;
}

static void close_json(struct collector *collector)
{
    struct json_state *state = collector->state;

    json_source_cancel(&state->source);
    http_client_free(state->source.client);
    mapper_free(&state->mapper);
}

const struct collector_type JSON = {
    .name = "json",
    .many = true,
    .describe = describe_json,
    .interval = "60s",
    .settings = SETTINGS,
    .settings_size = sizeof(struct json_settings),
    .check = check_json,
    .capabilities = CAPABILITIES_GRANTED,
    .state_size = sizeof(struct json_state),
    .open = open_json,
    .sample = sample_json,
    .close = close_json,
};
