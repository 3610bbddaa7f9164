/*
 * jansson refuses a whole document for one number that it cannot hold, and builds a tree that can
 * be 75 times as large as its text. So the text is first copied token by token. The copy replaces
 * such numbers, and estimates the size of the tree. A syntax error is found in the copy, and its
 * position is mapped back by copying again up to that point.
 */
#include "collectors/json/document.h"

#include <ctype.h>
#include <math.h>

#include "base/codec/json_build.h"
#include "base/text.h"

/* The tree may take this many times max_size, and in any case MIN_TREE_LIMIT. */
#define TREE_LIMIT_FACTOR 16
#define MIN_TREE_LIMIT (64 * MIB)

/* The bytes that jansson 2.14 and malloc use for each thing, apart from the text of strings. */
enum {
    OBJECT_COST = 232,
    ARRAY_COST = 136,
    STRING_COST = 64, /* or a member's name */
    SCALAR_COST = 40,
};

struct json_copy {
    struct span rest; /* the input that is not copied yet */
    struct buf text;
    size_t tree_size;
};

static size_t string_length(struct span text)
{
    for (size_t at = 1; at < text.length; at++) {
        if (text.data[at] == '"')
            return at + 1;
        if (text.data[at] == '\\')
            at++;
    }
    return text.length;
}

static size_t word_length(struct span text)
{
    size_t length = 0;

    for (; length < text.length; length++) {
        const char byte = text.data[length];
        if (!isalnum((unsigned char)byte) && byte != '-' && byte != '+' && byte != '.')
            break;
    }
    return length;
}

static bool is_not_finite(struct span word)
{
    if (!span_strip_prefix(&word, "-"))
        span_strip_prefix(&word, "+");
    return span_is_nocase(word, "nan") || span_is_nocase(word, "inf") ||
           span_is_nocase(word, "infinity");
}

static bool is_too_large(struct span word)
{
    struct span digits = word;
    size_t count = 0;
    int64_t integer = 0;

    span_strip_prefix(&digits, "-");
    while (count < digits.length && isdigit((unsigned char)digits.data[count]))
        count++;
    if (count == 0)
        return false;
    if (count == digits.length)
        return !span_to_i64(word, &integer);
    char *number = xstrndup(word.data, word.length);
    const bool overflows = isinf(strtod(number, NULL));
    free(number);
    return overflows;
}

static void copy_word(struct json_copy *copy, struct span word)
{
    if (is_not_finite(word))
        buf_add_text(&copy->text, "null");
    else if (is_too_large(word))
        buf_format(&copy->text, "\"%.*s\"", SPAN_ARGS(word));
    else
        buf_add_span(&copy->text, word);
    copy->tree_size += SCALAR_COST;
}

static void copy_token(struct json_copy *copy)
{
    const char first = copy->rest.data[0];
    struct span token = {copy->rest.data, word_length(copy->rest)};

    if (token.length > 0) {
        copy_word(copy, token);
    } else if (first == '"') {
        token.length = string_length(copy->rest);
        buf_add_span(&copy->text, token);
        copy->tree_size += STRING_COST + token.length;
    } else {
        token.length = 1;
        buf_add_char(&copy->text, first);
        copy->tree_size += first == '{' ? OBJECT_COST : 0;
        copy->tree_size += first == '[' ? ARRAY_COST : 0;
    }
    copy->rest = span_after(copy->rest, token.length);
}

/* `position` is where jansson stopped in the copy of `text`. */
static void describe_syntax_error(struct span text, size_t position, const char *message,
                                  struct error *error)
{
    /* jansson goes on to quote the text, and a server's text may contain a secret. */
    const char *quotation = strstr(message, " near '");
    struct json_copy copy = {.rest = text};
    size_t line = 1;
    const char *line_start = text.data;

    while (copy.rest.length > 0 && copy.text.length < position)
        copy_token(&copy);
    const size_t overshoot = copy.text.length - MIN(position, copy.text.length);
    const char *end = copy.rest.data - MIN(overshoot, text.length - copy.rest.length);
    for (const char *at = text.data; at + 1 < end; at++) {
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    error_set(error, 0, "not JSON: line %zu, column %td: %.*s", line, end - line_start,
              (int)(quotation != NULL ? (size_t)(quotation - message) : strlen(message)), message);
    buf_free(&copy.text);
}

static json_t *parse_copy(struct span text, struct span copy, struct error *error)
{
    json_t *documents = check_alloc(json_array());
    json_error_t problem;

    for (struct span rest = span_trim(copy); rest.length > 0;) {
        json_t *document =
            json_loadb(rest.data, rest.length, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &problem);
        rest = span_after(rest, (size_t)problem.position);
        if (document == NULL) {
            describe_syntax_error(text, (size_t)(rest.data - copy.data), problem.text, error);
            json_decref(documents);
            return NULL;
        }
        json_append_new(documents, document);
        rest = span_trim(rest);
    }
    return documents;
}

json_t *json_documents_parse(struct span text, size_t size_limit, struct error *error)
{
    const size_t tree_limit = MAX(size_limit * TREE_LIMIT_FACTOR, MIN_TREE_LIMIT);
    json_t *documents = NULL;

    span_strip_bom(&text);
    struct json_copy copy = {.rest = text};
    while (copy.rest.length > 0 && copy.tree_size <= tree_limit)
        copy_token(&copy);
    if (copy.tree_size <= tree_limit)
        documents = parse_copy(text, buf_span(&copy.text), error);
    else
        error_set(error, 0,
                  "the JSON has too many values: parsed, it would take more than %s of memory, "
                  "which is the limit for this max_size",
                  text_size((int64_t)tree_limit).text);
    buf_free(&copy.text);
    return documents;
}
