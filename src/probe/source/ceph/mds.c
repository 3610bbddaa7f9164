/*
 * The mds source: clients' requests to this node's metadata servers, and the caps issued to them.
 */
#include "ceph/names/mds_names.h"
#include "ceph/ops/op_parse.h"
#include "probe/query/query.h"
#include "probe/source/ceph/ceph.h"
#include "probe/source/ceph/daemon_set.h"

#define ROOT_INODE 1
#define GRANT_COUNTER "ceph_cap_op_grant"

/* More than this in one poll means a faulty counter, and shows as low coverage. */
#define GRANTS_LIMIT 10000000

struct mds_detail {
    const struct ceph_op *origin;
    struct mds_op op;
    struct mds_names *names;
};

static const struct mds_op *op_of(const struct event *event)
{
    return &((const struct mds_detail *)event->detail)->op;
}

static enum lookup derive_base(const struct mds_op *op, bool applies, struct datum *datum)
{
    datum->number = (int64_t)op->base;
    return applies && datum->number > 0 ? LOOKUP_FOUND : LOOKUP_NONE;
}

static enum lookup derive_inode(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    return derive_base(op_of(event), op_of(event)->path.length == 0, datum);
}

static enum lookup derive_parent(void *state, const struct event *event, struct datum *datum)
{
    const struct span path = op_of(event)->path;

    (void)state;
    return derive_base(op_of(event), path.length > 0 && !span_contains(path, "/"), datum);
}

static enum lookup derive_dname(void *state, const struct event *event, struct datum *datum)
{
    struct span directories = op_of(event)->path;
    struct span name = directories;

    (void)state;
    op_parse_cut_last(&directories, "/", &name);
    return ceph_derive_text(name, datum);
}

static enum lookup derive_top_dir(void *state, const struct event *event, struct datum *datum)
{
    const struct mds_detail *detail = event->detail;
    struct span path = detail->op.path;

    (void)state;
    if (detail->op.base == 0)
        return LOOKUP_NONE;
    if (detail->op.base != ROOT_INODE)
        return mds_names_top_dir(detail->names, detail->op.base, event->urgent, &datum->text);
    if (!span_next(&path, '/', &datum->text))
        datum->text = span_of("/");
    return LOOKUP_FOUND;
}

static enum lookup derive_type(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    return ceph_derive_text(op_of(event)->type, datum);
}

static enum lookup derive_client(void *state, const struct event *event, struct datum *datum)
{
    const struct mds_detail *detail = event->detail;
    struct span client = detail->op.client;

    (void)state;
    if (detail->op.address.length > 0 &&
        mds_names_session(detail->names, detail->op.address, event->urgent, &client) ==
            LOOKUP_PENDING)
        return LOOKUP_PENDING;
    return ceph_derive_client(client, datum);
}

static enum lookup derive_address(void *state, const struct event *event, struct datum *datum)
{
    const struct mds_detail *detail = event->detail;
    struct span address = detail->op.address;

    (void)state;
    if (detail->op.client.length > 0 &&
        mds_names_session(detail->names, detail->op.client, event->urgent, &address) ==
            LOOKUP_PENDING)
        return LOOKUP_PENDING;
    return ceph_derive_host(address, datum);
}

static enum lookup derive_errno(void *state, const struct event *event, struct datum *datum)
{
    (void)state;
    return ceph_derive_errno(((const struct mds_detail *)event->detail)->origin, datum);
}

static bool offer(const struct ceph_op *op, bool urgent)
{
    struct mds_detail detail = {.origin = op, .names = op->daemon->kind_state};
    struct event event = {.urgent = urgent, .detail = &detail};

    if (op_parse_request(op->description, &detail.op))
        event.ops = 1;
    else if (op_parse_grant(op->description, &detail.op))
        event.cap_issues = 1;
    else
        return true;
    return ceph_op_submit(op, detail.op.type, &event);
}

static bool wants_caps(const struct query *query)
{
    return query_measures(query, VALUE_BIT(VALUE_CAP_ISSUES));
}

/* The counter gives the total of the caps; only the log has them one by one. */
static bool needs_log(const struct query *query)
{
    return wants_caps(query) && query->condition_count + query->group_count > 0;
}

static void init_names(struct daemon *daemon)
{
    struct mds_names *names = xcalloc(1, sizeof *names);

    mds_names_init(names, daemon->socket);
    daemon->kind_state = names;
}

static void free_names(struct daemon *daemon)
{
    mds_names_free(daemon->kind_state);
    free(daemon->kind_state);
}

static void on_log_line(struct daemon *daemon, struct span line)
{
    const bool is_after_stop = daemon->until != 0 && daemon->caps.seen >= daemon->caps.expected;
    struct mds_op grant;

    if (is_after_stop || !op_parse_grant(line, &grant))
        return;
    daemon->caps.seen++;
    op_queue_offer(&daemon->set->queue,
                   &(struct ceph_op){daemon, line, span_of(""), LATENCY_UNKNOWN, RESULT_UNKNOWN});
}

/* They are offered one by one, so that SAMPLE and MAX treat them like any other events. */
static void offer_counted_caps(struct daemon *daemon)
{
    const struct event event = {.cap_issues = 1, .latency = LATENCY_UNKNOWN};

    for (int i = 0; i < GRANTS_LIMIT && daemon->caps.seen < daemon->caps.expected; i++) {
        daemon->caps.seen++;
        source_offer(daemon->set->source, &event);
    }
}

static void on_counters(struct daemon *daemon, const json_t *counters, bool first)
{
    const struct query *query = daemon->set->source->query;

    if (!wants_caps(query))
        return;
    coverage_counter_read(&daemon->caps, json_object_get(counters, GRANT_COUNTER), first);
    coverage_counter_commit(&daemon->caps);
    if (!needs_log(query))
        offer_counted_caps(daemon);
}

static const struct daemon_kind MDS = {
    .name = "mds",
    .counter = "request",
    .op_prefix = MDS_REQUEST_PREFIX,
    .linger = 8 * SECOND,
    .duration = TUNE_MDS_DURATION,
    .size = TUNE_MDS_SIZE,
    .offer = offer,
    .init = init_names,
    .free = free_names,
    .on_counters = on_counters,
    .needs_log = needs_log,
    .on_log_line = on_log_line,
};

static bool check_query(const struct query *query, struct error *error)
{
    static const char *const REQUESTS_ONLY[] = {"parent_ino", "dname", "metadata_op_type", "errno"};

    for (size_t i = 0; i < COUNT_OF(REQUESTS_ONLY); i++)
        if (wants_caps(query) && query_uses(query, REQUESTS_ONLY[i]))
            return fail(error,
                        "an MDS does not report cap_issues by %s; use ino, top_dir, client_id or "
                        "client_address",
                        REQUESTS_ONLY[i]);
    return true;
}

static bool open_servers(struct source *source, struct error *error)
{
    return daemon_set_open(source, &MDS, error);
}

static const struct attribute ATTRIBUTES[] = {
    {"ino", ATTRIBUTE_NUMBER, derive_inode},
    {"parent_ino", ATTRIBUTE_NUMBER, derive_parent},
    {"dname", ATTRIBUTE_TEXT, derive_dname},
    {"top_dir", ATTRIBUTE_TEXT, derive_top_dir},
    {"metadata_op_type", ATTRIBUTE_TEXT, derive_type},
    {"client_id", ATTRIBUTE_TEXT, derive_client},
    {"client_address", ATTRIBUTE_TEXT, derive_address},
    {"errno", ATTRIBUTE_NUMBER, derive_errno},
    {0},
};
static const struct plugin OWN_PLUGIN = {ATTRIBUTES};
static const struct plugin *const PLUGINS[] = {&OWN_PLUGIN, NULL};

const struct source_type MDS_SOURCE = {
    .name = "mds",
    .plugins = PLUGINS,
    .values = VALUE_BIT(VALUE_OPS) | VALUE_BIT(VALUE_ERRORS) | VALUE_BIT(VALUE_CAP_ISSUES) |
              LATENCY_VALUES,
    .check = check_query,
    .state_size = sizeof(struct daemon_set),
    .open = open_servers,
    .report = daemon_set_report,
    .drain = daemon_set_drain,
    .close = daemon_set_close,
};
