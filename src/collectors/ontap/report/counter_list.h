/* Asking a system which tables and counters it has, for `ontap list`. Each call blocks. */
#pragma once

#include "collectors/ontap/api/discovery.h"
#include "collectors/ontap/settings.h"

/* Set `settings` and `error` in a zeroed one. Every failure below is described in `error`. */
struct ontap_browser {
    const struct ontap_settings *settings;
    struct error *error;

    struct ontap_client client;
    struct discovery discovery;
    bool done;
    bool ok;
};

/* Connects, and finds the API to use. Close the browser in any case. */
bool ontap_browser_open(struct ontap_browser *browser);
void ontap_browser_close(struct ontap_browser *browser);

/* Appends the sorted names of the system's tables. */
bool ontap_browser_list_tables(struct ontap_browser *browser, struct strlist *tables);

/* The object that is read from `table_name`, or NULL. */
const struct ontap_object *ontap_browser_object_of(struct ontap_browser *browser,
                                                   const char *table_name);

/* Fills an empty schema with the counters of a table or an object. The caller frees it. */
bool ontap_browser_read_schema(struct ontap_browser *browser, const char *name,
                               struct schema *schema);
