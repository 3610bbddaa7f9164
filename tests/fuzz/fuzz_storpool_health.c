/* The replies about StorPool's health. Each document of an input is the `data` of one. */
#include "collectors/storpool/health.h"
#include "fuzz.h"

static void check_lines(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    (void)sink;
    (void)kind;
    require_points(text, points);
}

static void write_each(const struct health_report *report, const struct json_node *documents)
{
    static struct status_slot status;
    const struct node node = {.hostname = "node1", .prefix = ""};
    const struct collector_spec spec = {.node = &node};
    struct sink sink = {.write_lines = check_lines};
    struct collector collector = {.spec = &spec, .status = &status, .sink = &sink};
    struct health_writer writer = {&collector};
    struct error error;

    catalogue_begin(&collector.catalogue, (struct catalogue_entry){.name = node.prefix});
    catalogue_add(&collector.catalogue, &report->measurement);
    for (size_t i = 0; i < documents->length; i++) {
        const int64_t time = (int64_t)(i + 1) * SECOND;
        collector.tick = (struct tick){time, time};
        point_start_sample(&collector);
        if (documents->members[i].kind == TOKEN_OBJECT)
            report->write(&writer, &documents->members[i], &error);
        point_flush(&collector);
    }
    instance_table_free(&writer.listed);
    point_writer_free(&collector.writer);
    catalogue_free(&collector.catalogue);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct health_report *const REPORTS[] = {&SERVICES_REPORT, &PEERS_REPORT,
                                                          &VOLUMES_REPORT, &REQUESTS_REPORT};
    struct json_tree tree;
    struct error error;

    if (json_tree_parse(&tree, (struct span){(const char *)data, size}, MIB, &error))
        for (size_t i = 0; i < COUNT_OF(REPORTS); i++)
            write_each(REPORTS[i], &tree.documents);
    json_tree_free(&tree);
    return 0;
}
