/* The units of the fields that the agent's own collectors write, for display. */
#pragma once

#include "base/text.h"

struct field_unit {
    const char *label;   /* such as "ms" or "B/s"; "" if it has none, or it is not known */
    bool lower_is_worse; /* so its peak is its minimum */
};

struct field_unit unit_of_field(const char *measurement, const char *field);

/* A value rounded for reading. Bytes get a binary prefix, as in "1.5Mi". */
struct short_text unit_format(struct field_unit unit, double value);
