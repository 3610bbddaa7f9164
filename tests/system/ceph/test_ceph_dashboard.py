"""The Ceph dashboard and rules on known values. test_real_cluster.py runs them on real data."""
import time

import pytest

from harness.ceph_mock import alert_rules
from harness.grafana import View, evaluate

pytestmark = pytest.mark.parametrize("policy", ["s1", "m1"])
MINUTE = 60 * 10**9


def write_minutes(database, lines):
    """Writes each line for each of the last ten minutes, and rolls them up."""
    database.now = time.time_ns() // MINUTE * MINUTE
    database.write("".join(f"{line} {database.now - age * MINUTE}\n"
                           for line in lines for age in range(1, 11)))
    database.query("SELECT mean(*), max(*) INTO m1.:MEASUREMENT FROM s1./.*/ "
                   "WHERE time > now() - 1h GROUP BY time(1m), *")


def from_two_nodes(*lines):
    return [line.replace(" ", f",hostname={host} ") for line in lines for host in "ab"]


def levels(view, title):
    return {legend: set(values) for target in view.panel(title, "timeseries")["targets"]
            for legend, values in view.lines(target).items()}


def test_nodes_that_report_one_cluster_are_not_added_up_but_probes_are(database, policy):
    write_minutes(database, from_two_nodes(
        "ceph_cluster,fsid=one reads=100,writes=20", "ceph_cluster,fsid=other reads=7,writes=7",
        "ceph_pool,fsid=one,pool=rbd stored_bytes=1000",
        "probe,probe=ceph-clients,client_address=10.0.0.7 ops=300,seconds=10",
        "probe,probe=mine,client_address=10.0.0.7 ops=300,seconds=10"))
    view = View("ceph", database, policy=policy, fsid="one")
    assert levels(view, "Client operations") == {"reads": {100}, "writes": {20}}
    assert [row["Stored"] for row in view.rows(view.panel("Pools", "table"))] == [1000]
    assert levels(view, "Operations of the busiest clients") == {"10.0.0.7": {60}}


def test_the_slowest_osd_leads_to_its_drives_and_no_others(database, policy):
    write_minutes(database, [
        "ceph_cluster,fsid=one health=0",
        *(f"ceph_osd,fsid=one,osd={osd} commit_latency={90 if osd == 3 else 1}"
          for osd in (3, 4, 13, 30)),
        *(f"drivestat,hostname={host},device={device},osd={osd} online=1"
          for host, device, osd in [("a", "sda", "3"), ("a", "nvme0n1", "3|4"), ("a", "sdb", "4"),
                                    ("b", "sda", "13"), ("b", "sdb", "30")]),
        *(f"diskiostat,hostname={host},device={device} wait=5"
          for host in "ab" for device in ("sda", "sdb", "nvme0n1"))])
    view = View("ceph", database, policy=policy, top="1")
    assert levels(view, "Commit latency of the slowest OSDs") == {"3": {90}}
    assert {row["device"] for row in view.rows(view.panel("Drives of the slowest OSDs", "table"))
            } == {"sda", "nvme0n1"}
    assert set(levels(view, "Latency")) == {"a sda", "a nvme0n1"}


def test_each_rule_holds_once_for_the_faulty_and_for_no_others(database, policy):
    write_minutes(database, [
        *from_two_nodes(
            "ceph_cluster,fsid=well reachable=1,health=0,pgs_inactive=0",
            "ceph_cluster,fsid=degraded reachable=1,health=1,pgs_inactive=0",
            "ceph_cluster,fsid=broken reachable=1,health=2,pgs_inactive=3",
            "ceph_cluster,fsid=gone reachable=0",
            "ceph_osd,fsid=well,osd=0 up=1,used_percent=79,commit_latency=20",
            "ceph_osd,fsid=degraded,osd=0 up=0,used_percent=10",
            "ceph_osd,fsid=degraded,osd=1 up=1,used_percent=83,commit_latency=20",
            "ceph_osd,fsid=degraded,osd=2 up=1,used_percent=10,commit_latency=450"),
        "ceph_cluster,fsid=well,hostname=cut-off reachable=0",
        "cephstat,hostname=a,daemon=osd.0,subsystem=daemon up=0",
        "cephstat,hostname=a,daemon=osd.1,subsystem=daemon up=1"])
    assert {title: [labels for labels, holds in evaluate(rule, database, policy).items() if holds]
            for title, rule in alert_rules().items()} == {
        "Ceph health error": [("broken",)], "Ceph health warning": [("degraded",)],
        "Ceph unreachable": [("gone",)], "Ceph placement groups inactive": [("broken",)],
        "Ceph OSD down": [("degraded", "0")], "Ceph OSD filling up": [("degraded", "1")],
        "Ceph OSD slow": [("degraded", "2")], "Ceph daemon not answering": [("osd.0", "a")]}
