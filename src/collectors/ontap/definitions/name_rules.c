#include "collectors/ontap/definitions/name_rules.h"

#include <ctype.h>

#include "config/setting_types.h"

enum {
    REGEX_MESSAGE_SIZE = 128
};

#define NO_BREAK_SPACE "\xc2\xa0"

static const struct setting WORDS = {.key = "words", .type = &LIST_TYPE};

struct binding *bindings_find(const struct bindings *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].name[0] == name[0] && strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

static void release(struct binding *binding)
{
    if (binding->pattern != NULL)
        regfree(binding->pattern);
    free(binding->pattern);
    strlist_free(&binding->words);
    free(binding->name);
}

static bool compile(struct binding *binding, const char *pattern, struct error *error)
{
    regex_t compiled;
    char message[REGEX_MESSAGE_SIZE];

    while (isblank((unsigned char)*pattern))
        pattern++;
    if (strstr(pattern, " # ") != NULL || strstr(pattern, " ; ") != NULL)
        return fail(error, "a comment must have a line of its own");
    const int code = regcomp(&compiled, pattern, REG_EXTENDED);
    if (code != 0) {
        (void)regerror(code, &compiled, message, sizeof message);
        return fail(error, "the pattern after ~ is not a valid regular expression: %s", message);
    }
    binding->pattern = xcalloc(1, sizeof *binding->pattern);
    *binding->pattern = compiled;
    return compiled.re_nsub > 0 || fail(error, "the pattern after ~ needs a group in ( )");
}

static bool parse(struct binding *binding, const char *value, struct error *error)
{
    const size_t length = strcspn(value, "~");
    char *words = xstrndup(value, length);
    const bool ok = LIST_TYPE.parse(&WORDS, words, &binding->words, error);

    free(words);
    return ok && (value[length] == '\0' || compile(binding, value + length + 1, error));
}

static void remove_binding(struct bindings *list, struct binding *binding)
{
    const size_t behind = --list->count - (size_t)(binding - list->items);

    release(binding);
    memmove(binding, binding + 1, behind * sizeof *binding);
}

bool bindings_set(struct bindings *list, const char *name, const char *value, struct origin origin,
                  struct error *error)
{
    struct binding *earlier = bindings_find(list, name);

    if (name[0] == '\0')
        return fail(error, "a name must follow the dot");
    if (strstr(value, NO_BREAK_SPACE) != NULL)
        return fail(error, "the value has a no-break space; type a plain one");
    if (earlier != NULL && !earlier->is_inherited && earlier->origin.file == origin.file)
        return fail(error, "%s is repeated: line %d already sets it", name, earlier->origin.line);
    if (earlier != NULL)
        remove_binding(list, earlier);
    if (value[0] == '\0')
        return true;
    list->items = xgrow(list->items, list->count, &list->capacity, sizeof *list->items);
    struct binding *binding = &list->items[list->count++];
    *binding = (struct binding){.name = xstrdup(name), .origin = origin};
    return parse(binding, value, error) &&
           (binding->words.count > 0 || fail(error, "%s needs a name after =", name));
}

struct span binding_pick(const struct binding *binding, const char *text)
{
    regmatch_t groups[2];

    if (binding->pattern == NULL)
        return span_of(text);
    if (regexec(binding->pattern, text, COUNT_OF(groups), groups, 0) != 0 || groups[1].rm_so < 0)
        return span_of("");
    return span_between(text + groups[1].rm_so, text + groups[1].rm_eo);
}

bool binding_is_builtin(const struct binding *binding)
{
    return strncmp(binding->origin.file, BUILTIN_PREFIX, strlen(BUILTIN_PREFIX)) == 0;
}

void bindings_free(struct bindings *list)
{
    for (size_t i = 0; i < list->count; i++)
        release(&list->items[i]);
    free(list->items);
}
