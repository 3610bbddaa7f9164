#include "probe/query/syntax.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/timeparse.h"

#define MAX_RUN (365 * DAY)
#define LARGEST_SAMPLE UINT64_C(1000000000)
#define LARGEST_COUNT ((uint64_t)INT64_MAX)

/* The bits of a set of SOURCES. */
typedef unsigned source_set;

#define refuse(word, error, ...) \
    (error_set(error, 0, __VA_ARGS__), fail_within(error, "%s", (word)->position.text))

const char *const COMPARISONS[] = {"=", "!=", "<", ">", "<=", ">=", "STARTSWITH"};

void syntax_add(struct syntax *syntax, enum clause clause, struct span text,
                struct short_text position)
{
    struct words *words = &syntax->clauses[clause];

    words->items = xgrow(words->items, words->count, &words->capacity, sizeof *words->items);
    words->items[words->count++] = (struct word){xstrndup(text.data, text.length), position};
}

void syntax_free(struct syntax *syntax)
{
    for (size_t clause = 0; clause < CLAUSE_COUNT; clause++) {
        for (size_t i = 0; i < syntax->clauses[clause].count; i++)
            free(syntax->clauses[clause].items[i].text);
        free(syntax->clauses[clause].items);
    }
    *syntax = (struct syntax){0};
}

/* The word of a clause that has one, or NULL. */
static const struct word *word_of(const struct syntax *syntax, enum clause clause)
{
    return syntax->clauses[clause].items;
}

/* Takes "NAME(" and ")" off `text`. */
static bool strip_call(struct span *text, struct span *name)
{
    struct span inner = *text;

    if (!span_strip_suffix(&inner, ")") || !span_contains(inner, "("))
        return false;
    span_next(&inner, '(', name);
    *name = span_trim(*name);
    *text = span_trim(inner);
    return true;
}

/* Also reads "p99(latency)" as "latency_p99". */
static bool read_value(struct span text, struct value *value)
{
    struct span function;

    if (!strip_call(&text, &function))
        return value_parse(text, value);
    if (span_is_nocase(function, "avg"))
        function = span_of("mean");
    char *name = xformat("%.*s_%.*s", SPAN_ARGS(text), SPAN_ARGS(function));
    const bool ok = span_is_nocase(text, "latency") && value_parse(span_of(name), value);
    free(name);
    return ok;
}

/* Refuses a word, with the attributes or the values of the sources that are still possible. */
static bool refuse_name(const struct word *word, bool is_value, source_set sources,
                        struct error *error)
{
    struct buf choices = {0};
    unsigned kinds = 0;

    for (size_t i = 0; SOURCES[i] != NULL; i++) {
        struct strlist names = {0};
        if ((sources & 1U << i) == 0)
            continue;
        kinds |= SOURCES[i]->values;
        source_list_attributes(SOURCES[i], &names);
        buf_format(&choices, "%s%s has ", choices.length > 0 ? "; " : "", SOURCES[i]->name);
        strlist_join(&names, ", ", &choices);
        strlist_free(&names);
    }
    if (is_value) {
        choices.length = 0;
        value_list(kinds, &choices);
    }
    error_set(error, 0, "%s: \"%.100s\" is not %s of this query's source; use one of: %s",
              word->position.text, word->text, is_value ? "a value" : "an attribute",
              buf_text(&choices));
    buf_free(&choices);
    return false;
}

static bool narrow_by_attribute(const struct word *word, source_set *sources, struct error *error)
{
    source_set left = 0;

    for (size_t i = 0; SOURCES[i] != NULL; i++)
        if (source_attribute(SOURCES[i], span_of(word->text)) != NULL)
            left |= *sources & 1U << i;
    if (left == 0)
        return refuse_name(word, false, *sources, error);
    *sources = left;
    return true;
}

static bool narrow_by_value(const struct word *word, struct span text, struct value *value,
                            source_set *sources, struct error *error)
{
    const bool known = read_value(text, value);
    source_set left = 0;

    for (size_t i = 0; known && SOURCES[i] != NULL; i++)
        if ((SOURCES[i]->values & VALUE_BIT(value->kind)) != 0)
            left |= *sources & 1U << i;
    if (left == 0)
        return refuse_name(word, true, *sources, error);
    *sources = left;
    return true;
}

static bool narrow_by_name(const struct word *from, source_set *sources, struct error *error)
{
    struct buf names = {0};

    for (size_t i = 0; SOURCES[i] != NULL; i++) {
        if (from == NULL || span_is_nocase(span_of(from->text), SOURCES[i]->name))
            *sources |= 1U << i;
        buf_format(&names, "%s%s", i > 0 ? ", " : "", SOURCES[i]->name);
    }
    if (*sources == 0 && from != NULL)
        error_set(error, 0, "%s: \"%.100s\" is not a source; use one of: %s", from->position.text,
                  from->text, buf_text(&names));
    buf_free(&names);
    return *sources != 0;
}

static bool narrow_by_attributes(const struct syntax *syntax, source_set *sources,
                                 struct error *error)
{
    const struct words *where = &syntax->clauses[CLAUSE_WHERE];
    const struct words *groups = &syntax->clauses[CLAUSE_GROUP];

    for (size_t i = 0; i < where->count; i += CONDITION_WORDS)
        if (!narrow_by_attribute(&where->items[i], sources, error))
            return false;
    for (size_t i = 0; i < groups->count; i++)
        if (!narrow_by_attribute(&groups->items[i], sources, error))
            return false;
    return true;
}

static bool bind_values(const struct words *words, struct query *query, source_set *sources,
                        struct error *error)
{
    for (const struct word *word = words->items; word < words->items + words->count; word++) {
        if (query->value_count == QUERY_VALUES)
            return refuse(word, error, "at most %d values can be selected", QUERY_VALUES);
        struct value *value = &query->values[query->value_count++];
        if (!narrow_by_value(word, span_of(word->text), value, sources, error))
            return false;
        for (const struct value *earlier = query->values; earlier < value; earlier++)
            if (strcmp(earlier->name.text, value->name.text) == 0)
                return refuse(word, error, "%s is repeated", value->name.text);
    }
    return true;
}

static bool bind_sort(const struct word *word, struct query *query, source_set *sources,
                      struct error *error)
{
    struct span function;

    query->sort = query->values[0];
    if (word == NULL)
        return true;
    struct span inner = span_of(word->text);
    query->moving = strip_call(&inner, &function) && span_is_nocase(function, "movingAverage");
    return narrow_by_value(word, query->moving ? inner : span_of(word->text), &query->sort, sources,
                           error);
}

static bool bind_condition(const struct word words[CONDITION_WORDS], struct query *query,
                           struct error *error)
{
    const struct word *symbol = &words[WORD_COMPARISON];
    const struct span spelling = span_of(symbol->text);
    size_t comparison = COMPARE_EQUAL;

    while (comparison < COUNT_OF(COMPARISONS) && !span_is_nocase(spelling, "EQ") &&
           !span_is_nocase(spelling, COMPARISONS[comparison]))
        comparison++;
    if (comparison == COUNT_OF(COMPARISONS))
        return refuse(symbol, error,
                      "\"%.100s\" is not a comparison; use one of: =, !=, <, >, <=, >=, STARTSWITH",
                      symbol->text);
    const struct attribute *attribute =
        source_attribute(query->source, span_of(words[WORD_ATTRIBUTE].text));
    return query_add_condition(query, attribute, (enum comparison)comparison,
                               span_of(words[WORD_OPERAND].text), error) ||
           fail_within(error, "%s", words[WORD_OPERAND].position.text);
}

static bool bind_group(const struct word *word, struct query *query, struct error *error)
{
    const struct attribute *attribute = source_attribute(query->source, span_of(word->text));

    if (!source_can_group_by(query->source, attribute))
        return refuse(word, error, "%s cannot be grouped by; use it in SELECT or WHERE",
                      attribute->name);
    if (query->group_count == QUERY_GROUPS)
        return refuse(word, error, "at most %d attributes can be grouped by", QUERY_GROUPS);
    for (size_t i = 0; i < query->group_count; i++)
        if (query->groups[i] == attribute)
            return refuse(word, error, "%s is repeated", attribute->name);
    query->groups[query->group_count++] = attribute;
    return true;
}

static bool bind_attributes(const struct syntax *syntax, struct query *query, struct error *error)
{
    const struct words *where = &syntax->clauses[CLAUSE_WHERE];
    const struct words *groups = &syntax->clauses[CLAUSE_GROUP];

    for (size_t i = 0; i < where->count; i += CONDITION_WORDS)
        if (!bind_condition(&where->items[i], query, error))
            return false;
    for (size_t i = 0; i < groups->count; i++)
        if (!bind_group(&groups->items[i], query, error))
            return false;
    return true;
}

static bool bind_count(const struct word *word, uint64_t max, uint64_t *count, struct error *error)
{
    if (word == NULL || (span_to_u64(span_of(word->text), count) && *count > 0 && *count <= max))
        return true;
    return refuse(word, error, "\"%.100s\" is not a whole number from 1 to %" PRIu64, word->text,
                  max);
}

static bool bind_duration(const struct word *word, int64_t *duration, struct error *error)
{
    if (word == NULL)
        return true;
    char *seconds = xformat("%ss", word->text);
    const bool ok = text_to_duration(span_of(word->text), duration) ||
                    text_to_duration(span_of(seconds), duration);
    free(seconds);
    if (ok && *duration > 0 && *duration <= MAX_RUN)
        return true;
    return refuse(word, error,
                  "\"%.100s\" is not a duration above 0 and up to %s, such as 10s or 5m",
                  word->text, text_duration(MAX_RUN).text);
}

static bool bind_until(const struct word *word, int64_t *until, struct error *error)
{
    int64_t seconds = 0;

    if (word == NULL)
        return true;
    if (span_to_i64(span_of(word->text), &seconds) && seconds > 0 &&
        !__builtin_mul_overflow(seconds, SECOND, until))
        return true;
    if (timeparse_time(word->text, clock_wall(), until)) {
        *until -= *until % SECOND;
        return true;
    }
    return refuse(
        word, error,
        "\"%.100s\" is not a time, such as 17:30, 2026-03-01T17:30:00Z or seconds since 1970",
        word->text);
}

bool syntax_bind(const struct syntax *syntax, struct query *query, struct error *error)
{
    source_set sources = 0;

    *query = (struct query){.sample = 1};
    if (!narrow_by_name(word_of(syntax, CLAUSE_FROM), &sources, error) ||
        !narrow_by_attributes(syntax, &sources, error) ||
        !bind_values(&syntax->clauses[CLAUSE_SELECT], query, &sources, error) ||
        !bind_sort(word_of(syntax, CLAUSE_SORT), query, &sources, error))
        return false;
    query->source = SOURCES[__builtin_ctz(sources)];
    return bind_attributes(syntax, query, error) &&
           bind_count(word_of(syntax, CLAUSE_LIMIT), LARGEST_COUNT, &query->limit, error) &&
           bind_count(word_of(syntax, CLAUSE_SAMPLE), LARGEST_SAMPLE, &query->sample, error) &&
           bind_count(word_of(syntax, CLAUSE_MAX), LARGEST_COUNT, &query->max, error) &&
           bind_duration(word_of(syntax, CLAUSE_FOR), &query->duration, error) &&
           bind_until(word_of(syntax, CLAUSE_UNTIL), &query->until, error) &&
           (query->source->check == NULL || query->source->check(query, error) ||
            fail_within(error, "%s", word_of(syntax, CLAUSE_SELECT)->position.text));
}
