/* The parsers of Ceph's dumps, descriptions, logs and listings, and the plugins on top of them. */
#include "fuzz.h"

#include "ceph/ops/op_history.h"
#include "ceph/ops/op_results.h"
#include "probe/source/ceph/osd.h"

static void require_within(struct span part, struct span whole)
{
    require(part.length == 0 || (part.data >= whole.data && span_end(part) <= span_end(whole)));
}

static void derive_all(const struct plugin *plugin, const struct osd_detail *detail)
{
    const struct event event = {.urgent = true, .detail = detail};

    for (const struct attribute *attribute = plugin->attributes; attribute->name != NULL;
         attribute++) {
        struct datum datum = {0};
        const enum lookup derived = attribute->derive(NULL, &event, &datum);
        require(derived != LOOKUP_PENDING);
        require_within(datum.text, detail->object);
    }
}

static void parse_line(struct span line)
{
    struct osd_detail detail = {0};
    struct mds_op op;
    struct buf object = {0};
    struct op_results results = {0};

    if (op_parse_osd_op(line, &detail.op)) {
        require_within(detail.op.object, line);
        require_within(detail.op.type, line);
        detail.object = op_parse_unescape(detail.op.object, &object);
        /* The other plugins would run Ceph's programs. */
        derive_all(&RGW_PLUGIN, &detail);
    }
    if (op_parse_request(line, &op) || op_parse_grant(line, &op)) {
        require_within(op.path, line);
        require_within(op.address, line);
    }
    op_results_add_line(&results, line);
    require(op_results_take(&results, line) >= RESULT_UNKNOWN);
    require_within(op_parse_host(line), line);
    op_results_free(&results);
    buf_free(&object);
}

static void on_op(const struct dumped_op *op, void *owner)
{
    require(op->latency >= 0 && op->ended >= op->started);
    parse_line(span_of(op->description));
    ++*(size_t *)owner;
}

static size_t count_ops(struct span dump, size_t cut)
{
    size_t count = 0;
    struct op_history history = {.on_op = on_op, .owner = &count};
    struct error error;

    op_history_begin(&history);
    op_history_feed(&history, (struct span){dump.data, cut});
    op_history_feed(&history, span_after(dump, cut));
    op_history_end(&history, &error);
    op_history_free(&history);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span input = {(const char *)data, size};
    struct name_cache images = {0};

    parse_line(input);
    require(count_ops(input, 0) == count_ops(input, size / 2));
    rados_names_parse_directory(input, &images);
    name_cache_free(&images);
    return 0;
}
