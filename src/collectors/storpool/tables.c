#include "collectors/storpool/tables.h"

#include "collectors/json/selector.h"

/* The names are those that StorPool publishes, odd spellings included. */

/* clang-format off */
static const char *const DISK_TAGS[] = {
    "id", "isWbc", "model", "noFlush", "noFua", "noTrim", "serial", "serverId", "ssd", NULL,
};
static const char *const DISK_FIELDS[] = {
    "agAllocated", "agCount", "agFree", "agFreeNotTrimmed", "agFreeing", "agFull", "agMaxSizeFull",
    "agMaxSizePartial", "agPartial", "aggregateScore.entries", "aggregateScore.space",
    "aggregateScore.total", "entriesAllocated", "entriesCount", "entriesFree", "lastScrubCompleted",
    "objectsAllocated", "objectsCount", "objectsFree", "objectsOnDiskSize", "scrubbedBytes",
    "scrubbingBW", "scrubbingFinishAfter", "scrubbingStartedBefore", "sectorsCount",
    "totalErrorsDetected", NULL,
};

static const char *const TASK_TAGS[] = {
    "diskId", "transactionId", NULL,
};
static const char *const TASK_FIELDS[] = {
    "allObjects", "completedObjects", "dispatchedObjects", "unresolvedObjects", NULL,
};

static const char *const TEMPLATE_TAGS[] = {
    "placeAll", "placeHead", "placeTail", "templatename=name", NULL,
};
static const char *const TEMPLATE_FIELDS[] = {
    "availablePlaceAll", "availablePlaceHead", "availablePlaceTail", "capacity=stored.capacity",
    "capacityPlaceAll", "capacityPlaceHead", "capacityPlaceTail", "free=stored.free",
    "objectsCount", "onDiskSize", "removingSnapshotsCount", "size", "snapshotsCount", "storedSize",
    "stored.internal.u1", "stored_internal_u1_placeAll=stored.placeAll.internal.u1",
    "stored_internal_u1_placeHead=stored.placeHead.internal.u1",
    "stored_internal_u1_placeTail=stored.placeTail.internal.u1", "stored.internal.u2",
    "stored_internal_u2_placeAll=stored.placeAll.internal.u2",
    "stored_internal_u2_placeHead=stored.placeHead.internal.u2",
    "stored_internal_u2_placeTail=stored.placeTail.internal.u2", "stored.internal.u3",
    "stored_internal_u3_placeAll=stored.placeAll.internal.u3",
    "stored_internal_u3_placeHead=stored.placeHead.internal.u3",
    "stored_internal_u3_placeTail=stored.placeTail.internal.u3", "totalSize", "volumesCount", NULL,
};

static const char *const ISCSISESSION_TAGS[] = {
    "ISID", "connectionId", "controllerId", "hwPort=tcp.hwPort", "initiator",
    "initiatorIP=tcp.initiatorIP", "initiatorId", "initiatorPort=tcp.initiatorPort",
    "localMSS=tcp.localMSS", "portalIP=tcp.portalIP", "portalPort=tcp.portalPort", "status",
    "target", "targetId", "timeCreated", NULL,
};
static const char *const ISCSISESSION_FIELDS[] = {
    "dataHoles=tcp.stats.dataHoles", "discardedBytes=tcp.stats.discardedBytes",
    "discardedPackets=tcp.stats.discardedPackets", "newBytesIn=tcp.stats.newBytesIn",
    "newBytesOut=tcp.stats.newBytesOut", "newPacketsIn=tcp.stats.newPacketsIn",
    "newPacketsOut=tcp.stats.newPacketsOut", "retransmitsAcks=tcp.stats.retransmitsAcks",
    "retransmitsAcks2=tcp.stats.retransmitsAcks2",
    "retransmitsTimeout=tcp.stats.retransmitsTimeout",
    "retransmittedBytes=tcp.stats.retransmittedBytes",
    "retransmittedPackets=tcp.stats.retransmittedPackets", "stats.dataIn", "stats.dataOut",
    "stats.login", "stats.loginRsp", "stats.logout", "stats.logoutRsp", "stats.nopIn",
    "stats.nopOut", "stats.r2t", "stats.reject", "stats.scsi", "stats.scsiRsp", "stats.snack",
    "stats.task", "stats.taskRsp", "stats.text", "stats.textRsp", "tasks.aborted", "tasks.dataOut",
    "tasks.dataResp", "tasks.inFreeList", "tasks.processing", "tasks.queued", "tcp.remoteMSS",
    "tcp.remoteWindowSize", "tcp.wscale", "totalBytesIn=tcp.stats.totalBytesIn",
    "totalBytesOut=tcp.stats.totalBytesOut", "totalPacketsIn=tcp.stats.totalPacketsIn",
    "totalPacketsOut=tcp.stats.totalPacketsOut", NULL,
};

static const char *const BRIDGESTATUS_TAGS[] = {
    "clusterId", "connectionState", "ip", "lastErrno", "lastError", "protocolVersion", NULL,
};
static const char *const BRIDGESTATUS_FIELDS[] = {
    "countersSinceConnect.bytesRecv", "countersSinceConnect.bytesSent",
    "countersSinceStart.bytesRecv", "countersSinceStart.bytesSent", "tcpInfo.tcpi_advmss",
    "tcpInfo.tcpi_ato", "tcpInfo.tcpi_backoff", "tcpInfo.tcpi_ca_state", "tcpInfo.tcpi_fackets",
    "tcpInfo.tcpi_last_ack_recv", "tcpInfo.tcpi_last_ack_sent", "tcpInfo.tcpi_last_data_recv",
    "tcpInfo.tcpi_last_data_sent", "tcpInfo.tcpi_lost", "tcpInfo.tcpi_options", "tcpInfo.tcpi_pmtu",
    "tcpInfo.tcpi_probes", "tcpInfo.tcpi_rcv_mss", "tcpInfo.tcpi_rcv_rtt", "tcpInfo.tcpi_rcv_space",
    "tcpInfo.tcpi_rcv_ssthresh", "tcpInfo.tcpi_rcv_wscale", "tcpInfo.tcpi_reordering",
    "tcpInfo.tcpi_retrans", "tcpInfo.tcpi_retransmits", "tcpInfo.tcpi_rto", "tcpInfo.tcpi_rtt",
    "tcpInfo.tcpi_rttvar", "tcpInfo.tcpi_sacked", "tcpInfo.tcpi_snd_cwnd", "tcpInfo.tcpi_snd_mss",
    "tcpInfo.tcpi_snd_ssthresh", "tcpInfo.tcpi_snd_wscale", "tcpInfo.tcpi_state",
    "tcpInfo.tcpi_total_retrans", "tcpInfo.tcpi_unacked", NULL,
};

static const char *const DISKSTAT_TAGS[] = {
    "disk", NULL,
};
static const char *const DISKSTAT_FIELDS[] = {
    "aggregation_completion_time", "aggregations", "disk_initiated_read_bytes",
    "disk_initiated_reads", "disk_read_operations_completion_time", "disk_reads_completion_time",
    "disk_trims_bytes", "disk_trims_count", "disk_write_operations_completion_time",
    "disk_writes_completion_time", "entry_group_switches", "max_disk_writes_completion_time",
    "max_outstanding_read_requests", "max_outstanding_write_requests", "max_transfer_time",
    "metadata_completion_time", "pct_utilization_aggregation", "pct_utilization_metadata",
    "pct_utilization_reads", "pct_utilization_server_reads", "pct_utilization_sys",
    "pct_utilization_total", "pct_utilization_total2", "pct_utilization_unknwon",
    "pct_utilization_user", "pct_utilization_writes", "queued_read_requests",
    "queued_write_requests", "read_balance_forward_double_dispatch",
    "read_balance_forward_double_dispatch_pct", "read_balance_forward_rcvd",
    "read_balance_forwards_sent", "read_bytes", "reads", "reads_completion_time",
    "server_read_bytes", "server_reads", "transfer_average_time", "trims", "write_bytes", "writes",
    "writes_completion_time", NULL,
};

static const char *const SERVICESTAT_TAGS[] = {
    "service", NULL,
};
static const char *const SERVICESTAT_FIELDS[] = {
    "data_transfers", "data_transfers_failed", "loops_per_second", "slept_for_usecs", NULL,
};

static const char *const NETSTAT_TAGS[] = {
    "network", "service", NULL,
};
static const char *const NETSTAT_FIELDS[] = {
    "getNotSpace", "rxBytes", "rxChecksumError", "rxDataChecksumErrors", "rxDataHoles",
    "rxDataPackets", "rxHwChecksumError", "rxNotForUs", "rxPackets", "rxShort", "txBytes",
    "txBytesLocal", "txDropNoBuf", "txGetPackets", "txPackets", "txPacketsLocal", "txPingPackets",
    NULL,
};

#define OF_CLUSTER(name, rows, lists) name, true, rows, lists##_TAGS, lists##_FIELDS
#define OF_NODE(name, lists) name, false, NULL, lists##_TAGS, lists##_FIELDS

const struct storpool_table STORPOOL_TABLES[TABLE_COUNT] = {
    [TABLE_DISK] = {{OF_CLUSTER("disk", "data.*", DISK), .up = {"generationLeft", "-1"}},
                    "DisksList", "disks are down"},
    [TABLE_TASK] = {{OF_CLUSTER("task", "data", TASK)}, "TasksList"},
    [TABLE_TEMPLATE] = {{OF_CLUSTER("template", "data", TEMPLATE)}, "VolumeTemplatesStatus"},
    [TABLE_ISCSISESSION] = {{OF_CLUSTER("iscsisession", "data.sessions", ISCSISESSION),
                             .up = {"status", "ok"}},
                            "iSCSISessionsInfo", "sessions timed out or have no counters"},
    /* What holds the bridges is not published. This path finds them in a list or by their keys. */
    [TABLE_BRIDGESTATUS] = {{OF_CLUSTER("bridgestatus", "data.*", BRIDGESTATUS)}, NULL,
                            "bridges have no counters"},
    [TABLE_DISKSTAT] = {{OF_NODE("diskstat", DISKSTAT)}},
    [TABLE_SERVICESTAT] = {{OF_NODE("servicestat", SERVICESTAT)}},
    [TABLE_NETSTAT] = {{OF_NODE("netstat", NETSTAT)}},
};

/* StorPool publishes neither units nor ranges. These are the units that the names make plain. */
static const struct quantity_rule QUANTITIES[] = {
    {"objectsOnDiskSize scrubbedBytes available* capacity* free onDiskSize size storedSize "
     "totalSize", UNBOUNDED(GAUGE, BYTES)},
    {"totalBytes* newBytes* discardedBytes retransmittedBytes countersSince*",
     UNBOUNDED(COUNT, BYTES)},
    {"totalErrorsDetected *Packets?* discardedPackets retransmit* dataHoles stats_*",
     UNBOUNDED(COUNT, NONE)},
    {"pct_*", UNBOUNDED(GAUGE, PERCENT)},
    {NULL, UNBOUNDED(GAUGE, NONE)},
};

/* The adapter is asked to give these per second, as the kernel's rows are. */
static const struct quantity_rule NETSTAT_QUANTITIES[] = {
    {"?xBytes*", UNBOUNDED(RATE, BYTES_PER_SECOND)},
    {NULL, UNBOUNDED(RATE, PER_SECOND)},
};
/* clang-format on */

void storpool_table_describe(enum table_id id, struct catalogue *catalogue)
{
    const struct storpool_table *table = &STORPOOL_TABLES[id];
    const char *help =
        catalogue_keep(catalogue, xformat("From StorPool's %s",
                                          table->call != NULL ? table->call : "own programs"));
    struct catalogue_entry *entry = mapping_describe(&table->mapping, help, catalogue);

    for (const char *const *item = table->mapping.fields; *item != NULL; item++) {
        const struct selector selector = selector_parse(*item);
        struct buf text = {0};
        selector_add_tag_name(&text, selector);
        const char *name = catalogue_keep(catalogue, buf_release(&text));
        catalogue_add_field(
            entry,
            (struct field_info){
                name, quantity_by_name(id == TABLE_NETSTAT ? NETSTAT_QUANTITIES : QUANTITIES, name),
                catalogue_keep(catalogue, xformat("The member %s", selector.path))});
    }
    if (table->mapping.up.path != NULL)
        catalogue_add_field(entry,
                            (struct field_info){"up", FLAG, "0 if it is down", LOWER_IS_WORSE});
}
