/* The input always ends in a NUL, which stops each loop, so that none needs to test for the end. */
#include "base/codec/json_scanner.h"

#include <ctype.h>
#include <jansson.h>

void json_scanner_add(struct json_scanner *scanner, struct span piece, bool is_last)
{
    buf_drop(&scanner->input, scanner->at);
    scanner->dropped += scanner->at;
    scanner->at = 0;
    buf_add_span(&scanner->input, piece);
    buf_text(&scanner->input);
    scanner->has_all_input = is_last;
}

static enum token_kind refuse(const char *problem, struct error *error)
{
    error_set(error, 0, "%s", problem);
    return TOKEN_ERROR;
}

static enum token_kind refuse_unexpected(const struct json_scanner *scanner, struct error *error)
{
    static const char *const PROBLEMS[] = {
        [EXPECT_DOCUMENT] = "'[' or '{' expected",
        [EXPECT_VALUE] = "a value is expected",
        [EXPECT_KEY] = "a name in double quotes is expected",
        [EXPECT_COLON] = "':' expected",
        [EXPECT_COMMA] = "',' or the matching bracket expected",
    };

    return refuse(PROBLEMS[scanner->expected], error);
}

static enum token_kind run_out(struct json_scanner *scanner, struct error *error)
{
    if (!scanner->has_all_input)
        return TOKEN_NONE;
    scanner->at = scanner->input.length;
    return refuse("premature end of input", error);
}

static enum token_kind end_value(struct json_scanner *scanner, enum token_kind kind)
{
    scanner->expected = scanner->depth > 0 ? EXPECT_COMMA : EXPECT_DOCUMENT;
    scanner->may_close = scanner->depth > 0;
    return kind;
}

/* Strings */

/* Few strings have escapes or are not ASCII. jansson checks those, and the result replaces them. */
static bool decode_string(struct json_scanner *scanner, char *quote, struct error *error)
{
    json_error_t problem;
    json_t *string = json_loadb(quote, (size_t)(scanner->input.data + scanner->at - quote),
                                JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);

    if (string == NULL) {
        /* jansson goes on to quote the text, and a server's text may contain a secret. */
        const char *quotation = strstr(problem.text, " near '");
        scanner->at = (size_t)(quote - scanner->input.data) + (size_t)problem.position;
        return fail(error, "%.*s", (int)(quotation != NULL ? quotation - problem.text : -1),
                    problem.text);
    }
    scanner->text = (struct span){quote, json_string_length(string)};
    memcpy(quote, json_string_value(string), scanner->text.length + 1);
    json_decref(string);
    return strlen(quote) == scanner->text.length ||
           (scanner->allows_nul && scanner->expected != EXPECT_KEY) ||
           fail(error, "a string holds a NUL character");
}

static enum token_kind scan_string(struct json_scanner *scanner, char *quote, struct error *error)
{
    char *end = quote + 1;

    while ((signed char)*end >= ' ' && *end != '"' && *end != '\\')
        end++;
    const bool is_plain = *end == '"';
    while ((unsigned char)*end >= ' ' && *end != '"')
        end += *end == '\\' && end[1] != '\0' ? 2 : 1;
    if (end == scanner->input.data + scanner->input.length)
        return run_out(scanner, error);

    scanner->at = (size_t)(end + 1 - scanner->input.data);
    if (scanner->expected != EXPECT_KEY && scanner->expected != EXPECT_VALUE)
        return refuse_unexpected(scanner, error);
    if (is_plain) {
        *end = '\0';
        scanner->text = span_between(quote + 1, end);
    } else if (!decode_string(scanner, quote, error)) {
        return TOKEN_ERROR;
    }
    if (scanner->expected == EXPECT_VALUE)
        return end_value(scanner, TOKEN_STRING);
    scanner->expected = EXPECT_COLON;
    scanner->may_close = false;
    return TOKEN_KEY;
}

/* Numbers and other words */

/* False if there are none. */
static bool skip_digits(const char **at)
{
    const char *start = *at;

    while (isdigit((unsigned char)**at))
        ++*at;
    return *at > start;
}

static bool is_number(struct span word)
{
    const char *at = word.data + (word.data[0] == '-' ? 1 : 0);
    bool ok = true;

    if (*at == '0')
        at++;
    else
        ok = skip_digits(&at);
    if (ok && *at == '.') {
        at++;
        ok = skip_digits(&at);
    }
    if (ok && (*at == 'e' || *at == 'E')) {
        at += at[1] == '+' || at[1] == '-' ? 2 : 1;
        ok = skip_digits(&at);
    }
    return ok && at == span_end(word);
}

static bool is_not_finite(struct span word)
{
    if (!span_strip_prefix(&word, "-"))
        span_strip_prefix(&word, "+");
    return span_is_nocase(word, "nan") || span_is_nocase(word, "inf") ||
           span_is_nocase(word, "infinity");
}

/* Also gets any byte that starts no token, as an empty word. */
static enum token_kind scan_word(struct json_scanner *scanner, const char *start,
                                 struct error *error)
{
    const char *end = start;

    while (isalnum((unsigned char)*end) || *end == '-' || *end == '+' || *end == '.')
        end++;
    const struct span word = span_between(start, end);
    if (scanner->at + word.length == scanner->input.length &&
        (scanner->depth > 0 || !scanner->has_all_input))
        return run_out(scanner, error);
    if (scanner->at == scanner->input.length)
        return TOKEN_NONE;

    scanner->at += MAX(word.length, 1);
    if (scanner->expected != EXPECT_VALUE)
        return refuse_unexpected(scanner, error);
    const bool is_numeric = is_number(word);
    if (is_numeric || span_is(word, "true") || span_is(word, "false")) {
        scanner->text = word;
        return end_value(scanner, is_numeric ? TOKEN_NUMBER : TOKEN_BOOLEAN);
    }
    return span_is(word, "null") || is_not_finite(word) ? end_value(scanner, TOKEN_NULL)
                                                        : refuse_unexpected(scanner, error);
}

/* Brackets and separators */

static enum token_kind scan_bracket(struct json_scanner *scanner, char bracket, struct error *error)
{
    const bool is_object = bracket == '{' || bracket == '}';

    scanner->at++;
    if (scanner->may_close && bracket == scanner->closers[scanner->depth]) {
        scanner->depth--;
        return end_value(scanner, is_object ? TOKEN_OBJECT_END : TOKEN_ARRAY_END);
    }
    if (bracket == '}' || bracket == ']' ||
        (scanner->expected != EXPECT_VALUE && scanner->expected != EXPECT_DOCUMENT))
        return refuse_unexpected(scanner, error);
    if (scanner->depth == JSON_DEPTH_LIMIT)
        return refuse("maximum parsing depth reached", error);
    scanner->closers[++scanner->depth] = is_object ? '}' : ']';
    scanner->expected = is_object ? EXPECT_KEY : EXPECT_VALUE;
    scanner->may_close = true;
    return is_object ? TOKEN_OBJECT : TOKEN_ARRAY;
}

enum token_kind json_scanner_next(struct json_scanner *scanner, struct error *error)
{
    scanner->text = span_of("");
    for (;; scanner->at++) {
        char *start = scanner->input.data + scanner->at;
        if (*start == '"')
            return scan_string(scanner, start, error);
        if (*start == ':' && scanner->expected == EXPECT_COLON) {
            scanner->expected = EXPECT_VALUE;
        } else if (*start == ',' && scanner->expected == EXPECT_COMMA) {
            scanner->expected = scanner->closers[scanner->depth] == '}' ? EXPECT_KEY : EXPECT_VALUE;
            scanner->may_close = false;
        } else if (*start == '{' || *start == '}' || *start == '[' || *start == ']') {
            return scan_bracket(scanner, *start, error);
        } else if (*start != ' ' && (*start < '\t' || *start > '\r')) {
            return scan_word(scanner, start, error);
        }
    }
}
