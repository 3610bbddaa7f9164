/* Finds a field of history in the catalogue, under the name that it had before any filter. */
#pragma once

#include "agent/settings/config.h"

/* Set `config` in a zeroed one. The catalogue is filled on first use, and its owner frees it. */
struct field_lookup {
    const struct config *config;
    struct catalogue catalogue;
    bool has_all_kinds; /* also of the sections that the settings lack */
};

/* For a summary's `find_field`, with a struct field_lookup as its owner. */
const struct field_info *field_lookup_find(const char *measurement, const char *name, void *owner);
