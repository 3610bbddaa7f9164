#include "collectors/ontap/api/schema.h"

#include "base/clock.h"

const char *const COUNTER_TYPE_NAMES[] = {"raw",     "delta",  "rate", "average",
                                          "percent", "string", NULL};

bool counter_type_parse(struct span name, enum counter_type *type)
{
    for (size_t i = 0; COUNTER_TYPE_NAMES[i] != NULL; i++) {
        if (span_is_nocase(name, COUNTER_TYPE_NAMES[i])) {
            *type = (enum counter_type)i;
            return true;
        }
    }
    return false;
}

static const char *keep(struct schema *schema, const char *text)
{
    if (text == NULL || text[0] == '\0')
        return NULL;
    strlist_add(&schema->texts, text);
    return schema->texts.items[schema->texts.count - 1];
}

struct counter_info *schema_add(struct schema *schema, const struct counter_info *counter)
{
    if (counter->name[0] == '\0' || schema_find(schema, counter->name) != NULL)
        return NULL;
    struct counter_info *copy = xcalloc(1, sizeof *copy);
    copy->name = keep(schema, counter->name);
    copy->type = counter->type;
    copy->unit = keep(schema, counter->unit);
    copy->base = keep(schema, counter->base);
    copy->description = keep(schema, counter->description);
    copy->replaced_by = keep(schema, counter->replaced_by);
    schema->counters =
        xgrow(schema->counters, schema->count, &schema->capacity, sizeof(struct counter_info *));
    schema->counters[schema->count++] = copy;
    map_put(&schema->by_name, span_of(counter->name), copy);
    return copy;
}

const struct counter_info *schema_find(const struct schema *schema, const char *name)
{
    return name != NULL ? map_get(&schema->by_name, span_of(name)) : NULL;
}

double counter_unit_seconds(const struct counter_info *counter)
{
    const struct span unit = span_of(counter->unit != NULL ? counter->unit : "");

    if (span_is(unit, "sec"))
        return 1;
    return (double)(span_is(unit, "millisec") ? MILLISECOND : MICROSECOND) / SECOND;
}

double counter_unit_scale(const struct counter_info *counter, enum unit wanted)
{
    static const struct {
        const char *from;
        enum unit to;
        double scale;
    } CONVERSIONS[] = {
        {"millisec", UNIT_MICROSECONDS, (double)MILLISECOND / MICROSECOND},
        {"sec", UNIT_MICROSECONDS, (double)SECOND / MICROSECOND},
        {"microsec", UNIT_MILLISECONDS, (double)MICROSECOND / MILLISECOND},
        {"sec", UNIT_MILLISECONDS, (double)SECOND / MILLISECOND},
        {"kb_per_sec", UNIT_BYTES_PER_SECOND, KIB},
        {"mb_per_sec", UNIT_BYTES_PER_SECOND, MIB},
        {"b_per_sec", UNIT_KILOBYTES_PER_SECOND, 1.0 / KIB},
        {"mb_per_sec", UNIT_KILOBYTES_PER_SECOND, KIB},
    };

    for (size_t i = 0; counter->unit != NULL && i < COUNT_OF(CONVERSIONS); i++)
        if (CONVERSIONS[i].to == wanted && strcmp(CONVERSIONS[i].from, counter->unit) == 0)
            return CONVERSIONS[i].scale;
    return 1;
}

void schema_free(struct schema *schema)
{
    for (size_t i = 0; i < schema->count; i++) {
        strlist_free(&schema->counters[i]->labels);
        free(schema->counters[i]);
    }
    free(schema->counters);
    map_free(&schema->by_name, NULL);
    strlist_free(&schema->texts);
    *schema = (struct schema){0};
}
