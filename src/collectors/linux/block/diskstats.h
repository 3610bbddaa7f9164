/* What diskiostat and iostat share: reading /proc/diskstats, and writing a device's fields. */
#pragma once

#include "collectors/linux/block/block_rates.h"
#include "host/drive_identity.h"
#include "host/volumes.h"
#include "pipeline/collector.h"
#include "pipeline/instance_table.h"

/* What an idle device needs comes first, so that a sample touches little of its memory. */
struct disk {
    struct instance_entry entry; /* it is reported while it has a key */
    bool is_new;                 /* at the last sample, when sysfs may not have shown it yet */
    bool has_baseline;
    bool was_at_rest;                 /* the baseline has every column, and nothing in flight */
    bool is_unchanged;                /* `row` is the same text as at the last sample */
    struct span row;                  /* in this sample's text, without the line end */
    struct block_activity *via_paths; /* if it is an NVMe namespace: the sum of its paths */
    char *nvme_head;                  /* if it is such a path: the name of its namespace */
    size_t counters_offset;           /* in `row` */
    uint64_t number[2];               /* major and minor */
    struct drive_identity *identity;  /* optional, from malloc; for `set_key` to use */
    struct block_counters counters;
};

struct diskstats {
    /* Sets or empties a device's key. Called at its first two samples, and after `keys_stale`. */
    void (*set_key)(struct collector *collector, struct disk *device);
    bool keys_stale;     /* set by the collector when tags may have changed */
    bool has_new_device; /* the last sample found a new or replaced device */

    struct instance_table devices;
    struct volumes volumes;
    struct cached_file file;
    struct buf text;
    struct buf previous_text; /* kept so that an unchanged row needs no parsing */
    struct buf idle_fields;
    bool has_had_paths; /* of NVMe namespaces, in any sample so far */
    size_t bad_rows;    /* in this sample */
};

/* Reads the file, and writes a point for each device that has a key and a baseline. */
bool diskstats_sample(struct diskstats *diskstats, struct collector *collector,
                      struct error *error);

/* Forgets all devices, for a collector that skips a sample. */
void diskstats_forget(struct diskstats *diskstats);

void diskstats_free(struct diskstats *diskstats, struct root *root);

/* Those of diskiostat and iostat. */
extern const struct field_info DISK_FIELDS[];
