/*
 * storpool_volume: how many volumes and snapshots have lost redundancy or are down, and which.
 *
 * A cluster has tens of thousands, and one disk that fails degrades most of them. So all are
 * counted, but only the worst few have series of their own.
 */
#include "collectors/storpool/health.h"

#define MEASUREMENT "storpool_volume"

enum {
    NAMED_LIMIT = 100
};

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"volume", "A volume or snapshot that is not well. None on the point with the totals"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"volumes", HOW_MANY, "All volumes"},
    {"volumes_degraded", HOW_MANY, "Those that lack a copy of some of their data"},
    {"volumes_down", HOW_MANY, "Those that are not up"},
    {"snapshots", HOW_MANY, "All snapshots"},
    {"snapshots_degraded", HOW_MANY, "Those that lack a copy of some of their data"},
    {"snapshots_down", HOW_MANY, "Those that are not up"},
    {"unnamed", HOW_MANY, "Those of either kind that are not well, but have no point of their own"},
    {"state", STATE_UP_TO(4), "0 well again, 1 degraded, 2 up soon, 3 down, 4 data lost"},
    {"missing_disks", HOW_MANY, "Its disks that are missing or down"},
    {"down_bytes", GAUGE(BYTES), "Data that cannot be reached"},
    {"syncing_bytes", GAUGE(BYTES), "Data that is being brought up to date"},
    {0},
};
/* clang-format on */

enum volume_state {
    VOLUME_WELL,
    VOLUME_DEGRADED,
    VOLUME_UP_SOON,
    VOLUME_DOWN,
    VOLUME_DATA_LOST,
};

struct volume {
    const struct json_node *node;
    enum volume_state state;
    bool is_snapshot;
    bool was_named;
};

struct volume_counts {
    size_t all;
    size_t degraded;
    size_t down;
};

struct survey {
    struct volume_counts volumes;
    struct volume_counts snapshots;
    double down_bytes;
    double syncing_bytes;
    struct volume *unwell;
    size_t unwell_count;
    size_t unwell_capacity;
};

/* A status that is not known here counts as down. */
static enum volume_state state_of(const struct json_node *node)
{
    if (member_is(node, "status", "up"))
        return member_number(node, "decreasedRedundancy") == 1 ? VOLUME_DEGRADED : VOLUME_WELL;
    if (member_is(node, "status", "up soon"))
        return VOLUME_UP_SOON;
    return member_is(node, "status", "data lost") ? VOLUME_DATA_LOST : VOLUME_DOWN;
}

static bool is_understood(const struct json_node *node)
{
    return json_node_member(node, "status") != NULL &&
           !isnan(member_number(node, "decreasedRedundancy"));
}

static void add_volume(struct survey *survey, const struct instance_table *named,
                       const struct json_node *node)
{
    const struct volume volume = {node, state_of(node), member_number(node, "snapshot") == 1,
                                  map_get(&named->by_name, span_of(node->key)) != NULL};
    struct volume_counts *counts = volume.is_snapshot ? &survey->snapshots : &survey->volumes;

    counts->all++;
    counts->degraded += member_number(node, "decreasedRedundancy") == 1;
    counts->down += volume.state > VOLUME_DEGRADED;
    survey->down_bytes += member_number(node, "downBytes");
    survey->syncing_bytes += member_number(node, "syncingDataBytes");
    if (volume.state == VOLUME_WELL)
        return;
    survey->unwell = xgrow(survey->unwell, survey->unwell_count, &survey->unwell_capacity,
                           sizeof *survey->unwell);
    survey->unwell[survey->unwell_count++] = volume;
}

/* The worst first. Of equals, volumes come before snapshots, and then those with a series. */
static int compare_volumes(const void *left, const void *right)
{
    const struct volume *one = left;
    const struct volume *other = right;

    if (one->state != other->state)
        return one->state > other->state ? -1 : 1;
    if (one->is_snapshot != other->is_snapshot)
        return one->is_snapshot ? 1 : -1;
    if (one->was_named != other->was_named)
        return one->was_named ? -1 : 1;
    return strcmp(one->node->key, other->node->key);
}

static void write_totals(struct collector *collector, const struct survey *survey)
{
    point_begin_tagged(collector, MEASUREMENT, NULL, 0);
    point_unsigned(collector, "volumes", survey->volumes.all);
    point_unsigned(collector, "volumes_degraded", survey->volumes.degraded);
    point_unsigned(collector, "volumes_down", survey->volumes.down);
    point_unsigned(collector, "snapshots", survey->snapshots.all);
    point_unsigned(collector, "snapshots_degraded", survey->snapshots.degraded);
    point_unsigned(collector, "snapshots_down", survey->snapshots.down);
    point_unsigned(collector, "unnamed",
                   survey->unwell_count - MIN(survey->unwell_count, NAMED_LIMIT));
    point_rounded(collector, "down_bytes", survey->down_bytes);
    point_rounded(collector, "syncing_bytes", survey->syncing_bytes);
    point_end(collector);
}

/* `node` is NULL for one that has been deleted. */
static void write_volume(struct collector *collector, const char *name,
                         const struct json_node *node)
{
    const struct tag tag = {"volume", name};

    point_begin_tagged(collector, MEASUREMENT, &tag, 1);
    point_unsigned(collector, "state", node != NULL ? state_of(node) : VOLUME_WELL);
    point_rounded(collector, "missing_disks",
                  member_size(node, "missingDrives") + member_size(node, "downDrives"));
    point_rounded(collector, "down_bytes", member_number(node, "downBytes"));
    point_rounded(collector, "syncing_bytes", member_number(node, "syncingDataBytes"));
    point_end(collector);
}

/* A series ends with the true state, so that a query for its last value sees a recovery. */
static void write_named(struct health_writer *writer, const struct json_node *data,
                        const struct survey *survey)
{
    struct instance_table *named = &writer->listed;

    named->entry_size = sizeof(struct instance_entry);
    instance_table_begin(named, writer->collector->tick.mono);
    for (size_t i = 0; i < MIN(survey->unwell_count, NAMED_LIMIT); i++)
        instance_table_get(named, span_of(survey->unwell[i].node->key));
    for (size_t i = 0; i < named->count; i++) {
        const char *name = named->entries[i]->name;
        const struct json_node *node = json_node_member(data, name);
        if (node == NULL || is_understood(node))
            write_volume(writer->collector, name, node);
    }
    instance_table_end(named);
}

static bool write_volumes(struct health_writer *writer, const struct json_node *data,
                          struct error *error)
{
    struct survey survey = {0};
    bool ok = true;

    for (size_t i = 0; i < data->length; i++) {
        const struct json_node *node = &data->members[i];
        if (is_understood(node))
            add_volume(&survey, &writer->listed, node);
        else
            ok = fail(error, "%s has no status or no decreasedRedundancy", node->key);
    }
    if (survey.unwell_count > 0)
        qsort(survey.unwell, survey.unwell_count, sizeof *survey.unwell, compare_volumes);
    /* Totals that left some volumes out could say that all is well. */
    if (ok)
        write_totals(writer->collector, &survey);
    write_named(writer, data, &survey);
    free(survey.unwell);
    return ok;
}

const struct health_report VOLUMES_REPORT = {
    .measurement = {MEASUREMENT, "The redundancy of the volumes, from VolumesGetStatusQuick",
                    TAG_LIST, FIELD_LIST, .of_cluster = true},
    .call = "VolumesGetStatusQuick",
    .write = write_volumes,
};
