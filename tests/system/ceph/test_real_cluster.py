"""The Ceph probes, collectors and dashboard on a real cluster, as the manual's read-only user."""
import collections
import contextlib
import itertools
import os
import re
import shlex
import signal
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

from harness import BINARY, SOURCE, Agent, Root, parse_points, wait_until
from harness.ceph_cluster import OSDS, TIMEOUT, Cluster
from harness.ceph_mock import RBD_TOP, Site, alert_rules, result_of, table
from harness.grafana import View, evaluate
from harness.influx_mocks import VERSION_3_COLUMNS

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ceph")]

MANUAL = (SOURCE / "docs/ceph.md").read_text()
RULES = alert_rules()
DRIVES = ["sda", "sdb", "sdc"]


@pytest.fixture(scope="module")
def cluster():
    [caps] = re.findall(r"ceph auth get-or-create client.statspool (.*?) -o ",
                        MANUAL.replace("\\\n", ""))
    with contextlib.ExitStack() as stack:
        cluster = Cluster(Path(stack.enter_context(tempfile.TemporaryDirectory())), stack)
        cluster.run(f"ceph -o {cluster.directory}/statspool.keyring auth get-or-create "
                    "client.statspool", *shlex.split(caps))
        yield cluster


@pytest.fixture(scope="module")
def mount(cluster):
    if os.geteuid() != 0 or not os.path.exists("/dev/fuse"):
        pytest.skip("ceph-fuse needs root and /dev/fuse")
    return cluster.mount()


def read_only_site(agent, cleanup, cluster):
    site = Site(agent, cleanup, cluster.directory, cluster.conf)
    site.section += "user = statspool\n"
    site.configure()
    return site


@pytest.fixture
def site(agent, cleanup, cluster):
    return read_only_site(agent, cleanup, cluster)


def start(site, cluster, daemons, *queries, last=None):
    """Starts probes, and waits until each has changed the `last` of its settings on each daemon."""
    processes = [site.launch(query, "--tune-history") for query in queries]
    for name in daemons:
        setting = last or f"{name[:3]}_op_history_size"
        for process in processes:
            files = Path(f"/proc/{process.pid}/fd")
            wait_until(lambda: f"{cluster.directory}/{name}.asok.{setting}.statspool"
                       in {os.path.realpath(fd) for fd in files.iterdir()}, "a probe")
        wait_until(lambda: cluster.ask(name, f"config get {setting}")[setting] in ("100000", "1/1"),
                   "the tuning")
    return processes


def wait_until_restored(cluster, *daemons):
    for name in daemons:
        wait_until(lambda: not list(cluster.directory.glob(f"{name}.asok.*")), "the restore")
        settings = cluster.ask(name, "config show")
        assert [settings[each] for each in (f"{name[:3]}_op_history_size",
                                            f"{name[:3]}_op_history_duration", "debug_ms")] == [
            "20", "600", "0/0"]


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
    wait_until_restored(cluster, *OSDS)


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
    wait_until_restored(cluster, "mds.a")


def test_a_file_is_known_by_its_inode(site, cluster, mount):
    [process] = start(site, cluster, OSDS, "SELECT write_bytes GROUP BY cephfs_ino LIMIT 1")
    with open(mount / "big", "wb") as file:
        file.write(bytes(9 << 20))
        os.fsync(file)
    assert table(result_of(process)) == [((mount / "big").stat().st_ino, 9 << 20)]


def test_cephstat_goes_into_influxdb(site, cluster, database):
    site.configure(more="[collector cephstat]\ninterval = 3s\n")
    database.write(site.agent.command("sample", "cephstat").stdout)
    [row] = database.query("SELECT numpg FROM cephstat WHERE daemon='osd.0' AND subsystem='osd'")
    assert row["numpg"] == cluster.ask("osd.0", "perf dump osd")["osd"]["numpg"] > 0


def test_the_example_fits_cephstat_and_its_rollups_into_influxdb_3(site, cluster):
    example = (SOURCE / "etc/examples/influxdb3-ceph.conf").read_text()
    site.configure(more=example.replace("include =", "interval = 3s\ninclude ="))
    columns = collections.defaultdict(lambda: {"time"})
    for point in site.agent.points("sample", "--endpoint", "influxdb3", "cephstat"):
        columns[point.measurement] |= {*point.tags, *(f"{kind}_{name}" for name in point.fields
                                                      for kind in ("mean", "max"))}
    assert {"mean_op_latency_sum", "max_up"} <= columns["cephstat"]
    assert len(columns["cephstat_bluestore"]) > 100
    assert max(map(len, columns.values())) <= VERSION_3_COLUMNS, {
        name: len(found) for name, found in columns.items()}


def sample_cluster(site):
    """{(measurement, its pool, osd or check): fields}, as the manual's read-only user."""
    points = site.agent.points("sample", "cephcluster")
    return {(point.measurement, point.tags.get("pool") or point.tags.get("osd")
             or point.tags.get("check")): point.fields for point in points}


def differences(site, cluster):
    """Where cephcluster and Ceph's own reports disagree."""
    found = sample_cluster(site)
    status, df, osd_df = (cluster.report(command) for command in ("status", "df", "osd df"))
    pgmap, states = status["pgmap"], collections.Counter()
    for group in pgmap["pgs_by_state"]:
        states.update(dict.fromkeys(group["state_name"].split("+"), group["count"]))
    expected = {
        ("ceph_cluster", None): {
            "health": ["HEALTH_OK", "HEALTH_WARN", "HEALTH_ERR"].index(status["health"]["status"]),
            "osds_up": status["osdmap"]["num_up_osds"], "osds_in": status["osdmap"]["num_in_osds"],
            "pgs": pgmap["num_pgs"], "objects": pgmap["num_objects"],
            "objects_degraded": pgmap.get("degraded_objects", 0),
            "total_bytes": df["stats"]["total_bytes"],
            "used_bytes": df["stats"]["total_used_raw_bytes"],
            "available_bytes": df["stats"]["total_avail_bytes"],
            **{f"pgs_{state}": count for state, count in states.items()}},
        **{("ceph_check", name): {"severity": 1, "affected": check["summary"]["count"]}
           for name, check in status["health"]["checks"].items()},
        **{("ceph_pool", pool["name"]): {
            "stored_bytes": pool["stats"]["stored"], "used_bytes": pool["stats"]["bytes_used"],
            "available_bytes": pool["stats"]["max_avail"], "objects": pool["stats"]["objects"],
            "used_percent": round(100 * pool["stats"]["percent_used"], 3)} for pool in df["pools"]},
        **{("ceph_osd", str(osd["id"])): {
            "up": osd["status"] == "up", "used_bytes": osd["kb_used"] * 1024, "pgs": osd["pgs"]}
           for osd in osd_df["nodes"]}}
    return [*(set(found) ^ set(expected)),
            *((key, name, value, found[key].get(name)) for key, fields in expected.items()
              for name, value in fields.items() if key in found and found[key].get(name) != value)]


def assert_agreement(site, cluster):
    """The reports are made moments apart, so this waits for the cluster to stand still."""
    deadline = time.monotonic() + TIMEOUT
    while (found := differences(site, cluster)) and time.monotonic() < deadline:
        print(found)
    assert found == []


@contextlib.contextmanager
def stopped(cluster, name):
    cluster.processes[name].send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        cluster.processes[name].send_signal(signal.SIGCONT)


@contextlib.contextmanager
def killed(cluster, name):
    cluster.processes[name].kill()
    cluster.processes[name].wait()
    try:
        yield
    finally:
        cluster.start(name)
        cluster.wait_until_healthy()


def test_errors_osds_and_addresses(site, cluster, mount):
    site.configure(tune="no")
    by_object, by_place = start(
        site, cluster, OSDS, "SELECT errors, ops WHERE pool=bench GROUP BY object_id, errno",
        "SELECT errors WHERE object_id=present GROUP BY osd, client_address", last="debug_ms")
    [by_type] = start(site, cluster, ["mds.a"], "SELECT errors WHERE errno=39 GROUP BY "
                      "metadata_op_type, client_address", last="debug_ms")
    cluster.run(f"rados -p bench put present {cluster.conf}")
    for _ in range(3):
        with pytest.raises(AssertionError, match="No such file"):
            cluster.run("rados -p bench stat missing")
    (mount / "full" / "child").mkdir(parents=True)
    with pytest.raises(OSError):
        (mount / "full").rmdir()

    assert table(result_of(by_object)) == [("missing", 2, 3, 3), ("present", 0, 0, 1)]
    primary = cluster.report("osd map bench present")["acting_primary"]
    assert table(result_of(by_place)) == [(primary, "127.0.0.1", 0)]
    assert table(result_of(by_type)) == [("rmdir", "127.0.0.1", 1)]
    wait_until_restored(cluster, *OSDS, "mds.a")


def test_a_write_that_waits_for_a_stopped_replica_is_named(site, cluster):
    def whole_writes(result):
        """The cluster's own daemons may be waiting for that OSD too."""
        return [each for each in result["in_flight"] if each["op"] == "writefull"]

    primary, replica = cluster.report("osd map bench stuck")["acting"]
    with stopped(cluster, f"osd.{replica}"):
        writer = cluster.spawn(f"rados -p bench put stuck {cluster.conf}")
        result = wait_until(lambda: whole_writes(each := result_of(
            site.launch("SELECT ops FROM osd FOR 3s"), interrupt=False)) and each,
            "the stuck write", TIMEOUT)
    [stuck] = whole_writes(result)
    assert (stuck["device"], stuck["client_address"], stuck["state"]) == (
        f"osd.{primary}", "127.0.0.1", f"waiting for subops from {replica}")
    assert re.fullmatch(r"client\.\d+", stuck["owner"]) and stuck["age"] >= 2
    assert result["coverage"] < 0.7 and f"osd.{replica}: it" in "".join(result["notes"])
    assert writer.wait(TIMEOUT) == 0


def test_when_all_osds_are_stopped_each_is_named(site, cluster):
    with contextlib.ExitStack() as stack:
        for name in OSDS:
            stack.enter_context(stopped(cluster, name))
        result = result_of(site.launch("SELECT ops FROM osd FOR 6s"), interrupt=False)
    assert result["coverage"] == 0
    assert sorted(note.partition(": it ")[0] for note in result["notes"]) == OSDS


def test_the_manuals_walk_through_prints_what_it_shows(site, cluster, cleanup):
    """The same columns, and summary lines of the same form. Its last run has an OSD stopped."""
    def outline(output):
        lines = [re.sub(r"[\d.]*\d", "N", line.strip()) for line in output.splitlines()]
        return lines[0].split(), {line for line in lines
                                  if line.startswith(("duration", "in flight", "note: osd.N: it"))}

    def check(command, shown):
        output = site.agent.command("probe", "run", *shlex.split(command)).stdout
        print(command, output, sep="\n")
        (columns, lines), (shown_columns, shown_lines) = outline(output), outline(shown)
        assert columns == shown_columns and lines >= shown_lines

    runs = re.findall(r"^    # statspool probe run (.*)\n((?:(?:    .*)?\n)+)", MANUAL,
                      re.MULTILINE)
    *loaded, hung = [run for run in runs if "GROUP BY device" not in run[0]]
    assert len(loaded) == 2
    site.configure(tune="no")
    cluster.run("rbd create rbd/database --size 64M --image-feature layering")
    load = cluster.spawn("rbd bench --io-type=write --io-pattern=rand --io-size=4M --io-threads=16 "
                         "--io-total=1T --rbd-cache=false rbd/database")
    cleanup.callback(load.kill)
    for run in loaded:
        check(*run)
    load.kill()
    wait_until_restored(cluster, *OSDS)
    with stopped(cluster, f"osd.{cluster.report('osd map bench held')['acting'][1]}"):
        writer = cluster.spawn(f"rados -p bench put held {cluster.conf}")
        wait_until(lambda: "writefull" in site.agent.command(
            "probe", "run", "SELECT ops FROM osd FOR 2s").stdout, "the stuck write", TIMEOUT)
        check(*hung)
    assert writer.wait(TIMEOUT) == 0


@pytest.mark.parametrize("ending", ["probe rm", "SIGKILL"])
def test_each_osd_is_restored_separately(site, cluster, ending):
    if ending == "SIGKILL":
        [process] = start(site, cluster, OSDS, "SELECT ops FROM osd")
    else:
        site.configure(more="[agent]\ncollectors =\n")
        site.agent.start().command("probe", "add", "clients", "SELECT ops GROUP BY client_id")
        wait_until(lambda: all(cluster.history_size(name) == 100000 for name in OSDS), "the tuning")
    with stopped(cluster, "osd.0"):
        if ending == "SIGKILL":
            process.kill()
        else:
            site.agent.command("probe", "rm", "clients")
            wait_until(lambda: "still in effect on osd.0;" in
                       site.agent.command("status", status=None).stdout, "the alert")
        wait_until_restored(cluster, "osd.1", "osd.2")
        assert list(cluster.directory.glob("osd.0.asok.*.statspool"))
    wait_until_restored(cluster, "osd.0")


def test_sockets_are_found_where_cephadm_and_rook_keep_them(agent, cluster):
    """With no setting. A private mount namespace has links to the real daemons' sockets."""
    if subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("it needs a mount namespace")
    long_name = f"client.rgw.realm.zone.{'storage-node.' * 3}qwerty"
    places = {"mon.a": "/run/ceph/ceph-mon.a.asok",
              "mgr.x": f"/run/ceph/{cluster.fsid}/ceph-{long_name}.7.94251234567890.asok",
              "osd.0": f"/run/ceph/{cluster.fsid}/ceph-osd.0.asok",
              "osd.1": "/var/lib/rook/exporter/ceph-osd.1.asok"}
    script = "set -e; mount -t tmpfs none /run; mount -t tmpfs none /var/lib\n" + "".join(
        f"mkdir -p {Path(path).parent}; ln -s {cluster.directory}/{name}.asok {path}\n"
        for name, path in places.items()) + 'exec "$@"'
    agent.configure("[collector cephstat]\ninterval = 3s\n")
    output = subprocess.check_output(["unshare", "--mount", "sh", "-c", script, "sh", BINARY,
                                      "sample", "cephstat", "-c", agent.config_path], text=True)
    assert {point.tags["daemon"]: point.fields["up"] for point in parse_points(output)
            if point.tags["subsystem"] == "daemon"} == {
        "mon.a": 1, long_name: 1, "osd.0": 1, "osd.1": 1}


def test_the_manuals_user_can_change_nothing(cluster):
    for command in ["ceph osd out 0", "ceph auth ls", f"rados -p rbd put x {cluster.conf}",
                    "rados -p bench stat present"]:
        with pytest.raises(AssertionError, match="denied|not permitted"):
            cluster.run(f"{command} --id statspool")


def test_cephcluster_agrees_with_ceph_when_healthy_and_degraded(site, cluster):
    cluster.run(f"rados -p bench put present {cluster.conf}")
    cluster.wait_until_healthy()
    assert_agreement(site, cluster)
    assert sample_cluster(site)["ceph_cluster", None]["health"] == 0
    with killed(cluster, "osd.2"):
        wait_until(lambda: "PG_DEGRADED" in cluster.report("status")["health"]["checks"],
                   "the degraded cluster", TIMEOUT, 1)
        assert_agreement(site, cluster)
        result = result_of(site.launch("SELECT ops FROM osd FOR 2s"), interrupt=False)
        assert result["coverage"] < 0.7 and "osd.2: cannot connect" in "".join(result["notes"])
        found = sample_cluster(site)
        assert found["ceph_cluster", None]["health"] == found["ceph_check", "OSD_DOWN"]["affected"]
        assert found["ceph_cluster", None]["health"] == 1


@pytest.fixture(scope="module")
def recorded(cluster, influxd, tmp_path_factory):
    """A database that two nodes have filled, under load and then with one OSD stopped and another
    killed. The OSDs are files, so the kernel's files that tie them to drives are synthetic."""
    database, root = influxd.database(), Root(tmp_path_factory.mktemp("root"))
    for number, drive in enumerate(DRIVES):
        root.disk(drive).write(f"sys/block/{drive}/size", "8388608\n")
        root.link(f"var/lib/ceph/osd/ceph-{number}/block", f"/dev/{drive}")
    steps = itertools.count(1)

    def has(query):
        step = next(steps)
        for drive in DRIVES:
            root.disk(drive, reads=10 * step, read_ms=step, busy_ms=step)
        return database.query(query)

    [probes] = re.findall(r"^    \[probe ceph-clients\]\n(?:(?:    .*)?\n)+", MANUAL, re.MULTILINE)
    probes = re.sub("^query", "interval = 2s\nquery", textwrap.dedent(probes), flags=re.MULTILINE)
    with contextlib.ExitStack() as stack:
        for host, collectors, more in [
                ("node1", "cephcluster cephstat drivestat diskiostat",
                 f"[collector cephstat]\ninterval = 2s\n[collector drivestat]\ninterval = 2s\n"
                 f"{probes}"),
                ("node2", "cephcluster", "")]:
            agent = Agent(tmp_path_factory.mktemp(host))
            stack.callback(agent.close)
            read_only_site(agent, stack, cluster).configure(more=(
                f"[agent]\nhostname = {host}\nroot = {root}\ncollectors = {collectors}\n"
                f"[endpoint main]\nurl = {database.write_url}\n"
                f"[collector cephcluster]\ninterval = 10s\n{more}"))
            agent.start()
        cluster.run("rbd create rbd/web --size 64M --image-feature layering")
        load = cluster.spawn("rbd bench --io-type=write --io-pattern=rand --io-threads=1 "
                             "--io-total=1T --rbd-cache=false --rbd-qos-iops-limit=50 rbd/web")
        stack.callback(load.kill)
        # A rate needs two minutes in m1.
        wait_until(lambda: len(has("SELECT max(op) FROM cephstat WHERE time > now() - 10m "
                                   "GROUP BY time(1m) fill(none)")) > 1
                   and has("SELECT ops FROM probe WHERE rbd_image = 'web'")
                   and has("SELECT up FROM ceph_osd WHERE hostname = 'node2'"),
                   "the healthy cluster's points", TIMEOUT, 1)
        with killed(cluster, "osd.2"), stopped(cluster, "osd.1"):
            database.faults_began = time.time_ns()
            wait_until(lambda: has("SELECT up FROM ceph_osd WHERE up = 0")
                       and has("SELECT severity FROM ceph_check WHERE \"check\" = 'OSD_DOWN'")
                       and len(has("SELECT up FROM cephstat WHERE daemon='osd.1' AND up=0")) > 4,
                       "the degraded cluster's points", TIMEOUT, 1)
            stack.close()
    database.now = time.time_ns()
    database.query("SELECT mean(*), max(*) INTO m1.:MEASUREMENT FROM s1./.*/ "
                   "WHERE time > now() - 1h GROUP BY time(1m), *")
    return database


def test_a_stopped_and_a_killed_osd_cost_only_their_own_samples(recorded):
    samples = collections.defaultdict(dict)
    for row in recorded.query("SELECT up, daemon FROM cephstat "
                              f"WHERE time > {recorded.faults_began}"):
        samples[row["time"]][row["daemon"]] = row["up"]
    times = sorted(samples)[:4]
    assert [later - earlier for earlier, later in itertools.pairwise(times)] == [2 * 10**9] * 3
    assert [samples[each] for each in times] == 4 * [
        {"mon.a": 1, "mgr.x": 1, "mds.a": 1, "osd.0": 1, "osd.1": 0, "osd.2": 0}]


@pytest.mark.parametrize("policy", ["s1", "m1"])
def test_every_query_of_the_dashboard_and_the_rules_has_data(recorded, cluster, policy):
    view = View("ceph", recorded, policy=policy, osd="1")
    assert [name for name, options in view.options.items() if not options] == []
    for panel in view.panels:
        if panel["type"] == "table":
            rows = view.rows(panel)
            assert rows and all(None not in row.values() for row in rows), panel["title"]
        else:
            assert all(any(view.lines(target).values()) for target in panel["targets"]), panel
    assert all(evaluate(rule, recorded, policy) for rule in RULES.values())

    def lines(title):
        return view.lines(view.panel(title, "timeseries")["targets"][0])
    [now] = view.rows(view.panel("Now", "table"))
    assert (now["fsid"], now["OSDs"]) == (cluster.fsid, 3)
    assert max(lines("Placement groups")["pgs clean"]) <= 32
    assert set(lines("Utilization")) == {f"node1 {DRIVES[1]}"}
    assert set(lines("Operations of the busiest clients")) == {"127.0.0.1"}
    assert "rbd web" in lines("Operations of the busiest images")
