/* The four checks are those of NetApp's paper "Performance Measurement using Open Interfaces". */
#include "collectors/ontap/report/diagnosis.h"

#include "collectors/ontap/poll/derived_tables.h"

#define WAFL_BLOCK_SIZE (4 * KIB)
#define MEGABYTE 1e6

#define ADD_DISKS "Add disks to the aggregate, or move busy volumes to another."
#define SPREAD_LUN "The LUN is busy: add LUNs and spread the I/O over them."
#define MOVE_LUN                                                                                \
    "The LUN is slow: move it to a volume on faster disks. If the host sees much more latency " \
    "than this, raise the queue depth of its SCSI or FC driver."
#define BLAME_STORAGE                                                                         \
    "The delay is in the storage system, not the network: see the findings on its disks and " \
    "CPU, and the longest queues."
#define RELIEVE_CPU "The CPU is a bottleneck: move load to another node, or use a faster one."
#define RELIEVE_DOMAIN                                                                        \
    "This domain runs on one processor at a time, so idle ones cannot help it: move work of " \
    "its kind to another node or another hour."

const struct check_info CHECKS[CHECK_COUNT] = {
    {"aggregates", "Aggregates short of disks"},
    {"luns", "Busy or slow LUNs"},
    {"protocols", "NFS and CIFS latency"},
    {"cpu", "CPU and domain bottlenecks"},
};

const char *const DIAGNOSED_OBJECTS[] = {"volume",    "aggregate", "disk",        "lun",
                                         "svm_nfs",   "svm_cifs",  "node_cifs",   "node",
                                         "processor", "qos",       "ontaps3_svm", NULL};

/* One line being judged. */
struct hearing {
    struct diagnosis *diagnosis;
    const struct ontap_limits *limits;
    enum check_kind check;
    struct suspect suspect;
};

void diagnosis_add_table(struct diagnosis *diagnosis, struct value_table *sheet)
{
    diagnosis->sheets = xgrow(diagnosis->sheets, diagnosis->table_count, &diagnosis->table_capacity,
                              sizeof(struct value_table *));
    diagnosis->sheets[diagnosis->table_count++] = sheet;
}

static const struct value_table *find_sheet(const struct diagnosis *diagnosis,
                                            const char *measurement)
{
    for (size_t i = 0; i < diagnosis->table_count; i++)
        if (strcmp(diagnosis->sheets[i]->measurement, measurement) == 0)
            return diagnosis->sheets[i];
    return NULL;
}

static struct counter_value field(const struct hearing *hearing, const char *name)
{
    return table_value(hearing->suspect.sheet, hearing->suspect.line, name);
}

static struct counter_value scaled(struct counter_value value, double factor)
{
    value.number *= factor;
    return value;
}

static void judge(const struct hearing *hearing, const char *figure, struct counter_value value,
                  double threshold, const char *unit, const char *advice)
{
    struct diagnosis *diagnosis = hearing->diagnosis;

    if (value.kind != VALUE_KNOWN)
        return;
    diagnosis->checked[hearing->check] = true;
    if (value.number <= threshold)
        return;
    diagnosis->findings = xgrow(diagnosis->findings, diagnosis->count, &diagnosis->capacity,
                                sizeof *diagnosis->findings);
    diagnosis->findings[diagnosis->count++] = (struct finding){
        hearing->check, hearing->suspect, xstrdup(figure), value.number, threshold, unit, advice};
}

static void judge_busy(const struct hearing *hearing, const char *name, const char *advice)
{
    judge(hearing, name, field(hearing, name), hearing->limits->busy, "%", advice);
}

static void judge_latencies(const struct hearing *hearing, const char *advice)
{
    const struct value_table *sheet = hearing->suspect.sheet;
    const double milliseconds = (double)SECOND / MILLISECOND;

    for (size_t i = 0; i < sheet->width; i++) {
        const struct table_column *heading = &sheet->headings[i];
        struct span name = span_of(heading->name);
        if (heading->type == COUNTER_AVERAGE && span_strip_suffix(&name, "latency"))
            judge(hearing, heading->name,
                  scaled(hearing->suspect.line->values[i], heading->unit * milliseconds),
                  (double)hearing->limits->latency / MILLISECOND, "ms", advice);
    }
}

/* The paper multiplies blocks by the application's 64 KiB, but they are WAFL's. */
static void judge_aggregate(const struct hearing *hearing)
{
    const double share = 1 / field(hearing, MEMBERS_FIELD).number;
    struct counter_value blocks = field(hearing, "user_read_blocks");

    value_merge(&blocks, field(hearing, "user_write_blocks"), COUNTER_RATE);
    judge(hearing, "iops_per_disk", scaled(field(hearing, "total_transfers"), share),
          hearing->limits->disk_iops, "IOPS", ADD_DISKS);
    judge(hearing, "throughput_per_disk", scaled(blocks, share * WAFL_BLOCK_SIZE / MEGABYTE),
          (double)hearing->limits->disk_throughput / MEGABYTE, "MB/s", ADD_DISKS);
    judge_busy(hearing, "busy", ADD_DISKS);
}

static void judge_lun(const struct hearing *hearing)
{
    judge(hearing, "queue_full", field(hearing, "queue_full"), hearing->limits->queue_full, "/s",
          SPREAD_LUN);
    judge_latencies(hearing, MOVE_LUN);
}

static void judge_protocol(const struct hearing *hearing)
{
    judge_latencies(hearing, BLAME_STORAGE);
}

/* A domain's figure is its sum over the processors, so a serial one is saturated at 100. */
static void judge_domains(const struct hearing *hearing, const char *prefix, double factor)
{
    const struct value_table *sheet = hearing->suspect.sheet;

    for (size_t i = 0; i < sheet->width; i++) {
        struct span domain = span_of(sheet->headings[i].name);
        if (span_strip_prefix(&domain, prefix) && !span_is_nocase(domain, "idle") &&
            !strlist_matches(&hearing->limits->parallel_domains, domain.data))
            judge(hearing, sheet->headings[i].name,
                  scaled(hearing->suspect.line->values[i], factor), hearing->limits->busy, "%",
                  RELIEVE_DOMAIN);
    }
}

static void judge_node(const struct hearing *hearing)
{
    judge_busy(hearing, "cpu_busy", RELIEVE_CPU);
    judge_busy(hearing, "avg_processor_busy", RELIEVE_CPU);
    judge_domains(hearing, "cpu_domain_busy_", 1);
}

static void judge_processor(const struct hearing *hearing)
{
    judge_busy(hearing, "processor_busy", RELIEVE_CPU);
}

static void judge_all_processors(const struct hearing *hearing)
{
    judge_domains(hearing, "domain_busy_", field(hearing, MEMBERS_FIELD).number);
}

static void hear(struct diagnosis *diagnosis, const struct ontap_limits *limits,
                 enum check_kind check, const char *measurement,
                 void (*judge_line)(const struct hearing *hearing))
{
    const struct value_table *sheet = find_sheet(diagnosis, measurement);

    for (size_t i = 0; sheet != NULL && i < sheet->count; i++)
        judge_line(&(struct hearing){diagnosis, limits, check, {sheet, &sheet->lines[i]}});
}

static bool has_domains(const struct value_table *nodes)
{
    for (size_t i = 0; nodes != NULL && i < nodes->width; i++)
        if (strstr(nodes->headings[i].name, "domain_busy_") != NULL)
            return true;
    return false;
}

/* 7-mode has domains for each processor only. */
static void sum_processors(struct diagnosis *diagnosis)
{
    const struct value_table *processors = find_sheet(diagnosis, "processor");
    struct strlist tags = {0};

    if (processors == NULL || has_domains(find_sheet(diagnosis, "node")))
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

static void rank_queues(struct diagnosis *diagnosis, const struct value_table *sheet)
{
    for (size_t i = 0; i < sheet->count; i++) {
        const struct counter_value queue = table_value(sheet, &sheet->lines[i], QUEUE_FIELD);
        if (queue.kind == VALUE_KNOWN && queue.number > 0)
            rank(diagnosis, (struct ranked_queue){{sheet, &sheet->lines[i]}, queue.number});
    }
}

static double severity(const struct finding *finding)
{
    return finding->threshold > 0 ? finding->value / finding->threshold : 1 + finding->value;
}

static int compare_findings(const void *one, const void *other)
{
    const struct finding *left = one;
    const struct finding *right = other;

    if (left->check != right->check)
        return left->check < right->check ? -1 : 1;
    return (severity(left) < severity(right)) - (severity(left) > severity(right));
}

void diagnosis_make(struct diagnosis *diagnosis, const struct ontap_limits *limits)
{
    const bool has_svms = find_sheet(diagnosis, "svm_cifs") != NULL;

    for (size_t i = 0; i < diagnosis->table_count; i++)
        rank_queues(diagnosis, diagnosis->sheets[i]);
    sum_processors(diagnosis);
    hear(diagnosis, limits, CHECK_AGGREGATES, "aggr_disk", judge_aggregate);
    hear(diagnosis, limits, CHECK_LUNS, "lun", judge_lun);
    hear(diagnosis, limits, CHECK_PROTOCOLS, "svm_nfs", judge_protocol);
    hear(diagnosis, limits, CHECK_PROTOCOLS, has_svms ? "svm_cifs" : "node_cifs", judge_protocol);
    hear(diagnosis, limits, CHECK_CPU, "node", judge_node);
    hear(diagnosis, limits, CHECK_CPU, "processor", judge_processor);
    hear(diagnosis, limits, CHECK_CPU, "processors", judge_all_processors);
    if (diagnosis->count > 0)
        qsort(diagnosis->findings, diagnosis->count, sizeof *diagnosis->findings, compare_findings);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->count; i++)
        free(diagnosis->findings[i].figure);
    for (size_t i = 0; i < diagnosis->table_count; i++)
        table_free(diagnosis->sheets[i]);
    free(diagnosis->findings);
    free(diagnosis->sheets);
    *diagnosis = (struct diagnosis){0};
}
