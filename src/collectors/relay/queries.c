#include "collectors/relay/queries.h"

#include <ctype.h>

#include "base/codec/json_build.h"

#define POLICY_WARNING \
    "this is a statspool relay: retention is set by the databases that it forwards to"

enum {
    NAME_COUNT_LIMIT = 256,
    NAME_LENGTH_LIMIT = 255,
    STATEMENT_LIMIT = 64, /* in one request, since each may list all names */
};

void known_names_add(struct strlist *names, struct span name)
{
    if (name.length == 0 || name.length > NAME_LENGTH_LIMIT || names->count >= NAME_COUNT_LIMIT)
        return;
    for (size_t i = 0; i < names->count; i++)
        if (span_is(name, names->items[i]))
            return;
    strlist_add_span(names, name);
}

void known_names_free(struct known_names *names)
{
    strlist_free(&names->databases);
    strlist_free(&names->policies);
}

/* Tokens */

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte > '\x7f';
}

/* A word, a quoted name or string with its quotes, or one other character. Empty at the end. */
static struct span next_token(struct span *rest)
{
    size_t length = 1;

    *rest = span_trim(*rest);
    if (rest->length == 0)
        return *rest;
    const char first = rest->data[0];
    if (first == '"' || first == '\'') {
        while (length < rest->length && rest->data[length] != first)
            length += rest->data[length] == '\\' ? 2 : 1;
        length = MIN(length + 1, rest->length);
    } else if (is_word_byte(first)) {
        while (length < rest->length && is_word_byte(rest->data[length]))
            length++;
    }
    const struct span token = {rest->data, length};
    *rest = span_after(*rest, length);
    return token;
}

/* The text up to the next ";" outside quotes. */
static struct span next_statement(struct span *rest)
{
    const char *start = rest->data;

    for (;;) {
        const struct span token = next_token(rest);
        if (token.length == 0 || span_is(token, ";"))
            return span_trim(span_between(start, token.data));
    }
}

/* Consumes `keywords`, in any letter case, if the statement starts with them. */
static bool skip_keywords(struct span *statement, const char *keywords)
{
    struct span rest = *statement;
    struct span wanted = span_of(keywords);

    for (struct span keyword; span_next_word(&wanted, &keyword);) {
        const struct span token = next_token(&rest);
        if (token.length != keyword.length ||
            strncasecmp(token.data, keyword.data, token.length) != 0)
            return false;
    }
    *statement = rest;
    return true;
}

static void add_next_name(struct strlist *names, struct span *statement)
{
    struct span token = next_token(statement);
    struct buf name = {0};

    if (span_strip_prefix(&token, "\""))
        span_strip_suffix(&token, "\"");
    for (size_t i = 0; i < token.length; i++) {
        if (token.data[i] == '\\' && i + 1 < token.length)
            i++;
        buf_add_char(&name, token.data[i]);
    }
    known_names_add(names, buf_span(&name));
    buf_free(&name);
}

/* Results */

/* As in InfluxDB, a series with no rows has no `values`. */
static void set_series(json_t *result, json_t *series, json_t *rows)
{
    if (json_array_size(rows) > 0)
        json_set_new(check_alloc(series), "values", json_incref(rows));
    json_set_new(result, "series", json_pack("[o]", series));
    json_decref(rows);
}

static void list_databases(const struct known_names *names, json_t *result)
{
    json_t *rows = check_alloc(json_array());

    for (size_t i = 0; i < names->databases.count; i++)
        json_append_new(rows, json_pack("[o]", json_printable(names->databases.items[i])));
    set_series(result, json_pack("{ss s[s]}", "name", "databases", "columns", "name"), rows);
}

/* The other columns have InfluxDB's defaults, since clients parse them. */
static void list_policies(const struct known_names *names, json_t *result)
{
    json_t *rows = check_alloc(json_array());

    for (size_t i = 0; i < names->policies.count; i++)
        json_append_new(rows, json_pack("[ossib]", json_printable(names->policies.items[i]), "0s",
                                        "168h0m0s", 1, i == 0));
    set_series(result,
               json_pack("{s[sssss]}", "columns", "name", "duration", "shardGroupDuration",
                         "replicaN", "default"),
               rows);
}

static bool answer_statement(struct known_names *names, struct span statement, json_t *result)
{
    if (skip_keywords(&statement, "SHOW DATABASES")) {
        list_databases(names, result);
        return true;
    }
    if (skip_keywords(&statement, "CREATE DATABASE")) {
        skip_keywords(&statement, "IF NOT EXISTS");
        add_next_name(&names->databases, &statement);
        return true;
    }
    if (skip_keywords(&statement, "SHOW RETENTION POLICIES"))
        list_policies(names, result);
    else if (skip_keywords(&statement, "CREATE RETENTION POLICY") ||
             skip_keywords(&statement, "ALTER RETENTION POLICY"))
        add_next_name(&names->policies, &statement);
    else
        return false;
    json_set_new(result, "messages",
                 json_pack("[{ss ss}]", "level", "warning", "text", POLICY_WARNING));
    return true;
}

bool queries_answer(struct known_names *names, struct span query, struct buf *reply)
{
    json_t *results = check_alloc(json_array());
    bool ok = true;

    while (ok && query.length > 0) {
        const struct span statement = next_statement(&query);
        if (statement.length == 0)
            continue;
        const size_t index = json_array_size(results);
        json_t *result = json_pack("{sI}", "statement_id", (json_int_t)index);
        json_append_new(results, result);
        ok = index < STATEMENT_LIMIT && answer_statement(names, statement, result);
    }
    if (ok)
        json_add_line(reply, check_alloc(json_pack("{sO}", "results", results)));
    json_decref(results);
    return ok;
}
