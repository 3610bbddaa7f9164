/* The JSON that real programs print, as a tree that can only be read, within a bound on memory. */
#pragma once

#include "base/codec/json_scanner.h"

struct json_node {
    const char *key; /* its name in an object, or NULL */
    enum token_kind kind;
    uint32_t length; /* of `text`, or the number of `members` */
    union {
        const char *text;          /* of a scalar, as struct json_scanner has it */
        struct json_node *members; /* of an object or array, in the order of the input */
    };
    struct json_node **by_key; /* an object's members, sorted */
};

struct json_tree {
    struct json_node documents; /* an array */
    struct buf text;            /* what its nodes point into */
};

/*
 * Parses the documents that follow one another in `text`. Of members with the same name, the first
 * gets the value of the last, and the others are null. Text whose tree would be too large for its
 * `size_limit` (the setting max_size) is refused before that is built. Free the tree in any case.
 */
bool json_tree_parse(struct json_tree *tree, struct span text, size_t size_limit,
                     struct error *error);

void json_tree_free(struct json_tree *tree);

static inline bool json_node_is_container(const struct json_node *node)
{
    return node->kind == TOKEN_OBJECT || node->kind == TOKEN_ARRAY;
}

/* `node` may be NULL. */
static inline bool json_node_is_true(const struct json_node *node)
{
    return node != NULL && node->kind == TOKEN_BOOLEAN && node->text[0] == 't';
}

/* An object's member of this name or an array's of this index, or NULL. `node` may be NULL. */
const struct json_node *json_node_member(const struct json_node *node, const char *name);
