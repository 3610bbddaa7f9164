#include "collectors/linux/memstat_fields.h"

#include "pipeline/point.h"

#define TOTAL "total_"

struct stat_field {
    const char *total;  /* the field with descendants; without TOTAL it is the group's own */
    const char *v2_key; /* v2 counts descendants always, so it feeds only the total */
};

static const struct stat_field STAT_FIELDS[] = {
    {TOTAL "cache", "file"},
    {TOTAL "rss", "anon"},
    {TOTAL "rss_huge", "anon_thp"},
    {TOTAL "mapped_file", "file_mapped"},
    {TOTAL "swap", ""}, /* a file of its own in v2 */
    {TOTAL "pgpgin", "pgpgin"},
    {TOTAL "pgpgout", "pgpgout"},
    {TOTAL "pgfault", "pgfault"},
    {TOTAL "pgmajfault", "pgmajfault"},
    {TOTAL "inactive_anon", "inactive_anon"},
    {TOTAL "active_anon", "active_anon"},
    {TOTAL "inactive_file", "inactive_file"},
    {TOTAL "active_file", "active_file"},
    {TOTAL "unevictable", "unevictable"},
};

static const char *const V1_LIMITS[] = {"hierarchical_memory_limit", "hierarchical_memsw_limit"};

static const char *v1_field(struct span key)
{
    const size_t skipped = span_strip_prefix(&key, TOTAL) ? 0 : strlen(TOTAL);

    for (size_t i = 0; i < COUNT_OF(STAT_FIELDS); i++)
        if (span_is(key, STAT_FIELDS[i].total + strlen(TOTAL)))
            return STAT_FIELDS[i].total + skipped;
    for (size_t i = 0; skipped > 0 && i < COUNT_OF(V1_LIMITS); i++)
        if (span_is(key, V1_LIMITS[i]))
            return V1_LIMITS[i];
    return NULL;
}

static const char *v2_field(struct span key)
{
    for (size_t i = 0; i < COUNT_OF(STAT_FIELDS); i++)
        if (span_is(key, STAT_FIELDS[i].v2_key))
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
