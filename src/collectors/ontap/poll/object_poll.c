/*
 * A poll goes through stages, each of which is at most one query. All but the rows are cached, and
 * are skipped until they are due. A stage collects its answer in a `next_` member, and the answer
 * replaces the cached one only when the query has succeeded.
 */
#include "collectors/ontap/poll/object_poll.h"

#include "collectors/ontap/poll/derived_tables.h"
#include "collectors/ontap/poll/labels.h"

#define ZAPI_COUNTER_CALLS "perf-object-*"
#define STYLES_REFUSED "FlexGroup members are recognised by their names alone"
#define STYLES_FAILED "new volumes named like FlexGroup members wait until their style is known"

enum {
    SMALLEST_BATCH = 10,
    POLLS_BEFORE_GROWTH = 100,
};

static const char *const STAGE_NAMES[] = {"schema", "lookup", "instances", "counters", "styles"};

void object_poll_init(struct object_poll *poll, const struct ontap_object *object,
                      const struct ontap_interface *interface, struct ontap_system *system,
                      const struct ontap_settings *settings)
{
    /* Some objects, such as aggregates, have no counter table, but the same API has KeyPerf. */
    if (interface->api == API_REST && object->sources[API_REST].table == NULL)
        interface = &KEYPERF_INTERFACE;
    const struct object_source *source = &object->sources[interface->api];

    poll->object = object;
    poll->interface = interface;
    poll->table_name =
        system->is_7mode && source->table_7mode != NULL ? source->table_7mode : source->table;
    poll->source = poll->table_name != NULL ? source : NULL;
    poll->settings = settings;
    poll->system = system;
    poll->batch = (size_t)settings->batch_size;
    poll->stage = STAGE_DONE;
}

void object_poll_begin(struct object_poll *poll, int64_t now)
{
    table_free(poll->table);
    poll->table = NULL;
    poll->notes.length = 0;
    poll->withholds_rows = false;
    poll->now = now;
    poll->stage = STAGE_DONE;
    if (poll->source == NULL)
        (void)fail_as(&poll->fault, FAULT_MISSING, "%s does not have it",
                      ONTAP_API_NAMES[poll->interface->api]);
    else if (now >= poll->retry_at)
        poll->stage = STAGE_SCHEMA;
}

static bool on_lookup_record(struct perf_row *record, void *owner, struct error *error)
{
    struct object_poll *poll = owner;

    return lookup_add(&poll->next_lookup, poll->source, record, error);
}

static bool on_style_record(struct perf_row *record, void *owner, struct error *error)
{
    struct object_poll *poll = owner;

    return styles_add(&poll->styles, record, error);
}

static bool has_node_rows(const struct object_poll *poll)
{
    struct span name = span_of(poll->table_name);

    return poll->object->per_node || span_strip_suffix(&name, ":node") ||
           span_strip_suffix(&name, "_node");
}

static bool on_row(struct perf_row *row, void *owner, struct error *error)
{
    struct object_poll *poll = owner;
    const struct map *lookup = poll->answered[STAGE_LOOKUP] ? &poll->lookup : NULL;

    if (!key_of_row(poll->source, row, &poll->key))
        return fail(error, "a row has no %s", poll->source->key.items[0]);
    if (!labels_of_row(poll->source, poll->system, lookup, row, buf_span(&poll->key),
                       &poll->labels))
        return true;
    if (poll->object->inventory)
        return inventory_table_add(&poll->inventory, poll->source, buf_span(&poll->key),
                                   buf_span(&poll->labels), row, error);
    /* One dead node marks every node's row, though each holds that node's own numbers. */
    if (row->quality == ROW_PARTIAL && has_node_rows(poll))
        row->quality = ROW_COMPLETE;
    return baselines_add(&poll->baselines, buf_span(&poll->key), buf_span(&poll->labels), row,
                         error);
}

/* 7-mode has no FlexGroups. */
static bool asks_for_styles(const struct object_poll *poll)
{
    return poll->object->flexgroups && !poll->system->is_7mode && !source_has_styles(poll->source);
}

static bool is_needed(const struct object_poll *poll)
{
    const bool is_due = poll->now >= poll->due[poll->stage];

    switch (poll->stage) {
    case STAGE_SCHEMA:
        return is_due && !poll->object->inventory;
    case STAGE_LOOKUP:
        return is_due && poll->source->lookup != NULL;
    case STAGE_INSTANCES:
        return is_due && !poll->object->inventory &&
               poll->interface->instances.build_request != NULL;
    case STAGE_STYLES:
        return asks_for_styles(poll) && styles_are_needed(&poll->styles, poll->table, !is_due);
    default:
        return true;
    }
}

static void add_note(struct object_poll *poll, const char *text)
{
    buf_format(&poll->notes, "%s%s", poll->notes.length > 0 ? "; " : "", text);
}

static void finish_table(struct object_poll *poll)
{
    const struct ontap_object *object = poll->object;

    if (object->flexgroups)
        poll->withholds_rows = !flexgroups_merge(
            poll->table, asks_for_styles(poll) ? &poll->styles : NULL, object->inventory);
    derive_percentages(poll->table, &object->percentages);
    if (poll->lookup_refusal.text[0] != '\0')
        add_note(poll, poll->lookup_refusal.text);
    if (poll->styles_refusal.text[0] != '\0')
        add_note(poll, poll->styles_refusal.text);
    if (poll->plan.missing.count > 0) {
        add_note(poll, "the system lacks ");
        strlist_join(&poll->plan.missing, ", ", &poll->notes);
    }
    if (++poll->good_polls >= POLLS_BEFORE_GROWTH) {
        poll->batch = MIN(2 * poll->batch, (size_t)poll->settings->batch_size);
        poll->good_polls = 0;
    }
}

static void next_stage(struct object_poll *poll)
{
    if (++poll->stage == STAGE_DONE)
        finish_table(poll);
}

static void prepare_query(struct object_poll *poll, struct api_query *query)
{
    const struct ontap_interface *interface = poll->interface;
    const struct object_source *source = poll->source;

    switch (poll->stage) {
    case STAGE_SCHEMA:
        query->type = &interface->schema;
        query->schema = &poll->next_schema;
        break;
    case STAGE_LOOKUP:
        query->type = &interface->listing;
        query->listing = (struct listing){source->lookup, &source->lookup_properties,
                                          &source->lookup_only, true};
        query->on_row = on_lookup_record;
        break;
    case STAGE_INSTANCES:
        query->type = &interface->instances;
        query->names = &poll->next_instances;
        break;
    case STAGE_STYLES:
        query->type = &interface->listing;
        query->listing = styles_listing(&poll->styles, interface->api);
        query->on_row = on_style_record;
        break;
    default:
        query->type = poll->object->inventory ? &interface->listing : &interface->rows;
        if (poll->object->inventory || interface->api == API_KEYPERF)
            query->listing =
                (struct listing){poll->table_name, &source->properties, &source->filter, false};
        if (poll->object->inventory)
            inventory_table_begin(&poll->inventory, poll->object, source);
        query->schema = &poll->schema;
        query->counters = &poll->plan.counters;
        query->names = &poll->instances;
        query->on_row = on_row;
    }
}

struct api_query *object_poll_next_query(struct object_poll *poll)
{
    while (poll->stage != STAGE_DONE && !is_needed(poll))
        next_stage(poll);
    if (poll->stage == STAGE_DONE)
        return NULL;
    poll->query = (struct api_query){
        .system = poll->system,
        .source = poll->source,
        .table = poll->table_name,
        .owner = poll,
        .batch = poll->batch,
        .timeout = poll->settings->target.timeout * poll->object->timeout_factor,
    };
    prepare_query(poll, &poll->query);
    return &poll->query;
}

/* Baselines go by the counters' own names, so a new schema leaves them alone. */
static void accept_schema(struct object_poll *poll)
{
    counter_plan_free(&poll->plan);
    schema_free(&poll->schema);
    poll->schema = poll->next_schema;
    poll->next_schema = (struct schema){0};
    counter_plan_make(&poll->plan, poll->object, poll->source, &poll->schema,
                      poll->settings->latency_io_reqd);
}

static void accept_rows(struct object_poll *poll)
{
    if (poll->object->inventory) {
        poll->table = inventory_table_release(&poll->inventory);
        return;
    }
    poll->table = table_new(poll->object->measurement, &poll->source->labels);
    baselines_commit(&poll->baselines, &poll->plan, poll->table);
}

static void accept_result(struct object_poll *poll)
{
    int64_t lifetime = poll->settings->listing_interval;

    switch (poll->stage) {
    case STAGE_SCHEMA:
        accept_schema(poll);
        lifetime = poll->settings->schema_interval;
        break;
    case STAGE_LOOKUP:
        lookup_free(&poll->lookup);
        poll->lookup = poll->next_lookup;
        poll->next_lookup = (struct map){0};
        poll->lookup_refusal.text[0] = '\0';
        break;
    case STAGE_INSTANCES:
        strlist_free(&poll->instances);
        poll->instances = poll->next_instances;
        poll->next_instances = (struct strlist){0};
        break;
    case STAGE_STYLES:
        styles_commit(&poll->styles);
        styles_assume_members(&poll->styles, poll->table);
        poll->styles_refusal.text[0] = '\0';
        break;
    default:
        accept_rows(poll);
    }
    poll->due[poll->stage] = poll->now + lifetime;
    poll->answered[poll->stage] = true;
    poll->denied[poll->stage] = NULL;
    next_stage(poll);
}

static void drop_unfinished(struct object_poll *poll)
{
    schema_free(&poll->next_schema);
    lookup_free(&poll->next_lookup);
    strlist_free(&poll->next_instances);
    baselines_abandon(&poll->baselines);
    table_free(inventory_table_release(&poll->inventory));
    styles_abandon(&poll->styles);
}

/* Halves the batch. False if it was at its smallest. */
static bool shrink_batch(struct object_poll *poll)
{
    const bool listed = poll->stage == STAGE_ROWS && poll->instances.count > 0;
    const size_t asked = listed ? MIN(poll->batch, poll->instances.count) : poll->batch;

    poll->good_polls = 0;
    if (asked <= SMALLEST_BATCH || poll->stage == STAGE_SCHEMA)
        return false;
    poll->batch = MAX(asked / 2, SMALLEST_BATCH);
    return true;
}

/*
 * Whether the poll can go on after this stage has failed: with its earlier answer, or without
 * labels. A lookup that selects rows is waited for unless it is missing or forbidden, since points
 * without its tags would start other series.
 */
static bool can_continue(const struct object_poll *poll, enum fault_kind kind)
{
    if (poll->stage == STAGE_ROWS || fault_is_system_wide(kind))
        return false;
    if (poll->stage == STAGE_STYLES)
        return true;
    if (poll->stage == STAGE_LOOKUP &&
        (poll->source->lookup_only.count == 0 || fault_is_permanent(kind)))
        return true;
    return poll->answered[poll->stage] && !fault_is_permanent(kind);
}

static void give_up(struct object_poll *poll)
{
    const enum fault_kind kind = poll->fault.kind;

    /* An upgrade may have taken a counter away, or a user an instance. */
    if (poll->stage == STAGE_ROWS && (kind == FAULT_MISSING || kind == FAULT_BAD_REPLY)) {
        poll->due[STAGE_SCHEMA] = 0;
        poll->due[STAGE_INSTANCES] = 0;
    }
    const bool may_be_stale =
        kind == FAULT_MISSING && poll->stage == STAGE_ROWS && poll->answered[STAGE_ROWS];
    if (fault_is_permanent(kind) && !may_be_stale)
        poll->retry_at = poll->now + poll->settings->listing_interval;
    poll->answered[STAGE_ROWS] = false;
    poll->stage = STAGE_DONE;
}

/* A missing or forbidden listing is tried again at the listing interval, not at every poll. */
static void postpone_listing(struct object_poll *poll)
{
    poll->due[poll->stage] = poll->now + poll->settings->listing_interval;
    if (poll->stage == STAGE_STYLES) {
        styles_assume_members(&poll->styles, poll->table);
        poll->styles_refusal = poll->fault.error;
    } else {
        poll->lookup_refusal = poll->fault.error;
    }
}

/* `listing` names the listing that failed, or is NULL if the query was about counters. */
static void record_fault(struct object_poll *poll, const struct ontap_fault *fault,
                         const char *listing)
{
    const char *counters =
        poll->interface->api == API_ZAPI ? ZAPI_COUNTER_CALLS : COUNTER_TABLES_PATH;
    struct error *error = &poll->fault.error;

    poll->fault = *fault;
    poll->denied[poll->stage] = NULL;
    if (fault->kind == FAULT_FORBIDDEN)
        poll->denied[poll->stage] = listing != NULL ? listing : counters;
    if (fault_is_system_wide(fault->kind))
        return;
    if (poll->stage == STAGE_STYLES)
        error_add_context(error, "%s: %s",
                          fault_is_permanent(fault->kind) ? STYLES_REFUSED : STYLES_FAILED,
                          listing);
    else if (poll->stage == STAGE_LOOKUP || poll->object->inventory)
        error_add_context(error, "%s", listing);
    else
        error_add_context(error, "%s of %s", STAGE_NAMES[poll->stage], poll->table_name);
}

static void handle_fault(struct object_poll *poll, const struct ontap_fault *fault,
                         const char *listing)
{
    drop_unfinished(poll);
    if (fault->kind == FAULT_TOO_LARGE || fault->kind == FAULT_BUSY) {
        const bool shrank = shrink_batch(poll);
        /* A refusal for size costs the system nothing, so a smaller request may follow at once. */
        if (shrank && fault->kind == FAULT_TOO_LARGE)
            return;
    }
    record_fault(poll, fault, listing);
    if (!can_continue(poll, fault->kind)) {
        give_up(poll);
        return;
    }
    if (fault_is_permanent(fault->kind))
        postpone_listing(poll);
    else
        add_note(poll, poll->fault.error.text);
    next_stage(poll);
}

void object_poll_query_done(struct object_poll *poll, const struct ontap_fault *fault)
{
    const char *listing = poll->query.listing.name;

    query_reset(&poll->query);
    if (fault != NULL) {
        handle_fault(poll, fault, listing);
        return;
    }
    accept_result(poll);
    /* A request that names no counter would be answered with all of them. */
    if (poll->plan.count == 0 && !poll->object->inventory) {
        (void)fail_as(&poll->fault, FAULT_MISSING, "%s has none of the counters", poll->table_name);
        poll->due[STAGE_SCHEMA] = 0;
        poll->answered[STAGE_SCHEMA] = false;
        give_up(poll);
    }
}

void object_poll_free(struct object_poll *poll)
{
    drop_unfinished(poll);
    query_reset(&poll->query);
    table_free(poll->table);
    buf_free(&poll->notes);
    counter_plan_free(&poll->plan);
    schema_free(&poll->schema);
    lookup_free(&poll->lookup);
    strlist_free(&poll->instances);
    baselines_free(&poll->baselines);
    styles_free(&poll->styles);
    buf_free(&poll->key);
    buf_free(&poll->labels);
}
