/* An object's file set against a system's schema: what to ask for, and what to make of it. */
#pragma once

#include "collectors/ontap/api/schema.h"
#include "collectors/ontap/definitions/catalog.h"

/* Its pointers lead into the catalog and the schema. */
struct counter_plan_field {
    const char *name;
    const struct counter_info *counter;
    struct formula formula;
    double scale;  /* from the counter's unit to the one that the catalogue declares */
    bool in_queue; /* a latency that counts towards queue_length */
};

/* A zeroed plan is empty. */
struct counter_plan {
    struct counter_plan_field *fields;
    size_t count;
    size_t capacity;
    struct strlist counters; /* to ask for: those of the fields, and their bases */
    struct strlist missing;  /* not in the schema: bases, and counters of the user's files */
};

/* The name under which a field is written. It differs for a few that InfluxDB reserves. */
const char *field_exported_name(const char *name);

/* Fills an empty plan. `min_ops_rate` is latency_io_reqd. */
void counter_plan_make(struct counter_plan *plan, const struct ontap_object *object,
                       const struct object_source *source, const struct schema *schema,
                       double min_ops_rate);

/* Frees the memory and leaves the plan empty. */
void counter_plan_free(struct counter_plan *plan);
