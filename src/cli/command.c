#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>

#include "base/log.h"
#include "base/suggest.h"

enum {
    FIRST_FLAG_CODE = 256, /* above every letter */
    COMMON_OPTIONS = 2,
    HELP_COLUMN = 28,
};

static size_t count_flags(const struct command *command)
{
    size_t count = 0;

    while (count < FLAG_LIMIT && command->flags[count].name != NULL)
        count++;
    return count;
}

static bool add_flag_value(struct invocation *invocation, size_t index, struct error *error)
{
    const struct flag *flag = &invocation->command->flags[index];

    if (invocation->values[index].count > 0 && !flag->repeats)
        return fail(error, "--%s is given twice", flag->name);
    strlist_add(&invocation->values[index], optarg != NULL ? optarg : "");
    return true;
}

static bool fail_unknown_flag(const struct command *command, struct span word, struct error *error)
{
    char *typed = xstrndup(word.data, word.length);
    struct strlist names = {0};

    for (size_t i = 0; i < count_flags(command); i++)
        strlist_add(&names, command->flags[i].name);
    const char *nearest = suggest_nearest(typed + strspn(typed, "-"), &names);
    if (nearest != NULL)
        error_set(error, 0, "unknown option %s (did you mean --%s?)", typed, nearest);
    else
        error_set(error, 0, "unknown option %s", typed);
    strlist_free(&names);
    free(typed);
    return false;
}

/* What follows "=" may be a secret. */
static bool fail_option(const struct command *command, int code, const char *word,
                        struct error *error)
{
    const int length = (int)strcspn(word, "=");

    if (code == ':')
        return fail(error, "%s needs a value", word);
    if (optopt >= FIRST_FLAG_CODE)
        return fail(error, "%.*s takes no value", length, word);
    if (optopt != 0)
        return fail(error, "unknown option -%c", optopt);
    return fail_unknown_flag(command, (struct span){word, (size_t)length}, error);
}

/* getopt takes any start of a name, so it would read "--password SECRET" as "--password-file". */
static bool is_spelled_out(char **argv, const char *name, struct error *error)
{
    const char *word = argv[optarg == argv[optind - 1] ? optind - 2 : optind - 1];
    const int length = (int)strcspn(word, "=");

    return (size_t)length == strlen("--") + strlen(name) ||
           fail(error, "unknown option %.*s; there is --%s", length, word, name);
}

static bool parse_options(struct invocation *invocation, int argc, char **argv, struct error *error)
{
    const struct command *command = invocation->command;
    struct option options[COMMON_OPTIONS + FLAG_LIMIT + 1] = {
        {"config", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
    };

    for (size_t i = 0; i < count_flags(command); i++)
        options[COMMON_OPTIONS + i] =
            (struct option){command->flags[i].name,
                            command->flags[i].argument != NULL ? required_argument : no_argument,
                            NULL, FIRST_FLAG_CODE + (int)i};
    for (int code; (code = getopt_long(argc, argv, ":c:h", options, NULL)) != -1;) {
        if (code == 'c')
            invocation->config_path = optarg;
        else if (code == 'h')
            invocation->wants_help = true;
        else if (code < FIRST_FLAG_CODE)
            return fail_option(command, code, argv[optind - 1], error);
        else if (!is_spelled_out(argv, command->flags[code - FIRST_FLAG_CODE].name, error) ||
                 !add_flag_value(invocation, (size_t)(code - FIRST_FLAG_CODE), error))
            return false;
    }
    return true;
}

bool invocation_parse(struct invocation *invocation, int argc, char **argv, struct error *error)
{
    const struct command *command = invocation->command;

    if (!parse_options(invocation, argc, argv, error))
        return false;
    for (int i = optind; i < argc; i++)
        strlist_add(&invocation->operands, argv[i]);
    if (invocation->wants_help)
        return true;
    if (argc - optind < command->min_operands)
        return fail(error, "%s needs %s", command->name, command->operands);
    if (command->max_operands != ANY_NUMBER && argc - optind > command->max_operands)
        return fail(error, "too many arguments: %s takes %s", command->name,
                    command->operands != NULL ? command->operands : "none");
    return true;
}

void invocation_free(struct invocation *invocation)
{
    config_free(invocation->config);
    strlist_free(&invocation->operands);
    for (size_t i = 0; i < FLAG_LIMIT; i++)
        strlist_free(&invocation->values[i]);
}

const struct strlist *flag_values(const struct invocation *invocation, const char *name)
{
    for (size_t i = 0; i < count_flags(invocation->command); i++)
        if (strcmp(invocation->command->flags[i].name, name) == 0)
            return &invocation->values[i];
    log_fatal("%s has no flag --%s", invocation->command->name, name);
}

const char *flag_value(const struct invocation *invocation, const char *name)
{
    const struct strlist *values = flag_values(invocation, name);

    return values->count > 0 ? values->items[0] : NULL;
}

bool flag_parse(const struct invocation *invocation, const struct setting *row, void *value,
                struct error *error)
{
    const char *text = flag_value(invocation, row->key);

    return text == NULL || row->type->parse(row, text, value, error) ||
           fail_within(error, "--%s", row->key);
}

static void print_flag(const char *dashes, const struct flag *flag)
{
    char *left =
        xformat("%s%s %s", dashes, flag->name, flag->argument != NULL ? flag->argument : "");

    printf("  %-*s %s\n", HELP_COLUMN, left, flag->help);
    free(left);
}

void command_print_help(const struct command *command)
{
    printf("Usage: statspool %s [OPTION...]%s%s\n\n%s.\n\nOptions:\n", command->name,
           command->operands != NULL ? " " : "", command->operands != NULL ? command->operands : "",
           command->summary);
    for (size_t i = 0; i < count_flags(command); i++)
        print_flag("--", &command->flags[i]);
    print_flag("-c, --", &(struct flag){"config", "FILE", "settings (" CONFIG_DEFAULT_PATH ")"});
    print_flag("-h, --", &(struct flag){"help", NULL, "print this"});
}
