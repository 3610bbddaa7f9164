/* statspool mute */
#include <stdio.h>

#include "base/codec/json_read.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "report/store.h"

/* So that the end of a mute cannot overflow. */
#define LONGEST_MUTE (10 * 365 * DAY)

static bool list_mutes(const char *spool_dir, struct error *error)
{
    json_t *mutes = mutes_read(spool_dir, error);

    for (size_t i = 0; i < json_array_size(mutes); i++) {
        const json_t *mute = json_array_get(mutes, i);
        const double until = fmin(json_get_number(mute, "until"), (double)(INT64_MAX / SECOND));
        const bool is_lasting = !json_is_number(json_object_get(mute, "until"));
        char *line = xformat("%s: %s, %s%s", json_get_text(mute, "subject"),
                             json_get_text_or(mute, "check", "all checks"),
                             is_lasting ? "until it is removed" : "until ",
                             is_lasting ? "" : text_time((int64_t)until * SECOND).text);
        char *printable = text_printable(line);
        puts(printable);
        free(printable);
        free(line);
    }
    if (mutes != NULL && json_array_size(mutes) == 0)
        puts("Nothing is muted");
    json_decref(mutes);
    return mutes != NULL;
}

static bool read_mute(const struct invocation *invocation, struct mute *mute, struct error *error)
{
    const char *duration = flag_value(invocation, "for");
    const char *check = flag_value(invocation, "check");
    struct span subject = span_of(invocation->operands.items[0]);
    enum check_id id = CHECK_ID_COUNT;
    int64_t time = 0;

    if (check != NULL && !check_require(check, &id, error))
        return fail_within(error, "--check");
    if (duration != NULL && flag_value(invocation, "remove") != NULL)
        return fail(error, "--for and --remove cannot be combined");
    if (duration != NULL &&
        (!text_to_duration(span_of(duration), &time) || time <= 0 || time > LONGEST_MUTE))
        return fail(error, "--for: \"%s\" is not a duration such as 2h or 7d", duration);
    /* Findings name a device without its directory. */
    if (!span_is(subject, "/dev/shm") && !span_strip_prefix(&subject, "/dev/mapper/"))
        span_strip_prefix(&subject, "/dev/");
    *mute = (struct mute){subject.data, check != NULL ? NODE_CHECKS[id].name : NULL,
                          time > 0 ? clock_wall() + time : 0};
    return subject.length > 0 || fail(error, "the subject is empty");
}

static enum exit_status run_mute(struct invocation *invocation, struct error *error)
{
    const char *spool_dir = invocation->config->spool_dir;
    const bool removes = flag_value(invocation, "remove") != NULL;
    struct mute mute;

    if (invocation->operands.count == 0) {
        if (!removes && flag_value(invocation, "for") == NULL &&
            flag_value(invocation, "check") == NULL)
            return exit_status_of(list_mutes(spool_dir, error));
        error_set(error, 0, "name a subject or a serial number, or '*' for all");
        return EXIT_USAGE;
    }
    if (!read_mute(invocation, &mute, error))
        return EXIT_USAGE;
    return exit_status_of(removes ? mutes_remove(spool_dir, &mute, error)
                                  : mutes_add(spool_dir, &mute, error));
}

const struct command MUTE_COMMAND = {
    .name = "mute",
    .operands = "[SUBJECT]",
    .summary = "Mute the findings of a subject, or list the mutes",
    .max_operands = 1,
    .flags = {{"for", "DURATION", "end the mute after this long"},
              {"check", "NAME", "mute only this check"},
              {"remove", NULL, "remove the mute"}},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_mute,
};
