#include "collectors/ontap/report/summary.h"

#include "base/clock.h"

const struct protocol_info PROTOCOLS[] = {
    {"NFSv3", "svm_nfs", "v3", "ops", "latency"},
    {"NFSv4", "svm_nfs", "v4", "ops", "latency"},
    {"NFSv4.1", "svm_nfs", "v4.1", "ops", "latency"},
    {"NFSv4.2", "svm_nfs", "v4.2", "ops", "latency"},
    {"SMB", "svm_cifs", "", "ops", "latency"},
    {"iSCSI", "iscsi_lif", "", "cmd_transfered", "avg_latency"},
    {"FCP", "fcp_lif", "", "total_ops", "avg_latency"},
    {"NVMe/FC", "nvme_lif", "", "total_ops", "avg_latency"},
    {"NVMe/TCP", "nvmf_tcp_port", "", "total_ops", "avg_latency"},
    {"NVMe/RDMA", "nvmf_rdma_port", "", "total_ops", "avg_latency"},
    /* S3 has no counters for all operations together. */
    {"S3 GET", "ontaps3_svm", "", "get_object_rate", "get_object_latency"},
    {"S3 PUT", "ontaps3_svm", "", "put_object_rate", "put_object_latency"},
    {"S3 HEAD", "ontaps3_svm", "", "head_object_rate", "head_object_latency"},
    {"S3 DELETE", "ontaps3_svm", "", "delete_object_rate", "delete_object_latency"},
    {0},
};

/* A report has one interval only, so an instance whose value is withheld is just left out. */
void traffic_add(struct traffic *traffic, const struct protocol_info *protocol,
                 const struct value_table *table)
{
    const size_t latency_column = table_find_column(table, protocol->latency);

    if (strcmp(table->measurement, protocol->measurement) != 0)
        return;
    for (size_t i = 0; i < table->count; i++) {
        const struct table_row *row = &table->rows[i];
        const struct counter_value ops = table_value(table, row, protocol->ops);
        struct counter_value latency = table_value(table, row, protocol->latency);
        if (ops.kind != VALUE_KNOWN ||
            strcmp(table_label(table, row, "nfsv"), protocol->nfs_version) != 0)
            continue;
        value_merge(&traffic->ops, ops, COUNTER_RATE);
        if (latency.kind != VALUE_KNOWN)
            continue;
        latency.number *= table->columns[latency_column].unit * SECOND / MILLISECOND;
        value_merge(&traffic->latency, latency, COUNTER_AVERAGE);
    }
}

static double known_or_zero(struct counter_value value)
{
    return value.kind == VALUE_KNOWN ? value.number : 0;
}

/*
 * The optimal point is an average over ONTAP's own samples. An interval with no new sample gives 0,
 * and then the hourly moving average stands in.
 */
static double optimal_point(const struct value_table *table, const struct table_row *row,
                            const char *current, const char *hourly)
{
    const double value = known_or_zero(table_value(table, row, current));

    return value > 0 ? value : known_or_zero(table_value(table, row, hourly));
}

bool headroom_of(const struct value_table *table, const struct table_row *row,
                 struct headroom *headroom)
{
    const struct counter_value utilization = table_value(table, row, "current_utilization");
    const struct counter_value ops = table_value(table, row, "current_ops");

    *headroom = (struct headroom){
        .utilization = utilization.number,
        .optimal_utilization = optimal_point(table, row, "optimal_point_utilization",
                                             "ewma_hourly_optimal_point_utilization"),
        .ops = ops.number,
    };
    if (ops.kind == VALUE_KNOWN)
        headroom->optimal_ops =
            optimal_point(table, row, "optimal_point_ops", "ewma_hourly_optimal_point_ops");
    return utilization.kind == VALUE_KNOWN && headroom->optimal_utilization > 0;
}
