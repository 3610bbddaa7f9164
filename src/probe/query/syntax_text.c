/* The grammar of a query in text. Clauses after SELECT may come in any order. */
#include <ctype.h>
#include <stdio.h>

#include "probe/query/syntax.h"

#define WORD_ENDS ",;()=!<>'\""
#define OPERAND_ENDS ",;"
#define COMPARISON_SIGNS "=!<>~"
#define CLAUSE_NAMES "FROM, WHERE, GROUP BY, SORT BY, LIMIT, SAMPLE, MAX, FOR, UNTIL"

enum {
    QUOTED_LENGTH = 40, /* of an unexpected word, in a message */
};

static const struct keyword {
    const char *word;
    enum clause clause;
    bool before_by;
} KEYWORDS[] = {
    {"SELECT", CLAUSE_SELECT},     {"FROM", CLAUSE_FROM},        {"WHERE", CLAUSE_WHERE},
    {"GROUP", CLAUSE_GROUP, true}, {"GROUP_BY", CLAUSE_GROUP},   {"SORT", CLAUSE_SORT, true},
    {"SORT_BY", CLAUSE_SORT},      {"ORDER", CLAUSE_SORT, true}, {"LIMIT", CLAUSE_LIMIT},
    {"SAMPLE", CLAUSE_SAMPLE},     {"MAX", CLAUSE_MAX},          {"FOR", CLAUSE_FOR},
    {"UNTIL", CLAUSE_UNTIL},
};

struct parser {
    struct span query;
    struct span rest; /* never starts with white space */
    struct syntax *syntax;
    struct buf text; /* of the word being put together */
    struct error *error;
};

static struct short_text position_of(const struct parser *parser)
{
    struct short_text position;

    snprintf(position.text, sizeof position.text, "position %zu",
             (size_t)(parser->rest.data - parser->query.data) + 1);
    return position;
}

static void advance(struct parser *parser, size_t count)
{
    parser->rest = span_trim(span_after(parser->rest, count));
}

/* What comes next, up to white space or one of `ends`. */
static struct span peek(const struct parser *parser, const char *ends)
{
    struct span word = {parser->rest.data, 0};

    while (word.length < parser->rest.length && !isspace((unsigned char)word.data[word.length]) &&
           strchr(ends, word.data[word.length]) == NULL)
        word.length++;
    return word;
}

static bool next_is(const struct parser *parser, const char *symbols)
{
    return parser->rest.length > 0 && strchr(symbols, parser->rest.data[0]) != NULL;
}

static bool accept_symbol(struct parser *parser, const char *symbol)
{
    if (!next_is(parser, symbol))
        return false;
    advance(parser, 1);
    return true;
}

static bool accept_word(struct parser *parser, const char *word)
{
    if (!span_is_nocase(peek(parser, WORD_ENDS), word))
        return false;
    advance(parser, strlen(word));
    return true;
}

static bool expected(struct parser *parser, const char *what)
{
    char found[QUOTED_LENGTH];

    if (parser->rest.length == 0)
        return fail(parser->error, "%s: the query ends where it needs %s", position_of(parser).text,
                    what);
    text_copy_truncated(found, sizeof found, peek(parser, ""));
    return fail(parser->error, "%s: found \"%s\" in place of %s", position_of(parser).text, found,
                what);
}

static const struct keyword *next_keyword(const struct parser *parser)
{
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        if (span_is_nocase(peek(parser, WORD_ENDS), KEYWORDS[i].word))
            return &KEYWORDS[i];
    return NULL;
}

/* Appends a name to the text, with any calls around it: "movingAverage(ops)". */
static bool read_name(struct parser *parser, const char *what)
{
    size_t depth = 0;

    for (;; depth++) {
        const struct span name = peek(parser, WORD_ENDS);
        const struct span after = span_trim(span_after(parser->rest, name.length));
        const bool called = after.length > 0 && after.data[0] == '(';
        if (name.length == 0 || (!called && next_keyword(parser) != NULL))
            return expected(parser, what);
        buf_add_span(&parser->text, name);
        advance(parser, name.length);
        if (!accept_symbol(parser, "("))
            break;
        buf_add_char(&parser->text, '(');
    }
    for (; depth > 0; depth--) {
        if (!accept_symbol(parser, ")"))
            return expected(parser, "\")\"");
        buf_add_char(&parser->text, ')');
    }
    return true;
}

/* A backslash stands for itself unless a quote, a backslash or xNN follows. */
static char parse_escape(struct span *rest)
{
    uint64_t byte = 0;

    if (rest->length >= 3 && rest->data[0] == 'x' &&
        span_to_hex((struct span){rest->data + 1, 2}, &byte) && byte != 0) {
        *rest = span_after(*rest, 3);
        return (char)byte;
    }
    if (span_strip_prefix(rest, "\""))
        return '"';
    if (span_strip_prefix(rest, "'"))
        return '\'';
    span_strip_prefix(rest, "\\");
    return '\\';
}

static bool read_quoted(struct parser *parser)
{
    const char quote = parser->rest.data[0];

    for (struct span rest = span_after(parser->rest, 1); rest.length > 0;) {
        char byte = rest.data[0];
        rest = span_after(rest, 1);
        if (byte == quote) {
            parser->rest = span_trim(rest);
            return true;
        }
        if (byte == '\\')
            byte = parse_escape(&rest);
        buf_add_char(&parser->text, byte);
    }
    return fail(parser->error, "%s: this quote is never closed", position_of(parser).text);
}

static bool read_operand(struct parser *parser, const char *what)
{
    struct span word = peek(parser, OPERAND_ENDS);

    if (next_is(parser, "'\""))
        return read_quoted(parser);
    if (word.length == 0)
        return expected(parser, what);
    /* Pasted from a word processor, they would silently match nothing. */
    if (span_strip_prefix(&word, "\u201c") || span_strip_prefix(&word, "\u2018"))
        return expected(parser, "straight quotes");
    buf_add_span(&parser->text, word);
    advance(parser, word.length);
    return true;
}

static bool read_comparison(struct parser *parser, const char *what)
{
    if (!next_is(parser, COMPARISON_SIGNS))
        return read_name(parser, what);
    while (next_is(parser, COMPARISON_SIGNS)) {
        buf_add_char(&parser->text, parser->rest.data[0]);
        parser->rest = span_after(parser->rest, 1);
    }
    advance(parser, 0);
    return true;
}

/* All up to the next clause, so that "1 h 30 m" and "2026-03-01 12:00" need no quotes. */
static bool read_phrase(struct parser *parser, const char *what)
{
    if (next_keyword(parser) != NULL)
        return expected(parser, what);
    for (;;) {
        if (!read_operand(parser, what))
            return false;
        if (next_keyword(parser) != NULL || peek(parser, OPERAND_ENDS).length == 0)
            return true;
        buf_add_char(&parser->text, ' ');
    }
}

static bool add(struct parser *parser, enum clause clause,
                bool (*read)(struct parser *parser, const char *what), const char *what)
{
    const struct short_text position = position_of(parser);

    parser->text.length = 0;
    if (!read(parser, what))
        return false;
    syntax_add(parser->syntax, clause, buf_span(&parser->text), position);
    return true;
}

static bool add_names(struct parser *parser, enum clause clause, const char *what)
{
    do {
        if (!add(parser, clause, read_name, what))
            return false;
    } while (accept_symbol(parser, ","));
    return true;
}

static bool add_conditions(struct parser *parser)
{
    do {
        if (!add(parser, CLAUSE_WHERE, read_name, "an attribute") ||
            !add(parser, CLAUSE_WHERE, read_comparison, "one of =, !=, <, >, <=, >=, STARTSWITH") ||
            !add(parser, CLAUSE_WHERE, read_operand, "something to compare with"))
            return false;
    } while (accept_word(parser, "AND"));
    return true;
}

static bool add_clause(struct parser *parser, enum clause clause)
{
    switch (clause) {
    case CLAUSE_SELECT:
        return add_names(parser, clause, "a value, such as ops, bandwidth or latency");
    case CLAUSE_WHERE:
        return add_conditions(parser);
    case CLAUSE_GROUP:
        return add_names(parser, clause, "an attribute, such as device, pool or client_id");
    case CLAUSE_FROM:
        return add(parser, clause, read_name, "a source: block, osd or mds");
    case CLAUSE_SORT:
        if (!add(parser, clause, read_name, "a value or movingAverage(value)"))
            return false;
        accept_word(parser, "DESC");
        return true;
    case CLAUSE_FOR:
        return add(parser, clause, read_phrase, "a duration, such as 10s");
    case CLAUSE_UNTIL:
        return add(parser, clause, read_phrase, "a time, such as 17:30");
    default:
        return add(parser, clause, read_name, "a number");
    }
}

static bool add_clauses(struct parser *parser)
{
    enum clause last = CLAUSE_SELECT;

    if (!accept_word(parser, "SELECT"))
        return expected(parser, "SELECT");
    for (;;) {
        if (!add_clause(parser, last))
            return false;
        if (parser->rest.length == 0 || span_is(parser->rest, ";"))
            return true;
        const struct keyword *keyword = next_keyword(parser);
        if (keyword == NULL)
            return expected(parser, last == CLAUSE_WHERE ? "AND or one of " CLAUSE_NAMES
                                    : last < CLAUSE_FROM ? "a comma or one of " CLAUSE_NAMES
                                                         : "one of " CLAUSE_NAMES);
        last = keyword->clause;
        if (parser->syntax->clauses[last].count > 0)
            return fail(parser->error, "%s: %s is repeated", position_of(parser).text,
                        keyword->word);
        advance(parser, strlen(keyword->word));
        if (keyword->before_by && !accept_word(parser, "BY"))
            return expected(parser, "BY");
    }
}

bool syntax_from_text(struct syntax *syntax, struct span text, struct error *error)
{
    struct parser parser = {
        .query = text, .rest = span_trim(text), .syntax = syntax, .error = error};
    const bool ok = add_clauses(&parser);

    buf_free(&parser.text);
    return ok;
}
