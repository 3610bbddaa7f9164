#include "collectors/linux/memstat_fields.h"

#include "pipeline/point.h"

#define TOTAL "total_"

struct stat_field {
    const char *total;  /* the field with descendants; without TOTAL it is the group's own */
    struct span v1_key; /* of the group's own */
    struct span v2_key; /* v2 counts descendants always, so it feeds only the total */
};

#define STAT_FIELD(v1_key, v2_key) TOTAL v1_key, SPAN_INITIALIZER(v1_key), SPAN_INITIALIZER(v2_key)

static const struct stat_field STAT_FIELDS[] = {
    {STAT_FIELD("cache", "file")},
    {STAT_FIELD("rss", "anon")},
    {STAT_FIELD("rss_huge", "anon_thp")},
    {STAT_FIELD("mapped_file", "file_mapped")},
    {STAT_FIELD("swap", "")}, /* a file of its own in v2 */
    {STAT_FIELD("pgpgin", "pgpgin")},
    {STAT_FIELD("pgpgout", "pgpgout")},
    {STAT_FIELD("pgfault", "pgfault")},
    {STAT_FIELD("pgmajfault", "pgmajfault")},
    {STAT_FIELD("inactive_anon", "inactive_anon")},
    {STAT_FIELD("active_anon", "active_anon")},
    {STAT_FIELD("inactive_file", "inactive_file")},
    {STAT_FIELD("active_file", "active_file")},
    {STAT_FIELD("unevictable", "unevictable")},
};

static const char *const V1_LIMITS[] = {"hierarchical_memory_limit", "hierarchical_memsw_limit"};

static const char *v1_field(struct span key)
{
    const size_t skipped = span_strip_prefix(&key, TOTAL) ? 0 : strlen(TOTAL);

    for (size_t i = 0; i < COUNT_OF(STAT_FIELDS); i++)
        if (span_equal(key, STAT_FIELDS[i].v1_key))
            return STAT_FIELDS[i].total + skipped;
    for (size_t i = 0; skipped > 0 && i < COUNT_OF(V1_LIMITS); i++)
        if (span_is(key, V1_LIMITS[i]))
            return V1_LIMITS[i];
    return NULL;
}

static const char *v2_field(struct span key)
{
    for (size_t i = 0; i < COUNT_OF(STAT_FIELDS); i++)
        if (span_equal(key, STAT_FIELDS[i].v2_key))
            return STAT_FIELDS[i].total;
    return NULL;
}

void memstat_fields_add(struct collector *collector, enum cgroup_version version, struct span stat)
{
    for (struct span line, key; span_next(&stat, '\n', &line);) {
        uint64_t value = 0;
        if (!span_next_word(&line, &key))
            continue;
        const char *field = version == CGROUP_V1 ? v1_field(key) : v2_field(key);
        if (field != NULL && span_next_numbers(&line, &value, 1) == 1)
            point_unsigned(collector, field, value);
    }
}

bool memstat_fields_read_amount(struct span text, uint64_t *amount)
{
    text = span_trim(text);
    *amount = MEMORY_UNLIMITED;
    return span_is(text, "max") || span_to_u64(text, amount);
}
