/*
 * The vendor attributes of a SATA drive, in a report of `smartctl -j`. They are found by the names
 * that smartctl's database gives them, since one number means different things on different drives.
 * Even one name does, so a value is taken only from drives on which its meaning is known.
 */
#pragma once

#include "base/codec/json_read.h"

enum smart_attribute {
    ATTRIBUTE_WEAR, /* percent used */
    ATTRIBUTE_WRITTEN_BYTES,
    ATTRIBUTE_REALLOCATED,
    ATTRIBUTE_PENDING,
    ATTRIBUTE_MEDIA_ERRORS,
    ATTRIBUTE_CRC_ERRORS,
    ATTRIBUTE_UNSAFE_SHUTDOWNS,
};

/* NAN if the drive has no attribute that is known to hold it. */
double smart_attribute(const json_t *report, enum smart_attribute wanted);

/* The bytes in one of the drive's logical sectors. */
double smart_sector_size(const json_t *report);
