/* The JSON mapper's table: where the rows are, and which of their members are tags and fields. */
#pragma once

#include "pipeline/point.h"

enum {
    MAPPING_TAG_LIMIT = 100
};

/* InfluxDB reserves this name for the timestamp. */
#define RESERVED_NAME "time"

/* A field that says whether a row is up: 1 if the text at `path` is `value`, 0 if it is other. */
struct up_test {
    const char *path; /* NULL for no such field */
    const char *value;
};

/* A list ends in NULL, and an empty one is NULL. An item is "PATH" or "NAME=PATH": see path.h. */
struct mapping {
    const char *measurement;
    bool of_cluster;  /* as in struct measurement */
    const char *rows; /* NULL for the document. An array that it leads to is a list of rows */
    const char *const *tags;
    const char *const *fields;     /* an object or array is flattened */
    const char *const *rates;      /* the same, for counters to be given per second */
    const char *const *fixed_tags; /* each is "NAME=VALUE" */
    struct up_test up;
    const char *const
        *values; /* each is "PATTERN=NUMBER" for strings, or "PATTERN=" to skip them */
};

/* Checks a mapping that a user wrote. The message names the setting. */
bool mapping_check(const struct mapping *mapping, struct error *error);

/* Appends the names of its tags, then those of its fixed tags. */
void mapping_tag_names(const struct mapping *mapping, struct strlist *names);

/* Adds its measurement to a catalogue, with its tags. */
struct catalogue_entry *mapping_describe(const struct mapping *mapping, const char *help,
                                         struct catalogue *catalogue);
