/* The JSON mapper. An input is four lines (rows, tags, fields, rates), then the documents. */
#include "collectors/json/document.h"
#include "collectors/json/mapper.h"
#include "fuzz.h"

enum {
    ROWS,
    TAGS,
    FIELDS,
    RATES,
    LIST_COUNT
};

static void check_lines(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    (void)sink;
    (void)kind;
    require_points(text, points);
}

/* The second run has rates. */
static void map_twice(const struct mapping *mapping, const struct json_node *documents)
{
    static struct status_slot status;
    const struct node node = {.hostname = "node1", .prefix = ""};
    const struct collector_spec spec = {.node = &node};
    struct sink sink = {.write_lines = check_lines};
    struct collector collector = {.spec = &spec, .status = &status, .sink = &sink};
    struct mapper mapper = {&collector, mapping};
    struct error error;

    catalogue_begin(&collector.catalogue, (struct catalogue_entry){.name = ""});
    mapping_describe(mapping, "", &collector.catalogue);
    for (int64_t time = SECOND; time <= 2 * SECOND; time += SECOND) {
        collector.tick = (struct tick){time, time};
        point_start_sample(&collector);
        mapper_run(&mapper, documents, &error);
        point_flush(&collector);
    }
    mapper_free(&mapper);
    point_writer_free(&collector.writer);
    catalogue_free(&collector.catalogue);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span rest = {(const char *)data, size};
    struct strlist lists[LIST_COUNT] = {0};
    struct span line;
    struct error error;

    for (size_t i = 0; i < LIST_COUNT && span_next(&rest, '\n', &line); i++)
        for (struct span word; span_next_word(&line, &word);)
            strlist_add_span(&lists[i], word);
    const struct mapping mapping = {
        .measurement = "fuzz",
        .values = (const char *const[]){"ok*=1", "none=", NULL},
        .rows = lists[ROWS].count > 0 ? lists[ROWS].items[0] : NULL,
        .tags = (const char *const *)lists[TAGS].items,
        .fields = (const char *const *)lists[FIELDS].items,
        .rates = (const char *const *)lists[RATES].items,
    };
    struct json_tree tree;
    if (json_tree_parse(&tree, rest, MIB, &error) && mapping_check(&mapping, &error))
        map_twice(&mapping, &tree.documents);
    json_tree_free(&tree);
    for (size_t i = 0; i < LIST_COUNT; i++)
        strlist_free(&lists[i]);
    return 0;
}
