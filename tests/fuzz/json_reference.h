/* The JSON scanner and its tree against jansson, for the fuzz target and the seeded test. */
#pragma once

#include <jansson.h>

#include "collectors/json/document.h"

/* Each token with its text, and then where and why the scanner stopped. The caller frees it. */
static inline char *list_tokens(struct span text, size_t piece_size)
{
    struct json_scanner scanner = {.allows_nul = true};
    struct buf list = {0};
    struct error error = {0};
    enum token_kind kind = TOKEN_NONE;

    while (kind == TOKEN_NONE && !scanner.has_all_input) {
        const struct span piece = {text.data, MIN(piece_size, text.length)};
        text = span_after(text, piece.length);
        json_scanner_add(&scanner, piece, piece.length < piece_size);
        while ((kind = json_scanner_next(&scanner, &error)) < TOKEN_NONE)
            buf_format(&list, "%d %zu %.*s\n", kind, scanner.text.length, SPAN_ARGS(scanner.text));
    }
    buf_format(&list, "%zu %s", json_scanner_offset(&scanner), error.text);
    buf_free(&scanner.input);
    return buf_release(&list);
}

static inline bool node_equals(const struct json_node *node, json_t *json);

/* A repeated name leaves a null behind, which no name finds. */
static inline bool members_equal(const struct json_node *node, json_t *json)
{
    void *next = json_object_iter(json);

    for (size_t i = 0; i < node->length; i++) {
        const struct json_node *member = &node->members[i];
        if (node->kind == TOKEN_ARRAY) {
            if (!node_equals(member, json_array_get(json, i)))
                return false;
        } else if (json_node_member(node, member->key) != member) {
            if (member->kind != TOKEN_NULL)
                return false;
        } else if (next == NULL || strcmp(member->key, json_object_iter_key(next)) != 0 ||
                   !node_equals(member, json_object_iter_value(next))) {
            return false;
        } else {
            next = json_object_iter_next(json, next);
        }
    }
    return next == NULL;
}

static inline bool node_equals(const struct json_node *node, json_t *json)
{
    switch (node->kind) {
    case TOKEN_OBJECT:
        return json_is_object(json) && members_equal(node, json);
    case TOKEN_ARRAY:
        return json_is_array(json) && json_array_size(json) == node->length &&
               members_equal(node, json);
    case TOKEN_STRING:
        return json_is_string(json) && json_string_length(json) == node->length &&
               memcmp(json_string_value(json), node->text, node->length + 1) == 0;
    case TOKEN_NUMBER:
        return json_is_number(json) && json_number_value(json) == strtod(node->text, NULL);
    case TOKEN_BOOLEAN:
        return json_is_boolean(json) && json_is_true(json) == json_node_is_true(node);
    default:
        return json_is_null(json);
    }
}

/* The documents in `text` as an array, or NULL. */
static inline json_t *load_documents(struct span text, json_error_t *problem)
{
    const size_t flags = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    json_t *documents = json_array();

    span_strip_bom(&text);
    for (; span_trim(text).length > 0; text = span_after(text, (size_t)problem->position)) {
        if (json_array_append_new(documents, json_loadb(text.data, text.length, flags, problem))) {
            json_decref(documents);
            return NULL;
        }
    }
    return documents;
}

/* Whether jansson may have stopped at something that the scanner is meant to accept. */
static inline bool is_extension(struct span text, const json_error_t *problem)
{
    char *copy = xstrndup(text.data, text.length);
    const bool found = strcasestr(copy, "nan") || strcasestr(copy, "inf") || strpbrk(copy, "\v\f");

    free(copy);
    return found || json_error_code(problem) == json_error_numeric_overflow ||
           json_error_code(problem) == json_error_stack_overflow;
}

enum comparison {
    BOTH_ACCEPT,
    BOTH_REFUSE,
    NOT_COMPARABLE,
    THEY_DIFFER,
};

/* The scanner must also give the same tokens in pieces of `piece_size` as in one. */
static inline enum comparison compare_with_jansson(struct span text, size_t piece_size)
{
    char *whole = list_tokens(text, SIZE_MAX);
    char *in_pieces = list_tokens(text, piece_size);
    struct json_tree tree;
    struct error error;
    json_error_t problem = {0};
    json_t *json = load_documents(text, &problem);
    const bool ok = json_tree_parse(&tree, text, GIB, &error);
    enum comparison result = THEY_DIFFER;

    /* jansson overlooks a NUL byte after a number or a word. */
    if (memchr(text.data, '\0', text.length) != NULL)
        result = ok ? THEY_DIFFER : NOT_COMPARABLE;
    else if (json == NULL)
        result = !ok ? BOTH_REFUSE : is_extension(text, &problem) ? NOT_COMPARABLE : THEY_DIFFER;
    else if (ok && node_equals(&tree.documents, json))
        result = BOTH_ACCEPT;
    if (strcmp(whole, in_pieces) != 0)
        result = THEY_DIFFER;
    json_tree_free(&tree);
    json_decref(json);
    free(in_pieces);
    free(whole);
    return result;
}
