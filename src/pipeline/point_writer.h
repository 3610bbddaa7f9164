/* The state of a collector's output. Collectors use it through pipeline/point.h. */
#pragma once

#include "base/containers/hash_set.h"
#include "catalogue/catalogue.h"
#include "line/encode.h"

/* A measurement with its tags, encoded. The points of an empty one are dropped. */
struct series_key {
    struct buf text;
    const struct measurement *measurement;
};

enum point_note {
    NOTE_RANGE,
    NOTE_DUPLICATES,
    POINT_NOTE_COUNT,
};

struct point_writer {
    struct buf text;
    size_t points;
    struct hash_set keys;                  /* of this sample's points */
    int64_t notes_until[POINT_NOTE_COUNT]; /* monotonic; 0 while there is no such note */
    struct series_key scratch_key;

    /* The current point. */
    const struct measurement *measurement;
    size_t line_start;
    size_t key_length;
    char separator;

    char ending[LINE_NUMBER_SIZE]; /* the last point's timestamp, as text */
    size_t ending_length;
    int64_t ending_timestamp;
};
