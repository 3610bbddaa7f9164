#include "probe/query/query.h"

#include <inttypes.h>

#include "probe/query/syntax.h"

#define OPERAND_LIMIT (4 * KIB)

bool query_parse(struct query *query, struct span text, struct error *error)
{
    struct syntax syntax = {0};
    const char *nul = memchr(text.data, '\0', text.length);

    *query = (struct query){0};
    if (text.length > QUERY_TEXT_LIMIT)
        return fail(error, "the query is longer than %s", text_size(QUERY_TEXT_LIMIT).text);
    if (nul != NULL)
        return fail(error, "position %td: a query cannot hold a NUL byte", nul - text.data + 1);
    span_strip_bom(&text);
    struct span start = span_trim(text);
    const bool ok = (span_strip_prefix(&start, "{") ? syntax_from_json(&syntax, text, error)
                                                    : syntax_from_text(&syntax, text, error)) &&
                    syntax_bind(&syntax, query, error);
    syntax_free(&syntax);
    if (!ok)
        query_free(query);
    return ok;
}

/* Decimal, hexadecimal as Ceph prints inodes, or a size. */
static bool read_number(const char *text, int64_t *number)
{
    struct span digits = span_of(text);

    if (span_strip_prefix(&digits, "0x") || span_strip_prefix(&digits, "0X"))
        return span_to_hex(digits, (uint64_t *)number) && *number >= 0;
    return span_to_i64(digits, number) || text_to_size(digits, number);
}

/* A bare number is milliseconds, the unit in which latencies are shown. */
static bool read_duration(const char *text, int64_t *duration)
{
    char *milliseconds = xformat("%sms", text);
    const bool is_bare = text[strspn(text, "0123456789.")] == '\0';
    const bool ok = text_to_duration(span_of(is_bare ? milliseconds : text), duration);

    free(milliseconds);
    return ok;
}

/* Puts the attribute's own spelling in place of the operand, since any other could never match. */
static bool choose_word(struct condition *condition, struct error *error)
{
    struct buf words = {0};

    for (const char *const *word = condition->attribute->words; *word != NULL; word++) {
        if (span_is_nocase(span_of(condition->text), *word)) {
            memcpy(condition->text, *word, strlen(*word));
            buf_free(&words);
            return true;
        }
        buf_format(&words, "%s%s", words.length > 0 ? ", " : "", *word);
    }
    error_set(error, 0, "\"%.100s\" is not a valid %s; use one of: %s", condition->text,
              condition->attribute->name, buf_text(&words));
    buf_free(&words);
    return false;
}

static bool read_operand(struct condition *condition, struct error *error)
{
    const struct attribute *attribute = condition->attribute;
    const bool exact =
        condition->comparison == COMPARE_EQUAL || condition->comparison == COMPARE_UNEQUAL;

    if (attribute->type == ATTRIBUTE_TEXT)
        return attribute->words == NULL || !exact || choose_word(condition, error);
    if (condition->comparison == COMPARE_STARTSWITH)
        return fail(error, "%s is a number, so use one of: =, !=, <, >, <=, >=", attribute->name);
    if (attribute->type == ATTRIBUTE_DURATION)
        return read_duration(condition->text, &condition->number) ||
               fail(error,
                    "%s is a duration, but \"%.100s\" is not; write 50 (milliseconds), 0.5, 200us "
                    "or 2s",
                    attribute->name, condition->text);
    struct span digits = span_of(condition->text);
    if (attribute->prefix != NULL)
        span_strip_prefix(&digits, attribute->prefix);
    return read_number(digits.data, &condition->number) ||
           fail(error, "%s is a number, but \"%.100s\" is not; write 4096, 4KiB or 0x1000",
                attribute->name, condition->text);
}

bool query_add_condition(struct query *query, const struct attribute *attribute,
                         enum comparison comparison, struct span text, struct error *error)
{
    if (query->condition_count == QUERY_CONDITIONS)
        return fail(error, "a query can have at most %d conditions", QUERY_CONDITIONS);
    if (text.length > OPERAND_LIMIT)
        return fail(error, "an operand can have at most %zu bytes", OPERAND_LIMIT);
    struct condition condition = {attribute, comparison, xstrndup(text.data, text.length)};
    if (!read_operand(&condition, error)) {
        free(condition.text);
        return false;
    }
    query->conditions[query->condition_count++] = condition;
    return true;
}

static void print_condition(const struct condition *condition, struct buf *out)
{
    struct buf escaped = {0};

    buf_format(out, "%s %s ", condition->attribute->name, COMPARISONS[condition->comparison]);
    if (condition->attribute->type == ATTRIBUTE_NUMBER) {
        buf_format(out, "%" PRId64, condition->number);
        return;
    }
    if (condition->attribute->type == ATTRIBUTE_DURATION) {
        buf_add_text(out, text_duration(condition->number).text);
        return;
    }
    for (const char *at = condition->text; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\')
            buf_add_char(&escaped, '\\');
        buf_add_char(&escaped, *at);
    }
    buf_add_char(out, '"');
    text_add_printable(out, buf_span(&escaped));
    buf_add_char(out, '"');
    buf_free(&escaped);
}

static void print_bounds(const struct query *query, struct buf *out)
{
    if (query->limit > 0)
        buf_format(out, " LIMIT %" PRIu64, query->limit);
    if (query->sample > 1)
        buf_format(out, " SAMPLE %" PRIu64, query->sample);
    if (query->max > 0)
        buf_format(out, " MAX %" PRIu64, query->max);
    if (query->duration > 0)
        buf_format(out, " FOR %s", text_duration(query->duration).text);
    if (query->until > 0)
        buf_format(out, " UNTIL %s", text_time(query->until).text);
}

void query_print(const struct query *query, struct buf *out)
{
    for (size_t i = 0; i < query->value_count; i++)
        buf_format(out, "%s%s", i == 0 ? "SELECT " : ", ", query->values[i].name.text);
    buf_format(out, " FROM %s", query->source->name);
    for (size_t i = 0; i < query->condition_count; i++) {
        buf_add_text(out, i == 0 ? " WHERE " : " AND ");
        print_condition(&query->conditions[i], out);
    }
    for (size_t i = 0; i < query->group_count; i++)
        buf_format(out, "%s%s", i == 0 ? " GROUP BY " : ", ", query->groups[i]->name);
    if (query->moving)
        buf_format(out, " SORT BY movingAverage(%s)", query->sort.name.text);
    else if (strcmp(query->sort.name.text, query->values[0].name.text) != 0)
        buf_format(out, " SORT BY %s", query->sort.name.text);
    print_bounds(query, out);
}

bool query_uses(const struct query *query, const char *attribute)
{
    for (size_t i = 0; i < query->condition_count; i++)
        if (strcmp(query->conditions[i].attribute->name, attribute) == 0)
            return true;
    for (size_t i = 0; i < query->group_count; i++)
        if (strcmp(query->groups[i]->name, attribute) == 0)
            return true;
    return false;
}

bool query_measures(const struct query *query, unsigned kinds)
{
    unsigned used = VALUE_BIT(query->sort.kind);

    for (size_t i = 0; i < query->value_count; i++)
        used |= VALUE_BIT(query->values[i].kind);
    return (used & kinds) != 0;
}

bool query_ends(const struct query *query)
{
    return query->max > 0 || query->duration > 0 || query->until > 0;
}

void query_copy(struct query *copy, const struct query *query)
{
    *copy = *query;
    for (size_t i = 0; i < query->condition_count; i++)
        copy->conditions[i].text = xstrdup(query->conditions[i].text);
}

void query_free(struct query *query)
{
    for (size_t i = 0; i < query->condition_count; i++)
        free(query->conditions[i].text);
    *query = (struct query){0};
}

bool query_sorts_by_latency(const struct query *query)
{
    return (VALUE_BIT(query->sort.kind) & LATENCY_VALUES) != 0;
}
