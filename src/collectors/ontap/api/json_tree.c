#include "collectors/ontap/api/json_tree.h"

#include <ctype.h>

#include "base/buf.h"

#define BLOCK_SIZE (64 * KIB)

/* A real reply takes ten times its length, but one made of "{}," would take eighty. */
#define TREE_LIMIT (256 * MIB)

enum {
    SIGNED_DIGITS = 18 /* a number of no more digits fits jansson's integers */
};

struct json_block {
    struct json_block *next;
    size_t count;
    size_t used;
    uint64_t words[]; /* aligned for all that jansson stores */
};

/* The tree being parsed, since jansson's allocator has no argument for it. */
static struct json_tree *growing;

static void *allocate(size_t size)
{
    struct json_block *block = growing->blocks;
    const size_t words = howmany(size, sizeof *block->words);

    if (block == NULL || block->count - block->used < words) {
        const size_t count = MAX(words, BLOCK_SIZE / sizeof *block->words);
        const size_t bytes = sizeof *block + count * sizeof *block->words;
        block = xrealloc(NULL, 1, bytes);
        *block = (struct json_block){.next = growing->blocks, .count = count};
        growing->blocks = block;
        growing->size += bytes;
    }
    block->used += words;
    return block->words + block->used - words;
}

static void keep(void *memory)
{
    (void)memory;
}

/* Hands jansson the next piece of text, or an early end once the tree is too large. */
static size_t feed(void *out, size_t room, void *context)
{
    struct span *rest = context;
    const size_t length = growing->size < TREE_LIMIT ? MIN(room, rest->length) : 0;

    memcpy(out, rest->data, length);
    *rest = span_after(*rest, length);
    return length;
}

static void load(struct json_tree *tree, struct span text, json_error_t *problem)
{
    growing = tree;
    json_set_alloc_funcs(allocate, keep);
    tree->root = json_load_callback(feed, &text, 0, problem);
    json_set_alloc_funcs(malloc, free);
    growing = NULL;
}

/* The length of the string, number or single byte that `text` starts with. */
static size_t token_length(struct span text)
{
    size_t length = 1;

    if (text.data[0] == '"') {
        while (length < text.length && text.data[length] != '"')
            length += text.data[length] == '\\' ? 2 : 1;
        return MIN(length + 1, text.length);
    }
    if (isdigit((unsigned char)text.data[0]) || text.data[0] == '-')
        while (length < text.length &&
               (isdigit((unsigned char)text.data[length]) || text.data[length] == '.'))
            length++;
    return length;
}

/* Counters are unsigned, and jansson refuses a whole reply for one of 2^63. Strings get past it. */
static void load_with_long_numbers(struct json_tree *tree, struct span text, json_error_t *problem)
{
    struct buf quoted = {0};

    while (text.length > 0) {
        const struct span token = {text.data, token_length(text)};
        if (token.data[0] != '"' && token.length > SIGNED_DIGITS)
            buf_format(&quoted, "\"%.*s\"", SPAN_ARGS(token));
        else
            buf_add_span(&quoted, token);
        text = span_after(text, token.length);
    }
    json_tree_free(tree);
    load(tree, buf_span(&quoted), problem);
    buf_free(&quoted);
}

bool json_tree_parse(struct json_tree *tree, struct span text, struct error *error)
{
    json_error_t problem;

    load(tree, text, &problem);
    if (tree->root == NULL && json_error_code(&problem) == json_error_numeric_overflow)
        load_with_long_numbers(tree, text, &problem);
    if (tree->size >= TREE_LIMIT)
        return fail(error, "the reply is too large: its JSON takes over %zu MiB", TREE_LIMIT / MIB);
    return tree->root != NULL ||
           fail(error, "malformed JSON at byte %d: %s", problem.position, problem.text);
}

void json_tree_free(struct json_tree *tree)
{
    while (tree->blocks != NULL) {
        struct json_block *block = tree->blocks;
        tree->blocks = block->next;
        free(block);
    }
    *tree = (struct json_tree){0};
}
