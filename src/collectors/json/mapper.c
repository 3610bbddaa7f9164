#include "collectors/json/mapper.h"

#include "base/containers/hash_set.h"
#include "collectors/json/selector.h"

/* The first two keep a line within what InfluxDB and the spool take. */
enum {
    NAME_LIMIT = 256,
    FIELD_LIMIT = 1500,
    ROW_LIMIT = 100000,
};

#define UP_FIELD "up"

struct counter {
    long double value;
    int64_t mono; /* when it was read */
};

struct mapped_series {
    struct instance_entry entry;
    struct map counters; /* by field */
};

/* The last use of a name. */
struct name_use {
    size_t row;              /* SIZE_MAX if it is reserved in all rows */
    const char *const *item; /* of `fields` or `rates` */
};

/* One pass over the documents. */
struct mapping_run {
    struct mapper *mapper;
    struct error *error;
    bool ok;
    struct strlist tag_names; /* the mapping's tags, then its fixed ones */
    struct map names;         /* of struct name_use */
    struct hash_set keys;     /* of the rows so far */
    struct buf name;
    struct buf escaped;
    struct strlist text_members; /* paths of named members that held text, not a number */
    struct buf repeated_name;    /* the first that two members of a row were given */

    /* The current row. */
    struct buf tag_values; /* each tag's value, followed by a NUL */
    struct buf state;      /* what the mapping's `up` looks at */
    struct mapped_series *series;
    const char *const *item;
    bool as_rates;
    size_t fields;
};

/* Fields */

static struct name_use *find_use(struct mapping_run *run, struct span name)
{
    struct name_use *use = map_get(&run->names, name);

    if (use == NULL) {
        use = xcalloc(1, sizeof *use);
        map_put(&run->names, name, use);
    }
    return use;
}

/*
 * Marks a name as used in the current row. False if it already was. Two items may well find the
 * same member, but one item gives a name twice only for two members, of which one is then lost.
 */
static bool use_name(struct mapping_run *run, struct span name)
{
    struct name_use *use = find_use(run, name);
    const bool is_free = use->row < run->mapper->rows;

    if (use->row == run->mapper->rows && use->item == run->item && run->repeated_name.length == 0)
        buf_add_span(&run->repeated_name, name);
    *use = (struct name_use){MAX(use->row, run->mapper->rows), run->item};
    return is_free;
}

/* A name that is a tag's is never a field's, so that "*" can stand for the other members. */
static void reserve_name(struct mapping_run *run, struct span name)
{
    find_use(run, name)->row = SIZE_MAX;
}

/* Whether the points have a tag of this name from the node, and not from the mapping. */
static bool is_node_tag(const struct mapping_run *run, const char *name)
{
    return !run->mapper->mapping->of_cluster &&
           node_has_tag(run->mapper->collector->spec->node, name) &&
           !strlist_has(&run->tag_names, name);
}

/* NAN at the first reading, and after a decrease: the counter's width is not known. */
static double rate_of(struct mapping_run *run, struct span name, long double value)
{
    struct counter *counter = map_get(&run->series->counters, name);
    double rate = NAN;

    if (counter == NULL) {
        counter = xcalloc(1, sizeof *counter);
        map_put(&run->series->counters, name, counter);
    } else if (value >= counter->value) {
        rate = (double)(value - counter->value) / run->mapper->series.elapsed;
    }
    *counter = (struct counter){value, run->mapper->series.mono};
    return rate;
}

static void write_field(struct mapping_run *run, struct span name, long double number)
{
    struct collector *collector = run->mapper->collector;

    run->escaped.length = 0;
    line_add_field_name(&run->escaped, name);
    /* InfluxDB 3 refuses a point in which a field has the name of a tag. */
    if (is_node_tag(run, buf_text(&run->escaped)))
        buf_add_char(&run->escaped, '_');
    const struct span escaped = span_of(buf_text(&run->escaped));
    if (!use_name(run, escaped))
        return;
    run->fields++;
    if (run->as_rates)
        point_exact(collector, escaped.data, rate_of(run, escaped, number));
    else if (number >= 0 && number <= (long double)INT64_MAX && floorl(number) == number)
        point_unsigned(collector, escaped.data, (uint64_t)number);
    else
        point_exact(collector, escaped.data, (double)number);
}

static void handle_number(struct span name, long double number, void *context)
{
    struct mapping_run *run = context;

    if (name.length > NAME_LIMIT)
        run->ok =
            fail(run->error, "a field is left out: its name is longer than %d bytes", NAME_LIMIT);
    else if (run->fields == FIELD_LIMIT)
        run->ok = fail(run->error, "fields are left out: a row has more than %d", FIELD_LIMIT);
    else
        write_field(run, name, number);
}

static void handle_text(const char *path, void *context)
{
    struct mapping_run *run = context;

    if (run->mapper->is_stream)
        run->ok = fail(run->error, "%s is left out: its value is text and not a number", path);
    else if (!strlist_has(&run->text_members, path))
        strlist_add(&run->text_members, path);
}

static void write_fields(struct mapping_run *run, const struct json_cursor *row,
                         const char *const *list, bool as_rates)
{
    const struct field_visitor visitor = {handle_number, handle_text, run,
                                          run->mapper->mapping->values, &run->name};

    run->as_rates = as_rates;
    for (run->item = list; list != NULL && *run->item != NULL; run->item++)
        selector_each_number(selector_parse(*run->item), row, &visitor);
}

/* Rows */

static void make_key(struct mapping_run *run)
{
    const struct mapping *mapping = run->mapper->mapping;
    const char *value = run->tag_values.data;
    struct tag tags[MAPPING_TAG_LIMIT];

    for (size_t i = 0; i < run->tag_names.count; i++) {
        tags[i] = (struct tag){run->tag_names.items[i], value};
        value += strlen(value) + 1;
    }
    point_key(run->mapper->collector, &run->series->entry.key, mapping->measurement, tags,
              run->tag_names.count);
}

static void read_tags(struct mapping_run *run, const struct json_cursor *row)
{
    const struct mapping *mapping = run->mapper->mapping;

    run->tag_values.length = 0;
    for (const char *const *tag = mapping->tags; tag != NULL && *tag != NULL; tag++) {
        selector_add_tag_value(&run->tag_values, selector_parse(*tag), row);
        buf_add_char(&run->tag_values, '\0');
    }
    for (const char *const *tag = mapping->fixed_tags; tag != NULL && *tag != NULL; tag++) {
        buf_add_text(&run->tag_values, selector_parse(*tag).path);
        buf_add_char(&run->tag_values, '\0');
    }
    run->state.length = 0;
    if (mapping->up.path != NULL)
        selector_add_tag_value(&run->state, selector_parse(mapping->up.path), row);
}

static bool is_down(const struct mapping_run *run)
{
    return run->state.length > 0 && !span_is(buf_span(&run->state), run->mapper->mapping->up.value);
}

static bool keep_if_current(struct span name, void *value, void *context)
{
    const struct instance_table *instance_table = context;
    const bool is_current = ((struct counter *)value)->mono == instance_table->mono;

    (void)name;
    if (!is_current)
        free(value);
    return is_current;
}

static void write_row(struct mapping_run *run, const struct json_cursor *row)
{
    struct mapper *mapper = run->mapper;

    if (!run->series->entry.known)
        make_key(run);
    const struct span key = buf_span(&run->series->entry.key.text);
    if (key.length > 0 && !hash_set_add(&run->keys, key, 0)) {
        run->ok = fail(run->error,
                       "row %zu is left out: line protocol cannot tell its tags from those of an "
                       "earlier one, %.*s",
                       mapper->rows, SPAN_ARGS(key));
        return;
    }
    run->fields = 0;
    point_begin(mapper->collector, &run->series->entry.key);
    write_fields(run, row, mapper->mapping->rates, true);
    write_fields(run, row, mapper->mapping->fields, false);
    if (run->state.length > 0)
        point_unsigned(mapper->collector, UP_FIELD, is_down(run) ? 0 : 1);
    if (mapper->is_stream)
        point_end_at(mapper->collector, mapper->collector->tick.timestamp);
    else
        point_end(mapper->collector);
    map_filter(&run->series->counters, keep_if_current, &mapper->series);
    mapper->empty_rows += run->fields == 0 ? 1 : 0;
}

static bool map_row(const struct json_cursor *row, void *context)
{
    struct mapping_run *run = context;

    /* A pattern for the rows also finds what stands beside them, such as their count. */
    if (!json_node_is_container(row->value))
        return true;
    if (run->mapper->rows == ROW_LIMIT) {
        run->ok = fail(run->error, "rows are left out: there are more than %d", ROW_LIMIT);
        return false;
    }
    run->mapper->rows++;
    read_tags(run, row);
    if (run->tag_values.length > LINE_KEY_LIMIT)
        run->ok = fail(run->error, "a row is left out: its tags are longer than %zu bytes",
                       LINE_KEY_LIMIT);
    else if ((run->series = instance_table_get(&run->mapper->series, buf_span(&run->tag_values))) !=
             NULL)
        write_row(run, row);
    else if (is_down(run)) /* Such a row may have lost the tags that told it from another. */
        run->mapper->empty_rows++;
    else
        run->ok = fail(run->error, "row %zu is left out: an earlier one has the same tags",
                       run->mapper->rows);
    return true;
}

static bool map_rows(const struct json_cursor *cursor, void *context)
{
    struct mapping_run *run = context;

    if (cursor->value->kind == TOKEN_ARRAY)
        return cursor_each(cursor, map_row, run);
    if (cursor->value->kind < TOKEN_NULL && !cursor->by_pattern)
        run->ok = fail(run->error, "the rows are neither an object nor an array");
    return map_row(cursor, run);
}

static void release_series(void *entry, void *context)
{
    (void)context;
    map_free(&((struct mapped_series *)entry)->counters, free);
}

static void begin_run(struct mapping_run *run)
{
    struct mapper *mapper = run->mapper;

    mapper->rows = 0;
    mapper->empty_rows = 0;
    mapper->series.entry_size = sizeof(struct mapped_series);
    mapper->series.release = release_series;
    instance_table_begin(&mapper->series, mapper->collector->tick.mono);
    mapping_tag_names(mapper->mapping, &run->tag_names);
    reserve_name(run, span_of(RESERVED_NAME));
    for (const char *const *tag = mapper->mapping->tags; tag != NULL && *tag != NULL; tag++) {
        const struct selector unnamed = {span_of(""), selector_parse(*tag).path};
        run->name.length = 0;
        selector_add_tag_name(&run->name, unnamed);
        if (strchr("^@", unnamed.path[0]) == NULL)
            reserve_name(run, buf_span(&run->name));
    }
    for (size_t i = 0; i < run->tag_names.count; i++)
        reserve_name(run, span_of(run->tag_names.items[i]));
}

static void report_text_members(const struct mapping_run *run)
{
    struct status_slot *status = run->mapper->collector->status;
    char *topic = xformat("fields of %s", run->mapper->mapping->measurement);
    struct buf paths = {0};

    strlist_join(&run->text_members, ", ", &paths);
    if (paths.length > 0)
        status_alert(status, topic,
                     "left out, since the value is text and not a number: %s; `values` can map "
                     "text to numbers",
                     buf_text(&paths));
    else
        status_clear(status, topic);
    buf_free(&paths);
    free(topic);
}

static void report_repeated_name(struct mapping_run *run)
{
    struct status_slot *status = run->mapper->collector->status;
    char *topic = xformat("names in %s", run->mapper->mapping->measurement);

    if (run->repeated_name.length > 0)
        status_alert(status, topic,
                     "two members are both named %s, and the second is left out; in `fields`, "
                     "replace what matches both by NAME=PATH for each",
                     buf_text(&run->repeated_name));
    else
        status_clear(status, topic);
    free(topic);
}

static void end_run(struct mapping_run *run)
{
    report_repeated_name(run);
    buf_free(&run->repeated_name);
    hash_set_free(&run->keys);
    report_text_members(run);
    strlist_free(&run->text_members);
    instance_table_end(&run->mapper->series);
    strlist_free(&run->tag_names);
    map_free(&run->names, free);
    buf_free(&run->name);
    buf_free(&run->escaped);
    buf_free(&run->tag_values);
    buf_free(&run->state);
}

bool mapper_run(struct mapper *mapper, const struct json_node *documents, struct error *error)
{
    const char *rows = mapper->mapping->rows != NULL ? mapper->mapping->rows : "";
    struct mapping_run run = {.mapper = mapper, .error = error, .ok = true};
    bool found = true;

    begin_run(&run);
    for (size_t i = 0; i < documents->length; i++) {
        const struct json_cursor document = {&documents->members[i], ""};
        found = path_follow(&document, rows, map_rows, &run) && found;
    }
    end_run(&run);
    if (run.ok && !found && mapper->rows == 0)
        return fail(error, "the JSON has no %s", rows);
    return run.ok;
}

bool mapper_check_empty_rows(const struct mapper *mapper, struct error *error)
{
    return mapper->empty_rows == 0 ||
           fail(error, "%zu of %zu rows have none of its fields", mapper->empty_rows, mapper->rows);
}

void mapper_finish_sample(struct collector *collector, const struct error *failure,
                          bool partly_succeeded)
{
    collector_finish(collector, collector->tick.priming && partly_succeeded ? NULL : failure);
}

void mapper_free(struct mapper *mapper)
{
    instance_table_free(&mapper->series);
}
