/* A query as a JSON object, with a member for each clause. */
#include <jansson.h>
#include <stdio.h>
#include <strings.h>

#include "probe/query/syntax.h"

#define MEMBER_NAMES "select, from, where, group_by, sort_by, limit, sample, max, for, until"

static const char *const MEMBERS[CLAUSE_COUNT] = {
    [CLAUSE_SELECT] = "select", [CLAUSE_WHERE] = "where",  [CLAUSE_GROUP] = "group_by",
    [CLAUSE_FROM] = "from",     [CLAUSE_SORT] = "sort_by", [CLAUSE_LIMIT] = "limit",
    [CLAUSE_SAMPLE] = "sample", [CLAUSE_MAX] = "max",      [CLAUSE_FOR] = "for",
    [CLAUSE_UNTIL] = "until",
};

static const char *const CONDITION_MEMBERS[CONDITION_WORDS] = {"attribute", "op", "value"};

static bool add_word(struct syntax *syntax, enum clause clause, const json_t *json,
                     struct short_text position, struct error *error)
{
    if (!json_is_string(json) && !json_is_number(json))
        return fail(error, "%s: a string or a number is needed here", position.text);
    char *text = json_is_string(json) ? xstrdup(json_string_value(json))
                                      : check_alloc(json_dumps(json, JSON_ENCODE_ANY));
    syntax_add(syntax, clause, span_of(text), position);
    free(text);
    return true;
}

static bool add_condition(struct syntax *syntax, const json_t *json, size_t index,
                          struct error *error)
{
    if (json_object_size(json) != CONDITION_WORDS)
        return fail(error, "where[%zu]: a condition is an object with attribute, op and value",
                    index);
    for (size_t i = 0; i < CONDITION_WORDS; i++) {
        struct short_text position;
        snprintf(position.text, sizeof position.text, "where[%zu].%s", index, CONDITION_MEMBERS[i]);
        if (!add_word(syntax, CLAUSE_WHERE, json_object_get(json, CONDITION_MEMBERS[i]), position,
                      error))
            return false;
    }
    return true;
}

static bool add_item(struct syntax *syntax, enum clause clause, const json_t *json, size_t index,
                     struct error *error)
{
    struct short_text position;

    if (clause == CLAUSE_WHERE)
        return add_condition(syntax, json, index, error);
    if (clause < CLAUSE_FROM)
        snprintf(position.text, sizeof position.text, "%s[%zu]", MEMBERS[clause], index);
    else
        snprintf(position.text, sizeof position.text, "%s", MEMBERS[clause]);
    return add_word(syntax, clause, json, position, error);
}

static bool add_member(struct syntax *syntax, const char *key, const json_t *json,
                       struct error *error)
{
    enum clause clause = CLAUSE_SELECT;

    while (clause < CLAUSE_COUNT && strcasecmp(key, MEMBERS[clause]) != 0)
        clause++;
    if (clause == CLAUSE_COUNT)
        return fail(error, "unknown member \"%s\"; use one of: " MEMBER_NAMES, key);
    if (syntax->clauses[clause].count > 0)
        return fail(error, "%s is repeated", MEMBERS[clause]);
    if (json_is_null(json))
        return true;
    if (clause >= CLAUSE_FROM || !json_is_array(json))
        return add_item(syntax, clause, json, 0, error);
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!add_item(syntax, clause, json_array_get(json, i), i, error))
            return false;
    return true;
}

static bool add_members(struct syntax *syntax, json_t *object, struct error *error)
{
    const char *key = NULL;
    json_t *member = NULL;

    json_object_foreach(object, key, member) {
        if (!add_member(syntax, key, member, error))
            return false;
    }
    return syntax->clauses[CLAUSE_SELECT].count > 0 ||
           fail(error, "select: a value is needed, such as ops, bandwidth or latency");
}

bool syntax_from_json(struct syntax *syntax, struct span text, struct error *error)
{
    json_error_t problem;
    json_t *object = json_loadb(text.data, text.length, JSON_REJECT_DUPLICATES, &problem);

    if (object == NULL)
        return fail(error, "position %d: bad JSON: %s", problem.position, problem.text);
    const bool ok = add_members(syntax, object, error);
    json_decref(object);
    return ok;
}
