/* storpool_service and storpool_peer: which of the cluster's services and nodes are up. */
#include "collectors/storpool/health.h"

#define SERVICE "storpool_service"
#define PEER "storpool_peer"

/* clang-format off */
static const struct tag_info SERVICE_TAGS[] = {
    {"service", "server, client, mgmt, bridge or iscsi; or cluster, for the whole"},
    {"id", "The service's ID"},
    {"node", "The ID of its node"},
    {0},
};

static const struct field_info SERVICE_FIELDS[] = {
    {"up", FLAG, "1 if it is running", LOWER_IS_WORSE},
    {"state", STATE_UP_TO(4), "0 running, 1 joining, 2 booting, 3 waiting, 4 down"},
    {"uptime", GAUGE(SECONDS), "How long it has been running", LOWER_IS_WORSE},
    {"missing_disks", HOW_MANY, "Disks that a server is waiting for"},
    {"active", FLAG, "1 for the one mgmt that is in charge"},
    {0},
};

static const struct tag_info PEER_TAGS[] = {
    {"node", "The node's ID"},
    {0},
};

static const struct field_info PEER_FIELDS[] = {
    {"up", FLAG, "1 if its beacon runs, and it and the cluster agree that it is a member",
     LOWER_IS_WORSE},
    {"beacon_up", FLAG, "1 if its beacon runs", LOWER_IS_WORSE},
    {"state", STATE_UP_TO(2), "As the cluster sees it: 0 up, 1 damping, 2 down"},
    {"voting", FLAG, "1 if it counts towards the quorum"},
    {"networks", HOW_MANY, "The Ethernet networks that it is listed on", LOWER_IS_WORSE},
    {"rdma_networks", HOW_MANY, "The RDMA networks that it is listed on", LOWER_IS_WORSE},
    {"rdma_connected", HOW_MANY, "Those that are connected", LOWER_IS_WORSE},
    {0},
};
/* clang-format on */

static const char *const SERVICE_STATES[] = {"running", "joining", "booting",
                                             "waiting", "down",    NULL};
static const char *const PEER_STATES[] = {"CNODE_UP", "CNODE_DAMPING", "CNODE_DOWN", NULL};

static const struct {
    const char *member;
    const char *service;
} SERVICE_KINDS[] = {
    {"servers", "server"}, {"clients", "client"},     {"mgmt", "mgmt"},
    {"bridges", "bridge"}, {"iscsiTargets", "iscsi"},
};

/* A status that is not known here still is not "running". False if there is none at all. */
static bool write_state(struct collector *collector, const struct json_node *object,
                        const char *name)
{
    if (json_node_member(object, name) == NULL)
        return false;
    point_unsigned(collector, "up", member_is(object, name, "running"));
    point_rounded(collector, "state", member_choice(object, name, SERVICE_STATES));
    return true;
}

static bool write_service(struct collector *collector, const char *kind,
                          const struct json_node *service)
{
    char *node = member_text(service, "nodeId");
    const struct tag tags[] = {{"service", kind}, {"id", service->key}, {"node", node}};
    const int64_t now = collector->tick.timestamp / SECOND;
    const double uptime = (double)now - member_number(service, "startTime");

    point_begin_tagged(collector, SERVICE, tags, COUNT_OF(tags));
    const bool ok = write_state(collector, service, "status");
    if (member_is(service, "status", "running"))
        point_rounded(collector, "uptime", uptime < 0 ? 0 : uptime);
    point_rounded(collector, "missing_disks", member_size(service, "missingDisks"));
    point_rounded(collector, "active", member_number(service, "active"));
    point_end(collector);
    free(node);
    return ok;
}

static bool write_services(struct health_writer *writer, const struct json_node *data,
                           struct error *error)
{
    struct collector *collector = writer->collector;
    const struct tag tag = {"service", "cluster"};

    point_begin_tagged(collector, SERVICE, &tag, 1);
    bool ok = write_state(collector, data, "clusterStatus") ||
              fail(error, "the reply has no clusterStatus");
    point_end(collector);
    for (size_t kind = 0; kind < COUNT_OF(SERVICE_KINDS); kind++) {
        const struct json_node *services = json_node_member(data, SERVICE_KINDS[kind].member);
        for (size_t i = 0; i < node_size(services); i++)
            if (!write_service(collector, SERVICE_KINDS[kind].service, &services->members[i]))
                ok = fail(error, "one of the %s has no status", SERVICE_KINDS[kind].member);
    }
    return ok;
}

static void write_peer(struct collector *collector, const struct json_node *peer)
{
    const struct tag tag = {"node", peer->key};
    const struct json_node *rdma = json_node_member(peer, "rdma");
    const bool beacon_is_up = member_is(peer, "beaconStatus", "NODE_UP");
    size_t connected = 0;

    for (size_t i = 0; i < node_size(rdma); i++)
        connected += member_is(&rdma->members[i], "state", "Connected");
    point_begin_tagged(collector, PEER, &tag, 1);
    point_unsigned(collector, "up",
                   beacon_is_up && member_is(peer, "clusterStatus", "CNODE_UP") &&
                       member_number(peer, "joined") != 0);
    point_unsigned(collector, "beacon_up", beacon_is_up);
    point_rounded(collector, "state", member_choice(peer, "clusterStatus", PEER_STATES));
    point_rounded(collector, "voting", 1 - member_number(peer, "nonVoting"));
    point_unsigned(collector, "networks", node_size(json_node_member(peer, "networks")));
    point_unsigned(collector, "rdma_networks", node_size(rdma));
    point_unsigned(collector, "rdma_connected", connected);
    point_end(collector);
}

static bool write_peers(struct health_writer *writer, const struct json_node *data,
                        struct error *error)
{
    bool ok = true;

    for (size_t i = 0; i < data->length; i++) {
        const struct json_node *peer = &data->members[i];
        if (json_node_member(peer, "beaconStatus") != NULL &&
            json_node_member(peer, "clusterStatus") != NULL)
            write_peer(writer->collector, peer);
        else
            ok = fail(error, "node %s has no beaconStatus or no clusterStatus", peer->key);
    }
    return ok;
}

const struct health_report SERVICES_REPORT = {
    .measurement = {SERVICE, "Each service of the cluster, from ServicesList", SERVICE_TAGS,
                    SERVICE_FIELDS, .of_cluster = true},
    .call = "ServicesList",
    .write = write_services,
};

const struct health_report PEERS_REPORT = {
    .measurement = {PEER, "Each node of the cluster, from NetworkPeersList", PEER_TAGS, PEER_FIELDS,
                    .of_cluster = true},
    .call = "NetworkPeersList",
    .write = write_peers,
};
