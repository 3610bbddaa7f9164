#include "collectors/json/path.h"

#include <fnmatch.h>

#include "line/encode.h"

#define PATTERN_CHARACTERS "*?["
#define UNWRITABLE_CHARACTERS " \t.,="

enum {
    STEP_SIZE = 256,
    MAX_STEPS = 32
};

struct path_search {
    cursor_visitor *visit;
    void *context;
    bool missed;
};

/* A search at one of its steps. */
struct path_search_step {
    struct path_search *search;
    char step[STEP_SIZE];
    const char *rest;
};

bool path_check(const char *path, struct error *error)
{
    struct span rest = span_of(path + strspn(path, "^"));
    struct span step;

    if (rest.length == 0 || span_end(rest)[-1] == '.')
        return fail(error, "a path must end in a member's name");
    for (size_t count = 1; span_next(&rest, '.', &step); count++) {
        if (step.length == 0 || span_is(step, "$"))
            return fail(error, "write a path as names with one dot between them, such as a.b");
        if (step.length >= STEP_SIZE || count > MAX_STEPS)
            return fail(error, "a path has at most %d steps of %d bytes", MAX_STEPS, STEP_SIZE - 1);
    }
    return true;
}

const struct json_cursor *path_start(const struct json_cursor *from, const char **path)
{
    for (; from != NULL && **path == '^'; ++*path) {
        from = from->parent;
        while (from != NULL && from->value->kind != TOKEN_OBJECT)
            from = from->parent;
    }
    return from;
}

bool cursor_each(const struct json_cursor *container, cursor_visitor *visit, void *context)
{
    const struct json_node *node = container->value;
    char index[LINE_NUMBER_SIZE];

    for (size_t i = 0; json_node_is_container(node) && i < node->length; i++) {
        struct json_cursor member = {&node->members[i], node->members[i].key, container};
        if (member.key == NULL) {
            *line_put_unsigned(index, i) = '\0';
            member.key = index;
        }
        if (!visit(&member, context))
            return false;
    }
    return true;
}

/* Whether a step spells out `key`, with "?" only for characters that a path cannot contain. */
static bool spells_out(const char *step, const char *key)
{
    for (; *step != '\0' && *key != '\0'; step++, key++)
        if (*step != *key && (*step != '?' || strchr(UNWRITABLE_CHARACTERS, *key) == NULL))
            return false;
    return *step == *key;
}

static bool descend(struct path_search *search, const struct json_cursor *from, const char *path);

static bool descend_if_matching(const struct json_cursor *cursor, void *context)
{
    const struct path_search_step *state = context;
    struct json_cursor match = *cursor;

    match.by_pattern = !spells_out(state->step, cursor->key);
    return fnmatch(state->step, cursor->key, 0) != 0 || descend(state->search, &match, state->rest);
}

/* This recurses once for each step of a path, which path_check bounds. */
static bool descend(struct path_search *search, const struct json_cursor *from, const char *path)
{
    const size_t length = strcspn(path, ".");
    struct path_search_step state;

    if (length == 0)
        return search->visit(from, search->context);
    state.search = search;
    state.rest = path + length + (path[length] == '.' ? 1 : 0);
    *(char *)mempcpy(state.step, path, length) = '\0';
    if (strpbrk(state.step, PATTERN_CHARACTERS) != NULL)
        return cursor_each(from, descend_if_matching, &state);

    const struct json_cursor next = {json_node_member(from->value, state.step), state.step, from};
    search->missed = search->missed || next.value == NULL;
    return next.value == NULL || descend(search, &next, state.rest);
}

bool path_follow(const struct json_cursor *from, const char *path, cursor_visitor *visit,
                 void *context)
{
    struct path_search search = {visit, context};

    descend(&search, from, path);
    return !search.missed;
}

void cursor_add_name(struct buf *out, const struct json_cursor *from,
                     const struct json_cursor *cursor)
{
    if (cursor == from)
        return;
    cursor_add_name(out, from, cursor->parent);
    if (out->length > 0)
        buf_add_char(out, '_');
    buf_add_text(out, cursor->key);
}
