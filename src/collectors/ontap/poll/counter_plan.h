/* An object's file set against a system's schema: what to ask for, and what to make of it. */
#pragma once

#include "collectors/ontap/api/schema.h"
#include "collectors/ontap/definitions/catalog.h"

/* Its pointers lead into the catalog and the schema. */
struct recipe_field {
    const char *name;
    const struct counter_info *counter;
    struct formula formula;
    bool in_queue; /* a latency that counts towards queue_length */
};

/* A zeroed recipe is empty. */
struct recipe {
    struct recipe_field *fields;
    size_t count;
    size_t capacity;
    struct strlist counters; /* to ask for: those of the fields, and their bases */
    struct strlist missing;  /* wanted, but not in the schema */
};

/* Fills an empty recipe. `least_rate` is latency_io_reqd. */
void recipe_make(struct recipe *recipe, const struct ontap_object *object,
                 const struct object_source *source, const struct schema *schema,
                 double least_rate);

/* Frees the memory and leaves the recipe empty. */
void recipe_free(struct recipe *recipe);
