#include "collectors/ontap/report/counter_list.h"

#include "collectors/ontap/poll/object_poll.h"

static void on_done(const struct ontap_fault *fault, void *owner)
{
    struct ontap_browser *browser = owner;

    browser->done = true;
    browser->ok = fault == NULL;
    if (fault != NULL)
        *browser->error = fault->error;
}

static bool await(struct ontap_browser *browser)
{
    browser->done = false;
    loop_run_until(&browser->done);
    return browser->ok;
}

static bool run_query(struct ontap_browser *browser, struct api_query query)
{
    query.system = &browser->discovery.system;
    ontap_client_run(&browser->client, &query, on_done, browser);
    const bool ok = await(browser);
    query_reset(&query);
    return ok;
}

/* Where this system keeps an object. The poll is never polled, so it needs no freeing. */
static struct object_poll locate(struct ontap_browser *browser, const struct ontap_object *object)
{
    struct object_poll poll = {0};

    object_poll_init(&poll, object, browser->discovery.interface, &browser->discovery.system,
                     browser->settings);
    return poll;
}

const struct ontap_object *ontap_browser_object_of(struct ontap_browser *browser,
                                                   const char *table_name)
{
    const struct ontap_catalog *catalog = &browser->settings->definitions.catalog;

    for (size_t i = 0; i < catalog->count; i++) {
        const struct object_poll poll = locate(browser, &catalog->objects[i]);
        if (poll.table_name != NULL && strcmp(poll.table_name, table_name) == 0)
            return poll.object;
    }
    return NULL;
}

/* KeyPerf cannot be asked what it has, so its paths are those of the object files. */
static void add_keyperf_paths(struct ontap_browser *browser, struct strlist *tables)
{
    const struct ontap_catalog *catalog = &browser->settings->definitions.catalog;

    for (size_t i = 0; i < catalog->count; i++) {
        const struct object_poll poll = locate(browser, &catalog->objects[i]);
        if (poll.table_name != NULL && poll.interface->api == API_KEYPERF &&
            !strlist_has(tables, poll.table_name))
            strlist_add(tables, poll.table_name);
    }
}

bool ontap_browser_list_tables(struct ontap_browser *browser, struct strlist *tables)
{
    const struct query_type *type = &browser->discovery.interface->tables;
    const bool ok = type->build_request == NULL ||
                    run_query(browser, (struct api_query){.type = type, .names = tables});

    add_keyperf_paths(browser, tables);
    strlist_sort(tables);
    return ok;
}

/* The object that `name` stands for, as a table's name or as one of `objects`; or NULL. */
static const struct ontap_object *object_named(struct ontap_browser *browser, const char *name)
{
    const struct ontap_catalog *catalog = &browser->settings->definitions.catalog;
    const struct ontap_object *object = ontap_browser_object_of(browser, name);

    if (object == NULL)
        object = ontap_catalog_find(catalog, name);
    for (size_t i = 0; object == NULL && i < catalog->count; i++)
        if (object_has_name(&catalog->objects[i], name))
            object = &catalog->objects[i];
    return object;
}

bool ontap_browser_read_schema(struct ontap_browser *browser, const char *name,
                               struct schema *schema)
{
    const struct ontap_object *object = object_named(browser, name);
    struct object_poll poll = {.interface = browser->discovery.interface, .table_name = name};

    if (object != NULL)
        poll = locate(browser, object);
    if (poll.source == NULL && poll.interface->api == API_KEYPERF)
        return fail(browser->error, "keyperf has no object \"%s\"", name);
    if (poll.source != NULL && poll.object->inventory) {
        for (size_t i = 0; i < poll.source->fields.count; i++)
            schema_add(schema, &(struct counter_info){poll.source->fields.items[i].words.items[0],
                                                      COUNTER_RAW});
        return true;
    }
    const bool ok =
        run_query(browser, (struct api_query){
                               .type = &poll.interface->schema,
                               .source = poll.source,
                               .table = poll.table_name != NULL ? poll.table_name : name,
                               .schema = schema,
                           });
    return ok || fail_within(browser->error, "%s", name);
}

bool ontap_browser_open(struct ontap_browser *browser)
{
    ontap_client_open(&browser->client, &browser->settings->target);
    discovery_start(&browser->discovery, &browser->client, browser->settings->api, on_done,
                    browser);
    return await(browser);
}

void ontap_browser_close(struct ontap_browser *browser)
{
    ontap_client_close(&browser->client);
    discovery_free(&browser->discovery);
}
