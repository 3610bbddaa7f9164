/* The checks of `report`, on generated histories of half an hour. */
#include "unit.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/codec/json_read.h"
#include "collectors/registry.h"
#include "report/report.h"

#define START INT64_C(1800000000)

enum {
    LENGTH = 1800, /* seconds */
    FAULT_AT = 1200,
    HEALTHY_NODES = 300,
};

static struct buf lines;

PRINTF_LIKE(3, 4) static void add(const char *key, int second, const char *fields, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, fields);
    assert_in_range(vsnprintf(text, sizeof text, fields, arguments), 1, sizeof text - 1);
    va_end(arguments);
    buf_format(&lines, "%s,hostname=n1 %s %" PRId64 "\n", key, text, (START + second) * SECOND);
}

/* Reports on the lines, and frees them. */
static json_t *report(void)
{
    struct node_history history = {0};
    struct span rest = buf_span(&lines);
    struct line line;

    struct node node = {.prefix = ""};
    struct collector_specs specs = {xcalloc(64, sizeof(struct collector_spec *))};

    for (const struct collector_type *const *type = COLLECTOR_TYPES; *type != NULL; type++)
        if (!(*type)->many)
            specs.items[specs.count++] = collector_spec_new(*type, NULL, &node);
    metrics_find_summaries(&specs, history.summaries);
    while (specs.count > 0)
        collector_spec_free(specs.items[--specs.count]);
    free(specs.items);
    while (line_next_spooled(&rest, &line))
        node_history_scan(&history, &line);
    if (node_history_begin(&history, "n1")) {
        for (rest = buf_span(&lines); line_next_spooled(&rest, &line);)
            node_history_add(&history, &line);
        node_history_finish(&history);
    }
    json_t *document = report_make(&history);
    node_history_free(&history);
    buf_free(&lines);
    return document;
}

/* The findings, each as "CHECK SUBJECT SEVERITY: TEXT" and a line end, must start with `expected`.
 */
static void expect(const char *expected, size_t count)
{
    json_t *document = report();
    const json_t *findings = json_object_get(document, "findings");
    struct buf found = {0};

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        buf_format(&found, "%s %s %s: %s\n", json_get_text(finding, "check"),
                   json_get_text(finding, "subject"), json_get_text(finding, "severity"),
                   json_get_text(finding, "text"));
    }
    if (json_array_size(findings) != count ||
        strncmp(buf_text(&found), expected, strlen(expected)) != 0)
        assert_string_equal(buf_text(&found), xformat("%zu, from: %s", count, expected));
    buf_free(&found);
    json_decref(document);
}

/* Rules */

/* A series has `usual` fields, and from FAULT_AT on, `faulty` ones or a `near_miss`. */
static const struct rule_case {
    const char *finding;
    const char *key;
    const char *usual;
    const char *faulty;
    const char *near_miss;
} RULE_CASES[] = {
    // clang-format off
    {"unresponsive sda critical", "drivestat,device=sda", "online=1", "online=0", "online=1"},
    {"unresponsive sda critical: requests are hung: 7 in flight", "diskiostat,device=sda",
     "reads=0,writes=0,in_flight=0", "reads=0,writes=0,in_flight=7", "reads=0,writes=0,discards=1,in_flight=7"},
    {"unresponsive v critical", "iostat,volume=v",
     "reads=9,writes=0,in_flight=1", "reads=0,writes=0,in_flight=1", "reads=1,writes=0,in_flight=90"},
    {"unresponsive /a b critical", "fsstat,mountpoint=/a\\ b", "unresponsive=0", "unresponsive=1", "unresponsive=0"},
    {"unresponsive p critical", "dmstat,volume=p", "unresponsive=0", "unresponsive=1", "unresponsive=0"},
    {"unresponsive sda warning", "drivestat,device=sda", "unresponsive=0", "unresponsive=1", "unresponsive=0"},
    {"unresponsive sda warning", "smartstat,device=sda", "unresponsive=0", "unresponsive=1", "standby=1"},
    {"delivery c warning", "statspool,child=c", "spool_stalled_seconds=3", "spool_stalled_seconds=30", "spool_stalled_seconds=3"},
    {"redundancy md0 critical", "mdstat,device=md0", "active=1", "active=0", "active=1"},
    {"redundancy md0 critical", "mdstat,device=md0", "degraded=0", "degraded=1", "degraded=0,sync_percent=5"},
    {"redundancy r critical", "dmstat,volume=r", "degraded=0", "degraded=1", "degraded=0"},
    {"redundancy tank critical", "zfsstat,pool=tank", "state=0", "state=1", "state=0"},
    {"redundancy m critical: the multipath device has lost 3", "dmstat,volume=m",
     "paths=4,paths_up=4", "paths=4,paths_up=1", "paths=1,paths_up=1"},
    {"redundancy sda warning", "drivestat,device=sda", "paths=2,paths_up=2", "paths=2,paths_up=1", "paths=1,paths_up=1"},
    {"redundancy b warning", "linkstat,network=b", "members=2,members_up=2", "members=2,members_up=1", "members=3,members_up=3"},
    {"smart sda critical", "smartstat,device=sda", "healthy=1", "healthy=0", "standby=1"},
    {"smart sda warning: wear has used 90%", "smartstat,device=sda", "wear_percent=89", "wear_percent=90", "wear_percent=89.9"},
    {"errors sda critical: media errors rose by 2", "smartstat,device=sda", "media_errors=9", "media_errors=11", "media_errors=9"},
    {"errors sda warning", "smartstat,device=sda", "pending_sectors=8", "pending_sectors=9", "pending_sectors=0"},
    {"errors sda warning", "smartstat,device=sda", "reallocated_sectors=8", "reallocated_sectors=9", "reallocated_sectors=8"},
    {"errors sda warning", "smartstat,device=sda", "crc_errors=8", "crc_errors=9", "crc_errors=8"},
    {"errors sda warning", "drivestat,device=sda", "io_errors=20", "io_errors=25", "io_errors=24"},
    {"errors sda warning", "drivestat,device=sda", "io_timeouts=3", "io_timeouts=4", "io_timeouts=0"},
    {"errors / critical", "fsstat,mountpoint=/", "errors=1", "errors=2", "errors=1"},
    {"errors / critical", "fsstat,mountpoint=/", "read_only=0", "read_only=1", "read_only=0"},
    {"errors n1 critical", "hoststat", "memory_errors_uncorrected=0", "memory_errors_uncorrected=1", "memory_errors_corrected=1"},
    {"capacity p critical", "dmstat,volume=p", "failed=0", "failed=1", "failed=0"},
    {"capacity / warning: the file system is 90.0% full\n", "fsstat,mountpoint=/", "used_percent=10", "used_percent=90", "used_percent=89"},
    {"capacity / critical", "fsstat,mountpoint=/", "used_percent=100,read_only=1", "used_percent=100,read_only=0", "used_percent=100,read_only=1"},
    {"capacity / critical: the file system's inode", "fsstat,mountpoint=/",
     "inodes_total=100,inodes_used=1", "inodes_total=100,inodes_used=99", "inodes_total=0,inodes_used=0"},
    {"capacity p warning", "dmstat,volume=p", "data_percent=5", "data_percent=91", "data_percent=89"},
    {"capacity p warning", "dmstat,volume=p", "metadata_percent=5", "metadata_percent=91", "metadata_percent=89"},
    {"memory n1 critical: OOM kills rose by 1", "hoststat", "oom_kills=4", "oom_kills=5", "oom_kills=0"},
    {"memory /a warning", "cgroupstat,cgroup=/a", "oom_kills=4", "oom_kills=5", "oom_kills=4"},
    {"memory n1 warning", "hoststat", "pressure_memory_some=0", "pressure_memory_some=11", "pressure_memory_some=9"},
    {"interrupts cpu3 warning", "cpustat,cpu=3", "irq=1,softirq=1", "irq=20,softirq=61", "irq=20,softirq=59,user=21"},
    {"network e warning", "linkstat,network=e", "carrier_changes=2", "carrier_changes=5", "carrier_changes=4"},
    {"network e warning", "netstat,network=e", "rxErrors=0,txErrors=0", "rxErrors=1,txErrors=1", "rxErrors=0.5,txErrors=0"},
    {"network e warning: 1% of packets", "netstat,network=e", "rxDropped=2,txDropped=0,rxPackets=2,txPackets=0",
     "rxDropped=100,txDropped=0,rxPackets=9900,txPackets=0", "rxDropped=100,txDropped=0,rxPackets=99000,txPackets=0"},
    {"delivery main critical", "statspool,queue=main", "lost=7", "lost=8", "lost=7"},
    {"delivery c critical", "statspool,child=c", "unspooled=7", "unspooled=8", "unspooled=0"},
    {"delivery main warning", "statspool,queue=main", "stalled=0", "stalled=1", "stalled=0"},
    {"delivery main warning", "statspool,queue=main", "backlog_age=0", "backlog_age=300", "backlog_age=299"},
    {"delivery c warning", "statspool,child=c", "restarts=1", "restarts=2", "restarts=1"},
    {"delivery c warning", "statspool,child=c", "troubled=0", "troubled=1", "troubled=0"},
    // clang-format on
};

static void add_change(const char *key, const char *usual, const char *changed, int from, int to)
{
    for (int second = 0; second < LENGTH; second++)
        add(key, second, "%s", second >= from && second < to ? changed : usual);
}

TEST(each_rule_fires_and_its_near_miss_does_not)
{
    for (const struct rule_case *one = RULE_CASES; one < RULE_CASES + COUNT_OF(RULE_CASES); one++) {
        add_change(one->key, one->usual, one->faulty, FAULT_AT, LENGTH);
        expect(one->finding, 1);
        add_change(one->key, one->usual, one->near_miss, FAULT_AT, LENGTH);
        expect("", 0);
    }
}

TEST(a_state_must_last_and_is_a_warning_once_it_has_ended)
{
    const char *idle = "reads=0,writes=0,in_flight=0";
    const char *hung = "reads=0,writes=0,in_flight=1";

    add_change("diskiostat,device=sda", idle, hung, FAULT_AT, FAULT_AT + 10);
    expect("", 0);
    add_change("diskiostat,device=sda", idle, hung, FAULT_AT, FAULT_AT + 15);
    json_t *document = report();
    const json_t *finding = json_array_get(json_object_get(document, "findings"), 0);
    assert_string_equal(json_get_text(finding, "severity"), "warning");
    assert_string_equal(json_get_text(finding, "began"), "2027-01-15T08:20:00Z");
    assert_string_equal(json_get_text(finding, "ended"), "2027-01-15T08:20:15Z");
    json_decref(document);
}

TEST(errors_from_probing_a_drive_now_and_then_are_no_finding)
{
    for (int second = 0; second < LENGTH; second += 60)
        add("drivestat,device=sda", second, "io_errors=%d", second / 400 * 3);
    expect("", 0);
}

TEST(an_outage_of_an_endpoint_is_one_finding)
{
    add_change("statspool,queue=main", "stalled=0", "stalled=1", FAULT_AT, LENGTH);
    add_change("statspool,child=sender\\ main", "troubled=0", "troubled=1", FAULT_AT, LENGTH);
    expect("delivery main warning", 1);
}

TEST(the_worst_comes_first)
{
    add_change("cpustat,cpu=0", "irq=0,softirq=0", "irq=0,softirq=99", FAULT_AT, LENGTH);
    add_change("statspool,queue=main", "lost=0", "lost=1", FAULT_AT, LENGTH);
    expect("delivery main critical", 2);
}

TEST(space_that_fills_steadily_is_found_early)
{
    for (int second = 0; second < LENGTH; second += 60)
        add("fsstat,mountpoint=/", second, "used_percent=%f", 40 + second / 120.0);
    expect("capacity / warning: the file system is 54.5% full, and at its present rate will be "
           "full in 1h 31m",
           1);
    for (int second = 0; second < LENGTH; second += 60)
        add("fsstat,mountpoint=/", second, "used_percent=%f", 40 + second / 180.0);
    expect("", 0);
    for (int second = 0; second < LENGTH; second += 10)
        add("dmstat,volume=p", second, "data_percent=%f", 10 + MAX(second - 1700, 0) / 10.0);
    expect("capacity p critical", 1);
}

TEST(only_gaps_between_points_are_findings)
{
    for (int gap = 15; gap <= 60; gap += 45) {
        for (int second = 0; second < LENGTH; second++) {
            if (second >= FAULT_AT && second < FAULT_AT + gap)
                continue;
            add("cpustat,cpu=0", second, "irq=0,softirq=0");
            if (second > 300 && second < LENGTH - 60)
                add("netstat,network=e", second, "rxErrors=0,txErrors=0");
        }
        expect(gap == 60 ? "gaps n1 warning: a gap: the history has no points of cpustat for 1m"
                         : "",
               gap == 60);
    }
}

TEST(a_collector_that_stops_while_others_go_on_is_a_finding)
{
    for (int missing = 70; missing <= 600; missing += 530) {
        for (int second = 0; second < LENGTH; second++) {
            add("cpustat,cpu=0", second, "irq=0,softirq=0");
            if (second < LENGTH - missing)
                add("diskiostat,device=sda", second, "reads=0,writes=0");
        }
        expect(missing == 600
                   ? "gaps n1 warning: diskiostat has stopped: it has had no points for 10m"
                   : "",
               missing == 600);
    }
}

/* The device has no points from FAULT_AT to `back_at`, and `key_after` from then on. */
static void add_absence(const char *key, const char *key_after, int back_at)
{
    for (int second = 0; second < LENGTH; second++) {
        add("diskiostat,device=sda", second, "reads=0,writes=0");
        if (second < FAULT_AT || second >= back_at)
            add(second < FAULT_AT ? key : key_after, second, "reads=0,writes=0");
    }
}

TEST(a_drive_that_vanishes_is_a_finding)
{
    const char *sdb = "diskiostat,device=sdb";

    add_absence(sdb, NULL, LENGTH);
    expect("unresponsive sdb critical: the drive has vanished", 1);
    add_absence(sdb, sdb, FAULT_AT + 15);
    expect("", 0);
    add_absence(sdb, "diskiostat,device=sdb,sp_id=101", FAULT_AT);
    expect("", 0);
    add_absence("diskiostat,device=rbd0", NULL, LENGTH);
    expect("", 0);
    add_absence(sdb, NULL, LENGTH);
    add_change("drivestat,device=sdb", "online=1", "online=1", 0, 0);
    expect("", 0);

    add_absence(sdb, sdb, FAULT_AT + 60);
    add("drivestat,device=sdb,serial=old", FAULT_AT - 30, "online=1");
    add("drivestat,device=sdb,serial=new", FAULT_AT + 90, "online=1");
    json_t *document = report();
    const json_t *finding = json_array_get(json_object_get(document, "findings"), 0);
    assert_string_equal(json_get_text(finding, "severity"), "warning");
    assert_string_equal(json_get_text(finding, "serial"), "old");
    assert_string_equal(json_get_text(finding, "ended"), "2027-01-15T08:21:00Z");
    json_decref(document);
}

TEST(another_hosts_points_are_left_out_and_missing_data_is_listed)
{
    for (int second = 0; second < LENGTH; second++)
        buf_format(&lines, "mdstat,device=md0,hostname=n2 degraded=1 %" PRId64 "\n",
                   (START + second) * SECOND);
    add("cpustat,cpu=0", 0, "irq=0,softirq=0");
    json_t *document = report();
    assert_int_equal(json_array_size(json_object_get(document, "findings")), 0);
    assert_int_equal(json_array_size(json_object_get(document, "checked")), 1);
    assert_int_equal(json_array_size(json_object_get(document, "not_checked")), 12);
    json_decref(document);
}

/* Latency */

struct io {
    double requests;
    double size;
    double wait;
    double utilization;
};

static void add_io(const char *key, int second, struct io io)
{
    add(key, second,
        "reads=%.0f,writes=%.0f,read_bytes=%.0f,write_bytes=0,wait=%.2f,utilization=%.0f,in_flight="
        "%d",
        io.requests * 0.7, io.requests * 0.3, io.requests * io.size, io.wait, io.utilization,
        io.requests > 2);
}

/* Four disks of one model do `peers`. So does sdc, except from `from` on, when it does `odd`. */
static void add_disks(struct io peers, struct io odd, int from, const char *odd_model)
{
    for (int letter = 'a'; letter <= 'd'; letter++) {
        char key[80];
        snprintf(key, sizeof key, "drivestat,device=sd%c,model=%s", letter,
                 letter == 'c' ? odd_model : "M");
        add(key, 0, "online=1");
        snprintf(key, sizeof key, "diskiostat,device=sd%c,ssd=false", letter);
        for (int second = 0; second < LENGTH; second++)
            add_io(key, second, letter == 'c' && second >= from ? odd : peers);
    }
}

TEST(a_drive_is_slow_only_beside_peers_with_a_comparable_load)
{
    const struct io usual = {100, 4096, 8, 50};

    add_disks(usual, (struct io){90, 4096, 80, 100}, FAULT_AT, "M");
    expect("slow_drive sdc warning: the drive is slow: 80.0 ms a request at 90 requests/s, while "
           "its peers take 8.0 ms",
           1);
    add_disks(usual, (struct io){10, 4096, 800, 100}, 0, "M");
    expect("slow_drive sdc", 1);
    add_disks(usual, (struct io){100, 4096, 23, 100}, 0, "M");
    expect("", 0);
    add_disks(usual, (struct io){100, 4096, 80, 100}, 0, "other");
    expect("", 0);
    add_disks((struct io){1000, 131072, 1, 70}, (struct io){100, 4096, 25, 90}, 0, "M");
    expect("", 0);
    add_disks((struct io){0}, (struct io){200, 4096, 160, 100}, 0, "M");
    expect("", 0);
}

TEST(a_drive_that_is_busier_is_overloaded)
{
    add_disks((struct io){50, 4096, 8, 35}, (struct io){200, 4096, 90, 100}, FAULT_AT, "M");
    expect("overloaded_drive sdc warning: the drive is overloaded", 1);
    add_disks((struct io){130, 4096, 7.5, 99}, (struct io){160, 4096, 400, 100}, 0, "M");
    expect("overloaded_drive sdc", 1);
    add_disks((struct io){50, 4096, 8, 35}, (struct io){200, 4096, 40, 100}, LENGTH - 100, "M");
    expect("", 0);
}

static void add_spike(double wait, int length, bool rebuilds)
{
    for (int second = 0; second < LENGTH; second++) {
        const bool spikes = second >= FAULT_AT && second < FAULT_AT + length;
        const struct io noisy = {spikes && !rebuilds ? 5000 : 10, 4096, 1, 0};
        add_io("diskiostat,device=sda,ssd=true", second,
               (struct io){900, 4096, spikes ? wait : 0.5, 100});
        add_io("diskiostat,device=sdb,ssd=true", second,
               (struct io){900, 4096, spikes ? wait + 1 : 0.5, 100});
        add_io("iostat,volume=steady", second, (struct io){9000, 4096, 1, 100});
        add_io("iostat,volume=noisy", second, noisy);
        add_io("cgroupstat,cgroup=/", second, noisy);
        add_io("cgroupstat,cgroup=/vm", second, noisy);
        add_io("cgroupstat,cgroup=/vm/7", second, noisy);
        add("mdstat,device=md0", second, "degraded=0%s",
            spikes && rebuilds ? ",sync_percent=40" : "");
    }
}

TEST(a_latency_spike_names_what_changed)
{
    add_spike(20, 30, false);
    expect("latency_spike sdb warning: latency spiked to 21.0 ms a request, from its usual 0.5 ms, "
           "and on 1 other device too; "
           "the load of volume noisy rose from 10 to 5000 requests/s and from 40.0 KiB/s to 19.5 "
           "MiB/s; "
           "the load of cgroup /vm/7 rose from 10 to 5000 requests/s and from 40.0 KiB/s to 19.5 "
           "MiB/s\n",
           1);
    add_spike(20, 30, true);
    expect("latency_spike sdb warning: latency spiked to 21.0 ms a request, from its usual 0.5 ms, "
           "and on 1 other device too; "
           "a rebuild or check of md0 was running (40% done), which may explain it\n",
           1);
    add_spike(20, 10, false);
    expect("", 0);
    add_spike(3.9, 30, false);
    expect("", 0);
}

/* Healthy nodes */

static const struct drive_model {
    const char *name;
    bool is_ssd;
    double wait; /* when idle */
    double max_requests;
} MODELS[] = {
    {"NL-SAS", false, 8, 180},   {"10k", false, 4, 350},       {"SATA-SSD", true, 0.2, 70000},
    {"QLC", true, 0.45, 200000}, {"NVMe", true, 0.08, 900000},
};

static double between(double low, double high)
{
    return low + (high - low) * drand48();
}

/* Latency follows a queue's: it grows as 1 / (1 - load). A burst takes a drive to as much as 0.9.
 */
static void add_healthy_drive(int number, const struct drive_model *model, double node_load)
{
    const double load = drand48() < 0.25 ? 0 : fmin(node_load * between(0.5, 1.5), 0.7);
    const double wait = model->wait * between(0.85, 1.15);
    const double size = drand48() < 0.7 ? 4096 : 65536;
    int burst_ends = 0;
    double burst_load = 0;
    char key[80];

    snprintf(key, sizeof key, "drivestat,device=d%d,model=%s", number, model->name);
    add(key, 0, "online=1,io_errors=%d", number);
    snprintf(key, sizeof key, "diskiostat,device=d%d,ssd=%s", number,
             model->is_ssd ? "true" : "false");
    for (int second = 0; second < LENGTH; second += 5) {
        if (second >= burst_ends + 60 && drand48() < 0.02) {
            burst_load = between(load, 0.9);
            burst_ends = second + (int)between(1, burst_load > 0.75 ? 10 : 90);
        }
        const double now =
            fmin((second < burst_ends ? burst_load : load) * between(0.9, 1.05), 0.95);
        const double outlier = drand48() < 0.002 ? 20 : 1;
        add_io(key, second,
               (struct io){now * model->max_requests, size,
                           wait / (1 - now) * between(0.8, 1.2) * outlier,
                           model->is_ssd && now > 0.05 ? 100 : 100 * now});
    }
}

TEST(hundreds_of_healthy_nodes_have_no_finding)
{
    for (int node = 0; node < HEALTHY_NODES; node++) {
        srand48(node);
        const double load = node % 5 == 0 ? 0.001 : between(0.05, 0.6);
        const double used = between(1, 79);
        const long first_model = lrand48();
        for (int number = (int)between(1, 13); number > 0; number--)
            add_healthy_drive(number, &MODELS[(first_model + number % 3) % (long)COUNT_OF(MODELS)],
                              load);
        for (int second = 0; second < LENGTH; second += 10) {
            add("cpustat,cpu=0", second, "irq=%.0f,softirq=%.0f", between(0, 10),
                between(0, 100 * load));
            add("fsstat,mountpoint=/", second, "used_percent=%.3f",
                used + second / 3600.0 * load + between(0, 0.01));
            add("netstat,network=e", second,
                "rxDropped=%.0f,txDropped=0,rxPackets=%.0f,txPackets=1,rxErrors=0,txErrors=0",
                between(0, 3), 1e5 * load);
        }
        expect("", 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_fires_and_its_near_miss_does_not),
        cmocka_unit_test(a_state_must_last_and_is_a_warning_once_it_has_ended),
        cmocka_unit_test(errors_from_probing_a_drive_now_and_then_are_no_finding),
        cmocka_unit_test(an_outage_of_an_endpoint_is_one_finding),
        cmocka_unit_test(the_worst_comes_first),
        cmocka_unit_test(space_that_fills_steadily_is_found_early),
        cmocka_unit_test(only_gaps_between_points_are_findings),
        cmocka_unit_test(a_collector_that_stops_while_others_go_on_is_a_finding),
        cmocka_unit_test(a_drive_that_vanishes_is_a_finding),
        cmocka_unit_test(another_hosts_points_are_left_out_and_missing_data_is_listed),
        cmocka_unit_test(a_drive_is_slow_only_beside_peers_with_a_comparable_load),
        cmocka_unit_test(a_drive_that_is_busier_is_overloaded),
        cmocka_unit_test(a_latency_spike_names_what_changed),
        cmocka_unit_test(hundreds_of_healthy_nodes_have_no_finding),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
