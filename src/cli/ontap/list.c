/* statspool ontap list */
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/ontap/common.h"
#include "collectors/ontap/report/counter_list.h"

enum {
    NAME_WIDTH = 40,
    TYPE_WIDTH = 8,
    UNIT_WIDTH = 11,
    BASE_WIDTH = 28,
};

/* Prints a column, or with a `width` of 0 the last one. */
static void print_cell(const char *text, int width)
{
    char *printable = text_printable(text != NULL ? text : "-");

    printf("%-*s%c", width, printable, width > 0 ? ' ' : '\n');
    free(printable);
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

/* Prints a line for each object that is read from the table, or one with no object. */
static void print_table(struct counter_list *list, const char *table_name)
{
    struct strlist objects = {0};

    counter_list_objects_of(list, table_name, &objects);
    if (objects.count == 0)
        strlist_add(&objects, "-");
    for (size_t i = 0; i < objects.count; i++) {
        print_cell(table_name, NAME_WIDTH);
        print_cell(objects.items[i], 0);
    }
    strlist_free(&objects);
}

static bool list_tables(struct counter_list *list)
{
    struct strlist tables = {0};
    const bool ok = counter_list_tables(list, &tables);

    if (ok)
        printf("%-*s %s\n", NAME_WIDTH, "OBJECT", "COLLECTED AS");
    for (size_t i = 0; ok && i < tables.count; i++)
        print_table(list, tables.items[i]);
    strlist_free(&tables);
    return ok;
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
