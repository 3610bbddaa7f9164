"""The capacity and state of volumes, aggregates and nodes, as REST and ZAPI list them."""
SIZE, INODES = 1000 * 2**30, 20_000


def _used(one):
    return SIZE * (one["full"] or 25) // 100


def state(one):
    return one["state"] or "online"


def is_listed(one):
    """The members of a FlexGroup are listed only on request."""
    return one["style"] != "flexgroup_constituent"


def rest_volume(one):
    if state(one) != "online":
        return {"state": state(one), "space": {"size": SIZE}}
    return {"state": "online", "files": {"maximum": INODES, "used": one["files"] or 500},
            "space": {"size": SIZE, "afs_total": SIZE, "used": _used(one),
                      "available": SIZE - _used(one), "percent_used": 100 * _used(one) // SIZE}}


def rest_aggregate(one):
    return {"state": state(one), "space": {"block_storage": {
        "size": SIZE, "used": _used(one), "available": SIZE - _used(one)}}}


def rest_node(one):
    return {"state": one["state"] or "up", "uptime": 86_400,
            "controller": {"failed_fan": {"count": 0}, "failed_power_supply": {"count": 1}}}


def _zapi_space(one):
    return {"size-total": SIZE, "size-used": _used(one), "size-available": SIZE - _used(one)}


def zapi_volume(one):
    record = {"volume-id-attributes": {
        "name": one.name, "owning-vserver-name": one["svm"], "style-extended": one["style"],
        "nodes": {"node-name": one["node"]},
        "aggr-list": [("aggr-name", name) for name in one["aggr"].split()]},
        "volume-state-attributes": {"state": state(one)}, "volume-space-attributes": {"size": SIZE}}
    if state(one) == "online":
        record["volume-space-attributes"].update(
            _zapi_space(one), **{"percentage-size-used": 100 * _used(one) // SIZE})
        record["volume-inode-attributes"] = {"files-total": INODES,
                                             "files-used": one["files"] or 500}
    return "volume-attributes", record


def zapi_aggregate(one):
    return "aggr-attributes", {
        "aggregate-name": one.name, "aggr-ownership-attributes": {"home-name": one["node"]},
        "aggr-raid-attributes": {"state": state(one)}, "aggr-space-attributes": _zapi_space(one)}


def zapi_node(one):
    return "node-details-info", {
        "node": one.name, "is-node-healthy": str(one["state"] is None).lower(),
        "node-uptime": 86_400, "env-failed-fan-count": 0, "env-failed-power-supply-count": 1}


def seven_mode_volume(one):
    return "volume-info", {"name": one.name, "containing-aggregate": one["aggr"],
                           "state": state(one), **_zapi_space(one)}


def seven_mode_aggregate(one):
    return "aggr-info", {"name": one.name, "state": state(one), **_zapi_space(one)}


REST = {"volume": rest_volume, "aggregate": rest_aggregate, "node": rest_node}
ZAPI = {"volume-get-iter": ("volume", zapi_volume), "aggr-get-iter": ("aggregate", zapi_aggregate),
        "system-node-get-iter": ("node", zapi_node)}
SEVEN_MODE = {"volume-list-info": ("volume", seven_mode_volume),
              "aggr-list-info": ("aggregate", seven_mode_aggregate)}
