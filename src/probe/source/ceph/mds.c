/*
 * The mds source: clients' requests to this node's metadata servers, and the caps issued to them.
 */
#include "ceph/log_tail.h"
#include "ceph/mds_names.h"
#include "ceph/op_parse.h"
#include "probe/query/query.h"
#include "probe/source/ceph/ceph.h"
#include "probe/source/ceph/daemon_set.h"

#define ROOT_INODE 1
#define GRANT_COUNTER "ceph_cap_op_grant"

/* More in one poll is taken for a counter gone wrong, and shows as low coverage. */
#define GRANTS_LIMIT 10000000

/* A daemon's `own`. */
struct mds {
    struct mds_names names;
    struct log_tail log;
};

struct mds_detail {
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
    return daemon_set_derive_text(name, datum);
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
    return daemon_set_derive_text(op_of(event)->type, datum);
}

static enum lookup derive_client(void *state, const struct event *event, struct datum *datum)
{
    const struct mds_detail *detail = event->detail;
    struct span client = detail->op.client;

    (void)state;
    if (detail->op.address.length > 0 && mds_names_client(detail->names, detail->op.address,
                                                          event->urgent, &client) == LOOKUP_PENDING)
        return LOOKUP_PENDING;
    return daemon_set_derive_client(client, datum);
}

static bool offer(struct daemon *daemon, struct span description, int64_t latency, bool urgent)
{
    struct mds *mds = daemon->own;
    struct mds_detail detail = {.names = &mds->names};
    struct event event = {.latency = latency, .urgent = urgent, .detail = &detail};

    if (op_parse_request(description, &detail.op))
        event.ops = 1;
    else if (op_parse_grant(description, &detail.op))
        event.cap_issues = 1;
    else
        return true;
    return source_offer(daemon->set->source, &event);
}

static bool wants_caps(const struct query *query)
{
    return query_measures(query, VALUE_BIT(VALUE_CAP_ISSUES));
}

/* The counter gives their total; only the log tells them apart. */
static bool needs_log(const struct query *query)
{
    return wants_caps(query) && query->condition_count + query->group_count > 0;
}

static void give_up_log(struct daemon *daemon, const struct error *error)
{
    struct mds *mds = daemon->own;

    log_tail_close(&mds->log);
    daemon->caps_problem =
        xformat("cap issues are told apart by its log_file, which needs log_to_file = true: %s",
                error->text);
}

static void open_log(struct daemon *daemon)
{
    struct mds *mds = daemon->own;
    struct error error;
    char *path = config_override_read_setting(daemon->socket, "log_file", &error);

    log_tail_close(&mds->log);
    free(daemon->caps_problem);
    daemon->caps_problem = NULL;
    if (path != NULL && log_tail_open(&mds->log, path, &error))
        daemon_tune(daemon, TUNE_MDS_LOG);
    else
        give_up_log(daemon, &error);
    free(path);
}

static void meet(struct daemon *daemon)
{
    if (daemon->own == NULL) {
        struct mds *mds = xcalloc(1, sizeof *mds);
        mds_names_init(&mds->names, daemon->socket);
        daemon->own = mds;
    }
    if (needs_log(daemon->set->source->query))
        open_log(daemon);
}

static void on_log_line(struct span line, void *owner)
{
    struct daemon *daemon = owner;
    const bool is_after_stop = daemon->until != 0 && daemon->caps.seen >= daemon->caps.expected;
    struct mds_op grant;

    if (is_after_stop || !op_parse_grant(line, &grant))
        return;
    daemon->caps.seen++;
    daemon_set_offer(daemon, line, LATENCY_UNKNOWN);
}

/* One by one, so that SAMPLE and MAX treat them like any events. */
static void offer_counted_caps(struct daemon *daemon)
{
    const struct event event = {.cap_issues = 1, .latency = LATENCY_UNKNOWN};

    for (int i = 0; i < GRANTS_LIMIT && daemon->caps.seen < daemon->caps.expected; i++) {
        daemon->caps.seen++;
        source_offer(daemon->set->source, &event);
    }
}

static void poll_caps(struct daemon *daemon, const json_t *counters)
{
    const struct query *query = daemon->set->source->query;
    struct mds *mds = daemon->own;
    struct error error;

    if (!wants_caps(query))
        return;
    if (counters != NULL)
        meter_read(&daemon->caps, json_object_get(counters, GRANT_COUNTER), !daemon->recognised);
    meter_settle(&daemon->caps);
    if (!needs_log(query))
        offer_counted_caps(daemon);
    else if (mds->log.path != NULL && !log_tail_read(&mds->log, on_log_line, daemon, &error))
        give_up_log(daemon, &error);
}

static void leave(struct daemon *daemon)
{
    struct mds *mds = daemon->own;

    if (mds == NULL)
        return;
    mds_names_free(&mds->names);
    log_tail_close(&mds->log);
    free(mds);
}

static const struct daemon_kind MDS = {
    .name = "mds",
    .counter = "request",
    .op_prefix = MDS_REQUEST_PREFIX,
    .linger = 8 * SECOND,
    .duration = TUNE_MDS_DURATION,
    .size = TUNE_MDS_SIZE,
    .offer = offer,
    .meet = meet,
    .poll = poll_caps,
    .leave = leave,
};

static bool check_query(const struct query *query, struct error *error)
{
    static const char *const OF_REQUESTS[] = {"parent_ino", "dname", "metadata_op_type"};

    for (size_t i = 0; i < COUNT_OF(OF_REQUESTS); i++)
        if (wants_caps(query) && query_uses(query, OF_REQUESTS[i]))
            return fail(error,
                        "an MDS does not tell cap_issues by %s; these fit: ino, top_dir, client_id",
                        OF_REQUESTS[i]);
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
    {0},
};
static const struct plugin OWN_PLUGIN = {ATTRIBUTES};
static const struct plugin *const PLUGINS[] = {&OWN_PLUGIN, NULL};

const struct source_type MDS_SOURCE = {
    .name = "mds",
    .plugins = PLUGINS,
    .values = VALUE_BIT(VALUE_OPS) | VALUE_BIT(VALUE_CAP_ISSUES) | LATENCY_VALUES,
    .check = check_query,
    .state_size = sizeof(struct daemon_set),
    .open = open_servers,
    .report = daemon_set_report,
    .drain = daemon_set_drain,
    .close = daemon_set_close,
};
