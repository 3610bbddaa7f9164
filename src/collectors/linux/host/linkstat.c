/* linkstat: the state of network interfaces and bonds, and the state and traffic of RDMA ports. */
#include "collectors/linux/linux.h"
#include "host/counter.h"
#include "host/kernel_reader.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"network", "The interface's name, or DEVICE/PORT as in mlx5_0/1"},
    {"bond", "The bond of which it is a member"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"up", FLAG,
     "1 if it can carry traffic. A member that its bond cannot use has 0",
     LOWER_IS_WORSE},
    {"speed", GAUGE(BITS_PER_SECOND),
     "Its speed, while it is up and if the driver knows", LOWER_IS_WORSE},
    {"mtu", BETWEEN(0, UINT32_MAX, BYTES), "The largest packet that an interface carries"},
    {"carrier_changes", RUNNING_TOTAL(NONE), "The times that its link went up or down"},
    {"members", HOW_MANY, "The members of a bond"},
    {"members_up", HOW_MANY, "Those that it can use", LOWER_IS_WORSE},
    {"rx_bytes", RATE(BYTES_PER_SECOND), "Bytes received by RDMA, which netstat does not see"},
    {"tx_bytes", RATE(BYTES_PER_SECOND), "Bytes sent by RDMA"},
    {"rx_packets", RATE(PER_SECOND), "Packets received by RDMA"},
    {"tx_packets", RATE(PER_SECOND), "Packets sent by RDMA"},
    {"errors", RATE(PER_SECOND), "Errors of an RDMA port, of all kinds"},
    {"link_downs", RUNNING_TOTAL(NONE), "The times that an RDMA port's link failed"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"linkstat", "The state of each interface, bond and RDMA port",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

#define INTERFACES "sys/class/net"
#define BOND_LIST "bonding_masters" /* a file among the interfaces */
#define RDMA_DEVICES "sys/class/infiniband"

#define MEGABIT 1e6
#define GIGABIT 1e9
#define RDMA_PORT_ACTIVE "4"

enum {
    RDMA_SOURCE_COUNT = 4
};

struct rdma_source {
    const char *counter;
    double unit;                /* port_*_data counts 4-byte words */
    const char *second_counter; /* NULL, or one to be added if the port has it */
};

/* InfiniBand's standard counters, and then those of Soft-RoCE, irdma, and bnxt_re and EFA. */
/* clang-format off */
static const struct {
    const char *field;
    struct rdma_source sources[RDMA_SOURCE_COUNT];
} RDMA_TRAFFIC[] = {
    {"rx_bytes", {{"counters/port_rcv_data", 4},
                  {"hw_counters/rcvd_bytes", 1},
                  {"hw_counters/ip4InOctets", 1, "hw_counters/ip6InOctets"},
                  {"hw_counters/rx_bytes", 1}}},
    {"tx_bytes", {{"counters/port_xmit_data", 4},
                  {"hw_counters/sent_bytes", 1},
                  {"hw_counters/ip4OutOctets", 1, "hw_counters/ip6OutOctets"},
                  {"hw_counters/tx_bytes", 1}}},
    {"rx_packets", {{"counters/port_rcv_packets", 1},
                    {"hw_counters/rcvd_pkts", 1},
                    {"hw_counters/ip4InPkts", 1, "hw_counters/ip6InPkts"},
                    {"hw_counters/rx_pkts", 1}}},
    {"tx_packets", {{"counters/port_xmit_packets", 1},
                    {"hw_counters/sent_pkts", 1},
                    {"hw_counters/ip4OutPkts", 1, "hw_counters/ip6OutPkts"},
                    {"hw_counters/tx_pkts", 1}}},
};
/* clang-format on */

/* The field `errors` is the sum of those that a port has. */
static const char *const RDMA_ERRORS[] = {
    "counters/symbol_error",
    "counters/port_rcv_errors",
    "counters/port_xmit_discards",
    "counters/link_error_recovery",
    "hw_counters/local_ack_timeout_err", /* mlx5 */
    "hw_counters/packet_seq_err",
    "hw_counters/out_of_buffer",
    "hw_counters/rcvd_seq_err", /* Soft-RoCE */
    "hw_counters/retry_exceeded_err",
    "hw_counters/send_err",
    "hw_counters/ip4InDiscards", /* irdma */
    "hw_counters/ip6InDiscards",
    "hw_counters/tcpInProtoErrors",
    "hw_counters/rx_roce_errors", /* bnxt_re */
    "hw_counters/rx_roce_discards",
    "hw_counters/seq_err_naks_rcvd",
};

struct rdma_port {
    struct instance_entry entry; /* named DEVICE/PORT, which no interface can be */
    struct kernel_counter traffic[COUNT_OF(RDMA_TRAFFIC)];
    struct kernel_counter errors[COUNT_OF(RDMA_ERRORS)];
};

struct linkstat {
    struct kernel_reader reader;
    struct instance_table rdma_ports;
};

/* 1 if a bond can use this member of it, 0 if not, and NAN if that is unknown. */
static double read_member_up(struct kernel_reader *reader, const char *bond, const char *name)
{
    struct span status;
    struct span mode;

    if (!kernel_read_text(reader, &status, INTERFACES "/%s/bonding_slave/mii_status", name))
        return NAN;
    if (status.length == 0) {
        kernel_reject(reader, "is empty");
        return NAN;
    }
    /* "going down" is a lost carrier within `downdelay`; "going back" is not in use yet. */
    if (!span_is(status, "up"))
        return 0;
    /* In other modes a backup stands by. In this one, the switch has not let it into the group. */
    return !kernel_read_text(reader, &status, INTERFACES "/%s/bonding_slave/state", name) ||
           !span_is(status, "backup") ||
           !kernel_read_text(reader, &mode, INTERFACES "/%s/bonding/mode", bond) ||
           !span_strip_prefix(&mode, "802.3ad");
}

static double read_up(struct kernel_reader *reader, const char *name)
{
    static const char *const DOWN_STATES[] = {"down", "lowerlayerdown", "dormant", "testing",
                                              "notpresent"};
    struct span state;

    if (!kernel_read_text(reader, &state, INTERFACES "/%s/operstate", name))
        return NAN;
    /* Tunnels and some drivers never set a state. They show "down" when they are switched off. */
    if (span_is(state, "up") || span_is(state, "unknown"))
        return 1;
    for (size_t i = 0; i < COUNT_OF(DOWN_STATES); i++)
        if (span_is(state, DOWN_STATES[i]))
            return 0;
    kernel_reject(reader, "holds an unknown state");
    return NAN;
}

/* An unknown speed is -1, which old kernels and drivers give in 32 or 16 unsigned bits. */
static double read_speed(struct kernel_reader *reader, const char *name)
{
    const double megabits = kernel_read_number(reader, INTERFACES "/%s/speed", name);

    return megabits > 0 && megabits < UINT32_MAX && megabits != UINT16_MAX ? megabits * MEGABIT
                                                                           : NAN;
}

/* Appends the members of a bond. False if the interface is not a bond. */
static bool list_members(struct kernel_reader *reader, const char *name, struct strlist *members)
{
    struct span text;
    const bool is_bond = kernel_read_text(reader, &text, INTERFACES "/%s/bonding/slaves", name);

    for (struct span member; span_next_word(&text, &member);)
        strlist_add_span(members, member);
    return is_bond;
}

static void add_bond_fields(struct collector *collector, struct kernel_reader *reader,
                            const char *bond, const struct strlist *members)
{
    double members_up = 0;

    for (size_t i = 0; i < members->count; i++)
        members_up += read_member_up(reader, bond, members->items[i]);
    point_unsigned(collector, "members", members->count);
    point_rounded(collector, "members_up", members_up);
}

static void report_interface(struct collector *collector, const char *name, const char *bond,
                             bool is_bond)
{
    struct linkstat *state = collector->state;
    struct kernel_reader *reader = &state->reader;
    const struct tag tags[] = {{"network", name}, {"bond", bond}};
    struct strlist members = {0};
    double up = read_up(reader, name);

    /* With ARP monitoring, a bond can give up on a member that still has a carrier. */
    if (bond != NULL && read_member_up(reader, bond, name) == 0)
        up = 0;
    point_begin_tagged(collector, "linkstat", tags, COUNT_OF(tags));
    point_rounded(collector, "up", up);
    if (up == 1)
        point_rounded(collector, "speed", read_speed(reader, name));
    point_rounded(collector, "mtu", kernel_read_number(reader, INTERFACES "/%s/mtu", name));
    point_rounded(collector, "carrier_changes",
                  kernel_read_number(reader, INTERFACES "/%s/carrier_changes", name));
    if (is_bond && list_members(reader, name, &members))
        add_bond_fields(collector, reader, name, &members);
    point_end(collector);
    strlist_free(&members);
}

/* Maps each member's name to its bond's, which is borrowed from `bonds`. */
static void map_members(struct kernel_reader *reader, const struct strlist *bonds,
                        struct map *bond_of)
{
    for (size_t i = 0; i < bonds->count; i++) {
        struct strlist members = {0};
        list_members(reader, bonds->items[i], &members);
        for (size_t j = 0; j < members.count; j++)
            if (map_get(bond_of, span_of(members.items[j])) == NULL)
                map_put(bond_of, span_of(members.items[j]), bonds->items[i]);
        strlist_free(&members);
    }
}

static void report_interfaces(struct collector *collector, struct kernel_reader *reader)
{
    struct strlist names = {0};
    struct strlist bonds = {0};
    struct map bond_of = {0};
    struct span text;

    kernel_list(reader, &names, INTERFACES);
    kernel_read_text(reader, &text, INTERFACES "/" BOND_LIST);
    for (struct span bond; span_next_word(&text, &bond);)
        strlist_add_span(&bonds, bond);
    map_members(reader, &bonds, &bond_of);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (strcmp(name, BOND_LIST) != 0 && collector_selects(collector, name))
            report_interface(collector, name, map_get(&bond_of, span_of(name)),
                             strlist_has(&bonds, name));
    }
    map_free(&bond_of, NULL);
    strlist_free(&bonds);
    strlist_free(&names);
}

/* The files hold "4: ACTIVE" and "100 Gb/sec (4X EDR)". */
static void add_rdma_state(struct collector *collector, struct kernel_reader *reader,
                           const char *directory)
{
    struct span text;
    struct span number;
    double gigabits = NAN;

    if (!kernel_read_text(reader, &text, "%s/state", directory))
        return;
    if (!span_next(&text, ':', &number) || text.length == 0) {
        kernel_reject(reader, "holds an unknown state");
        return;
    }
    const bool up = span_is(number, RDMA_PORT_ACTIVE);
    point_unsigned(collector, "up", up);
    if (!up || !kernel_read_text(reader, &text, "%s/rate", directory))
        return;
    if (kernel_parse_numbers(&text, &gigabits, 1) == 0 || !span_contains(text, "Gb/sec"))
        kernel_reject(reader, "does not hold a rate in Gb/sec");
    else
        point_rounded(collector, "speed", gigabits * GIGABIT);
}

/* A counter that the hardware lacks reads "N/A (no PMA)". */
static double read_rdma_counter(struct kernel_reader *reader, const char *directory,
                                const char *counter)
{
    struct span text;

    if (!kernel_read_text(reader, &text, "%s/%s", directory, counter) ||
        span_strip_prefix(&text, "N/A"))
        return NAN;
    const double value = kernel_parse_number(text);
    if (isnan(value))
        kernel_reject(reader, "does not hold a number");
    return value;
}

/* The sum of the counters of the first source that the port has. */
static double read_rdma_traffic(struct kernel_reader *reader, const char *directory,
                                const struct rdma_source sources[RDMA_SOURCE_COUNT])
{
    for (size_t i = 0; i < RDMA_SOURCE_COUNT; i++) {
        double value = read_rdma_counter(reader, directory, sources[i].counter);
        if (isnan(value))
            continue;
        if (sources[i].second_counter != NULL)
            value += fmax(read_rdma_counter(reader, directory, sources[i].second_counter), 0);
        return value * sources[i].unit;
    }
    return NAN;
}

static void add_rdma_counters(struct collector *collector, struct kernel_reader *reader,
                              struct rdma_port *port, const char *directory)
{
    const int64_t now = collector->tick.mono;
    double errors = NAN;

    for (size_t i = 0; i < COUNT_OF(RDMA_TRAFFIC); i++) {
        const double value = read_rdma_traffic(reader, directory, RDMA_TRAFFIC[i].sources);
        point_rounded(collector, RDMA_TRAFFIC[i].field,
                      counter_rate(&port->traffic[i], value, now));
    }
    for (size_t i = 0; i < COUNT_OF(RDMA_ERRORS); i++) {
        const double value = read_rdma_counter(reader, directory, RDMA_ERRORS[i]);
        const double rate = counter_rate(&port->errors[i], value, now);
        if (!isnan(rate))
            errors = isnan(errors) ? rate : errors + rate;
    }
    point_rounded(collector, "errors", errors);

    double link_downs = read_rdma_counter(reader, directory, "counters/link_downed");
    if (isnan(link_downs))
        link_downs = read_rdma_counter(reader, directory, "hw_counters/link_downed");
    point_rounded(collector, "link_downs", link_downs);
}

static void report_rdma_port(struct collector *collector, const char *device, const char *number)
{
    struct linkstat *state = collector->state;
    char *name = xformat("%s/%s", device, number);
    char *directory = xformat(RDMA_DEVICES "/%s/ports/%s", device, number);
    struct rdma_port *port = collector_selects(collector, name)
                                 ? instance_table_get(&state->rdma_ports, span_of(name))
                                 : NULL;

    if (port != NULL) {
        const struct tag network = {"network", name};
        if (!port->entry.known)
            point_key(collector, &port->entry.key, "linkstat", &network, 1);
        point_begin(collector, &port->entry.key);
        add_rdma_state(collector, &state->reader, directory);
        add_rdma_counters(collector, &state->reader, port, directory);
        point_end(collector);
    }
    free(directory);
    free(name);
}

static void report_rdma_ports(struct collector *collector, struct linkstat *state)
{
    struct strlist devices = {0};

    state->rdma_ports.entry_size = sizeof(struct rdma_port);
    instance_table_begin(&state->rdma_ports, collector->tick.mono);
    kernel_list(&state->reader, &devices, RDMA_DEVICES);
    for (size_t i = 0; i < devices.count; i++) {
        struct strlist ports = {0};
        kernel_list(&state->reader, &ports, RDMA_DEVICES "/%s/ports", devices.items[i]);
        for (size_t j = 0; j < ports.count; j++)
            report_rdma_port(collector, devices.items[i], ports.items[j]);
        strlist_free(&ports);
    }
    instance_table_end(&state->rdma_ports);
    strlist_free(&devices);
}

static enum sample_result sample_linkstat(struct collector *collector, struct error *error)
{
    struct linkstat *state = collector->state;

    (void)error;
    kernel_reader_begin(&state->reader, collector->root, collector->status);
    report_interfaces(collector, &state->reader);
    report_rdma_ports(collector, state);
    kernel_reader_end(&state->reader);
    return SAMPLE_DONE;
}

static void close_linkstat(struct collector *collector)
{
    struct linkstat *state = collector->state;

    kernel_reader_free(&state->reader);
    instance_table_free(&state->rdma_ports);
}

const struct collector_type LINKSTAT = {
    .name = "linkstat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .interval = "10s",
    .exclude = "lo veth* tap*",
    .state_size = sizeof(struct linkstat),
    .sample = sample_linkstat,
    .close = close_linkstat,
};
