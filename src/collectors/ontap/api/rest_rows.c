/*
 * A record has a list of properties and a list of counters, whose items take four forms:
 *
 *     {"name": "node.name", "value": "n1"}
 *     {"name": "scalar", "value": 7}
 *     {"name": "one_d", "labels": ["a", "b"], "values": [1, 2]}
 *     {"name": "two_d", "labels": ["a", "b"], "counters": [{"label": "r1", "values": [1, 2]}]}
 *
 * ONTAP sends the members of an item in any order, so they are gathered until the item ends.
 */
#include "collectors/ontap/api/rest_rows.h"

enum {
    ELEMENT_LIMIT = 100000, /* the values, or the labels, of one record's arrays */
    DEPTH_ITEM = 1,
    REMEMBERED_ITEMS = 128,
};

/* A value of the current item's array. */
struct element {
    uint64_t sample;
    bool is_valid;
    bool is_2d;
    size_t inner; /* its index in its own "values" */
    size_t outer; /* if `is_2d`, its index in the parser's `outer_labels` */
};

/* What an item's name means to the query. Each is NULL where it does not want the item as such. */
struct item_name {
    struct buf text;
    const char *as_counter;
    const char *as_property;
};

struct row_parser {
    /* Records have their items in the same order, so a name is seldom looked up twice. */
    struct item_name names[REMEMBERED_ITEMS];
    size_t item_number; /* in the record */

    /* The current item. */
    const char *as_counter;
    const char *as_property;
    struct buf value;
    struct element *elements;
    size_t count;
    size_t capacity;
    size_t next_inner;
    size_t first_label; /* in `labels` */
    struct buf outer_label;

    /* Of all items of the record, since its row points into them. "" stands for none. */
    struct strlist labels;
    struct strlist outer_labels;
};

static void parse_values(struct row_parser *parser, const struct json_token *token, bool is_2d)
{
    if (token->kind == TOKEN_ARRAY)
        parser->next_inner = 0;
    if (!token_is_scalar(token))
        return;
    struct element element = {
        .is_2d = is_2d, .inner = parser->next_inner++, .outer = parser->outer_labels.count};
    element.is_valid = span_to_u64(token->text, &element.sample);
    parser->elements = xgrow(parser->elements, parser->count, &parser->capacity, sizeof element);
    parser->elements[parser->count++] = element;
}

static void parse_array_member(struct row_parser *parser, const struct json_token *token,
                               struct span member)
{
    if (span_is(member, "values")) {
        parse_values(parser, token, false);
    } else if (span_is(member, "counters.values")) {
        parse_values(parser, token, true);
    } else if (span_is(member, "labels") && token_is_scalar(token)) {
        strlist_add_span(&parser->labels, token->text);
    } else if (span_is(member, "counters.label")) {
        parser->outer_label.length = 0;
        buf_add_span(&parser->outer_label, token->text);
    } else if (span_is(member, "counters") && token->kind == TOKEN_OBJECT_END) {
        strlist_add_span(&parser->outer_labels, buf_span(&parser->outer_label));
        parser->outer_label.length = 0;
    }
}

static const char *label_at(const struct strlist *labels, size_t index)
{
    return index < labels->count && labels->items[index][0] != '\0' ? labels->items[index] : NULL;
}

/* There may be more labels than values. A value with no label is left out. */
static void add_numbers(const struct row_parser *parser, struct perf_row *row)
{
    struct perf_number number = {.counter = parser->as_counter};

    if (span_to_u64(buf_span(&parser->value), &number.sample)) {
        perf_row_add_number(row, number);
        return;
    }
    for (; number.position < parser->count; number.position++) {
        const struct element *element = &parser->elements[number.position];
        number.sample = element->sample;
        number.label = label_at(&parser->labels, parser->first_label + element->inner);
        number.outer = element->is_2d ? label_at(&parser->outer_labels, element->outer) : NULL;
        if (element->is_valid && number.label != NULL && element->is_2d == (number.outer != NULL))
            perf_row_add_number(row, number);
    }
}

static void end_item(struct row_parser *parser, struct perf_row *row)
{
    if (parser->as_property != NULL)
        perf_row_add_property(row, parser->as_property, buf_span(&parser->value));
    if (parser->as_counter != NULL)
        add_numbers(parser, row);
    parser->as_counter = NULL;
    parser->as_property = NULL;
    parser->value.length = 0;
    parser->count = 0;
    parser->item_number++;
    parser->first_label = parser->labels.count;
}

static const struct item_name *look_up_name(struct row_parser *parser,
                                            const struct api_query *query, struct span text)
{
    struct item_name *name = &parser->names[parser->item_number % REMEMBERED_ITEMS];

    if (!span_equal(buf_span(&name->text), text)) {
        name->text.length = 0;
        buf_add_span(&name->text, text);
        name->as_counter = rest_find_name(query->counters, text);
        name->as_property = rest_find_name(&query->source->properties, text);
    }
    return name;
}

/* `member` is the token's path within the item. A counter may serve as a tag: a port's speed. */
static bool parse_item(struct rest_record *record, const struct json_token *token,
                       struct span member, bool is_counter, struct error *error)
{
    struct row_parser *parser = record->state;

    if (span_is(member, "name")) {
        const struct item_name *name = look_up_name(parser, record->query, token->text);
        parser->as_property = name->as_property;
        parser->as_counter = is_counter ? name->as_counter : NULL;
    } else if (span_is(member, "value")) {
        parser->value.length = 0;
        buf_add_span(&parser->value, token->text);
    } else if (is_counter) {
        parse_array_member(parser, token, member);
    }
    if (MAX(parser->count + record->row.count, parser->labels.count + parser->outer_labels.count) >
        ELEMENT_LIMIT)
        return fail(error, "a row has more than %d array elements", ELEMENT_LIMIT);
    return true;
}

/* Like span_strip_prefix, but inlined with a constant length: it runs for every token. */
static inline bool strip(struct span *path, const char *prefix)
{
    const size_t length = strlen(prefix);

    if (path->length < length || memcmp(path->data, prefix, length) != 0)
        return false;
    *path = span_after(*path, length);
    return true;
}

static bool on_token(struct rest_record *record, const struct json_token *token,
                     struct error *error)
{
    struct span path = token->path;

    if (strip(&path, "counters."))
        return parse_item(record, token, path, true, error);
    if (strip(&path, "properties."))
        return parse_item(record, token, path, false, error);
    if (token->depth == DEPTH_ITEM && token->kind == TOKEN_OBJECT_END)
        end_item(record->state, &record->row);
    else if (span_is(path, "id"))
        perf_row_add_property(&record->row, "id", token->text);
    else if (span_is(path, "aggregation.complete") && span_is(token->text, "false"))
        record->row.quality = ROW_PARTIAL;
    else if (token->depth == 0 && span_is(path, "counters"))
        return token->kind == TOKEN_ARRAY || token->kind == TOKEN_ARRAY_END ||
               fail(error, "the counters of a row are not an array");
    return true;
}

static bool on_end(struct rest_record *record, struct error *error)
{
    struct row_parser *parser = record->state;
    const bool ok = query_deliver(record->query, &record->row, error);

    strlist_free(&parser->labels);
    strlist_free(&parser->outer_labels);
    parser->first_label = 0;
    parser->item_number = 0;
    return ok;
}

static void release(void *state)
{
    struct row_parser *parser = state;

    for (size_t i = 0; i < REMEMBERED_ITEMS; i++)
        buf_free(&parser->names[i].text);
    buf_free(&parser->value);
    buf_free(&parser->outer_label);
    free(parser->elements);
    strlist_free(&parser->labels);
    strlist_free(&parser->outer_labels);
}

const struct record_parser COUNTER_ROW_PARSER = {on_token, on_end, sizeof(struct row_parser),
                                                 release};
