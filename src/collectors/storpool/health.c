#include "collectors/storpool/health.h"

#include "collectors/json/selector.h"

char *member_text(const struct json_node *object, const char *name)
{
    const struct json_node *member = json_node_member(object, name);

    return member != NULL && member->kind <= TOKEN_NUMBER ? xstrndup(member->text, member->length)
                                                          : NULL;
}

double member_number(const struct json_node *object, const char *name)
{
    const struct json_node *member = json_node_member(object, name);
    long double number = 0;

    if (member != NULL && member->kind == TOKEN_BOOLEAN)
        return json_node_is_true(member);
    return member != NULL && member->kind <= TOKEN_NUMBER &&
                   selector_parse_number((struct span){member->text, member->length}, &number)
               ? (double)number
               : NAN;
}

bool member_is(const struct json_node *object, const char *name, const char *word)
{
    const struct json_node *member = json_node_member(object, name);

    return member != NULL && member->kind == TOKEN_STRING && strcmp(member->text, word) == 0;
}

double member_choice(const struct json_node *object, const char *name, const char *const *words)
{
    for (size_t i = 0; words[i] != NULL; i++)
        if (member_is(object, name, words[i]))
            return (double)i;
    return NAN;
}

double member_size(const struct json_node *object, const char *name)
{
    const struct json_node *member = json_node_member(object, name);

    return member != NULL && json_node_is_container(member) ? (double)member->length : NAN;
}

size_t node_size(const struct json_node *node)
{
    return node != NULL && json_node_is_container(node) ? node->length : 0;
}
