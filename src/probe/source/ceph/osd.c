/* The osd source: clients' requests to this node's OSDs. */
#include "probe/source/ceph/osd.h"

#include "probe/source/ceph/ceph.h"
#include "probe/source/ceph/daemon_set.h"

#define DIGITS "0123456789"

struct osds {
    struct daemon_set set;
    struct rados_names *names;
    struct buf object;
    struct buf namespace;
};

static const struct osd_detail *detail_of(const struct event *event)
{
    return event->detail;
}

static enum lookup derive_object(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    return ceph_derive_text(detail_of(event)->object, datum);
}

static enum lookup derive_namespace(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    datum->text = detail_of(event)->namespace;
    return LOOKUP_FOUND;
}

static enum lookup derive_pool(void *state, const struct event *event, struct datum *datum)
{
    const struct osd_detail *detail = detail_of(event);
    struct span name = detail->op.pool;

    (void)state;
    datum->alias = name;
    if (rados_names_pool(detail->names, detail->op.pool, event->urgent, &name) == LOOKUP_PENDING)
        return LOOKUP_PENDING;
    return ceph_derive_text(name, datum);
}

static enum lookup derive_client(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    return ceph_derive_client(detail_of(event)->op.client, datum);
}

static enum lookup derive_type(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    return ceph_derive_text(detail_of(event)->op.type, datum);
}

static enum lookup derive_address(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    return ceph_derive_host(detail_of(event)->origin->address, datum);
}

/* The first number in the socket's name, which may also hold a process id. */
static enum lookup derive_osd(void *state, const struct event *event, struct datum *datum)
{
    const char *name = detail_of(event)->origin->daemon->name;
    const char *start = name + strcspn(name, DIGITS);
    const struct span number = {start, strspn(start, DIGITS)};

    (void)state;
    return span_to_i64(number, &datum->number) ? LOOKUP_FOUND : LOOKUP_NONE;
}

static enum lookup derive_errno(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    return ceph_derive_errno(detail_of(event)->origin, datum);
}

static bool offer(const struct ceph_op *op, bool urgent)
{
    struct osds *osds = CONTAINER_OF(op->daemon->set, struct osds, set);
    struct osd_detail detail = {.origin = op, .names = osds->names};

    if (!op_parse_osd_op(op->description, &detail.op))
        return true;
    detail.object = op_parse_unescape(detail.op.object, &osds->object);
    detail.namespace = op_parse_unescape(detail.op.namespace, &osds->namespace);
    struct event event = {
        .ops = 1,
        .read_bytes = detail.op.read_bytes,
        .write_bytes = detail.op.write_bytes,
        .urgent = urgent,
        .detail = &detail,
    };
    return ceph_op_submit(op, detail.op.type, &event);
}

static const struct daemon_kind OSD = {
    .name = "osd",
    .counter = "op",
    .op_prefix = OSD_OP_PREFIX,
    .replica_prefix = "osd_repop(",
    .counts_at_end = true,
    .linger = 2 * SECOND,
    .duration = TUNE_OSD_DURATION,
    .size = TUNE_OSD_SIZE,
    .offer = offer,
};

static bool open_osds(struct source *source, struct error *error)
{
    struct osds *osds = source->state;

    osds->names = rados_names_new(source->context->ceph);
    return daemon_set_open(source, &OSD, error);
}

static void report_osds(struct source *source, bool restart, struct coverage *coverage,
                        struct strlist *notes)
{
    const struct osds *osds = source->state;

    daemon_set_report(source, restart, coverage, notes);
    rados_names_report(osds->names, notes);
}

static void close_osds(struct source *source)
{
    struct osds *osds = source->state;

    daemon_set_close(source);
    rados_names_free(osds->names);
    buf_free(&osds->object);
    buf_free(&osds->namespace);
}

static const struct attribute ATTRIBUTES[] = {
    {"object_id", ATTRIBUTE_TEXT, derive_object},
    {"pool", ATTRIBUTE_TEXT, derive_pool},
    {"namespace", ATTRIBUTE_TEXT, derive_namespace},
    {"client_id", ATTRIBUTE_TEXT, derive_client},
    {"rados_op_type", ATTRIBUTE_TEXT, derive_type},
    {"client_address", ATTRIBUTE_TEXT, derive_address},
    {"osd", ATTRIBUTE_NUMBER, derive_osd, .prefix = "osd."},
    {"errno", ATTRIBUTE_NUMBER, derive_errno},
    {0},
};
static const struct plugin OWN_PLUGIN = {ATTRIBUTES};
static const struct plugin *const PLUGINS[] = {&OWN_PLUGIN,    &SIZE_PLUGIN, &RBD_PLUGIN,
                                               &CEPHFS_PLUGIN, &RGW_PLUGIN,  NULL};

const struct source_type OSD_SOURCE = {
    .name = "osd",
    .plugins = PLUGINS,
    .values = VALUE_BIT(VALUE_OPS) | VALUE_BIT(VALUE_ERRORS) | BYTE_VALUES | LATENCY_VALUES,
    .state_size = sizeof(struct osds),
    .open = open_osds,
    .report = report_osds,
    .drain = daemon_set_drain,
    .close = close_osds,
};
