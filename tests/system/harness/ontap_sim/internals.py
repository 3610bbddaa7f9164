"""The simulated system's headroom, WAFL, caches, adapters and scanners.

The names, types and bases are those of NetApp Harvest's metric documentation.
"""
from .workload import MICROSECONDS, NAME, NODE, SVM, Instance, Table, counters


def _table(measurement, rest, zapi, rows, instance, properties=None, row_id="{node}:{name}"):
    names = {"zapi": zapi, "7mode": None, **({"rest": rest} if rest else {})}
    return Table(measurement, names, counters(rows), {**NAME, **NODE, **(properties or {})},
                 [instance], row_id)


def _headroom(measurement, rest, zapi, name, tags):
    return _table(measurement, rest, zapi, """
        current_ops rate = =
        current_utilization percent/_elapsed = =
        _elapsed delta elapsed_time current_utilization_total
        _samples delta optimal_point.samples optimal_point_samples
        optimal_point_utilization average/_samples optimal_point.utilization =
        optimal_point_ops average/_samples optimal_point.ops =
        ewma_hourly raw ewma.hourly =""", Instance(name, {"node": "n1", **tags}, {
        "current_ops": 50_000, "current_utilization": 40, "_elapsed": MICROSECONDS,
        "_samples": 1000, "optimal_point_utilization": 72, "optimal_point_ops": 90_000,
        "ewma_hourly": {"ops": 45_000, "optimal_point_ops": 85_000,
                        "optimal_point_utilization": 68}}))


def _flexcache():
    """Its counters are deltas, so the truth of each is a script."""
    cache = Instance("cache1", {"volume": "cache1", "svm": "svm1"}, {},
                     {"flexcache_endpoint_type": "cache"}, uuid="svm1",
                     script={"_requested": [100, 1100], "_missed": [10, 260]})
    return Table(
        "flexcache", {"zapi": "flexcache_per_volume", "keyperf": "/api/storage/volumes",
                      "7mode": None}, counters("""
        _requested delta - blocks_requested_from_client client_requested_blocks
        _missed delta - blocks_retrieved_from_origin cache_miss_blocks"""), NAME, [cache],
        record=lambda one: {"name": one.name, "svm": {"name": one["svm"]},
                            "flexcache_endpoint_type": "cache",
                            "state": one.properties.get("state", "online")},
        statistics="statistics.flexcache_raw")


def _on_node(name, truth, **tags):
    return Instance(name, {"node": "n1", **tags}, truth)


def make_internal_tables():
    tables = [
        _headroom("headroom_cpu", "headroom_cpu", "resource_headroom_cpu", "CPU_n1", {}),
        _headroom("headroom_aggr", "headroom_aggregate", "resource_headroom_aggr",
                  "DISK_SSD_aggr_1_8a700cc6-068b-4a42-9a66-9d97f0e761c1",
                  {"aggr": "aggr_1", "disk_type": "SSD"}),
        _table("wafl", "wafl", "wafl", """
            msg_total rate = wafl_msg_total
            memory_used raw = wafl_memory_used
            total_cp_util percent/_elapsed = =
            _elapsed delta cpu_elapsed_time cpu_elapsed_time
            cp_count delta = =""", _on_node("wafl", {
            "msg_total": 80_000, "memory_used": 3000, "total_cp_util": 35, "_elapsed": MICROSECONDS,
            "cp_count": {"back-to-back CP": 0}})),
        _table("rw_ctx", "rewind_context", "rw_ctx", "nfs_giveups delta nfs_give_ups =",
               _on_node("rw_ctx", {"nfs_giveups": 0})),
        _table("hostadapter", "host_adapter", "hostadapter", "bytes_read rate = =",
               _on_node("0a", {"bytes_read": 7_000_000}, hostadapter="0a")),
        _table("path", "path", "path", """
            read_iops rate = =
            read_latency average/read_iops = =""", _on_node(
            "0a_5000039a", {"read_iops": 5000, "read_latency": 300}, hostadapter="0a",
            target_wwpn="5000039a"), row_id="{node}:{hostadapter}.{target_wwpn}"),
        _table("iw", "iwarp", "iwarp", "write_ops delta = iw_write_ops",
               _on_node("e1a", {"write_ops": 6000}, adapter="e1a")),
        _table("fcvi", "fcvi", "fcvi", "rdma_write_ops rate rdma.write_ops =",
               _on_node("fcvi_device_0", {"rdma_write_ops": 6000}, fcvi="fcvi_device_0")),
        _table("flashcache", "external_cache", "ext_cache_obj", """
            accesses rate = =
            hit rate hit.total =""", _on_node("ec0", {"accesses": 8000, "hit": 6000})),
        _table("flashpool", "wafl_hya_per_aggregate", "wafl_hya_per_aggr",
               "read_ops_replaced rate = =",
               _on_node("aggr1", {"read_ops_replaced": 4000}, aggr="aggr1"),
               {"aggr": ("hya_aggregate_name", "hya_aggr_name")}),
        _table("svm_vscan", "svm_vscan", "offbox_vscan", "connections_active raw = =",
               Instance("svm1", {"svm": "svm1"}, {"connections_active": 2}, {"node": "n1"}), SVM),
        _table("fpolicy_svm", None, "fpolicy", "cifs_requests delta - =",
               Instance("svm1", {"svm": "svm1"}, {"cifs_requests": 0}, {"node": "n1"})),
        _flexcache(),
    ]
    return {table.measurement: table for table in tables}
