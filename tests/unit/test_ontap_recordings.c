/*
 * Replies of real systems, from the test data of NetApp Harvest, against the values that Harvest
 * makes of them. They are not part of this project: $STATSPOOL_ONTAP_RECORDINGS names their
 * directory.
 */
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/io/file.h"
#include "collectors/ontap/api/discovery.h"
#include "collectors/ontap/poll/object_poll.h"

#define VARIABLE "STATSPOOL_ONTAP_RECORDINGS"
#define ACTIVE_LUN "osc_iscsi_vol01"

/* What the built-in objects lack to match Harvest's tests. */
static const char TEST_OBJECTS[] =
    "[rest test_qtree]\ntable = qtree\nfields = cifs_ops internal_ops nfs_ops total_ops\n"
    "[rest test_node]\ntable = system:node\nfields = cpu_busy cpu_elapsed_time\n"
    "[rest test_grown]\ntable = volume\nkey = uuid\nfields = abc bytes_read\n"
    "[rest test_nic]\ntable = nic_common\nfields = rss_matrix\n"
    "[zapi test_workload]\ntable = workload\n"
    "fields = concurrency latency ops other_ops read_data read_io_type read_latency read_ops\n"
    "fields = sequential_reads sequential_writes total_data write_data write_latency write_ops\n"
    "[zapi test_arrays]\ntable = workload\nfields = latency_hist total_blocks\n"
    "[keyperf test_volume]\ntable = /api/storage/volumes\nfields = iops_raw.read iops_raw.write\n"
    "fields = iops_raw.other iops_raw.total latency_raw.read latency_raw.write latency_raw.other\n"
    "fields = latency_raw.total throughput_raw.read throughput_raw.write throughput_raw.other\n"
    "fields = throughput_raw.total\n";

struct replay {
    struct ontap_settings settings;
    struct ontap_system system;
    struct object_poll poll;
    const char *directory;
    const char *files[STAGE_DONE]; /* the answer at each stage: a file, or JSON itself */
    int64_t now;
};

static void load(const char *directory, const char *file, struct buf *body)
{
    char *path = xformat("%s/%s/%s", getenv(VARIABLE), directory, file);
    struct buf contents = {0};
    struct error error;

    if (file[0] == '{')
        buf_add_text(&contents, file);
    else
        assert_true(file_read(AT_FDCWD, path, MIB, &contents, &error));
    if (strstr(file, ".xml") != NULL)
        buf_format(body,
                   "<?xml version='1.0'?><!DOCTYPE netapp SYSTEM 'file:/etc/netapp_gx.dtd'>"
                   "<netapp>%s</netapp>",
                   buf_text(&contents));
    else
        buf_add_span(body, buf_span(&contents));
    buf_free(&contents);
    free(path);
}

static void answer(const struct replay *replay, struct api_query *query, const char *file)
{
    struct ontap_request request = {0};
    struct ontap_fault fault = {0};
    struct buf body = {0};

    if (query->type->build_request(query, &request)) {
        load(replay->directory, file, &body);
        query->type->read(query, &(struct ontap_reply){200, buf_span(&body), replay->now}, &fault);
        assert_string_equal(fault.error.text, "");
    }
    buf_free(&request.path);
    buf_free(&request.body);
    buf_free(&body);
}

static void read_catalog(struct ontap_catalog *catalog)
{
    int fd = memfd_create("objects", 0);
    char *path = xformat("/proc/self/fd/%d", fd);
    struct error error;

    assert_true(file_write_fd(fd, span_of(TEST_OBJECTS)));
    assert_true(ontap_catalog_read(catalog, path, true, &error));
    free(path);
    file_close(&fd);
}

/* Starts on the recordings in `directory`, with a built-in object or one of TEST_OBJECTS. */
static void start_replay(struct replay *replay, enum ontap_api api, const char *directory,
                         bool built_in, const char *object, double latency_io_reqd)
{
    struct ontap_catalog *catalog = &replay->settings.definitions.catalog;
    char *name = xformat("%s%s", built_in ? "" : "test_", object);

    *replay = (struct replay){
        .settings = {.latency_io_reqd = latency_io_reqd, .batch_size = DEFAULT_BATCH_SIZE},
        .directory = directory,
        .files = {[STAGE_SCHEMA] = api == API_ZAPI ? "schema.xml" : "schema.json",
                  [STAGE_LOOKUP] = "workloads.json",
                  [STAGE_INSTANCES] = "instances.xml"},
    };
    read_catalog(catalog);
    object_poll_init(&replay->poll, ontap_catalog_find(catalog, name), ONTAP_INTERFACES[api],
                     &replay->system, &replay->settings);
    free(name);
}

static void stop_replay(struct replay *replay)
{
    object_poll_free(&replay->poll);
    ontap_catalog_free(&replay->settings.definitions.catalog);
}

/* Takes a poll `seconds` after the last. Returns how many values it gave, besides queue lengths. */
static size_t run_poll(struct replay *replay, const char *rows, int seconds)
{
    struct object_poll *poll = &replay->poll;
    size_t count = 0;

    replay->files[STAGE_ROWS] = rows;
    replay->now += seconds * SECOND;
    object_poll_begin(poll, replay->now);
    for (struct api_query *query; (query = object_poll_next_query(poll)) != NULL;) {
        answer(replay, query, replay->files[poll->stage]);
        object_poll_query_done(poll, NULL);
    }
    const struct value_table *table = check_alloc(poll->table);
    for (size_t i = 0; i < table->count; i++)
        for (size_t j = 0; j < table->width; j++)
            count += table->rows[i].values[j].kind == VALUE_KNOWN &&
                     strcmp(table->columns[j].name, QUEUE_FIELD) != 0;
    return count;
}

/* To the ten digits that are on record. `tag` picks the row; NULL is the first. */
static void assert_field(const struct replay *replay, const char *tag, const char *label,
                         const char *field, double expected)
{
    const struct value_table *table = replay->poll.table;
    size_t index = 0;

    while (tag != NULL && strcmp(table_label(table, &table->rows[index], tag), label) != 0)
        assert_true(++index < table->count);
    const struct counter_value value = table_value(table, &table->rows[index], field);
    assert_int_equal(value.kind, VALUE_KNOWN);
    assert_true(fabs(value.number - expected) <= 1e-9 * expected);
}

/* The sum of a field's known values, each cut to a whole number. */
static int64_t truncated_sum(const struct replay *replay, const char *field)
{
    const struct value_table *table = replay->poll.table;
    int64_t sum = 0;

    for (size_t i = 0; i < table->count; i++)
        sum += (int64_t)table_value(table, &table->rows[i], field).number;
    return sum;
}

TEST(rest_cluster)
{
    struct replay replay = {.directory = "rest"};
    struct api_query query = {.type = &REST_INTERFACE.identify, .system = &replay.system};

    answer(&replay, &query, "cluster.json");
    assert_string_equal(replay.system.name, "ocum-1");
    assert_string_equal(replay.system.version, "9.10.1");
    ontap_system_free(&replay.system);
}

TEST(rest_volume)
{
    static const struct {
        const char *field;
        double values[2];
        bool too_few;
    } EXPECTED[] = {
        {"read_data", {13.65333333, 13.65333333}},
        {"read_ops", {0.02666666667, 0.02666666667}},
        {"other_ops", {3.71, 6.551111111}},
        {"total_ops", {39.09777778, 54.30333333}},
        {"read_latency", {22.08333333, 20.875}, true},
        {"other_latency", {216.1509434, 22.19097693}, true},
        {"avg_latency", {40.92685006, 21.94455016}},
        {"write_ops"},
        {"write_data"},
        {"write_latency"},
    };
    static const char *const VOLUMES[] = {"harvest", "svm_root"};
    struct replay replay;

    for (int threshold = 0; threshold <= 10; threshold += 10) {
        start_replay(&replay, API_REST, "rest/volume", true, "volume", threshold);
        assert_int_equal(run_poll(&replay, "poll-1.json", 1), 0);
        assert_int_equal(run_poll(&replay, "poll-2.json", 900), 2 * COUNT_OF(EXPECTED));
        assert_int_equal(truncated_sum(&replay, "read_data"), 26);
        for (size_t i = 0; i < COUNT_OF(EXPECTED); i++)
            for (size_t j = 0; j < COUNT_OF(VOLUMES); j++)
                assert_field(&replay, "volume", VOLUMES[j], EXPECTED[i].field,
                             threshold > 0 && EXPECTED[i].too_few ? 0 : EXPECTED[i].values[j]);
        stop_replay(&replay);
    }
}

TEST(rest_new_counter)
{
    struct replay replay;

    start_replay(&replay, API_REST, "rest/volume", false, "grown", 0);
    run_poll(&replay, "poll-1.json", 1);
    replay.files[STAGE_SCHEMA] = "schema-new-counter.json";
    assert_int_equal(run_poll(&replay, "poll-2-new-counter.json", 900), 2);
    assert_int_equal(truncated_sum(&replay, "bytes_read"), 26);
    assert_int_equal(run_poll(&replay, "poll-2-new-counter.json", 900), 4);
    stop_replay(&replay);
}

TEST(rest_qtree)
{
    struct replay replay;

    start_replay(&replay, API_REST, "rest/qtree", false, "qtree", 0);
    assert_int_equal(run_poll(&replay, "poll-1.json", 60), 0);
    assert_int_equal(run_poll(&replay, "poll-1.json", 60), 4);
    assert_int_equal(run_poll(&replay, "poll-2.json", 60), 3);
    assert_int_equal(run_poll(&replay, "poll-3.json", 60), 3);
    assert_int_equal(run_poll(&replay, "poll-4.json", 60), 4);
    assert_field(&replay, NULL, NULL, "nfs_ops", 1666.666667);
    stop_replay(&replay);
}

/* Harvest tests partial aggregation with seven polls, of which the 3rd, 4th and 7th are partial. */
static void assert_counts(struct replay *replay, const char *complete, const char *partial,
                          const char *expected)
{
    struct buf counts = {0};

    for (const char *kind = "ccppccp"; *kind != '\0'; kind++)
        buf_format(&counts, " %zu", run_poll(replay, *kind == 'c' ? complete : partial, 60));
    assert_string_freed(buf_release(&counts), expected);
}

TEST(partial_aggregation)
{
    struct replay replay;

    start_replay(&replay, API_REST, "rest/qos", true, "qos", 0);
    assert_counts(&replay, "poll-complete.json", "poll-partial.json", " 0 48 0 0 0 48 0");
    assert_string_equal(table_label(replay.poll.table, replay.poll.table->rows, "wid"), "9168");
    stop_replay(&replay);
    start_replay(&replay, API_ZAPI, "zapi/workload", false, "workload", 0);
    assert_counts(&replay, "poll-complete.xml", "poll-partial.xml", " 0 48 0 0 0 48 0");
    stop_replay(&replay);
    start_replay(&replay, API_REST, "rest/system_node", false, "node", 0);
    assert_counts(&replay, "poll-4-nodes.json", "poll-3-nodes.json", " 0 8 6 6 6 8 6");
    stop_replay(&replay);
}

TEST(arrays)
{
    struct replay replay;

    start_replay(&replay, API_REST, "rest/nic_common", false, "nic", 0);
    replay.files[STAGE_SCHEMA] =
        "{\"counter_schemas\":[{\"name\":\"rss_matrix\",\"type\":\"raw\"}]}";
    run_poll(&replay, "rows-2d.json", 60);
    assert_int_equal(run_poll(&replay, "rows-2d.json", 60), 6);
    assert_field(&replay, NULL, NULL, "rss_matrix_tx_frames_queue_0", 6177010);
    assert_field(&replay, NULL, NULL, "rss_matrix_tx_frames_queue_1", 1605252882);
    assert_field(&replay, NULL, NULL, "rss_matrix_tx_frames_queue_2", 0);
    assert_field(&replay, NULL, NULL, "rss_matrix_tx_bytes_queue_0", 3);
    assert_field(&replay, NULL, NULL, "rss_matrix_tx_bytes_queue_1", 1);
    assert_field(&replay, NULL, NULL, "rss_matrix_tx_bytes_queue_2", 4);
    stop_replay(&replay);

    start_replay(&replay, API_ZAPI, "zapi/workload", false, "arrays", 0);
    run_poll(&replay, "poll-complete.xml", 60);
    assert_int_equal(run_poll(&replay, "poll-complete.xml", 60), 2 * (40 + 9));
    assert_field(&replay, NULL, NULL, "latency_hist_<2us", 0);
    assert_field(&replay, NULL, NULL, "total_blocks_read_1m", 0);
    stop_replay(&replay);
}

TEST(zapi_lun)
{
    struct replay replay;

    for (int threshold = 0; threshold <= 10; threshold += 10) {
        start_replay(&replay, API_ZAPI, "zapi/lun", true, "lun", threshold);
        replay.files[STAGE_INSTANCES] = "instances-1.xml";
        assert_int_equal(run_poll(&replay, "poll-1.xml", 61), 0);
        assert_int_equal(run_poll(&replay, "poll-1.xml", 61), 12 * 6);
        replay.files[STAGE_INSTANCES] = "instances-2.xml";
        assert_int_equal(run_poll(&replay, "poll-2.xml", 61), 12 * 6);
        assert_int_equal(replay.poll.table->count, 13);
        assert_field(&replay, "lun", ACTIVE_LUN, "avg_read_latency", threshold > 0 ? 0 : 123);
        assert_field(&replay, "lun", ACTIVE_LUN, "avg_write_latency",
                     threshold > 0 ? 0 : 455.9495268);
        assert_field(&replay, "lun", ACTIVE_LUN, "read_ops", 16.0 / 61);
        assert_field(&replay, "lun", ACTIVE_LUN, "write_ops", 317.0 / 61);
        assert_field(&replay, "lun", ACTIVE_LUN, "read_data", 77824.0 / 61);
        assert_field(&replay, "volume", ACTIVE_LUN, "write_data", 3743744.0 / 61);
        assert_int_equal(truncated_sum(&replay, "write_data"), 3743744 / 61);
        stop_replay(&replay);
    }
}

TEST(keyperf_volume)
{
    struct replay replay;

    start_replay(&replay, API_KEYPERF, "keyperf/volume", false, "volume", 0);
    assert_int_equal(run_poll(&replay, "poll-1.json", 1), 0);
    assert_int_equal(run_poll(&replay, "poll-2.json", 1), 48);
    assert_int_equal(truncated_sum(&replay, "iops_raw.read"), 4608);
    assert_int_equal(truncated_sum(&replay, "latency_raw.read"), 1114);
    stop_replay(&replay);
}

int main(void)
{
    enum {
        AUTOMAKE_SKIP = 77
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rest_cluster),
        cmocka_unit_test(rest_volume),
        cmocka_unit_test(rest_new_counter),
        cmocka_unit_test(rest_qtree),
        cmocka_unit_test(partial_aggregation),
        cmocka_unit_test(arrays),
        cmocka_unit_test(zapi_lun),
        cmocka_unit_test(keyperf_volume),
    };
    const char *directory = getenv(VARIABLE);

    if (directory == NULL || directory[0] == '\0') {
        printf("[  SKIPPED ] " VARIABLE " is not set: %zu test(s).\n", COUNT_OF(tests));
        return AUTOMAKE_SKIP;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
