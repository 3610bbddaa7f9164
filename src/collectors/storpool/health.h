/*
 * The cluster's health, from four calls of the API. Their replies are counted and compared, which
 * is more than the JSON mapper does. Members are named as in StorPool's Python bindings.
 */
#pragma once

#include "collectors/json/document.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

/* What a report keeps from one reply to the next. Set `collector` in a zeroed one. */
struct health_writer {
    struct collector *collector;
    struct instance_table listed; /* the series that had a point last time */
};

struct health_report {
    struct measurement measurement;
    const char *call;
    bool takes_timeout; /* as the argument msecsTimeout */

    /* Writes the points for a reply's `data`. False if any of that is not understood. */
    bool (*write)(struct health_writer *writer, const struct json_node *data, struct error *error);
};

extern const struct health_report SERVICES_REPORT;
extern const struct health_report PEERS_REPORT;
extern const struct health_report VOLUMES_REPORT;
extern const struct health_report REQUESTS_REPORT;

/* For the reports. `object` may be NULL or of any other kind, and then has no members. */

/* A member's string or the digits of its number, or NULL. The caller frees it. */
char *member_text(const struct json_node *object, const char *name);

/* A member's number, with true as 1 and false as 0, or NAN. */
double member_number(const struct json_node *object, const char *name);

/* The index of a member's string in `words`, which ends in NULL, or NAN. */
double member_choice(const struct json_node *object, const char *name, const char *const *words);

/* Whether a member is this string. */
bool member_is(const struct json_node *object, const char *name, const char *word);

/* How many values a member's object or array holds, or NAN. */
double member_size(const struct json_node *object, const char *name);

/* The same for a value itself, or 0. `node` may be NULL. */
size_t node_size(const struct json_node *node);
