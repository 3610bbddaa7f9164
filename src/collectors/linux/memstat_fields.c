#include "collectors/linux/memstat_fields.h"

#include "pipeline/point.h"

#define TOTAL "total_"

/* clang-format off */
#define OWN_AND_TOTAL(name, quantity, help) \
    {name, quantity, help}, {TOTAL name, quantity, help ", with that of its descendants"}

const struct field_info MEMSTAT_FIELDS[] = {
    OWN_AND_TOTAL("cache", GAUGE(BYTES), "Page cache"),
    OWN_AND_TOTAL("rss", GAUGE(BYTES), "Anonymous memory"),
    OWN_AND_TOTAL("rss_huge", GAUGE(BYTES), "Transparent huge pages"),
    OWN_AND_TOTAL("mapped_file", GAUGE(BYTES), "Mapped files"),
    OWN_AND_TOTAL("swap", GAUGE(BYTES), "Swap in use"),
    OWN_AND_TOTAL("pgpgin", RUNNING_TOTAL(NONE), "Pages charged"),
    OWN_AND_TOTAL("pgpgout", RUNNING_TOTAL(NONE), "Pages uncharged"),
    OWN_AND_TOTAL("pgfault", RUNNING_TOTAL(NONE), "Page faults"),
    OWN_AND_TOTAL("pgmajfault", RUNNING_TOTAL(NONE), "Page faults that needed I/O"),
    OWN_AND_TOTAL("inactive_anon", GAUGE(BYTES), "Anonymous memory not lately used"),
    OWN_AND_TOTAL("active_anon", GAUGE(BYTES), "Anonymous memory lately used"),
    OWN_AND_TOTAL("inactive_file", GAUGE(BYTES), "Page cache not lately used"),
    OWN_AND_TOTAL("active_file", GAUGE(BYTES), "Page cache lately used"),
    OWN_AND_TOTAL("unevictable", GAUGE(BYTES), "Memory that cannot be reclaimed"),
    {"hierarchical_memory_limit", GAUGE(BYTES), "The lowest limit of the group and its ancestors"},
    {"hierarchical_memsw_limit", GAUGE(BYTES), "The same for memory and swap together"},
    {0},
};
/* clang-format on */

/* The keys that v2 has renamed. It has a file of its own for swap. */
static const char *const V1_KEYS[][2] = {
    {"file", "cache"}, {"anon", "rss"}, {"anon_thp", "rss_huge"}, {"file_mapped", "mapped_file"}};

/* v2 counts descendants always, so it feeds only the totals. */
static const char *find_field(enum cgroup_version version, struct span key)
{
    const size_t skipped = version == CGROUP_V2 ? strlen(TOTAL) : 0;

    for (size_t i = 0; version == CGROUP_V2 && i < COUNT_OF(V1_KEYS); i++)
        if (span_is(key, V1_KEYS[i][0]))
            key = span_of(V1_KEYS[i][1]);
    for (const struct field_info *field = MEMSTAT_FIELDS; field->name != NULL; field++)
        if (strncmp(field->name, TOTAL, skipped) == 0 && field->name[skipped] == key.data[0] &&
            span_is(key, field->name + skipped))
            return field->name;
    return NULL;
}

void memstat_fields_add(struct collector *collector, enum cgroup_version version, struct span stat)
{
    for (struct span line, key; span_next(&stat, '\n', &line);) {
        uint64_t value = 0;
        if (!span_next_word(&line, &key))
            continue;
        const char *field = find_field(version, key);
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
