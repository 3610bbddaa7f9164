/* A row's key, tags and text fields, as its object's file describes them. */
#pragma once

#include "collectors/ontap/api/request.h"

/* Keeps a record of the source's lookup in `lookup`, and takes what `record` holds. */
bool lookup_add(struct map *lookup, const struct object_source *source, struct perf_row *record,
                struct error *error);

/* Frees the records and leaves the map empty. */
void lookup_free(struct map *lookup);

/*
 * Replaces `labels` with the row's label set, whose id is `key`. False if the row is to be left
 * out: by lookup_only, or as a MetroCluster partner's. `lookup` is NULL if there is no listing.
 */
bool labels_of_row(const struct object_source *source, const struct ontap_system *system,
                   const struct map *lookup, const struct perf_row *row, struct span key,
                   struct buf *labels);

/* Replaces `key` with what tells the row from all others. False if it has nothing of the kind. */
bool key_of_row(const struct object_source *source, const struct perf_row *row, struct buf *key);
