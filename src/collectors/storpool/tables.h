/* StorPool's measurements, as tables for the JSON mapper. */
#pragma once

#include "collectors/json/mapping.h"

enum table_id {
    TABLE_DISK,
    TABLE_TASK,
    TABLE_TEMPLATE,
    TABLE_ISCSISESSION,
    TABLE_BRIDGESTATUS,
    TABLE_DISKSTAT,
    TABLE_SERVICESTAT,
    TABLE_NETSTAT,
    TABLE_COUNT,
};

struct storpool_table {
    struct mapping mapping;
    const char *call;       /* of the API; NULL if a command gives the JSON */
    const char *empty_rows; /* what rows with no field are; NULL if there should be none */
};

extern const struct storpool_table STORPOOL_TABLES[TABLE_COUNT];

/* Adds a table's measurement to a catalogue. */
void storpool_table_describe(enum table_id id, struct catalogue *catalogue);
