/*
 * storpool_requests: the requests in flight on each disk and in each service.
 *
 * The reply is one list, whose rows are requests, states of disks, and the outcome of asking each
 * service. A request is counted under its disk or, if it has none, under its service.
 */
#include "collectors/storpool/health.h"

#define MEASUREMENT "storpool_requests"

/* What a request has in place of a disk's ID. */
#define NO_DISK_ID 4294967294.0

#define STUCK_MILLISECONDS 1000.0
#define MICROSECONDS_PER_MILLISECOND 1000.0

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"disk", "A disk's ID, which is the tag id of the measurement disk"},
    {"service", "On the points that are not a disk's: server, client, bridge or iscsi"},
    {"id", "That service's ID"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"answered", FLAG, "0 if it is down or did not answer in time", LOWER_IS_WORSE},
    {"in_service", FLAG, "0 if a disk is starting, stopping or ejected", LOWER_IS_WORSE},
    {"requests", HOW_MANY, "Requests in flight"},
    {"stuck", HOW_MANY, "Reads and writes that have been in flight for 1 s or more"},
    {"oldest", GAUGE(MILLISECONDS), "The age of the oldest read or write, or 0"},
    {"oldest_background", GAUGE(MILLISECONDS),
     "That of the oldest other request, such as a recovery"},
    {"stuck_elsewhere", HOW_MANY, "Stuck requests of others that name this disk as a peer"},
    {0},
};
/* clang-format on */

/* A disk or a service. */
struct holder {
    struct instance_entry entry;
    struct request_counts {
        double answered; /* this and the next are NAN until a row tells */
        double in_service;
        size_t requests;
        size_t stuck;
        size_t stuck_elsewhere;
        double oldest;
        double oldest_background;
    } tally;
};

/* The holder with these tags. Its first use in a reply resets its tally. */
static struct request_counts *tally_of(struct health_writer *writer, const struct tag *tags,
                                       size_t count)
{
    struct buf name = {0};

    for (size_t i = 0; i < count; i++)
        buf_format(&name, "%s=%s\n", tags[i].key, tags[i].value);
    struct holder *holder = instance_table_get(&writer->listed, buf_span(&name));
    if (holder == NULL) {
        holder = map_get(&writer->listed.by_name, buf_span(&name));
    } else {
        holder->tally = (struct request_counts){.answered = NAN, .in_service = NAN};
        if (!holder->entry.known)
            point_key(writer->collector, &holder->entry.key, MEASUREMENT, tags, count);
    }
    buf_free(&name);
    return &holder->tally;
}

/* NULL if the row names no disk. */
static struct request_counts *disk_of(struct health_writer *writer, const struct json_node *row)
{
    const double id = member_number(row, "diskId");

    if (isnan(id) || id == NO_DISK_ID)
        return NULL;
    char *text = member_text(row, "diskId");
    struct request_counts *tally =
        text != NULL ? tally_of(writer, &(struct tag){"disk", text}, 1) : NULL;

    free(text);
    return tally;
}

/* NULL if the row names no service. */
static struct request_counts *service_of(struct health_writer *writer, const struct json_node *row)
{
    const struct json_node *service = json_node_member(row, "service");
    char *type = member_text(service, "type");
    char *id = member_text(service, "id");
    const struct tag tags[] = {{"service", member_is(service, "type", "iSCSI") ? "iscsi" : type},
                               {"id", id}};
    struct request_counts *tally =
        type != NULL && id != NULL ? tally_of(writer, tags, COUNT_OF(tags)) : NULL;

    free(id);
    free(type);
    return tally;
}

static void blame_peers(struct health_writer *writer, const struct json_node *request,
                        const struct request_counts *own)
{
    const struct json_node *peers = json_node_member(request, "peers");

    for (size_t i = 0; i < node_size(peers); i++) {
        struct request_counts *disk = disk_of(writer, &peers->members[i]);
        if (disk != NULL && disk != own)
            disk->stuck_elsewhere++;
    }
}

static bool add_request(struct health_writer *writer, const struct json_node *row)
{
    const double age = member_number(row, "usecActive") / MICROSECONDS_PER_MILLISECOND;
    struct request_counts *disk = disk_of(writer, row);
    struct request_counts *tally = disk != NULL ? disk : service_of(writer, row);

    if (tally == NULL || isnan(age))
        return false;
    if (disk != NULL)
        disk->answered = 1;
    if (member_is(row, "op", "idle"))
        return true;
    tally->requests++;
    if (!member_is(row, "op", "read") && !member_is(row, "op", "write")) {
        tally->oldest_background = MAX(tally->oldest_background, age);
        return true;
    }
    tally->oldest = MAX(tally->oldest, age);
    if (age >= STUCK_MILLISECONDS) {
        tally->stuck++;
        blame_peers(writer, row, tally);
    }
    return true;
}

/* A disk that is expected has not answered, unless another row shows that it has. */
static bool add_disk(struct request_counts *disk, const struct json_node *row)
{
    if (disk == NULL)
        return false;
    if (member_is(row, "status", "diskState")) {
        disk->answered = 1;
        disk->in_service =
            member_is(row, "diskState", "DISK_DATA") || member_is(row, "diskState", "DISK_JOURNAL");
    } else if (isnan(disk->answered)) {
        disk->answered = 0;
    }
    return true;
}

static bool add_row(struct health_writer *writer, const struct json_node *row)
{
    if (member_is(row, "status", "request"))
        return add_request(writer, row);
    if (member_is(row, "status", "diskState") || member_is(row, "status", "diskExpected"))
        return add_disk(disk_of(writer, row), row);
    struct request_counts *service =
        json_node_member(row, "status") != NULL ? service_of(writer, row) : NULL;

    if (service != NULL && service->answered != 0)
        service->answered = member_is(row, "status", "peerDone");
    return service != NULL;
}

static void write_holder(struct collector *collector, const struct holder *holder)
{
    const struct request_counts *tally = &holder->tally;

    point_begin(collector, &holder->entry.key);
    point_rounded(collector, "answered", tally->answered);
    point_rounded(collector, "in_service", tally->in_service);
    /* Of one that has told nothing, it is not known that it has no requests. */
    if (tally->answered == 1 || tally->requests > 0) {
        point_unsigned(collector, "requests", tally->requests);
        point_unsigned(collector, "stuck", tally->stuck);
        point_rounded(collector, "oldest", tally->oldest);
        point_rounded(collector, "oldest_background", tally->oldest_background);
    }
    if (strncmp(holder->entry.name, "disk=", strlen("disk=")) == 0)
        point_unsigned(collector, "stuck_elsewhere", tally->stuck_elsewhere);
    point_end(collector);
}

static bool write_requests(struct health_writer *writer, const struct json_node *data,
                           struct error *error)
{
    const struct json_node *rows = json_node_member(data, "requests");
    struct instance_table *holders = &writer->listed;
    bool ok = true;

    if (rows == NULL || rows->kind != TOKEN_ARRAY)
        return fail(error, "the reply has no list of requests");
    holders->entry_size = sizeof(struct holder);
    instance_table_begin(holders, writer->collector->tick.mono);
    for (size_t i = 0; i < rows->length; i++)
        if (!add_row(writer, &rows->members[i]))
            ok = fail(error, "row %zu lacks its status, its age, or its disk or service", i + 1);
    instance_table_end(holders);
    for (size_t i = 0; i < holders->count; i++)
        write_holder(writer->collector, CONTAINER_OF(holders->entries[i], struct holder, entry));
    return ok;
}

const struct health_report REQUESTS_REPORT = {
    .measurement = {MEASUREMENT, "Requests in flight, from AllPeersActiveRequests", TAG_LIST,
                    FIELD_LIST, .of_cluster = true},
    .call = "AllPeersActiveRequests",
    .takes_timeout = true,
    .write = write_requests,
};
