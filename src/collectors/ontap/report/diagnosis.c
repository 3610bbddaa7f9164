/*
 * The first four checks are those of NetApp's paper "Performance Measurement using Open
 * Interfaces", with the protocols and the headroom counters that ONTAP has gained since.
 */
#include "collectors/ontap/report/diagnosis.h"

#include "collectors/ontap/poll/derived_tables.h"
#include "collectors/ontap/report/summary.h"

#define WAFL_BLOCK_SIZE (4 * KIB)
#define MEGABYTE 1e6

#define ADD_DISKS "Add disks to the aggregate, or move busy volumes to another."
#define SPREAD_LUN "The LUN is busy: add LUNs and spread the I/O over them."
#define MOVE_LUN                                                                                \
    "The LUN is slow: move it to a volume on faster disks. If the host sees much more latency " \
    "than this, raise the queue depth of its SCSI or FC driver."
#define CHECK_STORAGE                                                                         \
    "The delay is in the storage system, not the network: see the findings on its disks and " \
    "CPU, and the longest queues."
#define RELIEVE_CPU "The CPU is a bottleneck: move load to another node, or use a faster one."
#define RELIEVE_DOMAIN                                                                        \
    "This domain runs on one processor at a time, so idle ones cannot help it: move work of " \
    "its kind to another node or another hour."

#define MOVE_NAMESPACE "The namespace is slow: move it to a volume on faster disks."
#define PAST_OPTIMUM                                                                   \
    "It is past its optimal point, beyond which more load raises latency faster than " \
    "throughput: move load elsewhere."
#define FREE_SPACE "It is nearly full, and writes will fail: grow it, or delete data or snapshots."
#define ADD_INODES \
    "It is nearly out of inodes, and creating files will fail: raise its `files` limit."
#define BRING_ONLINE \
    "It serves no data. If that is not intended, see `event log show` for the cause."

const struct check_info CHECKS[CHECK_COUNT] = {
    {"aggregates", "Aggregates short of disks"},
    {"luns", "Busy or slow LUNs and namespaces"},
    {"protocols", "Protocol latency"},
    {"cpu", "CPU and domain bottlenecks"},
    {"capacity", "Full or offline volumes, aggregates and nodes"},
};

const char *const DIAGNOSED_OBJECTS[] = {
    "volume",        "aggregate",      "disk", "lun",       "namespace",    "svm_nfs",
    "svm_cifs",      "node_cifs",      "smb2", "iscsi_lif", "fcp_lif",      "nvme_lif",
    "nvmf_tcp_port", "nvmf_rdma_port", "node", "processor", "headroom_cpu", "headroom_aggr",
    "qos",           "ontaps3_svm",    NULL};

/* Those whose latencies the check of protocols covers, besides CIFS. */
static const char *const PROTOCOL_MEASUREMENTS[] = {
    "svm_nfs", "smb2", "iscsi_lif", "fcp_lif", "nvme_lif", "nvmf_tcp_port", "nvmf_rdma_port"};

/* The check that each other measurement's counters go into. */
static const struct {
    const char *measurement;
    enum check_kind check;
} CHECK_INPUTS[] = {
    {"disk", CHECK_AGGREGATES},    {"headroom_aggr", CHECK_AGGREGATES},
    {"lun", CHECK_LUNS},           {"namespace", CHECK_LUNS},
    {"svm_cifs", CHECK_PROTOCOLS}, {"node_cifs", CHECK_PROTOCOLS},
    {"node", CHECK_CPU},           {"processor", CHECK_CPU},
    {"headroom_cpu", CHECK_CPU},
};

/* One row being checked. */
struct check_context {
    struct diagnosis *diagnosis;
    const struct ontap_limits *limits;
    enum check_kind check;
    struct row_ref instance;
};

void diagnosis_add_table(struct diagnosis *diagnosis, struct value_table *table)
{
    while (table != NULL) {
        struct value_table *extension = table->extension;
        table->extension = NULL;
        diagnosis->tables = xgrow(diagnosis->tables, diagnosis->table_count,
                                  &diagnosis->table_capacity, sizeof(struct value_table *));
        diagnosis->tables[diagnosis->table_count++] = table;
        table = extension;
    }
}

/* CHECK_COUNT for an object that only the ranking uses. */
static enum check_kind check_of(const struct ontap_object *object)
{
    if (object->inventory)
        return CHECK_CAPACITY;
    for (size_t i = 0; i < COUNT_OF(PROTOCOL_MEASUREMENTS); i++)
        if (strcmp(object->measurement, PROTOCOL_MEASUREMENTS[i]) == 0)
            return CHECK_PROTOCOLS;
    for (size_t i = 0; i < COUNT_OF(CHECK_INPUTS); i++)
        if (strcmp(object->measurement, CHECK_INPUTS[i].measurement) == 0)
            return CHECK_INPUTS[i].check;
    return CHECK_COUNT;
}

void diagnosis_add_unread(struct diagnosis *diagnosis, const struct ontap_object *object)
{
    const enum check_kind check = check_of(object);

    if (check != CHECK_COUNT && !strlist_has(&diagnosis->unread[check], object->name))
        strlist_add(&diagnosis->unread[check], object->name);
}

/* The first table of a measurement, or NULL. */
static const struct value_table *find_table(const struct diagnosis *diagnosis,
                                            const char *measurement)
{
    for (size_t i = 0; i < diagnosis->table_count; i++)
        if (strcmp(diagnosis->tables[i]->measurement, measurement) == 0)
            return diagnosis->tables[i];
    return NULL;
}

static struct counter_value field(const struct check_context *context, const char *name)
{
    return table_value(context->instance.table, context->instance.row, name);
}

static struct counter_value scaled(struct counter_value value, double factor)
{
    value.number *= factor;
    return value;
}

static void check_value(const struct check_context *context, const char *metric,
                        struct counter_value value, double threshold, const char *unit,
                        const char *advice)
{
    struct diagnosis *diagnosis = context->diagnosis;

    if (value.kind != VALUE_KNOWN)
        return;
    diagnosis->checked[context->check] = true;
    if (value.number <= threshold)
        return;
    diagnosis->findings = xgrow(diagnosis->findings, diagnosis->count, &diagnosis->capacity,
                                sizeof *diagnosis->findings);
    diagnosis->findings[diagnosis->count++] = (struct excess){
        context->check, context->instance, xstrdup(metric), value.number, threshold, unit, advice};
}

static void check_busy(const struct check_context *context, const char *name, const char *advice)
{
    check_value(context, name, field(context, name), context->limits->busy, "%", advice);
}

static void check_latencies(const struct check_context *context, const char *advice)
{
    const struct value_table *table = context->instance.table;
    const double milliseconds = (double)SECOND / MILLISECOND;

    for (size_t i = 0; i < table->width; i++) {
        const struct table_column *column = &table->columns[i];
        struct span name = span_of(column->name);
        if (column->type == COUNTER_AVERAGE && span_strip_suffix(&name, "latency"))
            check_value(context, column->name,
                        scaled(context->instance.row->values[i], column->unit * milliseconds),
                        (double)context->limits->latency / MILLISECOND, "ms", advice);
    }
}

/* The paper multiplies blocks by the application's 64 KiB, but they are WAFL's. */
static void check_aggregate(const struct check_context *context)
{
    const double share = 1 / field(context, MEMBERS_FIELD).number;
    struct counter_value blocks = field(context, "user_read_blocks");

    value_merge(&blocks, field(context, "user_write_blocks"), COUNTER_RATE);
    check_value(context, "iops_per_disk", scaled(field(context, "total_transfers"), share),
                context->limits->disk_iops, "IOPS", ADD_DISKS);
    check_value(context, "throughput_per_disk", scaled(blocks, share * WAFL_BLOCK_SIZE / MEGABYTE),
                (double)context->limits->disk_throughput / MEGABYTE, "MB/s", ADD_DISKS);
    check_busy(context, "busy", ADD_DISKS);
}

static void check_lun(const struct check_context *context)
{
    check_value(context, "queue_full", field(context, "queue_full"), context->limits->queue_full,
                "/s", SPREAD_LUN);
    check_latencies(context, MOVE_LUN);
}

static void check_protocol(const struct check_context *context)
{
    check_latencies(context, CHECK_STORAGE);
}

/* A domain's metric is its sum over the processors, so a serial one is saturated at 100. */
static void check_domains(const struct check_context *context, const char *prefix, double factor)
{
    const struct value_table *table = context->instance.table;

    for (size_t i = 0; i < table->width; i++) {
        struct span domain = span_of(table->columns[i].name);
        if (span_strip_prefix(&domain, prefix) && !span_is_nocase(domain, "idle") &&
            !strlist_matches(&context->limits->parallel_domains, domain.data))
            check_value(context, table->columns[i].name,
                        scaled(context->instance.row->values[i], factor), context->limits->busy,
                        "%", RELIEVE_DOMAIN);
    }
}

static void check_node(const struct check_context *context)
{
    check_busy(context, "cpu_busy", RELIEVE_CPU);
    check_busy(context, "avg_processor_busy", RELIEVE_CPU);
    check_domains(context, "cpu_domain_busy_", 1);
}

static void check_processor(const struct check_context *context)
{
    check_busy(context, "processor_busy", RELIEVE_CPU);
}

static void check_all_processors(const struct check_context *context)
{
    check_domains(context, "domain_busy_", field(context, MEMBERS_FIELD).number);
}

static void check_namespace(const struct check_context *context)
{
    check_latencies(context, MOVE_NAMESPACE);
}

static void check_headroom(const struct check_context *context)
{
    struct headroom headroom;

    if (headroom_of(context->instance.table, context->instance.row, &headroom))
        check_value(context, "current_utilization", field(context, "current_utilization"),
                    headroom.optimal_utilization, "%", PAST_OPTIMUM);
}

static void check_capacity(const struct check_context *context)
{
    static const char *const SPACE_FIELDS[] = {"size_used_percent", "space_used_percent"};
    const double full = context->limits->full;
    struct counter_value offline = field(context, "new_status_code");

    offline.number = 1 - offline.number;
    check_value(context, OFFLINE_METRIC, offline, 0, "", BRING_ONLINE);
    for (size_t i = 0; i < COUNT_OF(SPACE_FIELDS); i++)
        check_value(context, SPACE_FIELDS[i], field(context, SPACE_FIELDS[i]), full, "%",
                    FREE_SPACE);
    check_value(context, "inode_used_percent", field(context, "inode_used_percent"), full, "%",
                ADD_INODES);
}

/* A measurement may have several tables, such as one for each version of NFS. */
static void check_tables(struct diagnosis *diagnosis, const struct ontap_limits *limits,
                         enum check_kind check, const char *measurement,
                         void (*check_row)(const struct check_context *context))
{
    for (size_t i = 0; i < diagnosis->table_count; i++) {
        const struct value_table *table = diagnosis->tables[i];
        if (strcmp(table->measurement, measurement) != 0)
            continue;
        for (size_t j = 0; j < table->count; j++)
            check_row(&(struct check_context){diagnosis, limits, check, {table, &table->rows[j]}});
    }
}

static bool has_domains(const struct value_table *nodes)
{
    for (size_t i = 0; nodes != NULL && i < nodes->width; i++)
        if (strstr(nodes->columns[i].name, "domain_busy_") != NULL)
            return true;
    return false;
}

/* 7-mode has domains for each processor only. */
static void sum_processors(struct diagnosis *diagnosis)
{
    const struct value_table *processors = find_table(diagnosis, "processor");
    struct strlist tags = {0};

    if (processors == NULL || has_domains(find_table(diagnosis, "node")))
        return;
    strlist_add(&tags, "node");
    diagnosis_add_table(diagnosis, derive_rollup(processors, "processors", &tags));
    strlist_free(&tags);
}

static void rank(struct diagnosis *diagnosis, struct ranked_queue queue)
{
    size_t place = diagnosis->queue_count;

    for (; place > 0 && diagnosis->queues[place - 1].length < queue.length; place--)
        if (place < RANKED_QUEUES)
            diagnosis->queues[place] = diagnosis->queues[place - 1];
    if (place < RANKED_QUEUES)
        diagnosis->queues[place] = queue;
    diagnosis->queue_count = MIN(diagnosis->queue_count + 1, RANKED_QUEUES);
}

static void rank_queues(struct diagnosis *diagnosis, const struct value_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct counter_value queue = table_value(table, &table->rows[i], QUEUE_FIELD);
        if (queue.kind == VALUE_KNOWN && queue.number > 0)
            rank(diagnosis, (struct ranked_queue){{table, &table->rows[i]}, queue.number});
    }
}

static double severity(const struct excess *finding)
{
    return finding->threshold > 0 ? finding->value / finding->threshold : 1 + finding->value;
}

static int compare_findings(const void *one, const void *other)
{
    const struct excess *left = one;
    const struct excess *right = other;

    if (left->check != right->check)
        return left->check < right->check ? -1 : 1;
    return (severity(left) < severity(right)) - (severity(left) > severity(right));
}

void diagnosis_make(struct diagnosis *diagnosis, const struct ontap_limits *limits)
{
    const bool has_svms = find_table(diagnosis, "svm_cifs") != NULL;

    for (size_t i = 0; i < diagnosis->table_count; i++)
        rank_queues(diagnosis, diagnosis->tables[i]);
    sum_processors(diagnosis);
    check_tables(diagnosis, limits, CHECK_AGGREGATES, "aggr_disk", check_aggregate);
    check_tables(diagnosis, limits, CHECK_AGGREGATES, "headroom_aggr", check_headroom);
    check_tables(diagnosis, limits, CHECK_LUNS, "lun", check_lun);
    check_tables(diagnosis, limits, CHECK_LUNS, "namespace", check_namespace);
    for (size_t i = 0; i < COUNT_OF(PROTOCOL_MEASUREMENTS); i++)
        check_tables(diagnosis, limits, CHECK_PROTOCOLS, PROTOCOL_MEASUREMENTS[i], check_protocol);
    check_tables(diagnosis, limits, CHECK_PROTOCOLS, has_svms ? "svm_cifs" : "node_cifs",
                 check_protocol);
    check_tables(diagnosis, limits, CHECK_CPU, "node", check_node);
    check_tables(diagnosis, limits, CHECK_CPU, "processor", check_processor);
    check_tables(diagnosis, limits, CHECK_CPU, "processors", check_all_processors);
    check_tables(diagnosis, limits, CHECK_CPU, "headroom_cpu", check_headroom);
    check_tables(diagnosis, limits, CHECK_CAPACITY, "volume", check_capacity);
    check_tables(diagnosis, limits, CHECK_CAPACITY, "aggr", check_capacity);
    check_tables(diagnosis, limits, CHECK_CAPACITY, "node", check_capacity);
    if (diagnosis->count > 0)
        qsort(diagnosis->findings, diagnosis->count, sizeof *diagnosis->findings, compare_findings);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->count; i++)
        free(diagnosis->findings[i].metric);
    for (size_t i = 0; i < diagnosis->table_count; i++)
        table_free(diagnosis->tables[i]);
    for (size_t i = 0; i < CHECK_COUNT; i++)
        strlist_free(&diagnosis->unread[i]);
    free(diagnosis->findings);
    free(diagnosis->tables);
    *diagnosis = (struct diagnosis){0};
}
