#include "collectors/ontap/report/counter_list.h"

#include "collectors/ontap/poll/object_poll.h"

static void on_done(const struct ontap_fault *fault, void *owner)
{
    struct counter_list *list = owner;

    list->done = true;
    list->ok = fault == NULL;
    if (fault != NULL)
        *list->error = fault->error;
}

static bool await(struct counter_list *list)
{
    list->done = false;
    loop_run_until(&list->done);
    return list->ok;
}

static bool run_query(struct counter_list *list, struct api_query query)
{
    query.system = &list->discovery.system;
    ontap_client_run(&list->client, &query, on_done, list);
    const bool ok = await(list);
    query_reset(&query);
    return ok;
}

/* Where this system keeps an object. The poll is never polled, so it needs no freeing. */
static struct object_poll locate(struct counter_list *list, const struct ontap_object *object)
{
    struct object_poll poll = {0};

    object_poll_init(&poll, object, list->discovery.interface, &list->discovery.system,
                     list->settings);
    return poll;
}

static bool is_read_from(struct counter_list *list, const struct ontap_object *object,
                         const char *table_name)
{
    const struct object_poll poll = locate(list, object);

    return poll.table_name != NULL && strcmp(poll.table_name, table_name) == 0;
}

void counter_list_objects_of(struct counter_list *list, const char *table_name,
                             struct strlist *names)
{
    const struct ontap_catalog *catalog = &list->settings->definitions.catalog;

    for (size_t i = 0; i < catalog->count; i++)
        if (is_read_from(list, &catalog->objects[i], table_name))
            strlist_add(names, catalog->objects[i].name);
}

/* KeyPerf cannot be asked what it has, so its paths are those of the object files. */
static void add_keyperf_paths(struct counter_list *list, struct strlist *tables)
{
    const struct ontap_catalog *catalog = &list->settings->definitions.catalog;

    for (size_t i = 0; i < catalog->count; i++) {
        const struct object_poll poll = locate(list, &catalog->objects[i]);
        if (poll.table_name != NULL && poll.interface->api == API_KEYPERF &&
            !strlist_has(tables, poll.table_name))
            strlist_add(tables, poll.table_name);
    }
}

bool counter_list_tables(struct counter_list *list, struct strlist *tables)
{
    const struct query_type *type = &list->discovery.interface->tables;
    const bool ok = type->build_request == NULL ||
                    run_query(list, (struct api_query){.type = type, .names = tables});

    add_keyperf_paths(list, tables);
    strlist_sort(tables);
    return ok;
}

/* The object that `name` stands for, as a table's name or as one of `objects`; or NULL. */
static const struct ontap_object *object_named(struct counter_list *list, const char *name)
{
    const struct ontap_catalog *catalog = &list->settings->definitions.catalog;

    for (size_t i = 0; i < catalog->count; i++)
        if (is_read_from(list, &catalog->objects[i], name))
            return &catalog->objects[i];
    const struct ontap_object *object = ontap_catalog_find(catalog, name);
    for (size_t i = 0; object == NULL && i < catalog->count; i++)
        if (object_has_name(&catalog->objects[i], name))
            object = &catalog->objects[i];
    return object;
}

bool counter_list_read_schema(struct counter_list *list, const char *name, struct schema *schema)
{
    const struct ontap_object *object = object_named(list, name);
    struct object_poll poll = {.interface = list->discovery.interface, .table_name = name};

    if (object != NULL)
        poll = locate(list, object);
    if (poll.source == NULL && poll.interface->api == API_KEYPERF)
        return fail(list->error, "keyperf has no object \"%s\"", name);
    if (poll.source != NULL && poll.object->inventory) {
        for (size_t i = 0; i < poll.source->fields.count; i++)
            schema_add(schema, &(struct counter_info){poll.source->fields.items[i].words.items[0],
                                                      COUNTER_RAW});
        return true;
    }
    const bool ok = run_query(list, (struct api_query){
                                        .type = &poll.interface->schema,
                                        .source = poll.source,
                                        .table = poll.table_name != NULL ? poll.table_name : name,
                                        .schema = schema,
                                    });
    return ok || fail_within(list->error, "%s", name);
}

bool counter_list_open(struct counter_list *list)
{
    ontap_client_open(&list->client, &list->settings->target);
    discovery_start(&list->discovery, &list->client, list->settings->api, on_done, list);
    return await(list);
}

void counter_list_close(struct counter_list *list)
{
    ontap_client_close(&list->client);
    discovery_free(&list->discovery);
}
