#include "collectors/ontap/definitions/name_rules.h"

#include <ctype.h>

#include "base/text.h"
#include "config/setting_types.h"

enum {
    REGEX_MESSAGE_SIZE = 128
};

#define NO_BREAK_SPACE "\xc2\xa0"

static const struct setting WORDS = {.key = "words", .type = &LIST_TYPE};

struct name_rule *name_rules_find(const struct name_rules *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].name[0] == name[0] && strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

static void release(struct name_rule *rule)
{
    if (rule->pattern != NULL)
        regfree(rule->pattern);
    free(rule->pattern);
    strlist_free(&rule->words);
    free(rule->name);
}

static bool compile(struct name_rule *rule, const char *pattern, struct error *error)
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
    rule->pattern = xcalloc(1, sizeof *rule->pattern);
    *rule->pattern = compiled;
    return compiled.re_nsub > 0 || fail(error, "the pattern after ~ needs a group in ( )");
}

static bool parse(struct name_rule *rule, const char *value, struct error *error)
{
    const size_t length = strcspn(value, "~");
    char *words = xstrndup(value, length);
    const bool ok = LIST_TYPE.parse(&WORDS, words, &rule->words, error);

    free(words);
    return ok && (value[length] == '\0' || compile(rule, value + length + 1, error));
}

static void remove_rule(struct name_rules *list, struct name_rule *rule)
{
    const size_t behind = --list->count - (size_t)(rule - list->items);

    release(rule);
    memmove(rule, rule + 1, behind * sizeof *rule);
}

bool name_rules_set(struct name_rules *list, const char *name, const char *value,
                    struct origin origin, struct error *error)
{
    struct name_rule *earlier = name_rules_find(list, name);

    if (name[0] == '\0')
        return fail(error, "a name must follow the dot");
    if (strstr(value, NO_BREAK_SPACE) != NULL)
        return fail(error, "the value has a no-break space; type a plain one");
    if (earlier != NULL && !earlier->is_inherited && earlier->origin.file == origin.file)
        return fail(error, "%s is repeated: line %d already sets it", name, earlier->origin.line);
    if (earlier != NULL)
        remove_rule(list, earlier);
    if (value[0] == '\0')
        return true;
    list->items = xgrow(list->items, list->count, &list->capacity, sizeof *list->items);
    struct name_rule *rule = &list->items[list->count++];
    *rule = (struct name_rule){.name = xstrdup(name), .origin = origin};
    return parse(rule, value, error) &&
           (rule->words.count > 0 || fail(error, "%s needs a name after =", name));
}

struct span name_rule_pick(const struct name_rule *rule, const char *text)
{
    regmatch_t groups[2];

    if (rule->pattern == NULL)
        return span_of(text);
    if (regexec(rule->pattern, text, COUNT_OF(groups), groups, 0) != 0 || groups[1].rm_so < 0)
        return span_of("");
    return span_between(text + groups[1].rm_so, text + groups[1].rm_eo);
}

bool name_rule_is_builtin(const struct name_rule *rule)
{
    return strncmp(rule->origin.file, BUILTIN_PREFIX, strlen(BUILTIN_PREFIX)) == 0;
}

void name_rules_free(struct name_rules *list)
{
    for (size_t i = 0; i < list->count; i++)
        release(&list->items[i]);
    free(list->items);
}

const struct name_rule *name_rules_match(const struct name_rules *list, const char *name)
{
    const struct name_rule *rule = name_rules_find(list, name);

    for (size_t i = 0; rule == NULL && i < list->count; i++)
        if (text_matches(list->items[i].name, name))
            rule = &list->items[i];
    return rule;
}
