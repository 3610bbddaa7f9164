#include "collectors/ontap/poll/object_poll.h"

#include "collectors/ontap/poll/derived_tables.h"
#include "collectors/ontap/poll/labels.h"

enum {
    SMALLEST_BATCH = 10,
    POLLS_BEFORE_GROWTH = 100,
};

static const char *const STAGE_NAMES[] = {"schema", "lookup", "instances", "counters"};

void subject_init(struct subject *subject, const struct ontap_object *object,
                  const struct ontap_interface *interface, struct ontap_system *system,
                  const struct ontap_settings *settings)
{
    /* Some objects, such as aggregates, have no counter table, but the same API has KeyPerf. */
    if (interface->api == API_REST && object->sources[API_REST].table == NULL)
        interface = &KEYPERF_INTERFACE;
    const struct object_source *source = &object->sources[interface->api];

    subject->object = object;
    subject->interface = interface;
    subject->table =
        system->is_7mode && source->table_7mode != NULL ? source->table_7mode : source->table;
    subject->source = subject->table != NULL ? source : NULL;
    subject->settings = settings;
    subject->system = system;
    subject->batch = (size_t)settings->batch_size;
    subject->stage = STAGE_OVER;
}

void subject_begin(struct subject *subject, int64_t now)
{
    sheet_free(subject->sheet);
    subject->sheet = NULL;
    subject->remarks.length = 0;
    subject->now = now;
    if (subject->source == NULL)
        (void)fail_as(&subject->fault, FAULT_MISSING, "%s does not have it",
                      ONTAP_API_NAMES[subject->interface->api]);
    else if (now >= subject->rests_until)
        subject->stage = STAGE_SCHEMA;
}

static bool take_record(struct perf_row *record, void *owner, struct error *error)
{
    struct subject *subject = owner;

    return lookup_add(&subject->next_lookup, subject->source, record, error);
}

static bool take_row(struct perf_row *row, void *owner, struct error *error)
{
    struct subject *subject = owner;
    struct span table = span_of(subject->table);
    const struct map *lookup = subject->answered[STAGE_LOOKUP] ? &subject->lookup : NULL;
    struct strlist labels = {0};

    if (!key_of_row(subject->source, row, &subject->key))
        return fail(error, "a row has no %s", subject->source->key.items[0]);
    if (!labels_of_row(subject->source, subject->system, lookup, row, &labels))
        return true;
    /* One dead node marks every node's row, though each holds that node's own numbers. */
    if (span_strip_suffix(&table, ":node") || span_strip_suffix(&table, "_node"))
        row->partial = false;
    const bool ok =
        baselines_add(&subject->baselines, buf_span(&subject->key), &labels, row, error);
    strlist_free(&labels);
    return ok;
}

static bool is_needed(const struct subject *subject)
{
    if (subject->stage == STAGE_LOOKUP && subject->source->lookup == NULL)
        return false;
    if (subject->stage == STAGE_INSTANCES && subject->interface->instances.ask == NULL)
        return false;
    return subject->now >= subject->due[subject->stage];
}

struct inquiry *subject_inquiry(struct subject *subject)
{
    const struct ontap_interface *interface = subject->interface;
    const struct exchange *exchanges[] = {&interface->schema, &interface->lookup,
                                          &interface->instances, &interface->rows};

    while (subject->stage != STAGE_OVER && !is_needed(subject))
        subject->stage++;
    if (subject->stage == STAGE_OVER)
        return NULL;
    const bool wants_rows = subject->stage == STAGE_ROWS;
    subject->inquiry = (struct inquiry){
        .exchange = exchanges[subject->stage],
        .system = subject->system,
        .source = subject->source,
        .table = subject->table,
        .schema = wants_rows ? &subject->schema : &subject->next_schema,
        .counters = &subject->recipe.counters,
        .names = wants_rows ? &subject->instances : &subject->next_instances,
        .take = wants_rows ? take_row : take_record,
        .owner = subject,
        .batch = subject->batch,
    };
    return &subject->inquiry;
}

static void remark(struct subject *subject, const char *text)
{
    buf_format(&subject->remarks, "%s%s", subject->remarks.length > 0 ? "; " : "", text);
}

static void make_sheet(struct subject *subject)
{
    const struct ontap_object *object = subject->object;

    subject->sheet = sheet_new(object->measurement, &subject->source->labels);
    baselines_commit(&subject->baselines, &subject->recipe, subject->sheet);
    if (object->flexgroups)
        derive_flexgroups(subject->sheet);
    if (subject->lookup_refusal.text[0] != '\0')
        remark(subject, subject->lookup_refusal.text);
    if (subject->recipe.missing.count > 0) {
        remark(subject, "the system lacks ");
        strlist_join(&subject->recipe.missing, ", ", &subject->remarks);
    }
    if (++subject->easy_polls >= POLLS_BEFORE_GROWTH) {
        subject->batch = MIN(2 * subject->batch, (size_t)subject->settings->batch_size);
        subject->easy_polls = 0;
    }
}

/* Baselines go by the counters' own names, so a new schema leaves them alone. */
static void adopt_schema(struct subject *subject)
{
    recipe_free(&subject->recipe);
    schema_free(&subject->schema);
    subject->schema = subject->next_schema;
    subject->next_schema = (struct schema){0};
    recipe_make(&subject->recipe, subject->object, subject->source, &subject->schema,
                subject->settings->latency_io_reqd);
}

static void adopt(struct subject *subject)
{
    const struct ontap_settings *settings = subject->settings;

    switch (subject->stage) {
    case STAGE_SCHEMA:
        adopt_schema(subject);
        subject->due[STAGE_SCHEMA] = subject->now + settings->schema_interval;
        break;
    case STAGE_LOOKUP:
        lookup_free(&subject->lookup);
        subject->lookup = subject->next_lookup;
        subject->next_lookup = (struct map){0};
        subject->lookup_refusal = (struct error){0};
        subject->due[STAGE_LOOKUP] = subject->now + settings->listing_interval;
        break;
    case STAGE_INSTANCES:
        strlist_free(&subject->instances);
        subject->instances = subject->next_instances;
        subject->next_instances = (struct strlist){0};
        subject->due[STAGE_INSTANCES] = subject->now + settings->listing_interval;
        break;
    default:
        make_sheet(subject);
    }
    subject->answered[subject->stage++] = true;
}

static void drop_unfinished(struct subject *subject)
{
    schema_free(&subject->next_schema);
    lookup_free(&subject->next_lookup);
    strlist_free(&subject->next_instances);
    baselines_abandon(&subject->baselines);
}

/* Halves the batch. False if it was at its smallest. */
static bool shrink(struct subject *subject)
{
    const bool listed = subject->stage == STAGE_ROWS && subject->instances.count > 0;
    const size_t asked = listed ? MIN(subject->batch, subject->instances.count) : subject->batch;

    subject->easy_polls = 0;
    if (asked <= SMALLEST_BATCH || subject->stage == STAGE_SCHEMA)
        return false;
    subject->batch = MAX(asked / 2, SMALLEST_BATCH);
    return true;
}

/*
 * Whether the poll can go on: with an earlier answer, or without a lookup's labels. A lookup that
 * selects rows is waited for while there is hope of it, since other tags would start other series.
 */
static bool can_do_without(const struct subject *subject, enum fault_kind kind)
{
    if (subject->stage == STAGE_ROWS || fault_is_general(kind))
        return false;
    if (subject->stage == STAGE_LOOKUP &&
        (subject->source->lookup_only.count == 0 || fault_is_lasting(kind)))
        return true;
    return subject->answered[subject->stage] && !fault_is_lasting(kind);
}

static void give_up(struct subject *subject)
{
    const enum fault_kind kind = subject->fault.kind;

    /* An upgrade may have taken a counter away, or a user an instance. */
    if (subject->stage == STAGE_ROWS && (kind == FAULT_MISSING || kind == FAULT_BAD_REPLY)) {
        subject->due[STAGE_SCHEMA] = 0;
        subject->due[STAGE_INSTANCES] = 0;
    }
    const bool may_be_stale =
        kind == FAULT_MISSING && subject->stage == STAGE_ROWS && subject->answered[STAGE_ROWS];
    if (fault_is_lasting(kind) && !may_be_stale)
        subject->rests_until = subject->now + subject->settings->listing_interval;
    subject->answered[STAGE_ROWS] = false;
    subject->stage = STAGE_OVER;
}

static void suffer(struct subject *subject, const struct ontap_fault *fault)
{
    const bool overloaded = fault->kind == FAULT_TOO_MUCH || fault->kind == FAULT_BUSY;

    drop_unfinished(subject);
    /* A refusal for size costs the system nothing, so a smaller request may follow at once. */
    if (overloaded && shrink(subject) && fault->kind == FAULT_TOO_MUCH)
        return;
    subject->fault = *fault;
    if (subject->stage == STAGE_LOOKUP)
        error_add_context(&subject->fault.error, "%s", subject->source->lookup);
    else if (!fault_is_general(fault->kind))
        error_add_context(&subject->fault.error, "%s of %s", STAGE_NAMES[subject->stage],
                          subject->table);
    if (!can_do_without(subject, fault->kind)) {
        give_up(subject);
        return;
    }
    /* Only a lookup is done without for long, and it is not asked for at every poll. */
    if (fault_is_lasting(fault->kind)) {
        subject->due[STAGE_LOOKUP] = subject->now + subject->settings->listing_interval;
        subject->lookup_refusal = subject->fault.error;
    } else {
        remark(subject, subject->fault.error.text);
    }
    subject->stage++;
}

void subject_settle(struct subject *subject, const struct ontap_fault *fault)
{
    inquiry_reset(&subject->inquiry);
    if (fault != NULL) {
        suffer(subject, fault);
        return;
    }
    adopt(subject);
    /* A request that names no counter would be answered with all of them. */
    if (subject->recipe.count == 0) {
        (void)fail_as(&subject->fault, FAULT_MISSING, "%s has none of the counters",
                      subject->table);
        subject->due[STAGE_SCHEMA] = 0;
        subject->answered[STAGE_SCHEMA] = false;
        give_up(subject);
    }
}

void subject_free(struct subject *subject)
{
    drop_unfinished(subject);
    inquiry_reset(&subject->inquiry);
    sheet_free(subject->sheet);
    buf_free(&subject->remarks);
    recipe_free(&subject->recipe);
    schema_free(&subject->schema);
    lookup_free(&subject->lookup);
    strlist_free(&subject->instances);
    baselines_free(&subject->baselines);
    buf_free(&subject->key);
}
