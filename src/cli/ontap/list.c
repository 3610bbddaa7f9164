/* statspool ontap list */
#include "base/containers/grid.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/ontap/common.h"
#include "collectors/ontap/report/counter_list.h"

static void print_counters(const struct schema *schema)
{
    struct grid grid = grid_with_headings("COUNTER TYPE UNIT BASE DESCRIPTION", 5);

    for (size_t i = 0; i < schema->count; i++) {
        const struct counter_info *counter = schema->counters[i];
        grid_add(&grid, counter->name);
        grid_add(&grid, COUNTER_TYPE_NAMES[counter->type]);
        grid_add(&grid, counter->unit);
        grid_add(&grid, counter->base);
        grid_add(&grid, counter->description);
    }
    grid_print(&grid, SIZE_MAX);
}

/* A table has a row for each object that is read from it, or one with no object. */
static bool list_tables(struct counter_list *list)
{
    struct strlist tables = {0};

    if (!counter_list_tables(list, &tables)) {
        strlist_free(&tables);
        return false;
    }
    struct grid grid = grid_with_headings("OBJECT COLLECTED_AS", 2);
    for (size_t i = 0; i < tables.count; i++) {
        struct strlist objects = {0};
        counter_list_objects_of(list, tables.items[i], &objects);
        for (size_t j = 0; j < MAX(objects.count, 1); j++) {
            grid_add(&grid, tables.items[i]);
            grid_add(&grid, objects.count > 0 ? objects.items[j] : NULL);
        }
        strlist_free(&objects);
    }
    grid_print(&grid, SIZE_MAX);
    strlist_free(&tables);
    return true;
}

static bool list_counters(struct counter_list *list, const char *name)
{
    struct schema schema = {0};
    const bool ok = counter_list_read_schema(list, name, &schema);

    if (ok)
        print_counters(&schema);
    schema_free(&schema);
    return ok;
}

static enum exit_status run_list(struct invocation *invocation, struct error *error)
{
    const struct collector_spec *spec = ontap_named_spec(invocation, error);
    const struct strlist *operands = &invocation->operands;

    if (spec == NULL)
        return EXIT_USAGE;
    struct counter_list list = {.settings = spec->settings, .error = error};
    bool ok = counter_list_open(&list);
    if (ok) {
        char *description = discovery_describe(&list.discovery);
        log_info("%s", description);
        free(description);
        ok = operands->count > 1 ? list_counters(&list, operands->items[1]) : list_tables(&list);
    }
    counter_list_close(&list);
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
