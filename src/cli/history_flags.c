#include "cli/history_flags.h"

#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "base/timeparse.h"
#include "spool/history.h"

/* A time of day is the last one that has passed, and a date alone is its local midnight. */
static bool parse_time(const char *text, int64_t now, int64_t *time)
{
    int64_t age = 0;

    if (span_is_nocase(span_of(text), "now") || text_to_duration(span_of(text), &age)) {
        *time = now - age;
        return true;
    }
    char *midnight = xformat("%sT00:00", text);
    const bool ok = timeparse_time(text, now - DAY, time) || timeparse_time(midnight, now, time);
    free(midnight);
    return ok;
}

static bool read_flag(const struct invocation *invocation, const char *flag, int64_t now,
                      int64_t *time, struct error *error)
{
    const char *text = flag_value(invocation, flag);

    return text == NULL || parse_time(text, now, time) ||
           fail(error,
                "--%s: \"%s\" is neither a duration such as 10m, nor a time such as 14:30 or "
                "2026-03-01T14:30Z",
                flag, text);
}

bool flag_time_range(const struct invocation *invocation, struct time_range *range,
                     struct error *error)
{
    const int64_t now = clock_wall();

    *range = ALL_TIME;
    if (!read_flag(invocation, "since", now, &range->first, error) ||
        !read_flag(invocation, "until", now, &range->last, error))
        return false;
    return range->first <= range->last ||
           fail(error, "--since (%s) is later than --until (%s)", text_time(range->first).text,
                text_time(range->last).text);
}

const char *flag_spool_dir(const struct invocation *invocation, struct error *error)
{
    const char *directory = flag_value(invocation, "spool");
    struct stat status;

    if (directory == NULL)
        return invocation->config->spool_dir;
    if (stat(directory, &status) != 0) {
        fail_errno(error, "--spool: cannot open %s", directory);
        return NULL;
    }
    char *history = xformat("%s/" HISTORY_DIRECTORY, directory);
    if (stat(history, &status) != 0 && (errno == ENOENT || errno == ENOTDIR))
        log_warning("--spool: there is no %s; name the directory that holds \"" HISTORY_DIRECTORY
                    "\"",
                    history);
    free(history);
    return directory;
}
