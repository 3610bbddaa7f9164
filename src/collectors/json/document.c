/* The text is scanned twice: to check it and size its tree, and then to build that. */
#include "collectors/json/document.h"

#include "base/text.h"

/* The tree may take this many times max_size, and in any case MIN_TREE_LIMIT. */
#define TREE_LIMIT_FACTOR 16
#define MIN_TREE_LIMIT (64 * MIB)

/* What malloc may add to a container's two lists, which are never empty blocks. */
enum {
    CONTAINER_OVERHEAD = 80
};

/* `offset` is the number of bytes up to the end of what is wrong. */
static bool fail_at(struct span text, size_t offset, struct error *error)
{
    size_t line = 1;
    size_t line_start = 0;

    for (size_t i = 0; i + 1 < offset; i++) {
        if (text.data[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    }
    return fail_within(error, "not JSON: line %zu, column %zu", line, offset - line_start);
}

static bool check_text(struct span text, size_t tree_limit, struct error *error)
{
    struct json_scanner scanner = {.allows_nul = true};
    enum token_kind kind = TOKEN_NONE;
    size_t size = 0;

    json_scanner_add(&scanner, text, true);
    while (size <= tree_limit && (kind = json_scanner_next(&scanner, error)) < TOKEN_NONE) {
        size += kind <= TOKEN_ARRAY ? sizeof(struct json_node) : 0;
        size += kind == TOKEN_KEY ? sizeof(struct json_node *) : 0;
        size += kind == TOKEN_OBJECT || kind == TOKEN_ARRAY ? CONTAINER_OVERHEAD : 0;
    }
    buf_free(&scanner.input);
    if (size > tree_limit)
        return fail(error,
                    "the JSON has too many values: parsed, it would take more than %s of memory, "
                    "which is the limit for this max_size",
                    text_size((int64_t)tree_limit).text);
    return kind == TOKEN_NONE || fail_at(text, json_scanner_offset(&scanner), error);
}

/* This and read_members recurse once for each level, which JSON_DEPTH_LIMIT bounds. */
static void free_members(struct json_node *node)
{
    if (!json_node_is_container(node))
        return;
    for (size_t i = 0; i < node->length; i++)
        free_members(&node->members[i]);
    free(node->members);
    free(node->by_key);
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp((*(struct json_node *const *)left)->key,
                  (*(struct json_node *const *)right)->key);
}

static int compare_keys_and_places(const void *left, const void *right)
{
    const int order = compare_keys(left, right);

    return order != 0 ? order
                      : (int)(*(struct json_node *const *)left - *(struct json_node *const *)right);
}

/* Without an index, a path such as ^total would search all rows once for each row. */
static void index_members(struct json_node *object)
{
    struct json_node **by_key = xrealloc(NULL, object->length, sizeof(struct json_node *));

    for (size_t i = 0; i < object->length; i++)
        by_key[i] = &object->members[i];
    qsort(by_key, object->length, sizeof(struct json_node *), compare_keys_and_places);
    for (size_t i = 1; i < object->length; i++) {
        if (compare_keys(&by_key[i - 1], &by_key[i]) != 0)
            continue;
        free_members(by_key[i - 1]);
        *by_key[i - 1] = *by_key[i];
        by_key[i]->kind = TOKEN_NULL;
        by_key[i] = by_key[i - 1];
    }
    object->by_key = by_key;
}

/* Reads checked text up to the end of the container, or of the input. */
static void read_members(struct json_scanner *scanner, struct json_node *node, struct error *error)
{
    const char *key = NULL;
    size_t capacity = 0;

    node->members = NULL;
    for (enum token_kind kind;
         (kind = json_scanner_next(scanner, error)) <= TOKEN_ARRAY || kind == TOKEN_KEY;) {
        if (kind == TOKEN_KEY) {
            key = scanner->text.data;
            continue;
        }
        node->members = xgrow(node->members, node->length, &capacity, sizeof *node->members);
        struct json_node *member = &node->members[node->length++];
        *member =
            (struct json_node){key, kind, (uint32_t)scanner->text.length, {scanner->text.data}};
        if (json_node_is_container(member))
            read_members(scanner, member, error);
    }
    node->members = xrealloc(node->members, node->length, sizeof *node->members);
    if (node->kind == TOKEN_OBJECT)
        index_members(node);
}

bool json_tree_parse(struct json_tree *tree, struct span text, size_t size_limit,
                     struct error *error)
{
    struct json_scanner scanner = {.allows_nul = true};

    *tree = (struct json_tree){.documents.kind = TOKEN_ARRAY};
    span_strip_bom(&text);
    if (!check_text(text, MAX(size_limit * TREE_LIMIT_FACTOR, MIN_TREE_LIMIT), error))
        return false;
    json_scanner_add(&scanner, text, true);
    read_members(&scanner, &tree->documents, error);
    tree->text = scanner.input;
    return true;
}

void json_tree_free(struct json_tree *tree)
{
    free_members(&tree->documents);
    buf_free(&tree->text);
}

const struct json_node *json_node_member(const struct json_node *node, const char *name)
{
    const struct json_node *wanted = &(struct json_node){.key = name};
    uint64_t index = 0;

    if (node == NULL || !json_node_is_container(node))
        return NULL;
    if (node->kind == TOKEN_ARRAY)
        return span_to_u64(span_of(name), &index) && index < node->length ? &node->members[index]
                                                                          : NULL;
    struct json_node *const *found =
        bsearch(&wanted, node->by_key, node->length, sizeof(struct json_node *), compare_keys);
    return found != NULL ? *found : NULL;
}
