/* The formats are in the kernel's Documentation/admin-guide/device-mapper, and in dm-mpath.c. */
#include "collectors/linux/block/dm_status.h"

#include "host/kernel_reader.h"

static bool next_count(struct span *rest, uint64_t *count)
{
    return span_next_numbers(rest, count, 1) == 1;
}

static bool skip_words(struct span *rest, uint64_t count)
{
    struct span word;

    for (; count > 0; count--)
        if (!span_next_word(rest, &word))
            return false;
    return true;
}

/* Skips a count, and that many words. */
static bool skip_arguments(struct span *rest)
{
    uint64_t count = 0;

    return next_count(rest, &count) && skip_words(rest, count);
}

/* Reads "USED/TOTAL". */
static bool next_percent(struct span *rest, double *percent)
{
    struct span total;
    struct span used;

    if (!span_next_word(rest, &total) || !span_next(&total, '/', &used))
        return false;
    *percent = kernel_parse_number(used) / kernel_parse_number(total) * 100;
    return isfinite(*percent);
}

/* "TRANSACTION METADATA_USE DATA_USE HELD_ROOT MODE ...", or "Fail" or "Error". */
static bool parse_thin_pool(struct span text, struct dm_health *health)
{
    struct span word;

    span_next_word(&text, &word);
    if (span_is(word, "Fail") || span_is(word, "Error")) {
        health->failed = 1;
        return true;
    }
    if (!next_percent(&text, &health->metadata_percent) ||
        !next_percent(&text, &health->data_percent) || !skip_words(&text, 1) ||
        !span_next_word(&text, &word))
        return false;
    health->failed = !span_is(word, "rw") || span_contains(text, "needs_check");
    return span_is(word, "rw") || span_is(word, "ro") || span_is(word, "out_of_data_space");
}

/* "STATE ARGUMENTS PATHS N", and for each path "DEVICE A|F FAILURES" and N more words. */
static bool parse_path_group(struct span *rest, struct dm_health *health)
{
    uint64_t paths = 0;
    uint64_t selector_words = 0;
    struct span state;

    if (!skip_words(rest, 1) || !skip_arguments(rest) || !next_count(rest, &paths) ||
        !next_count(rest, &selector_words))
        return false;
    for (; paths > 0; paths--) {
        if (!skip_words(rest, 1) || !span_next_word(rest, &state) || !skip_words(rest, 1) ||
            !skip_words(rest, selector_words))
            return false;
        health->paths++;
        health->paths_up += span_is(state, "A");
    }
    return true;
}

/* "FEATURES HANDLER_ARGUMENTS GROUPS NEXT_GROUP", and then each group of paths. */
static bool parse_multipath(struct span text, struct dm_health *health)
{
    uint64_t groups = 0;

    if (!skip_arguments(&text))
        return false;
    if (!skip_arguments(&text) || !next_count(&text, &groups) || !skip_words(&text, 1))
        return false;
    health->paths = 0;
    health->paths_up = 0;
    for (; groups > 0; groups--)
        if (!parse_path_group(&text, health))
            return false;
    return true;
}

static size_t count_letters(struct span letters, const char *wanted)
{
    size_t count = 0;

    for (size_t i = 0; i < letters.length; i++)
        count += letters.data[i] != '\0' && strchr(wanted, letters.data[i]) != NULL;
    return count;
}

/*
 * "LEVEL DISKS LETTERS SYNCED/TOTAL ACTION MISMATCHES ...". "D" is dead, "-" is missing, and "a" is
 * not in sync. A resync or a reshape shows every member as "a", although none is being rebuilt.
 */
static bool parse_raid(struct span text, struct dm_health *health)
{
    struct span letters;
    struct span action;

    if (!skip_words(&text, 2) || !span_next_word(&text, &letters) ||
        !next_percent(&text, &health->sync_percent) || !span_next_word(&text, &action))
        return false;
    size_t rebuilding = count_letters(letters, "a");
    if (count_letters(letters, "A") == 0)
        rebuilding = rebuilding > 0 && span_is(action, "recover");
    health->disks = (double)letters.length;
    health->degraded = (double)(count_letters(letters, "D-") + rebuilding);
    return kernel_parse_numbers(&text, &health->mismatches, 1) == 1;
}

/* "LEGS DEVICE... SYNCED/TOTAL 1 LETTERS ...". Any letter but "A" names an error of that leg. */
static bool parse_mirror(struct span text, struct dm_health *health)
{
    struct span letters;

    if (!skip_arguments(&text) || !next_percent(&text, &health->sync_percent) ||
        !skip_words(&text, 1) || !span_next_word(&text, &letters))
        return false;
    health->disks = (double)letters.length;
    health->degraded = (double)(letters.length - count_letters(letters, "A"));
    /* The log's status follows, so without it the letters may have been cut. */
    return skip_words(&text, 1);
}

static const struct dm_parser {
    const char *target;
    bool (*parse)(struct span text, struct dm_health *health);
} PARSERS[] = {
    {"thin-pool", parse_thin_pool},
    {"multipath", parse_multipath},
    {"raid", parse_raid},
    {"mirror", parse_mirror},
};

static const struct dm_parser *find_parser(struct span target)
{
    for (size_t i = 0; i < COUNT_OF(PARSERS); i++)
        if (span_is(target, PARSERS[i].target))
            return &PARSERS[i];
    return NULL;
}

bool dm_status_is_reported(struct span target)
{
    return find_parser(target) != NULL;
}

bool dm_status_parse(struct span target, struct span text, struct dm_health *health)
{
    const struct dm_parser *parser = find_parser(target);

    *health = (struct dm_health){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    return parser != NULL && parser->parse(text, health);
}
