/* statspool ontap list */
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/ontap/common.h"
#include "collectors/ontap/api/discovery.h"
#include "collectors/ontap/poll/object_poll.h"

enum {
    NAME_WIDTH = 40,
    TYPE_WIDTH = 8,
    UNIT_WIDTH = 11,
    BASE_WIDTH = 28,
};

struct browser {
    const struct ontap_settings *settings;
    struct ontap_client client;
    struct discovery discovery;
    struct error *error;
    bool done;
    bool ok;
};

static void on_done(const struct ontap_fault *fault, void *owner)
{
    struct browser *browser = owner;

    browser->done = true;
    browser->ok = fault == NULL;
    if (fault != NULL)
        *browser->error = fault->error;
}

static bool await(struct browser *browser)
{
    browser->done = false;
    loop_run_until(&browser->done);
    return browser->ok;
}

static bool inquire(struct browser *browser, struct inquiry inquiry)
{
    inquiry.system = &browser->discovery.system;
    ontap_client_run(&browser->client, &inquiry, on_done, browser);
    const bool ok = await(browser);
    inquiry_reset(&inquiry);
    return ok;
}

/* Prints a column, or with a `width` of 0 the last one. */
static void print_cell(const char *text, int width)
{
    char *printable = text_printable(text != NULL ? text : "-");

    printf("%-*s%c", width, printable, width > 0 ? ' ' : '\n');
    free(printable);
}

/* Where this system keeps an object. The subject is never polled, so it needs no freeing. */
static struct object_poll locate(struct browser *browser, const struct ontap_object *object)
{
    struct object_poll poll = {0};

    object_poll_init(&poll, object, browser->discovery.interface, &browser->discovery.system,
                     browser->settings);
    return poll;
}

/* The object that is read from `table`, or NULL. */
static const struct ontap_object *object_of(struct browser *browser, const char *table)
{
    const struct ontap_catalog *catalog = &browser->settings->definitions.catalog;

    for (size_t i = 0; i < catalog->count; i++) {
        const struct object_poll poll = locate(browser, &catalog->objects[i]);
        if (poll.table != NULL && strcmp(poll.table, table) == 0)
            return poll.object;
    }
    return NULL;
}

/* KeyPerf cannot be asked what it has, so its paths are those of the object files. */
static void add_keyperf_paths(struct browser *browser, struct strlist *tables)
{
    const struct ontap_catalog *catalog = &browser->settings->definitions.catalog;

    for (size_t i = 0; i < catalog->count; i++) {
        const struct object_poll poll = locate(browser, &catalog->objects[i]);
        if (poll.table != NULL && poll.interface->api == API_KEYPERF)
            strlist_add(tables, poll.table);
    }
}

static bool list_tables(struct browser *browser)
{
    const struct exchange *exchange = &browser->discovery.interface->tables;
    struct strlist tables = {0};
    const bool ok = exchange->ask == NULL ||
                    inquire(browser, (struct inquiry){.exchange = exchange, .names = &tables});

    add_keyperf_paths(browser, &tables);
    strlist_sort(&tables);
    if (ok)
        printf("%-*s %s\n", NAME_WIDTH, "OBJECT", "COLLECTED AS");
    for (size_t i = 0; ok && i < tables.count; i++) {
        const struct ontap_object *object = object_of(browser, tables.items[i]);
        print_cell(tables.items[i], NAME_WIDTH);
        print_cell(object != NULL ? object->name : NULL, 0);
    }
    strlist_free(&tables);
    return ok;
}

static void print_counters(const struct schema *schema)
{
    printf("%-*s %-*s %-*s %-*s %s\n", NAME_WIDTH, "COUNTER", TYPE_WIDTH, "TYPE", UNIT_WIDTH,
           "UNIT", BASE_WIDTH, "BASE", "DESCRIPTION");
    for (size_t i = 0; i < schema->count; i++) {
        const struct counter_info *counter = schema->counters[i];
        print_cell(counter->name, NAME_WIDTH);
        print_cell(COUNTER_TYPE_NAMES[counter->type], TYPE_WIDTH);
        print_cell(counter->unit, UNIT_WIDTH);
        print_cell(counter->base, BASE_WIDTH);
        print_cell(counter->description, 0);
    }
}

/* The object that `name` stands for, as a table's name or as one of `objects`; or NULL. */
static const struct ontap_object *object_named(struct browser *browser, const char *name)
{
    const struct ontap_catalog *catalog = &browser->settings->definitions.catalog;
    const struct ontap_object *object = object_of(browser, name);

    for (size_t i = 0; object == NULL && i < catalog->count; i++)
        if (object_answers_to(&catalog->objects[i], name))
            object = &catalog->objects[i];
    return object;
}

static bool list_counters(struct browser *browser, const char *name)
{
    const struct ontap_object *object = object_named(browser, name);
    struct object_poll poll = {.interface = browser->discovery.interface, .table = name};
    struct schema schema = {0};

    if (object != NULL)
        poll = locate(browser, object);
    if (poll.source == NULL && poll.interface->api == API_KEYPERF)
        return fail(browser->error, "keyperf has no object \"%s\"", name);
    const bool ok = inquire(browser, (struct inquiry){
                                         .exchange = &poll.interface->schema,
                                         .source = poll.source,
                                         .table = poll.table != NULL ? poll.table : name,
                                         .schema = &schema,
                                     });
    if (ok)
        print_counters(&schema);
    schema_free(&schema);
    return ok || fail_within(browser->error, "%s", name);
}

static enum exit_status run_list(struct invocation *invocation, struct error *error)
{
    const struct collector_spec *spec = ontap_named_spec(invocation, error);
    const struct strlist *operands = &invocation->operands;

    if (spec == NULL)
        return EXIT_USAGE;
    struct browser browser = {.settings = spec->settings, .error = error};
    ontap_client_open(&browser.client, &browser.settings->target);
    discovery_start(&browser.discovery, &browser.client, browser.settings->api, on_done, &browser);
    bool ok = await(&browser);
    if (ok) {
        char *description = discovery_describe(&browser.discovery);
        log_info("%s", description);
        free(description);
        ok = operands->count > 1 ? list_counters(&browser, operands->items[1])
                                 : list_tables(&browser);
    }
    ontap_client_close(&browser.client);
    discovery_free(&browser.discovery);
    return exit_status_of(ok);
}

const struct command ONTAP_LIST_COMMAND = {
    .name = "ontap list",
    .operands = "NAME [OBJECT]",
    .summary = "List the objects of an ONTAP system, or the counters of one",
    .min_operands = 1,
    .max_operands = 2,
    .run = run_list,
};
