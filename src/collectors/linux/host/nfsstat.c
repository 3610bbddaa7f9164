/* nfsstat: each NFS mount, from mountstats, and the kernel's NFS server. */
#include "collectors/linux/host/mounts.h"
#include "collectors/linux/host/nfs_server.h"
#include "collectors/linux/linux.h"
#include "host/counter.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"role", "Either server or client"},
    {"version", "A server's is 2, 3 or 4, and none for all together. A client's is as mounted"},
    {"mountpoint", "Where a client has it mounted"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"ops", RATE(PER_SECOND), "Calls. On a server of version 4, a call is a whole COMPOUND"},
    {"reads", RATE(PER_SECOND), "Reads"},
    {"writes", RATE(PER_SECOND), "Writes"},
    {"read_bytes", RATE(BYTES_PER_SECOND), "Bytes read"},
    {"write_bytes", RATE(BYTES_PER_SECOND), "Bytes written"},
    {"errors", RATE(PER_SECOND),
     "A server's bad calls; a client's that failed, as for a missing file"},
    {"threads", HOW_MANY, "A server's threads; 0 while it is stopped"},
    {"latency", GAUGE(MILLISECONDS), "Mean time of a client's call, with its wait in the queue"},
    {"read_latency", GAUGE(MILLISECONDS), "The same for reads; 0 with none"},
    {"write_latency", GAUGE(MILLISECONDS), "The same for writes; 0 with none"},
    {"retransmits", RATE(PER_SECOND), "Calls that a client sent again"},
    {"timeouts", RATE(PER_SECOND), "A client's calls that timed out"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"nfsstat", "The kernel's NFS server, and each NFS mount",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

/* The columns of a row "OPERATION: ..." in mountstats. Linux 5.3 added the last. */
enum rpc_column {
    RPC_CALLS,
    RPC_TRANSMISSIONS,
    RPC_TIMEOUTS,
    RPC_BYTES_SENT,
    RPC_BYTES_RECEIVED,
    RPC_QUEUE_MS,
    RPC_ROUND_TRIP_MS,
    RPC_TOTAL_MS,
    RPC_ERRORS,
    RPC_COLUMN_COUNT,
};

/* The columns of its row "bytes:", as far as those that count what crossed the network. */
enum {
    BYTES_READ_FROM_SERVER = 4,
    BYTES_WRITTEN_TO_SERVER,
    BYTES_COLUMN_COUNT
};

enum client_counter {
    OPS,
    READS,
    WRITES,
    READ_BYTES,
    WRITE_BYTES,
    ERRORS,
    RETRANSMITS,
    TIMEOUTS,
    OPS_MS,
    READS_MS,
    WRITES_MS,
    CLIENT_COUNTER_COUNT,
};

/* The counters that are fields of their own. */
static const char *const CLIENT_FIELDS[OPS_MS] = {
    "ops", "reads", "writes", "read_bytes", "write_bytes", "errors", "retransmits", "timeouts",
};

/* What mountstats says about one mount. */
struct client_reading {
    char *mountpoint;
    struct span version;
    double age;
    double values[CLIENT_COUNTER_COUNT];
};

struct nfs_mount {
    struct instance_entry entry; /* named by its mount point */
    double age; /* in seconds. If it falls, this is a new mount in the same place */
    struct kernel_counter counters[CLIENT_COUNTER_COUNT];
};

struct nfsstat {
    struct kernel_reader reader;
    struct nfs_server *server;
    struct instance_table mounts;
};

/* Consumes one mount's lines. The first is not indented, and the others are indented or empty. */
static bool next_mount(struct span *lines, struct span *heading, struct span *body)
{
    if (!span_next(lines, '\n', heading))
        return false;
    const char *start = lines->data;
    for (struct span line; lines->length > 0 && strchr("\t \n", lines->data[0]) != NULL;)
        span_next(lines, '\n', &line);
    *body = span_between(start, lines->data);
    return true;
}

/* "device SOURCE mounted on MOUNTPOINT with fstype nfs4 statvers=1.1". NULL for another type. */
static char *parse_nfs_mountpoint(struct span heading)
{
    enum {
        MOUNTPOINT = 4,
        TYPE = 7,
        WORD_COUNT
    };
    struct span words[WORD_COUNT];

    for (size_t i = 0; i < WORD_COUNT; i++)
        if (!span_next(&heading, ' ', &words[i]))
            return NULL;
    if (!span_is(words[TYPE], "nfs") && !span_is(words[TYPE], "nfs4"))
        return NULL;
    return mounts_unescape(words[MOUNTPOINT]);
}

static struct span find_version(struct span options)
{
    for (struct span option; span_next(&options, ',', &option);)
        if (span_strip_prefix(&option, "vers="))
            return option;
    return span_of("");
}

static bool add_operation(struct span name, struct span row, double values[CLIENT_COUNTER_COUNT])
{
    double columns[RPC_COLUMN_COUNT];

    if (kernel_parse_numbers(&row, columns, RPC_COLUMN_COUNT) <= RPC_TOTAL_MS)
        return false;
    values[OPS] += columns[RPC_CALLS];
    values[OPS_MS] += columns[RPC_TOTAL_MS];
    values[RETRANSMITS] += MAX(columns[RPC_TRANSMISSIONS] - columns[RPC_CALLS], 0);
    values[TIMEOUTS] += columns[RPC_TIMEOUTS];
    values[ERRORS] += columns[RPC_ERRORS];
    if (span_is(name, "READ:") || span_is(name, "READ_PLUS:")) {
        values[READS] += columns[RPC_CALLS];
        values[READS_MS] += columns[RPC_TOTAL_MS];
    } else if (span_is(name, "WRITE:")) {
        values[WRITES] += columns[RPC_CALLS];
        values[WRITES_MS] += columns[RPC_TOTAL_MS];
    }
    return true;
}

/* False unless all is there, since a sum over only some of the operations would be wrong. */
static bool parse_client(struct span body, struct client_reading *reading)
{
    double bytes[BYTES_COLUMN_COUNT];
    bool has_bytes = false;
    bool in_operations = false;

    for (struct span line, name; span_next(&body, '\n', &line);) {
        if (!span_next_word(&line, &name)) {
            /* An empty line ends the table of operations. */
            if (in_operations)
                return has_bytes;
        } else if (in_operations) {
            if (!add_operation(name, line, reading->values))
                return false;
        } else if (span_is(name, "opts:")) {
            reading->version = find_version(span_trim(line));
        } else if (span_is(name, "age:")) {
            kernel_parse_numbers(&line, &reading->age, 1);
        } else if (span_is(name, "bytes:")) {
            has_bytes = kernel_parse_numbers(&line, bytes, COUNT_OF(bytes)) == COUNT_OF(bytes);
            reading->values[READ_BYTES] = bytes[BYTES_READ_FROM_SERVER];
            reading->values[WRITE_BYTES] = bytes[BYTES_WRITTEN_TO_SERVER];
        } else {
            in_operations = span_is(name, "per-op");
        }
    }
    return false;
}

/* Milliseconds for each operation; 0 with none, as in diskiostat. */
static double mean_latency(double milliseconds, double operations)
{
    return operations == 0 ? 0 : milliseconds / operations;
}

static void report_client(struct collector *collector, const struct client_reading *reading)
{
    struct nfsstat *state = collector->state;
    struct nfs_mount *mount = instance_table_get(&state->mounts, span_of(reading->mountpoint));
    double rates[CLIENT_COUNTER_COUNT];

    if (mount == NULL)
        return;
    if (reading->age < mount->age)
        memset(mount->counters, 0, sizeof mount->counters);
    mount->age = reading->age;
    for (size_t i = 0; i < CLIENT_COUNTER_COUNT; i++)
        rates[i] = counter_rate(&mount->counters[i], reading->values[i], collector->tick.mono);

    char *version = xstrndup(reading->version.data, reading->version.length);
    const struct tag tags[] = {
        {"role", "client"}, {"version", version}, {"mountpoint", reading->mountpoint}};
    point_begin_tagged(collector, "nfsstat", tags, COUNT_OF(tags));
    free(version);
    for (size_t i = 0; i < COUNT_OF(CLIENT_FIELDS); i++)
        point_rounded(collector, CLIENT_FIELDS[i], rates[i]);
    point_rounded(collector, "latency", mean_latency(rates[OPS_MS], rates[OPS]));
    point_rounded(collector, "read_latency", mean_latency(rates[READS_MS], rates[READS]));
    point_rounded(collector, "write_latency", mean_latency(rates[WRITES_MS], rates[WRITES]));
    point_end(collector);
}

/* mountstats lists every mount, which is slow with thousands, so it is not read for nothing. */
static bool may_have_nfs_mounts(struct kernel_reader *reader)
{
    struct span types;

    return !kernel_read_lines(reader, &types, "proc/filesystems") ||
           span_contains(types, "\tnfs\n") || span_contains(types, "\tnfs4\n");
}

/*
 * Mounts that share a superblock, as bind mounts do, show the same counters, so only the one that
 * the mount table selects is reported. Both files list the mounts in the same order.
 */
static bool is_selected(const struct collector *collector, const struct mounts *table,
                        size_t *position, const char *mountpoint)
{
    for (size_t i = *position; i < table->count; i++) {
        const struct mount *mount = &table->items[i];
        if (strncmp(mount->type, "nfs", strlen("nfs")) == 0 &&
            strcmp(mount->mountpoint, mountpoint) == 0) {
            *position = i + 1;
            return mount->selected;
        }
    }
    return collector_selects(collector, mountpoint);
}

static void report_clients(struct collector *collector, struct kernel_reader *reader)
{
    struct mounts table = {0};
    size_t position = 0;
    struct span lines;

    mounts_read(&table, collector, reader);
    kernel_read_lines(reader, &lines, "%s/mountstats", table.process);
    for (struct span heading, body; next_mount(&lines, &heading, &body);) {
        struct client_reading reading = {parse_nfs_mountpoint(heading), span_of("")};
        if (reading.mountpoint == NULL)
            continue;
        if (!parse_client(body, &reading))
            kernel_reject(reader, "has incomplete statistics for an NFS mount");
        else if (is_selected(collector, &table, &position, reading.mountpoint))
            report_client(collector, &reading);
        free(reading.mountpoint);
    }
    mounts_free(&table);
}

static bool open_nfsstat(struct collector *collector, struct error *error)
{
    struct nfsstat *state = collector->state;

    (void)error;
    state->server = nfs_server_new(collector, &state->reader);
    state->mounts.entry_size = sizeof(struct nfs_mount);
    return true;
}

static enum sample_result sample_nfsstat(struct collector *collector, struct error *error)
{
    struct nfsstat *state = collector->state;

    (void)error;
    kernel_reader_begin(&state->reader, collector->root, collector->status);
    nfs_server_report(state->server);
    instance_table_begin(&state->mounts, collector->tick.mono);
    if (may_have_nfs_mounts(&state->reader))
        report_clients(collector, &state->reader);
    instance_table_end(&state->mounts);
    kernel_reader_end(&state->reader);
    return SAMPLE_DONE;
}

static void close_nfsstat(struct collector *collector)
{
    struct nfsstat *state = collector->state;

    nfs_server_free(state->server);
    kernel_reader_free(&state->reader);
    instance_table_free(&state->mounts);
}

const struct collector_type NFSSTAT = {
    .name = "nfsstat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .interval = "10s",
    .exclude = "",
    .state_size = sizeof(struct nfsstat),
    .open = open_nfsstat,
    .sample = sample_nfsstat,
    .close = close_nfsstat,
};
