"""cephcluster, on reports captured from a real cluster."""
import pytest

from harness import parse_points, wait_until
from harness.ceph_mock import CAPTURES

FSID = "9c6746b7-aad5-4da7-b066-55cce66b8e31"
SETTINGS = "[agent]\nhostname = node1\n[collector cephcluster]\ninterval = 100ms\n"


def sample(site, *flags, more=""):
    """{(measurement, its pool, osd or check): the fields of its last point}, and the log."""
    site.configure(more=SETTINGS + more)
    result = site.agent.command("sample", "cephcluster", *flags, env=site.env, status=None)
    found = {}
    for point in parse_points(result.stdout):
        assert point.tags["hostname"] == "node1"
        key = next((point.tags[tag] for tag in ("pool", "osd", "check") if tag in point.tags), None)
        found[point.measurement, key] = {**point.fields, "fsid": point.tags.get("fsid")}
    return found, result.stderr


def some(fields, *names):
    return tuple(fields.get(name) for name in names)


def test_a_healthy_cluster(site):
    site.cluster_is("healthy")
    site.section += "user = statspool\n"
    found, _ = sample(site)
    assert {fields["fsid"] for fields in found.values()} == {FSID}
    assert {name: value for name, value in found["ceph_cluster", None].items() if value} == {
        "fsid": FSID, "reachable": 1, "mons": 1, "mons_in_quorum": 1, "osds": 3, "osds_up": 3,
        "osds_in": 3, "pools": 4, "pgs": 32, "pgs_active": 32, "pgs_clean": 32, "objects": 1243,
        "total_bytes": 12884901888, "used_bytes": 931577856, "available_bytes": 11953324032,
        "used_percent": 7.23, "stored_bytes": 4981795, "writes": 47, "read_bytes": 307,
        "write_bytes": 192800}
    assert some(found["ceph_cluster", None], "health", "objects_degraded", "pgs_down") == (0, 0, 0)
    assert found["ceph_pool", "bench"] == {
        "fsid": FSID, "stored_bytes": 4973682, "used_bytes": 9961472, "objects": 1216,
        "available_bytes": 5649925120, "used_percent": 0.088}
    assert found["ceph_osd", "1"] == {
        "fsid": FSID, "up": 1, "in": 1, "pgs": 26, "total_bytes": 4 << 30,
        "used_bytes": 306252 << 10, "available_bytes": 3888052 << 10, "used_percent": 7.302,
        "commit_latency": 8}
    assert len(found) == 1 + 4 + 3
    assert site.calls.read_text().splitlines()[0] == (
        f"ceph --conf={site.directory}/ceph.conf --id=statspool status --format=json")


def test_a_degraded_cluster(site):
    site.cluster_is("degraded")
    found, _ = sample(site)
    assert some(found["ceph_cluster", None], "health", "checks", "osds_up", "pgs_clean",
                "pgs_degraded", "pgs_undersized", "pgs_inactive", "objects_degraded") == (
        1, 2, 2, 14, 9, 18, 0, 494)
    assert some(found["ceph_check", "PG_DEGRADED"], "severity", "affected", "muted") == (1, 9, 0)
    assert some(found["ceph_osd", "2"], "up", "in", "commit_latency") == (0, 1, None)


def test_a_recovering_cluster_and_a_check_that_clears(site):
    # The first sample, of four commands, sees the degraded cluster.
    site.cluster_is("recovering", f"""[ $(wc -l <'{site.calls}') -gt 1 ] ||
                                      exec cat '{CAPTURES}/degraded/status.json'""")
    found, _ = sample(site, "--count", "2")
    assert some(found["ceph_cluster", None], "recovery_objects", "recovery_bytes", "osds_in",
                "pgs_recovering", "pgs_recovery_wait") == (6, 15658, 2, 1, 2)
    assert some(found["ceph_check", "OSD_DOWN"], "severity", "affected") == (0, 0)
    assert found["ceph_osd", "2"] == {"fsid": FSID, "up": 0, "in": 0, "pgs": 0}


def test_a_hung_manager_costs_only_the_osds_points(site):
    site.cluster_is("healthy", 'case "$*" in *"osd df"*) sleep 60;; esac')
    found, log = sample(site, more="timeout = 3s\n")
    assert {measurement for measurement, _ in found} == {"ceph_cluster", "ceph_pool"}
    assert "osd df: ceph was" in log and "3s" in log


@pytest.mark.parametrize("script, cause", [
    ("echo '[errno 13] RADOS permission denied' >&2; exit 13", "RADOS permission denied"),
    ("sleep 60", "after 2s"),
    ("echo '{\"fsid\": 7, \"health\": []}'", "not the JSON of Ceph"),
    ("echo '{\"fsid'", "not the JSON of Ceph"),
])
def test_no_status_is_a_point_and_an_error(site, script, cause):
    site.program("ceph", script)
    found, log = sample(site, more="timeout = 2s\n")
    assert found == {("ceph_cluster", None): {"reachable": 0, "fsid": None}}
    assert "check the monitors, and conf and user in [ceph]" in log and cause in log


def test_an_outage_is_reported_under_the_last_fsid(site, database):
    site.cluster_is("healthy")
    site.configure(more=f"[endpoint main]\nurl = {database.write_url}\n[agent]\n"
                        "collectors = cephcluster\n[collector cephcluster]\ninterval = 1s\n")
    site.agent.start(env=site.env)

    def reachable():
        rows = database.query(f"SELECT last(reachable) FROM ceph_cluster WHERE fsid='{FSID}'")
        return [row["last"] for row in rows]
    wait_until(lambda: reachable() == [1], "a sample", interval=0.3)
    site.program("ceph", "exit 1")
    wait_until(lambda: reachable() == [0], "the outage", interval=0.3)
    assert "ceph status" in site.agent.command("status", status=None).stdout
