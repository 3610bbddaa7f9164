"""Ceph probes on a real cluster."""
import contextlib
import os
import re
import tempfile
from pathlib import Path

import pytest

from harness.ceph_cluster import OSDS, Cluster
from harness.ceph_mock import RBD_TOP, Site, result_of, table
from harness import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ceph")]


@pytest.fixture(scope="module")
def cluster():
    with contextlib.ExitStack() as stack:
        yield Cluster(Path(stack.enter_context(tempfile.TemporaryDirectory())), stack)


@pytest.fixture(scope="module")
def mount(cluster):
    if os.geteuid() != 0 or not os.path.exists("/dev/fuse"):
        pytest.skip("ceph-fuse needs root and /dev/fuse")
    return cluster.mount()


@pytest.fixture
def site(agent, cleanup, cluster):
    return Site(agent, cleanup, cluster.directory, cluster.conf)


def start(site, cluster, daemons, *queries):
    """Starts probes, and waits until each holds the last of its override files on each daemon."""
    processes = [site.launch(query) for query in queries]
    wanted = {f"{cluster.directory}/{name}.asok.{name[:3]}_op_history_size.statspool"
              for name in daemons}
    for process in processes:
        files = Path(f"/proc/{process.pid}/fd")
        wait_until(lambda: wanted <= {os.path.realpath(fd) for fd in files.iterdir()}, "a probe")
    wait_until(lambda: all(cluster.history_size(name) == 100000 for name in daemons), "the tuning")
    return processes


def test_rbd_top_under_rbd_bench_and_rados_bench(site, cluster):
    cluster.run("rbd namespace create rbd/tenant")
    for image in "rbd/busy", "rbd/tenant/quiet":
        # An object map would hide reads of objects that were never written.
        cluster.run(f"rbd create {image} --size 1G --image-feature layering")
    top, pools = start(site, cluster, OSDS, RBD_TOP,
                       "SELECT ops, write_bytes WHERE object_id STARTSWITH benchmark_data "
                       "GROUP BY pool, rados_op_type")
    bench = "rbd bench --io-pattern rand --rbd-cache=false --rbd-io-scheduler=none --io-threads 4"
    cluster.run(f"{bench} --io-type read --io-size 8K --io-total 16000K rbd/tenant/quiet")
    cluster.run(f"{bench} --io-type write --io-size 4K --io-total 12000K rbd/busy")
    report = cluster.run("rados -p bench bench 3 write -b 4096 -t 4 --no-cleanup")
    written = int(re.search(r"Total writes made: +(\d+)", report)[1])

    result = result_of(top)
    assert table(result) == [("busy", 0, 3000 * 4096, pytest.approx(3000, rel=0.01)),
                             ("quiet", 2000 * 8192, 0, pytest.approx(2000, rel=0.01))]
    assert result["coverage"] > 0.99
    assert table(result_of(pools)) == [("bench", "write", written, written * 4096)]
    assert [cluster.history_size(name) for name in OSDS] == [20, 20, 20]
    assert cluster.ask("osd.0", "config get osd_op_history_duration") == {
        "osd_op_history_duration": "600"}


def test_the_default_history_gives_low_coverage(site, cluster):
    site.configure(tune="no")
    process = site.launch("SELECT ops FROM osd")
    cluster.run("rados -p bench bench 4 write -b 4096 -t 4 --no-cleanup")
    result = result_of(process)
    assert result["coverage"] < 0.9
    assert "tune_history = yes" in result["notes"][0]


def test_the_cephfs_queries_under_ceph_fuse(site, cluster, mount):
    def counters():
        dump = cluster.ask("mds.a", "perf dump")
        return {name: dump["mds_server"][f"req_{name}_latency"]["avgcount"]
                for name in ("lookup", "mkdir", "rmdir")} | dump["mds"]

    directory = mount / "proj" / "sub"
    directory.mkdir(parents=True)
    names, kinds, tops, caps = start(
        site, cluster, ["mds.a"], "SELECT ops WHERE parent_ino=1 GROUP_BY dname",
        f"SELECT ops WHERE parent_ino={directory.stat().st_ino} GROUP_BY metadata_op_type",
        "SELECT ops WHERE metadata_op_type=create GROUP BY top_dir",
        "SELECT cap_issues, ops GROUP BY client_id")
    before = counters()
    for _ in range(5):
        (mount / "scratch").mkdir()
        (mount / "scratch").rmdir()
    between = counters()
    for number in range(50):
        (directory / f"f{number}").write_text("x")
    for number in range(20):
        (directory / f"f{number}").unlink()
    after = counters()

    made = sum(between[name] - before[name] for name in ("lookup", "mkdir", "rmdir"))
    assert dict(table(result_of(names)))["scratch"] == made >= 10
    counts = dict(table(result_of(kinds)))
    assert (counts["create"], counts["unlink"]) == (50, 20)
    assert table(result_of(tops)) == [("proj", 50)]
    result = result_of(caps)
    [(client, issued, _)] = table(result)
    assert client == f"client.{cluster.ask('mds.a', 'session ls')[0]['id']}"
    assert issued >= after["ceph_cap_op_grant"] - before["ceph_cap_op_grant"] > 0
    assert result["coverage"] > 0.99
    assert cluster.ask("mds.a", "config get debug_ms") == {"debug_ms": "0/0"}


def test_a_file_is_known_by_its_inode(site, cluster, mount):
    [process] = start(site, cluster, OSDS, "SELECT write_bytes GROUP BY cephfs_ino LIMIT 1")
    with open(mount / "big", "wb") as file:
        file.write(bytes(9 << 20))
        os.fsync(file)
    assert table(result_of(process)) == [((mount / "big").stat().st_ino, 9 << 20)]


def test_cephstat_goes_into_influxdb(site, cluster, database):
    site.configure(more="[collector cephstat]\ninterval = 1s\n")
    database.write(site.agent.command("sample", "cephstat").stdout)
    [row] = database.query("SELECT numpg FROM cephstat WHERE daemon='osd.0' AND subsystem='osd'")
    assert row["numpg"] == cluster.ask("osd.0", "perf dump osd")["osd"]["numpg"] > 0
