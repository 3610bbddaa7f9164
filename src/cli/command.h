/* The contract of a command, and the reading of its command line. */
#pragma once

#include "agent/settings/config.h"

enum exit_status {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE, /* or wrong settings */

    /* Those of `report --check`, as Nagios has them. */
    EXIT_CHECK_WARNING = 1,
    EXIT_CHECK_CRITICAL,
    EXIT_CHECK_UNKNOWN,
};

enum {
    FLAG_LIMIT = 24,
    ANY_NUMBER = -1,
};

struct flag {
    const char *name;     /* without the dashes */
    const char *argument; /* such as "N"; NULL if it takes none */
    const char *help;
    bool repeats;
};

struct invocation;

struct command {
    const char *name;     /* one word, or two as in "spool ls" */
    const char *operands; /* for the usage line, such as "[FILE...]"; may be NULL */
    const char *summary;
    int min_operands;
    int max_operands;              /* or ANY_NUMBER */
    struct flag flags[FLAG_LIMIT]; /* besides -c and --help */

    enum config_mode config_mode;
    bool reports_config_problem; /* otherwise an error that was skipped is logged for it */
    bool loads_config;           /* itself, so the invocation has none */

    /* Sets `error` unless the result is EXIT_DONE. An empty text means that it was already logged.
     */
    enum exit_status (*run)(struct invocation *invocation, struct error *error);
};

/* A command as it was called. */
struct invocation {
    const struct command *command;
    const char *config_path; /* NULL unless -c was given */
    struct config *config;
    bool wants_help;
    struct strlist operands;
    struct strlist values[FLAG_LIMIT]; /* for each flag; one that takes no argument has "" */
};

/* Reads the flags and operands of `command`. `argv[0]` is skipped. Free it in any case. */
bool invocation_parse(struct invocation *invocation, int argc, char **argv, struct error *error);
void invocation_free(struct invocation *invocation);

/* All that was given for one of the command's flags. */
const struct strlist *flag_values(const struct invocation *invocation, const char *name);

/* Its one value, or NULL if it was not given. */
const char *flag_value(const struct invocation *invocation, const char *name);

/* Reads the flag named `row->key` as a setting into `value`, which stays if it was not given. */
bool flag_parse(const struct invocation *invocation, const struct setting *row, void *value,
                struct error *error);

/* Prints a command's usage and flags. */
void command_print_help(const struct command *command);

static inline enum exit_status exit_status_of(bool ok)
{
    return ok ? EXIT_DONE : EXIT_FAILED;
}
