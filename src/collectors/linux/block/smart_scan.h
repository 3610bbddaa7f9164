/* The drives that smartctl is run on: those of `smartctl --scan`, and those that a setting names.
 */
#pragma once

#include "base/codec/json_read.h"
#include "base/containers/strlist.h"
#include "base/error.h"

/* Checks the items of that setting, such as /dev/sda:cciss,0. */
bool smart_scan_check_named(const struct strlist *named, struct error *error);

/*
 * Returns a new array of entries, each with a "name" and a "type" as in the scan's "devices". A
 * named drive takes the place of the scanned device through which it is reached.
 */
json_t *smart_scan_drives(const json_t *scan, const struct strlist *named);

/* The tag `device` for an entry, which the caller frees. NULL if the entry is bad. */
char *smart_scan_name(const json_t *entry);
