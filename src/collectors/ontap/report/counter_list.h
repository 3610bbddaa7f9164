/* Asking a system which tables and counters it has, for `ontap list`. Each call blocks. */
#pragma once

#include "collectors/ontap/api/discovery.h"
#include "collectors/ontap/settings.h"

/* Set `settings` and `error` in a zeroed one. Every failure below is described in `error`. */
struct counter_list {
    const struct ontap_settings *settings;
    struct error *error;

    struct ontap_client client;
    struct discovery discovery;
    bool done;
    bool ok;
};

/* Connects, and finds the API to use. Close it in any case. */
bool counter_list_open(struct counter_list *list);
void counter_list_close(struct counter_list *list);

/* Appends the sorted names of the system's tables. */
bool counter_list_tables(struct counter_list *list, struct strlist *tables);

/* Appends the names of the objects that are read from a table. Several can share a REST path. */
void counter_list_objects_of(struct counter_list *list, const char *table_name,
                             struct strlist *names);

/* Fills an empty schema with the counters of a table or an object. The caller frees it. */
bool counter_list_read_schema(struct counter_list *list, const char *name, struct schema *schema);
