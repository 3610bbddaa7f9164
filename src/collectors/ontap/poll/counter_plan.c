#include "collectors/ontap/poll/counter_plan.h"

#include "collectors/ontap/definitions/field_quantity.h"

/* InfluxDB reserves some of these names, and Harvest's dashboards expect them all. */
static const char *const RENAMED[][2] = {
    {"status", "status_code"},   {"new_status", "new_status_code"},
    {"time", "harvest_time"},    {"_measurement", "harvest_measurement"},
    {"_field", "harvest_field"}, {"expiry_time", "harvest_expiry_time"},
};

/* Where an object names no latencies for its queue, the first of these that it has serves. */
static const char *const OVERALL_LATENCIES[] = {"avg_latency", "total_latency", "latency"};
static const char *const PARTIAL_LATENCIES[] = {"read_latency", "write_latency", "other_latency"};

const char *field_exported_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(RENAMED); i++)
        if (strcmp(name, RENAMED[i][0]) == 0)
            return RENAMED[i][1];
    return name;
}

static struct formula formula_for(const struct ontap_object *object, const char *name,
                                  const struct counter_info *counter, double min_ops_rate)
{
    const struct name_rule *override = name_rules_match(&object->types, name);
    struct formula formula = {.type = counter->type};
    struct span stem = span_of(name);

    if (override != NULL)
        counter_type_parse(span_of(override->words.items[0]), &formula.type);
    formula.is_latency = counter_has_base(formula.type) && span_strip_suffix(&stem, "latency");
    /* The exceptions are latencies whose operation rate is always low. */
    if (object->latency_threshold && strcmp(name, "optimal_point_latency") != 0 &&
        strcmp(name, "scan_latency") != 0)
        formula.min_ops_rate = min_ops_rate;
    return formula;
}

static struct counter_plan_field *find_field(const struct counter_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->fields[i].name, name) == 0)
            return &plan->fields[i];
    return NULL;
}

static void request_counter(struct counter_plan *plan, const char *counter)
{
    if (!strlist_has(&plan->counters, counter))
        strlist_add(&plan->counters, counter);
}

static struct counter_plan_field field_for(const struct ontap_object *object, const char *name,
                                           const struct counter_info *counter, double min_ops_rate)
{
    return (struct counter_plan_field){
        field_exported_name(name), counter, formula_for(object, name, counter, min_ops_rate),
        counter_unit_scale(counter, field_quantity(object, name).unit)};
}

static void add_field(struct counter_plan *plan, const struct schema *schema,
                      struct counter_plan_field field)
{
    const struct counter_info *counter = field.counter;
    const bool has_base = counter_has_base(field.formula.type);

    if (has_base && schema_find(schema, counter->base) == NULL) {
        char *what = xformat("the base of %s", counter->name);
        strlist_add(&plan->missing, what);
        free(what);
        return;
    }
    request_counter(plan, counter->name);
    if (has_base)
        request_counter(plan, counter->base);
    plan->fields = xgrow(plan->fields, plan->count, &plan->capacity, sizeof field);
    plan->fields[plan->count++] = field;
}

static const struct counter_info *find_numeric(const struct schema *schema, const char *name)
{
    const struct counter_info *counter = schema_find(schema, name);

    return counter != NULL && counter->type != COUNTER_STRING ? counter : NULL;
}

static bool put_in_queue(struct counter_plan *plan, const char *name)
{
    struct counter_plan_field *field = find_field(plan, name);

    if (field == NULL || field->formula.type != COUNTER_AVERAGE)
        return false;
    field->in_queue = true;
    return true;
}

static void choose_queue(struct counter_plan *plan, const struct strlist *named)
{
    for (size_t i = 0; i < named->count; i++)
        put_in_queue(plan, named->items[i]);
    if (named->count > 0)
        return;
    for (size_t i = 0; i < COUNT_OF(OVERALL_LATENCIES); i++)
        if (put_in_queue(plan, OVERALL_LATENCIES[i]))
            return;
    for (size_t i = 0; i < COUNT_OF(PARTIAL_LATENCIES); i++)
        put_in_queue(plan, PARTIAL_LATENCIES[i]);
}

void counter_plan_make(struct counter_plan *plan, const struct ontap_object *object,
                       const struct object_source *source, const struct schema *schema,
                       double min_ops_rate)
{
    for (size_t i = 0; i < source->fields.count; i++) {
        const struct name_rule *wanted = &source->fields.items[i];
        const struct counter_info *counter = NULL;
        for (size_t j = 0; counter == NULL && j < wanted->words.count; j++)
            counter = find_numeric(schema, wanted->words.items[j]);
        /* Releases differ in their counters, but a name in a user's file may be misspelt. */
        if (counter == NULL && !name_rule_is_builtin(wanted))
            strlist_add(&plan->missing, wanted->words.items[0]);
        if (counter != NULL)
            add_field(plan, schema, field_for(object, wanted->name, counter, min_ops_rate));
    }
    /* A deprecated counter stays, since some releases call all of them that. */
    for (size_t i = 0, wanted = plan->count; i < wanted; i++) {
        const struct counter_info *replacement =
            find_numeric(schema, plan->fields[i].counter->replaced_by);
        if (replacement != NULL && find_field(plan, field_exported_name(replacement->name)) == NULL)
            add_field(plan, schema,
                      field_for(object, replacement->name, replacement, min_ops_rate));
    }
    choose_queue(plan, &object->queue_length);
}

void counter_plan_free(struct counter_plan *plan)
{
    free(plan->fields);
    strlist_free(&plan->counters);
    strlist_free(&plan->missing);
    *plan = (struct counter_plan){0};
}
