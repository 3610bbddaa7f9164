/*
 * mdstat: the state of each software RAID array, from /proc/mdstat, where one looks like this:
 *
 *     md0 : active (auto-read-only) raid1 sdc[2] sdb[1](F) sda[0]
 *           65536 blocks super 1.2 [2/1] [U_]
 *           [>....................]  recovery =  4.6% (3328/65536) finish=0.6min speed=1664K/sec
 *
 * sysfs has most of this too, but its sync_completed can lag far behind.
 */
#include "collectors/linux/linux.h"
#include "host/kernel_reader.h"
#include "host/topology.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"device", "Its name"},
    {"level", "Such as raid1. An inactive array has none"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"active", FLAG, "0 if it is inactive or broken", LOWER_IS_WORSE},
    {"disks", HOW_MANY, "The members that it should have"},
    {"degraded", HOW_MANY, "How many of those are missing or being rebuilt"},
    {"failed", HOW_MANY, "Members that are marked faulty"},
    {"spares", HOW_MANY, "Spare members"},
    {"syncing", FLAG, "1 during any sync_action, also one that waits or that another node runs"},
    {"sync_action", STATE_UP_TO(4), "0 none, 1 resync or repair, 2 recovery, 3 check, 4 reshape"},
    {"sync_percent", SHARE, "Its progress, while it runs"},
    {"sync_speed", RATE(BYTES_PER_SECOND), "Its speed, while it runs"},
    {"mismatches", GAUGE(NONE), "Sectors that differed between members in the last check"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"mdstat", "The state of each software RAID array",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

/* The values of the field sync_action. */
enum sync_action {
    SYNC_IDLE,
    SYNC_RESYNC,
    SYNC_RECOVERY,
    SYNC_CHECK,
    SYNC_RESHAPE,
};

/* The words of mdstat and of sysfs. */
static const struct {
    const char *word;
    enum sync_action action;
} SYNC_WORDS[] = {
    {"resync", SYNC_RESYNC},    {"repair", SYNC_RESYNC}, {"recovery", SYNC_RECOVERY},
    {"recover", SYNC_RECOVERY}, {"check", SYNC_CHECK},   {"reshape", SYNC_RESHAPE},
};

struct md_array {
    char *name;
    char *level; /* NULL if it is inactive */
    bool is_active;
    bool is_container; /* it only holds the metadata of other arrays, and is always inactive */
    bool has_size_line;
    bool is_complete; /* the empty line after it was seen */
    bool is_delayed;  /* its sync waits for another array on the same drives */
    unsigned members;
    unsigned failed;
    unsigned spares;
    double disks;
    double degraded;
    enum sync_action sync_action;
    double sync_percent;
    double sync_speed;
};

struct mdstat {
    struct kernel_reader reader;
    struct md_array *arrays;
    size_t count;
    size_t capacity;
};

/* Parses what follows "md0 : ". */
static void parse_heading(struct md_array *array, struct span line)
{
    struct span word;

    span_next_word(&line, &word);
    array->is_active = span_is(word, "active");
    while (span_next_word(&line, &word)) {
        if (span_contains(word, "[")) {
            array->members++;
            array->failed += span_contains(word, "(F)");
            array->spares += span_contains(word, "(S)");
        } else if (word.data[0] != '(' && array->members == 0 && array->level == NULL) {
            array->level = xstrndup(word.data, word.length);
        }
    }
}

/* "[2/1]" gives the members that the array should have, and those in service. */
static void parse_size_line(struct md_array *array, struct span line)
{
    array->has_size_line = true;
    for (struct span word, wanted; span_next_word(&line, &word);) {
        /* An array inside a container names it, as in "external:/md127/0" or "external:-md127/0".
         */
        if (span_strip_prefix(&word, "external:"))
            array->is_container = !span_contains(word, "/");
        if (span_strip_prefix(&word, "[") && span_strip_suffix(&word, "]") &&
            span_contains(word, "/") && span_next(&word, '/', &wanted)) {
            array->disks = kernel_parse_number(wanted);
            array->degraded = array->disks - kernel_parse_number(word);
        }
    }
}

/* A word that names no action changes nothing. */
static void take_sync_action(struct md_array *array, struct span word)
{
    for (size_t i = 0; i < COUNT_OF(SYNC_WORDS); i++)
        if (span_is(word, SYNC_WORDS[i].word))
            array->sync_action = SYNC_WORDS[i].action;
}

/*
 * An action that does not run here has no progress. It is "resync=DELAYED", "resync=PENDING" until
 * the array is first written to, or as in "recover=REMOTE" if another node of a cluster runs it.
 */
static void parse_progress_line(struct md_array *array, struct span line)
{
    for (struct span word, action; span_next_word(&line, &word);) {
        struct span reason = word;
        span_next(&reason, '=', &action);
        take_sync_action(array, action);
        array->is_delayed |= span_is(reason, "DELAYED");
        span_strip_prefix(&word, "="); /* "=100.0%" has no space */
        if (span_strip_suffix(&word, "%"))
            array->sync_percent = kernel_parse_number(word);
        if (span_strip_prefix(&word, "speed=") && span_strip_suffix(&word, "K/sec"))
            array->sync_speed = kernel_parse_number(word) * KIB;
    }
}

static struct md_array *add_array(struct mdstat *state, struct span name)
{
    state->arrays = xgrow(state->arrays, state->count, &state->capacity, sizeof *state->arrays);
    struct md_array *array = &state->arrays[state->count++];
    *array = (struct md_array){
        .name = xstrndup(name.data, name.length),
        .disks = NAN,
        .degraded = NAN,
        .sync_percent = NAN,
        .sync_speed = NAN,
    };
    return array;
}

static void parse_arrays(struct mdstat *state, struct span lines)
{
    struct md_array *array = NULL;
    bool has_last_line = false;

    for (struct span line; span_next(&lines, '\n', &line);) {
        const char *colon = memmem(line.data, line.length, " : ", strlen(" : "));
        const bool is_indented = line.length > 0 && (line.data[0] == ' ' || line.data[0] == '\t');
        if (array != NULL && (!is_indented || span_trim(line).length == 0)) {
            array->is_complete = true;
            array = NULL;
        }
        if (array != NULL && !array->has_size_line) {
            parse_size_line(array, line);
        } else if (array != NULL) {
            parse_progress_line(array, line);
        } else if (colon != NULL && memcmp(line.data, "md", strlen("md")) == 0) {
            array = add_array(state, span_between(line.data, colon));
            parse_heading(array, span_between(colon + strlen(" : "), span_end(line)));
        }
        has_last_line |= span_strip_prefix(&line, "unused devices:");
    }
    if (!has_last_line)
        kernel_reject(&state->reader, "is truncated or in an unknown format");
}

/* RAID 0 and linear arrays have no "[2/1]", since they cannot run without a member. */
static bool lacks_redundancy(const struct md_array *array)
{
    return array->level != NULL &&
           (strcmp(array->level, "raid0") == 0 || strcmp(array->level, "linear") == 0);
}

static void write_point(struct collector *collector, struct md_array *array)
{
    struct mdstat *state = collector->state;
    const struct tag tags[] = {{"device", array->name}, {"level", array->level}};
    char *directory = block_directory(array->name);
    struct span array_state;
    struct span action;

    /* Older kernels still say "active" in mdstat after a RAID 0 has lost a member. */
    if (kernel_read_text(&state->reader, &array_state, "%s/md/array_state", directory) &&
        span_is(array_state, "broken"))
        array->is_active = false;
    /* mdstat calls every action that is delayed a resync. */
    if (array->is_delayed &&
        kernel_read_text(&state->reader, &action, "%s/md/sync_action", directory))
        take_sync_action(array, action);
    if (lacks_redundancy(array)) {
        array->disks = array->members;
        array->degraded = array->is_active ? 0 : MAX(array->failed, 1);
    }
    point_begin_tagged(collector, "mdstat", tags, COUNT_OF(tags));
    point_unsigned(collector, "active", array->is_active);
    point_rounded(collector, "degraded", array->degraded);
    point_rounded(collector, "disks", array->disks);
    point_unsigned(collector, "failed", array->failed);
    point_rounded(collector, "mismatches",
                  kernel_read_number(&state->reader, "%s/md/mismatch_cnt", directory));
    point_unsigned(collector, "spares", array->spares);
    if (array->is_complete || array->sync_action != SYNC_IDLE) {
        point_unsigned(collector, "sync_action", array->sync_action);
        point_rounded(collector, "sync_percent", array->sync_percent);
        point_rounded(collector, "sync_speed", array->sync_speed);
        point_unsigned(collector, "syncing", array->sync_action != SYNC_IDLE);
    }
    point_end(collector);
    free(directory);
}

static enum sample_result sample_mdstat(struct collector *collector, struct error *error)
{
    struct mdstat *state = collector->state;
    struct span lines;

    (void)error;
    kernel_reader_begin(&state->reader, collector->root, collector->status);
    if (kernel_read_lines(&state->reader, &lines, "proc/mdstat"))
        parse_arrays(state, lines);
    for (size_t i = 0; i < state->count; i++) {
        struct md_array *array = &state->arrays[i];
        if (!array->is_container && collector_selects(collector, array->name))
            write_point(collector, array);
        free(array->name);
        free(array->level);
    }
    state->count = 0;
    kernel_reader_end(&state->reader);
    return SAMPLE_DONE;
}

static void close_mdstat(struct collector *collector)
{
    struct mdstat *state = collector->state;

    kernel_reader_free(&state->reader);
    free(state->arrays);
}

const struct collector_type MDSTAT = {
    .name = "mdstat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .no_rates = true,
    .interval = "10s",
    .exclude = "",
    .state_size = sizeof(struct mdstat),
    .sample = sample_mdstat,
    .close = close_mdstat,
};
