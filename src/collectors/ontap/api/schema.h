/* What a system says about the counters of one object. A zeroed schema is empty. */
#pragma once

#include "base/containers/map.h"
#include "base/containers/strlist.h"
#include "catalogue/quantity.h"
#include "collectors/ontap/poll/counter_math.h"

/* By enum counter_type, as ONTAP spells them. It ends in NULL. */
extern const char *const COUNTER_TYPE_NAMES[];

/* Texts are NULL where the system gives none. */
struct counter_info {
    const char *name;
    enum counter_type type;
    const char *unit;
    const char *base;
    const char *description;
    const char *replaced_by;
    struct strlist labels; /* of an array's elements, where the schema has them */
};

struct schema {
    struct counter_info **counters;
    size_t count;
    size_t capacity;
    struct map by_name;
    struct strlist texts; /* owns those of the counters */
};

/* Reads a type's name. */
bool counter_type_parse(struct span name, enum counter_type *type);

/* Adds a copy of a counter, without labels. Returns NULL if the name is taken. */
struct counter_info *schema_add(struct schema *schema, const struct counter_info *counter);

/* The counter of this name, or NULL. */
const struct counter_info *schema_find(const struct schema *schema, const char *name);

/* The length in seconds of a latency's unit. */
double counter_unit_seconds(const struct counter_info *counter);

/* The factor from a counter's unit to `wanted`. It is 1 unless both measure the same thing. */
double counter_unit_scale(const struct counter_info *counter, enum unit wanted);

/* Frees the counters and leaves the schema empty. */
void schema_free(struct schema *schema);
