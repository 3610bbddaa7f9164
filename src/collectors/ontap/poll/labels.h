/* A row's key, tags and text fields, as its object's file describes them. */
#pragma once

#include "collectors/ontap/api/request.h"

/* Keeps a record of the source's lookup in `lookup`, and takes what `record` holds. */
bool lookup_add(struct map *lookup, const struct object_source *source, struct perf_row *record,
                struct error *error);

/* Frees the records and leaves the map empty. */
void lookup_free(struct map *lookup);

/*
 * Appends a text for each of the source's labels. False, with none, if lookup_only omits the row.
 * `lookup` is NULL if there is no listing, and then no row is omitted.
 */
bool labels_of_row(const struct object_source *source, const struct ontap_system *system,
                   const struct map *lookup, const struct perf_row *row, struct strlist *labels);

/* Replaces `key` with what tells the row from all others. False if it has nothing of the kind. */
bool key_of_row(const struct object_source *source, const struct perf_row *row, struct buf *key);
