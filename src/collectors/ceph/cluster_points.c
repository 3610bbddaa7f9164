#include "collectors/ceph/cluster_points.h"

#include <stdio.h>

#include "base/codec/json_read.h"
#include "base/text.h"
#include "pipeline/point.h"

#define PERCENT 100.0
#define CHECK_LIMIT 1000 /* Ceph defines about 150 */

/* clang-format off */
#define PG_PREFIX "pgs_"

/* A placement group has several states at once, as in "active+undersized+degraded". */
#define PGS_THAT_ARE(state) {PG_PREFIX state, HOW_MANY, "Placement groups in this state"}

static const struct field_info CLUSTER_FIELD_LIST[] = {
    {"reachable", FLAG, "0, with no other field, if ceph status failed", LOWER_IS_WORSE},
    {"health", STATE_UP_TO(2), "0 HEALTH_OK, 1 HEALTH_WARN, 2 HEALTH_ERR"},
    {"checks", HOW_MANY, "Health checks that are raised"},
    {"mons", HOW_MANY, "Monitors"},
    {"mons_in_quorum", HOW_MANY, "Those in the quorum", LOWER_IS_WORSE},
    {"osds", HOW_MANY, "OSDs"},
    {"osds_up", HOW_MANY, "Those that are up", LOWER_IS_WORSE},
    {"osds_in", HOW_MANY, "Those that are in", LOWER_IS_WORSE},
    {"pools", HOW_MANY, "Pools"},
    {"pgs", HOW_MANY, "Placement groups"},
    PGS_THAT_ARE("active"), PGS_THAT_ARE("clean"), PGS_THAT_ARE("degraded"),
    PGS_THAT_ARE("undersized"), PGS_THAT_ARE("remapped"), PGS_THAT_ARE("recovering"),
    PGS_THAT_ARE("recovery_wait"), PGS_THAT_ARE("recovery_toofull"), PGS_THAT_ARE("backfilling"),
    PGS_THAT_ARE("backfill_wait"), PGS_THAT_ARE("backfill_toofull"), PGS_THAT_ARE("scrubbing"),
    PGS_THAT_ARE("deep"), PGS_THAT_ARE("snaptrim"), PGS_THAT_ARE("inconsistent"),
    PGS_THAT_ARE("repair"), PGS_THAT_ARE("creating"), PGS_THAT_ARE("peering"),
    PGS_THAT_ARE("peered"), PGS_THAT_ARE("activating"), PGS_THAT_ARE("laggy"),
    PGS_THAT_ARE("stale"), PGS_THAT_ARE("down"), PGS_THAT_ARE("incomplete"),
    PGS_THAT_ARE("unknown"),
    PGS_THAT_ARE("inactive"),
    {"objects", GAUGE(NONE), "Objects"},
    {"objects_degraded", GAUGE(NONE), "Copies that are missing"},
    {"objects_misplaced", GAUGE(NONE), "Copies that have yet to be moved"},
    {"objects_unfound", GAUGE(NONE), "Objects of which no current copy can be found"},
    {"recovery_objects", RATE(PER_SECOND), "Objects recovered"},
    {"recovery_bytes", RATE(BYTES_PER_SECOND), "Bytes recovered"},
    {"reads", RATE(PER_SECOND), "Reads"},
    {"writes", RATE(PER_SECOND), "Writes"},
    {"read_bytes", RATE(BYTES_PER_SECOND), "Bytes read"},
    {"write_bytes", RATE(BYTES_PER_SECOND), "Bytes written"},
    {"total_bytes", GAUGE(BYTES), "Raw space"},
    {"used_bytes", GAUGE(BYTES), "Raw space in use"},
    {"available_bytes", GAUGE(BYTES), "Raw space that is free", LOWER_IS_WORSE},
    {"used_percent", SHARE, "The share that is in use"},
    {"stored_bytes", GAUGE(BYTES), "The data, before replication"},
    {0},
};

static const struct field_info CHECK_FIELD_LIST[] = {
    {"severity", STATE_UP_TO(2), "1 warning, 2 error, and 0 once it has cleared"},
    {"affected", GAUGE(NONE), "How many things it concerns"},
    {"muted", FLAG, "1 if it is muted"},
    {0},
};

static const struct field_info POOL_FIELD_LIST[] = {
    {"stored_bytes", GAUGE(BYTES), "The data, before replication"},
    {"used_bytes", GAUGE(BYTES), "Raw space in use"},
    {"available_bytes", GAUGE(BYTES), "How much more data it can take", LOWER_IS_WORSE},
    {"used_percent", SHARE, "The share that is in use"},
    {"objects", GAUGE(NONE), "Objects"},
    {0},
};

static const struct field_info OSD_FIELD_LIST[] = {
    {"up", FLAG, "1 if it is up", LOWER_IS_WORSE},
    {"in", FLAG, "1 if it is in. The sizes are left out while it is not", LOWER_IS_WORSE},
    {"pgs", HOW_MANY, "Its placement groups"},
    {"total_bytes", GAUGE(BYTES), "Raw space"},
    {"used_bytes", GAUGE(BYTES), "Raw space in use"},
    {"available_bytes", GAUGE(BYTES), "Raw space that is free", LOWER_IS_WORSE},
    {"used_percent", SHARE, "The share that is in use"},
    {"commit_latency", GAUGE(MILLISECONDS),
     "Time that its own drives take for a write, while it is up"},
    {0},
};

#define FSID_TAG {"fsid", "The cluster's id"}

const struct measurement CLUSTER_MEASUREMENTS[] = {
    {"ceph_cluster", "A Ceph cluster as a whole", TAGS(FSID_TAG), CLUSTER_FIELD_LIST},
    {"ceph_check", "Each health check that has been raised",
     TAGS(FSID_TAG, {"check", "Such as OSD_DOWN"}), CHECK_FIELD_LIST},
    {"ceph_pool", "Each pool", TAGS(FSID_TAG, {"pool", "Its name"}), POOL_FIELD_LIST},
    {"ceph_osd", "Each OSD", TAGS(FSID_TAG, {"osd", "Its number"}), OSD_FIELD_LIST},
    {0},
};
/* clang-format on */

/* A field that is a member of a JSON object. */
struct member_field {
    const char *field;
    const char *member;
    double scale;
    bool zero_if_absent; /* Ceph leaves some members out when they are 0 */
};

static const struct member_field OSDMAP_FIELDS[] = {
    {"osds", "num_osds", 1},
    {"osds_up", "num_up_osds", 1},
    {"osds_in", "num_in_osds", 1},
    {0},
};

static const struct member_field PGMAP_FIELDS[] = {
    {"pools", "num_pools", 1},
    {"pgs", "num_pgs", 1},
    {"objects", "num_objects", 1},
    {"objects_degraded", "degraded_objects", 1, true},
    {"objects_misplaced", "misplaced_objects", 1, true},
    {"objects_unfound", "unfound_objects", 1, true},
    {"total_bytes", "bytes_total", 1},
    {"used_bytes", "bytes_used", 1},
    {"available_bytes", "bytes_avail", 1},
    {"stored_bytes", "data_bytes", 1},
    {"reads", "read_op_per_sec", 1, true},
    {"writes", "write_op_per_sec", 1, true},
    {"read_bytes", "read_bytes_sec", 1, true},
    {"write_bytes", "write_bytes_sec", 1, true},
    {"recovery_objects", "recovering_objects_per_sec", 1, true},
    {"recovery_bytes", "recovering_bytes_per_sec", 1, true},
    {0},
};

static const struct member_field POOL_FIELDS[] = {
    {"stored_bytes", "stored", 1},       {"used_bytes", "bytes_used", 1},
    {"available_bytes", "max_avail", 1}, {"used_percent", "percent_used", PERCENT},
    {"objects", "objects", 1},           {0},
};

static const struct member_field OSD_FIELDS[] = {
    {"total_bytes", "kb", KIB},
    {"used_bytes", "kb_used", KIB},
    {"available_bytes", "kb_avail", KIB},
    {"used_percent", "utilization", 1},
    {0},
};

static const struct member_field OSD_PERF_FIELDS[] = {
    {"commit_latency", "commit_latency_ms", 1},
    {0},
};

static void begin_point(struct cluster_writer *writer, const char *measurement, const char *key,
                        const char *value)
{
    const struct tag tags[] = {{"fsid", writer->fsid}, {key, value}};

    point_begin_tagged(writer->collector, measurement, tags, key != NULL ? 2 : 1);
}

/* NAN, which leaves a field out, unless the member is a number. */
static double number_of(const json_t *object, const char *member)
{
    const json_t *value = json_object_get(object, member);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

static void add_members(struct collector *collector, const json_t *object,
                        const struct member_field *fields)
{
    for (const struct member_field *row = fields; row->field != NULL; row++) {
        const double value = number_of(object, row->member);
        if (isnan(value) && row->zero_if_absent && json_is_object(object))
            point_unsigned(collector, row->field, 0);
        else
            point_rounded(collector, row->field, value * row->scale);
    }
}

static double health_level(const char *word)
{
    static const char *const LEVELS[] = {"HEALTH_OK", "HEALTH_WARN", "HEALTH_ERR"};

    for (size_t level = 0; level < COUNT_OF(LEVELS); level++)
        if (strcmp(word, LEVELS[level]) == 0)
            return (double)level;
    return NAN;
}

static double count_pgs(const json_t *groups, const char *state)
{
    double count = 0;

    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        struct span rest = span_of(json_get_text(group, "state_name"));
        struct span part;
        while (span_next(&rest, '+', &part))
            if (span_is(part, state))
                count += number_of(group, "count");
    }
    return count;
}

static void add_pg_states(struct collector *collector, const json_t *pgmap)
{
    const json_t *groups = json_object_get(pgmap, "pgs_by_state");

    for (const struct field_info *field = CLUSTER_FIELD_LIST;
         json_is_array(groups) && field->name != NULL; field++) {
        struct span state = span_of(field->name);
        if (span_strip_prefix(&state, PG_PREFIX))
            point_rounded(collector, field->name,
                          span_is(state, "inactive")
                              ? number_of(pgmap, "num_pgs") - count_pgs(groups, "active")
                              : count_pgs(groups, state.data));
    }
}

/* A check that has cleared goes on as 0, so that the last value in the database is never stale. */
static void write_checks(struct cluster_writer *writer, json_t *checks)
{
    struct collector *collector = writer->collector;
    const char *name = NULL;
    json_t *check = NULL;

    json_object_foreach(checks, name, check) {
        if (!strlist_has(&writer->checks, name) && writer->checks.count < CHECK_LIMIT)
            strlist_add(&writer->checks, name);
    }
    for (size_t i = 0; i < writer->checks.count; i++) {
        check = json_object_get(checks, writer->checks.items[i]);
        begin_point(writer, "ceph_check", "check", writer->checks.items[i]);
        point_rounded(collector, "severity",
                      health_level(json_get_text_or(check, "severity", "HEALTH_OK")));
        point_rounded(collector, "affected",
                      check != NULL ? number_of(json_object_get(check, "summary"), "count") : 0);
        point_unsigned(collector, "muted", json_is_true(json_object_get(check, "muted")));
        point_end(collector);
    }
}

bool cluster_write_status(struct cluster_writer *writer, json_t *status)
{
    struct collector *collector = writer->collector;
    const char *fsid = json_get_string(status, "fsid");
    const json_t *health = json_object_get(status, "health");
    const json_t *pgmap = json_object_get(status, "pgmap");
    const json_t *quorum = json_object_get(status, "quorum");
    json_t *checks = json_object_get(health, "checks");

    if (fsid == NULL || !json_is_object(checks))
        return false;
    free(writer->fsid);
    writer->fsid = xstrdup(fsid);

    begin_point(writer, "ceph_cluster", NULL, NULL);
    point_unsigned(collector, "reachable", 1);
    point_rounded(collector, "health", health_level(json_get_text(health, "status")));
    point_unsigned(collector, "checks", json_object_size(checks));
    point_rounded(collector, "mons", number_of(json_object_get(status, "monmap"), "num_mons"));
    if (json_is_array(quorum))
        point_unsigned(collector, "mons_in_quorum", json_array_size(quorum));
    add_members(collector, json_object_get(status, "osdmap"), OSDMAP_FIELDS);
    add_members(collector, pgmap, PGMAP_FIELDS);
    point_rounded(collector, "used_percent",
                  PERCENT * number_of(pgmap, "bytes_used") / number_of(pgmap, "bytes_total"));
    add_pg_states(collector, pgmap);
    point_end(collector);
    write_checks(writer, checks);
    return true;
}

bool cluster_write_pools(struct cluster_writer *writer, const json_t *df)
{
    const json_t *pools = json_object_get(df, "pools");

    for (size_t i = 0; i < json_array_size(pools); i++) {
        const json_t *pool = json_array_get(pools, i);
        const char *name = json_get_string(pool, "name");
        if (name == NULL)
            continue;
        begin_point(writer, "ceph_pool", "pool", name);
        add_members(writer->collector, json_object_get(pool, "stats"), POOL_FIELDS);
        point_end(writer->collector);
    }
    return json_is_array(pools);
}

static const json_t *find_perf(const json_t *perf, const json_t *id)
{
    const json_t *osds = json_object_get(json_object_get(perf, "osdstats"), "osd_perf_infos");

    for (size_t i = 0; i < json_array_size(osds); i++)
        if (json_equal(json_object_get(json_array_get(osds, i), "id"), id))
            return json_object_get(json_array_get(osds, i), "perf_stats");
    return NULL;
}

/* Ceph goes on showing the last latency of an OSD that is down, and a size of 0 for one that is
 * out. */
static void write_osd(struct cluster_writer *writer, const json_t *osd, const json_t *perf)
{
    struct collector *collector = writer->collector;
    const json_t *id = json_object_get(osd, "id");
    const bool up = strcmp(json_get_text(osd, "status"), "up") == 0;
    struct short_text number;

    if (!json_is_integer(id))
        return;
    snprintf(number.text, sizeof number.text, "%" JSON_INTEGER_FORMAT, json_integer_value(id));
    begin_point(writer, "ceph_osd", "osd", number.text);
    point_unsigned(collector, "up", up);
    point_unsigned(collector, "in", number_of(osd, "reweight") > 0);
    point_rounded(collector, "pgs", number_of(osd, "pgs"));
    if (number_of(osd, "kb") > 0)
        add_members(collector, osd, OSD_FIELDS);
    if (up)
        add_members(collector, find_perf(perf, id), OSD_PERF_FIELDS);
    point_end(collector);
}

/* "stray" has the OSDs that are not in the CRUSH map. */
bool cluster_write_osds(struct cluster_writer *writer, const json_t *df, const json_t *perf)
{
    static const char *const LISTS[] = {"nodes", "stray"};

    if (!json_is_array(json_object_get(df, "nodes")))
        return false;
    for (size_t list = 0; list < COUNT_OF(LISTS); list++) {
        const json_t *osds = json_object_get(df, LISTS[list]);
        for (size_t i = 0; i < json_array_size(osds); i++)
            write_osd(writer, json_array_get(osds, i), perf);
    }
    return true;
}

void cluster_write_unreachable(struct cluster_writer *writer)
{
    begin_point(writer, "ceph_cluster", NULL, NULL);
    point_unsigned(writer->collector, "reachable", 0);
    point_end(writer->collector);
}

void cluster_writer_free(struct cluster_writer *writer)
{
    free(writer->fsid);
    strlist_free(&writer->checks);
}
