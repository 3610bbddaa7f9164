#include "collectors/ontap/poll/object_poll.h"

#include "collectors/ontap/poll/derived_tables.h"
#include "collectors/ontap/poll/labels.h"

enum {
    SMALLEST_BATCH = 10,
    POLLS_BEFORE_GROWTH = 100,
};

static const char *const STAGE_NAMES[] = {"schema", "lookup", "instances", "counters"};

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
    poll->now = now;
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

static bool on_counter_row(struct perf_row *row, void *owner, struct error *error)
{
    struct object_poll *poll = owner;
    struct span table_name = span_of(poll->table_name);
    const struct map *lookup = poll->answered[STAGE_LOOKUP] ? &poll->lookup : NULL;
    struct strlist labels = {0};

    if (!key_of_row(poll->source, row, &poll->key))
        return fail(error, "a row has no %s", poll->source->key.items[0]);
    if (!labels_of_row(poll->source, poll->system, lookup, row, &labels))
        return true;
    /* One dead node marks every node's row, though each holds that node's own numbers. */
    if (span_strip_suffix(&table_name, ":node") || span_strip_suffix(&table_name, "_node"))
        row->partial = false;
    const bool ok = baselines_add(&poll->baselines, buf_span(&poll->key), &labels, row, error);
    strlist_free(&labels);
    return ok;
}

static bool is_needed(const struct object_poll *poll)
{
    if (poll->stage == STAGE_LOOKUP && poll->source->lookup == NULL)
        return false;
    if (poll->stage == STAGE_INSTANCES && poll->interface->instances.build_request == NULL)
        return false;
    return poll->now >= poll->due[poll->stage];
}

struct api_query *object_poll_next_query(struct object_poll *poll)
{
    const struct ontap_interface *interface = poll->interface;
    const struct query_type *types[] = {&interface->schema, &interface->lookup,
                                        &interface->instances, &interface->rows};

    while (poll->stage != STAGE_DONE && !is_needed(poll))
        poll->stage++;
    if (poll->stage == STAGE_DONE)
        return NULL;
    const bool wants_rows = poll->stage == STAGE_ROWS;
    poll->query = (struct api_query){
        .type = types[poll->stage],
        .system = poll->system,
        .source = poll->source,
        .table = poll->table_name,
        .schema = wants_rows ? &poll->schema : &poll->next_schema,
        .counters = &poll->plan.counters,
        .names = wants_rows ? &poll->instances : &poll->next_instances,
        .on_row = wants_rows ? on_counter_row : on_lookup_record,
        .owner = poll,
        .batch = poll->batch,
    };
    return &poll->query;
}

static void add_note(struct object_poll *poll, const char *text)
{
    buf_format(&poll->notes, "%s%s", poll->notes.length > 0 ? "; " : "", text);
}

static void build_table(struct object_poll *poll)
{
    const struct ontap_object *object = poll->object;

    poll->table = table_new(object->measurement, &poll->source->labels);
    baselines_commit(&poll->baselines, &poll->plan, poll->table);
    if (object->flexgroups)
        derive_flexgroups(poll->table);
    if (poll->lookup_refusal.text[0] != '\0')
        add_note(poll, poll->lookup_refusal.text);
    if (poll->plan.missing.count > 0) {
        add_note(poll, "the system lacks ");
        strlist_join(&poll->plan.missing, ", ", &poll->notes);
    }
    if (++poll->good_polls >= POLLS_BEFORE_GROWTH) {
        poll->batch = MIN(2 * poll->batch, (size_t)poll->settings->batch_size);
        poll->good_polls = 0;
    }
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

static void accept_result(struct object_poll *poll)
{
    const struct ontap_settings *settings = poll->settings;

    switch (poll->stage) {
    case STAGE_SCHEMA:
        accept_schema(poll);
        poll->due[STAGE_SCHEMA] = poll->now + settings->schema_interval;
        break;
    case STAGE_LOOKUP:
        lookup_free(&poll->lookup);
        poll->lookup = poll->next_lookup;
        poll->next_lookup = (struct map){0};
        poll->lookup_refusal = (struct error){0};
        poll->due[STAGE_LOOKUP] = poll->now + settings->listing_interval;
        break;
    case STAGE_INSTANCES:
        strlist_free(&poll->instances);
        poll->instances = poll->next_instances;
        poll->next_instances = (struct strlist){0};
        poll->due[STAGE_INSTANCES] = poll->now + settings->listing_interval;
        break;
    default:
        build_table(poll);
    }
    poll->answered[poll->stage++] = true;
}

static void drop_unfinished(struct object_poll *poll)
{
    schema_free(&poll->next_schema);
    lookup_free(&poll->next_lookup);
    strlist_free(&poll->next_instances);
    baselines_abandon(&poll->baselines);
}

/* Halves the batch. False if it was at its smallest. */
static bool shrink(struct object_poll *poll)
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
 * Whether the poll can go on: with an earlier answer, or without a lookup's labels. A lookup that
 * selects rows is waited for unless it is missing or forbidden, since other tags would start other
 * series.
 */
static bool can_do_without(const struct object_poll *poll, enum fault_kind kind)
{
    if (poll->stage == STAGE_ROWS || fault_is_system_wide(kind))
        return false;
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

static void handle_fault(struct object_poll *poll, const struct ontap_fault *fault)
{
    const bool overloaded = fault->kind == FAULT_TOO_LARGE || fault->kind == FAULT_BUSY;

    drop_unfinished(poll);
    /* A refusal for size costs the system nothing, so a smaller request may follow at once. */
    if (overloaded && shrink(poll) && fault->kind == FAULT_TOO_LARGE)
        return;
    poll->fault = *fault;
    if (poll->stage == STAGE_LOOKUP)
        error_add_context(&poll->fault.error, "%s", poll->source->lookup);
    else if (!fault_is_system_wide(fault->kind))
        error_add_context(&poll->fault.error, "%s of %s", STAGE_NAMES[poll->stage],
                          poll->table_name);
    if (!can_do_without(poll, fault->kind)) {
        give_up(poll);
        return;
    }
    /* A missing or forbidden lookup is retried at the listing interval, not at every poll. */
    if (fault_is_permanent(fault->kind)) {
        poll->due[STAGE_LOOKUP] = poll->now + poll->settings->listing_interval;
        poll->lookup_refusal = poll->fault.error;
    } else {
        add_note(poll, poll->fault.error.text);
    }
    poll->stage++;
}

void object_poll_query_done(struct object_poll *poll, const struct ontap_fault *fault)
{
    query_reset(&poll->query);
    if (fault != NULL) {
        handle_fault(poll, fault);
        return;
    }
    accept_result(poll);
    /* A request that names no counter would be answered with all of them. */
    if (poll->plan.count == 0) {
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
    buf_free(&poll->key);
}
