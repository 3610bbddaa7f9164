/*
 * A reply's JSON, in memory that is freed all at once. Freeing a page of 500 rows node by node
 * costs as much as parsing it. A zeroed tree is empty.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/span.h"

struct json_tree {
    const json_t *root; /* never to be changed, kept or released through jansson */
    struct json_block *blocks;
    size_t size;
};

/* Fills an empty tree. Whole numbers too long for jansson become strings. Free it in any case. */
bool json_tree_parse(struct json_tree *tree, struct span text, struct error *error);

/* Frees the memory and leaves the tree empty. */
void json_tree_free(struct json_tree *tree);
