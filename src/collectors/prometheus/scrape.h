/*
 * Turns the text of a scrape into points: the metric's name is the measurement, its labels are
 * tags, and its value is the field `value`.
 *
 * A large exporter has tens of thousands of series, so nothing is kept for each of them. A line is
 * translated in one pass, which merges its labels with the target's tags; those are encoded once.
 */
#pragma once

#include "collectors/prometheus/hash_set.h"
#include "pipeline/collector.h"

struct scrape_counts {
    size_t samples; /* valid ones, including those that are not finite */
    size_t not_finite;
    size_t bad_lines;
};

struct scrape {
    struct scrape_counts counts; /* since scrape_begin */

    /* The first bad line since scrape_begin. `text` points into what scrape_add_text was given. */
    struct {
        size_t number;
        struct span text;
        const char *problem;
    } first_bad;

    /* The rest is private to scrape.c. */
    struct collector *collector;
    struct buf target_key;
    struct span prefix; /* in `target_key`, like the target's tags */
    struct target_tag *tags;
    size_t tag_count;
    struct hash_set seen;
    struct buf key;
    struct buf scratch;
};

/* Prepares a zeroed struct, with the tags of the collector's node and section. */
void scrape_init(struct scrape *scrape, struct collector *collector);

/* Starts a scrape, at the collector's tick. */
void scrape_begin(struct scrape *scrape);

/* Writes a point for each finite sample in a complete reply or file. */
void scrape_add_text(struct scrape *scrape, struct span text);

/* Writes `up` and the other points that describe the scrape. */
void scrape_end(struct scrape *scrape, bool is_up, int64_t duration);

void scrape_free(struct scrape *scrape);
