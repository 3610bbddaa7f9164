"""contrib/grafana: its queries against a real InfluxDB and a real Prometheus, and its files."""
import contextlib
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import yaml

from harness import grafana_prometheus, storpool_mock
from harness.ceph_mock import MockSite, captured
from harness.grafana import DASHBOARDS, GRAFANA_DIR, RULE_GROUP, RULES, View, evaluate
from harness import BINARY, CLOCK_SHIM, SOURCE, Agent, MockEndpoint, Root, wait_until
from harness.host_files import block_device, fill_node, mountinfo
from harness.ontap_sim import PASSWORD, USER, Simulator
from harness.prometheus import Prometheus
from harness.rollups import MINUTE, SECOND, minutes_ago

pytestmark = pytest.mark.xdist_group("grafana")
both_policies = pytest.mark.parametrize("policy", ["s1", "m1"])

MANUAL = SOURCE / "docs/grafana.md"
HOST = "node1.example.com"
VOLUMES = [f"pool/vm-{number}.disk(0)" for number in range(800)]
BUSY_VOLUMES = VOLUMES[395:405]
HOST_COLLECTORS = "hoststat fsstat cgroupstat linkstat zfsstat nfsstat targetstat".split()
CEPH_MEASUREMENTS = {"ceph_cluster", "ceph_check", "ceph_pool", "ceph_osd", "cephstat"}
MEASUREMENTS = {"cpustat", "diskiostat", "iostat", "memstat", "netstat", "statspool", "probe",
                "template", "disk", "task", "iscsisession", "bridgestatus",
                "node", "volume", "lun", "lif", "svm_nfs", "svm_cifs", *HOST_COLLECTORS}
# These need devices or programs that a synthetic root does not have, so they are written directly.
WRITTEN = {
    "drivestat,device=sda,model=M,serial=S1,slot=7":
        "size_bytes=1e12,online=1,paths=1,paths_up=1,io_errors=3,temperature=30",
    "smartstat,device=sda,model=M,serial=S1":
        "healthy=1,media_errors=0,reallocated_sectors=0,pending_sectors=0,wear_percent=3,"
        "power_on_hours=9,written_bytes=1e9,temperature=31",
    "mdstat,device=md0,level=raid1": "active=1,disks=2,degraded=0,syncing=0",
    "dmstat,target=thin-pool,volume=pool": "data_percent=5,metadata_percent=1,failed=0",
    "dmstat,target=multipath,volume=mpatha": "paths=2,paths_up=2",
    "dmstat,target=raid,volume=mirror": "disks=2,degraded=0"}


class Node:
    """Synthetic kernel files and a mock OSD, whose counters rise at each `work`."""

    def __init__(self, root, osd):
        self.root, self.osd, self.steps = root, osd, itertools.count(1)
        for number, name in enumerate(VOLUMES):
            root.disk(f"rbd{number}", whole=False).link(f"dev/rbd/{name}", f"../../rbd{number}")
        root.cgroup("", {"cgroup.controllers": "memory"})
        root.cgroup("system.slice", {"memory.stat": {"anon": 4096, "file": 8192}})
        root.write("proc/self/mountinfo", mountinfo(dict(number="8:1", mountpoint="/")))
        root.write("sys/fs/ext4/sda1/errors_count", "0\n")
        block_device(root, "sda1", "8:1")
        self.work()

    def work(self):
        step = next(self.steps)
        fill_node(self.root, step)
        self.root.cpu(0, user=step, idle=3 * step).interface("eth0", rx_bytes=1000 * step)
        self.root.write("proc/schedstat", f"version 15\ncpu0 0 0 0 0 0 0 {step} {step} {step}\n")
        for name in ["sda", *(f"rbd{VOLUMES.index(volume)}" for volume in BUSY_VOLUMES)]:
            self.root.disk(name, whole=name == "sda", reads=10 * step, read_ms=step, busy_ms=step)
        self.osd.play([{**op, "description": op["description"].replace(":", f":{step}", 1)}
                       for op in captured("osd.0")])


def _settings(root, database, filer, certificates):
    intervals = "".join(f"[collector {name}]\ninterval = 1s\n"
                        for name in ("memstat", "statspool", *HOST_COLLECTORS))
    return f"""{intervals}
[agent]
hostname = {HOST}
root = {root}
[endpoint main]
url = {database.write_url}
rollup_url = {database.rollup_url}
[storpool cluster]
interval = 1s
[ontap filer]
url = {filer.url}
username = {USER}
password = {PASSWORD}
ca_file = {certificates.ca}
objects = node volume lun disk lif svm_nfs svm_cifs aggregate headroom_cpu headroom_aggr wafl \
iscsi_lif fcp_lif nvme_lif nvmf_tcp_port nvmf_rdma_port fcp namespace ontaps3_svm
interval = 1s
[probe images]
query = SELECT ops, read_bytes, write_bytes, latency GROUP BY rbd_image LIMIT 20
interval = 1s
"""


def _has_all(database, policy, since):
    rows = database.server.request("POST", "/query", {
        "q": f"SELECT * FROM {policy}./.*/ WHERE time >= {since} LIMIT 1", "db": database.name})[1]
    return all(f'"name":"{name}"' in rows for name in MEASUREMENTS)


@pytest.fixture(scope="module")
def filled(influxd, certificates, tmp_path_factory):
    """A database that one agent has filled, with its clock stepped through three past minutes."""
    directory, database = tmp_path_factory.mktemp("grafana"), influxd.database()
    shim, step_file = directory / "clock_shim.so", directory / "step"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, CLOCK_SHIM],
                   check=True)
    step_file.touch()
    with contextlib.ExitStack() as stack:
        api = stack.enter_context(contextlib.closing(MockEndpoint(storpool_mock.answer))).start()
        filer = stack.enter_context(
            contextlib.closing(MockEndpoint(Simulator(), tls=certificates))).start()
        agent = Agent(directory)
        site = MockSite(agent, stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        node = Node(Root(directory / "root"), site.daemon("osd.0"))
        stack.callback(agent.close)
        storpool_mock.install_cli(site.directory, [storpool_mock.BRIDGE])
        agent.storpool_conf.write_text(f"SP_API_HTTP_PORT={api.port}\n"
                                       f"SP_AUTH_TOKEN={storpool_mock.TOKEN}\n")
        site.configure(more=_settings(node.root, database, filer, certificates))
        first = minutes_ago(6)
        for minute in range(first, first + 3 * MINUTE, MINUTE):
            os.utime(step_file, (int(time.time()), minute // SECOND))
            if not agent.running:
                agent.start(env={**site.env, "LD_PRELOAD": str(shim),
                                 "CLOCK_STEP_FILE": str(step_file)})
            wait_until(lambda: node.work() or _has_all(database, "s1", minute),
                       "every measurement", interval=0.3)
        wait_until(lambda: _has_all(database, "m1", first + MINUTE), "the rollups", interval=0.3)
    database.write("".join(f"{key.replace(',', f',hostname={HOST},', 1)} {fields} {minute}\n"
                           for key, fields in WRITTEN.items()
                           for minute in range(first, first + 3 * MINUTE, MINUTE)))
    database.query("SELECT mean(*), max(*) INTO m1.:MEASUREMENT FROM s1./^(drive|smart|md|dm)stat/ "
                   "WHERE time > now() - 1h GROUP BY time(1m), *")
    database.now = first + 3 * MINUTE
    return database


@both_policies
@pytest.mark.parametrize("name", sorted(set(DASHBOARDS) - {"ceph"}))  # see tests/system/ceph
def test_every_variable_and_panel_has_data(filled, name, policy):
    view = View(name, filled, policy=policy)
    assert [variable for variable, options in view.options.items() if not options] == []
    empty = []
    for panel in view.panels:
        if panel["type"] == "table":
            rows = view.rows(panel)
            columns = [each["matcher"]["options"] for each in panel["fieldConfig"]["overrides"]]
            empty += [(panel["title"], column) for column in columns
                      if not rows or any(row[column] is None for row in rows)]
        elif panel["type"] == "stat":
            empty += [panel["title"]] if view.stat(panel["title"]) is None else []
        else:
            empty += [(panel["title"], target["query"]) for target in panel["targets"]
                      if not any(view.lines(target).values())]
    assert empty == []


@both_policies
@pytest.mark.parametrize("title",
                         [title for title in RULES if not re.search("finding|diagnosis", title)])
def test_every_rule_has_data(filled, title, policy):
    """The agent runs too briefly for its diagnosis to speak."""
    assert any(HOST in labels for labels in evaluate(RULES[title], filled, policy))


@both_policies
def test_of_800_volumes_the_busiest_are_drawn_and_any_can_be_found(filled, policy):
    def drawn(view):
        return sorted(view.lines(view.panel("Queue depth", "timeseries", 1)["targets"][0]))

    view = View("drives", filled, policy=policy)
    assert drawn(view) == BUSY_VOLUMES
    assert sorted(row["volume"] for row in view.rows(view.panel("Volumes", "table"))) == sorted(
        VOLUMES)
    assert drawn(View("drives", filled, policy=policy, search="l/vm-7.disk(")) == [VOLUMES[7]]
    view = View("fleet", filled, policy=policy)
    assert sorted((row["hostname"], row["volume"]) for row in view.rows(
        view.panel("Busiest volumes", "table"))) == [(HOST, name) for name in BUSY_VOLUMES]


@pytest.mark.parametrize("name", DASHBOARDS)
def test_what_is_not_collected_is_empty_and_no_error(database, name):
    database.write("other value=1")  # with no shard, InfluxDB would hardly look at a query
    database.now = time.time_ns()
    view = View(name, database)
    assert not any(view.rows({"targets": [target]})
                   for panel in view.panels for target in panel["targets"])


def history_lines(series, now):
    points = [(key, fields(step / 6), now - step * 10 * SECOND)
              for step in reversed(range(180)) for key, fields in series.items()]
    return "".join(f"{key} {fields} {timestamp}\n" for key, fields, timestamp in points if fields)


def write_history(database, series):
    """Writes half an hour, and rolls it up. `series` maps a key to a function of the age in
    minutes, which gives the fields or None."""
    now = database.now = time.time_ns() // (10 * SECOND) * 10 * SECOND
    database.write(history_lines(series, now))
    database.query("SELECT mean(*), max(*) INTO m1.:MEASUREMENT FROM s1./.*/ "
                   "WHERE time > now() - 1h GROUP BY time(1m), *")


@both_policies
def test_the_busiest_are_those_of_the_time_range(database, policy):
    write_history(database, {
        "iostat,hostname=a,volume=earlier": lambda age: age > 20 and "reads=900,writes=0",
        "iostat,hostname=a,volume=steady": lambda age: "reads=5,writes=0",
        "iostat,hostname=a,volume=quiet": lambda age: "reads=1,writes=0"})
    for busiest in ("steady", "earlier"):
        view = View("drives", database, policy=policy, host="a", top="1")
        assert view.options["volume"] == [busiest]
        database.now -= 10 * MINUTE


@both_policies
@pytest.mark.parametrize("interval", ["1s", "5m"])
def test_totals_are_right_at_any_zoom(database, policy, interval):
    write_history(database, {
        "diskiostat,hostname=a,device=sda": lambda age: "reads=100,writes=20,utilization=30",
        "diskiostat,hostname=a,device=sdb": lambda age: "reads=3,writes=0,utilization=70",
        "diskiostat,hostname=a,device=md0,stacked=true":
            lambda age: "reads=100,writes=10,utilization=30",
        "diskiostat,hostname=a,device=dm-3,stacked=true":
            lambda age: "reads=100,writes=10,utilization=30",
        "diskiostat,hostname=b,device=sda": lambda age: "reads=7,writes=1,utilization=5"})

    def levels(title, **choices):
        view = View("fleet", database, interval, policy=policy, **choices)
        lines = view.lines(view.panel(title, "timeseries")["targets"][0])
        return {legend: set(values) for legend, values in lines.items()}

    assert levels("Operations") == {"a": {123}, "b": {8}}
    assert levels("Operations", host=["b"]) == {"b": {8}}
    assert levels("Utilization of the busiest drive", host=["a", "b"]) == {"a": {70}, "b": {5}}
    view = View("node", database, interval, policy=policy, host="a")
    assert [set(values) for target in view.panel("Operations", "timeseries")["targets"]
            for values in view.lines(target).values()] == [{103}, {20}]


def now_and_before(now, before):
    """Fields that changed ten minutes ago."""
    return lambda age: now if age < 10 else before


# (series, fields while healthy, fields while faulty, the rule that must fire)
FAULTS = [
    ("fsstat,mountpoint=/a", "used_percent=89,read_only=0", "used_percent=91,read_only=0",
     "Full file system"),
    ("fsstat,mountpoint=/b", "inodes_used=89,inodes_total=100", "inodes_used=91,inodes_total=100",
     "File system out of inodes"),
    ("fsstat,mountpoint=/c", "used_percent=5,read_only=0", "used_percent=95,read_only=1",
     "Read-only file system"),
    ("fsstat,mountpoint=/d", "unresponsive=0", "unresponsive=1", "Unresponsive file system"),
    ("mdstat,device=md0", "degraded=0", "degraded=1", "Degraded array"),
    ("mdstat,device=md1", "active=1", "active=0", "Inactive array"),
    ("dmstat,volume=mirror", "degraded=0", "degraded=1", "Degraded LVM RAID volume"),
    ("zfsstat,pool=tank", "state=0", "state=1", "Degraded ZFS pool"),
    ("linkstat,network=bond0", "members=2,members_up=2", "members=2,members_up=1", "Degraded bond"),
    ("dmstat,volume=mpatha", "paths=4,paths_up=4", "paths=4,paths_up=2",
     "Degraded multipath device"),
    ("drivestat,device=nvme2n1", "paths=2,paths_up=2", "paths=2,paths_up=1",
     "Drive with a path down"),
    ("dmstat,volume=data", "data_percent=79,metadata_percent=9",
     "data_percent=81,metadata_percent=9", "Filling thin pool"),
    ("dmstat,volume=metadata", "data_percent=9,metadata_percent=79",
     "data_percent=9,metadata_percent=81", "Filling thin pool"),
    ("dmstat,volume=failed", "failed=0", "failed=1", "Failed thin pool"),
    ("smartstat,device=sda", "healthy=1", "healthy=0", "Failing drive"),
    ("smartstat,device=nvme0", "wear_percent=90", "wear_percent=104", "Worn drive"),
    ("drivestat,device=sdb", "online=1", "online=0", "Offline drive"),
    ("diskiostat,device=sdc", "in_flight=32,reads=1,writes=0,discards=0",
     "in_flight=1,reads=0,writes=0,discards=0", "Hung request on a drive"),
    ("diskiostat,device=sdd", "in_flight=1,reads=0,writes=0,discards=5",
     "in_flight=9,reads=0,writes=0,discards=0", "Hung request on a drive"),
    ("iostat,volume=vm", "in_flight=0,reads=0,writes=0,discards=0",
     "in_flight=1,reads=0,writes=0,discards=0", "Hung request on a volume"),
    ("finding,subject=sda", "severity=0,muted=0", "severity=2,muted=0", "Critical finding"),
    ("finding,subject=sdb", "severity=2,muted=1", "severity=2,muted=0", "Critical finding"),
    ("finding,subject=sdc", "severity=1,muted=1", "severity=1,muted=0", "Warning finding"),
]
# The same for running counts: (series, field, rule)
COUNTED_FAULTS = [("fsstat,mountpoint=/e", "errors", "File system errors"),
                  ("hoststat", "oom_kills", "OOM kills")]
SICK_TILES = {
    "Fullest file system": 95, "Read-only file systems": 1, "Unresponsive mounts": 1,
    "Fullest thin pool": 81, "OOM kills": 2, "Failing drives": 1, "Offline drives": 1,
    "Array members missing": 1, "Worst ZFS pool state": 1, "Multipath paths down": 2,
    "Bond members down": 1}


def fault_history():
    """The host `sick` has every fault, and `repaired` had them until ten minutes ago. The running
    counts of `repaired` have fallen, as at a reboot."""
    series = {}
    for key, healthy, faulty, _ in FAULTS:
        series[f"{key},hostname=well"] = now_and_before(healthy, healthy)
        series[f"{key},hostname=sick"] = now_and_before(faulty, healthy)
        series[f"{key},hostname=repaired"] = now_and_before(healthy, faulty)
    for key, field, _ in COUNTED_FAULTS:
        for host, count in {"well": 3, "sick": 5, "repaired": 0}.items():
            series[f"{key},hostname={host}"] = now_and_before(f"{field}={count}", f"{field}=3")
    return series


@both_policies
def test_each_fault_fires_its_rule_and_no_other(database, policy):
    write_history(database, fault_history())
    firing = [(title, set(labels) - {""}) for title, rule in RULES.items()
              for labels, holds in evaluate(rule, database, policy).items() if holds]
    expected = [(fault[-1], {"sick", *re.findall("=(.*)", fault[0])})
                for fault in FAULTS + COUNTED_FAULTS]
    assert sorted((title, sorted(labels)) for title, labels in firing) == sorted(
        (title, sorted(labels)) for title, labels in expected)
    assert set(RULES) - {title for title, _ in expected} == {
        "Silent node", "Growing backlog", "Lost points", "Saturated drive",
        "Stopped diagnosis"}, "tested below"


@both_policies
def test_the_first_row_says_whether_a_node_is_healthy(database, policy):
    write_history(database, fault_history())

    def first_row(host):
        view = View("node", database, policy=policy, host=host)
        [heading, *panels] = view.dashboard["panels"]
        assert heading["title"] == "Is this node healthy?"
        return {panel["title"]: view.stat(panel["title"]) for panel in itertools.takewhile(
            lambda panel: panel["type"] != "row", panels) if panel["title"] != "Uptime"}

    assert first_row("sick") == {title: (number, "red") for title, number in SICK_TILES.items()}
    for host in ("well", "repaired"):
        assert {color for _, color in first_row(host).values()} == {"green"}


@both_policies
def test_a_slow_device_leads_to_its_model_serial_number_and_slot(database, policy):
    write_history(database, {
        "diskiostat,hostname=a,device=sda": lambda age: "wait=1",
        "diskiostat,hostname=a,device=nvme0n1": lambda age: "wait=80",
        "diskiostat,hostname=a,device=md0,stacked=true": lambda age: "wait=90",
        "drivestat,hostname=a,device=sda,model=X,serial=S1,slot=1": lambda age: "online=1",
        "drivestat,hostname=a,device=nvme0n1,model=Y,serial=S2,slot=7": lambda age: "online=1",
        "smartstat,hostname=a,device=sda,serial=S1": lambda age: "media_errors=0",
        "smartstat,hostname=a,device=nvme0,serial=S2": lambda age: "media_errors=12"})
    view = View("drive-health", database, policy=policy)
    slowest = max(view.rows(view.panel("Slowest drives", "table")),
                  key=lambda row: row["Worst latency"])
    view = View("drive-health", database, policy=policy, device=[slowest["device"]])
    [drive] = view.rows(view.panel("Identity", "table"))
    assert (drive["model"], drive["serial"], drive["slot"]) == ("Y", "S2", "7")
    lines = view.lines(view.panel("Media errors so far", "timeseries")["targets"][0])
    assert {legend: set(values) for legend, values in lines.items()} == {"nvme0 S2": {12}}


def agent_history():
    def queue(points=0, age=0, lost=0):
        return f"sent=1,backlog_points={points},backlog_age={age},lost={lost}"

    queues = {
        "well": lambda age: queue(),
        "silent": lambda age: queue() if age > 7 else None,
        "restarting": lambda age: queue() if age > 1 else None,
        "new": lambda age: queue() if age < 2 else None,
        "growing": lambda age: queue(points=3000 - 100 * age, age=1800 - 60 * age),
        "draining": lambda age: queue(points=100 + 100 * age, age=900),
        "hiccup": lambda age: queue(points=500, age=40) if age < 1 else queue(),
        "losing": lambda age: queue(lost=9 if age < 10 else 8),
        "lost-long-ago": lambda age: queue(lost=8)}
    drives = {"full": lambda age: "utilization=97",
              "bursts": lambda age: f"utilization={100 if age < 2 else 40}"}
    return {
        "node_health,hostname=well": lambda age: "warnings=0",
        "node_health,hostname=hiccup": lambda age: "warnings=0" if age > 7 else None,
        **{f"statspool,hostname={name},queue=main": each for name, each in queues.items()},
        **{f"diskiostat,hostname=well,device={name}": each for name, each in drives.items()}}


@both_policies
def test_rules_hold_for_the_faulty_and_no_others(database, policy):
    write_history(database, agent_history())
    firing = {title: [labels for labels, holds in evaluate(rule, database, policy).items() if holds]
              for title, rule in RULES.items()}
    assert {title: each for title, each in firing.items() if each} == {
        "Silent node": [("silent",)], "Growing backlog": [("growing", "main")],
        "Lost points": [("losing", "main")], "Saturated drive": [("full", "well")],
        "Stopped diagnosis": [("hiccup",)]}


# Prometheus

def start_prometheus(stack, directory, lines, now):
    """A Prometheus that has got some lines from the agent, by remote write."""
    server = Prometheus(directory)
    stack.callback(server.kill)
    server.start().now = now // SECOND
    agent = Agent(directory, f"[endpoint main]\nurl = {server.write_url}")
    agent.command("write", input=lines)
    agent.command("flush")
    return server


@pytest.fixture(scope="module")
def filled_prometheus(filled, tmp_path_factory):
    """It holds the Linux collectors' points of `filled`."""
    def tag_set(tags):
        return "".join(f",{key}=" + re.sub(r"[ ,=]", r"\\\g<0>", value)
                       for key, value in tags.items() if value)

    reply = filled.server.request("POST", "/query", {
        "q": "SELECT * FROM s1./stat$/ GROUP BY *", "db": filled.name, "epoch": "ns"})[1]
    points = sorted(
        (timestamp, series["name"] + tag_set(series["tags"]), ",".join(
            f"{name}={value}" for name, value in zip(series["columns"][1:], values)
            if value is not None))
        for series in json.loads(reply)["results"][0]["series"]
        for timestamp, *values in series["values"])
    lines = "".join(f"{key} {fields} {timestamp}\n" for timestamp, key, fields in points)
    with contextlib.ExitStack() as stack:
        yield start_prometheus(stack, tmp_path_factory.mktemp("prometheus"), lines, filled.now)


@pytest.fixture(scope="module")
def faulty_prometheus(tmp_path_factory):
    now = time.time_ns() // (10 * SECOND) * 10 * SECOND
    stack_of_drives = {
        f"diskiostat,hostname=stack,device={device}": lambda age: "reads=100,writes=20"
        for device in ("sda", "sdb", "md0,stacked=true")}
    lines = history_lines({**fault_history(), **agent_history(), **stack_of_drives}, now)
    with contextlib.ExitStack() as stack:
        yield start_prometheus(stack, tmp_path_factory.mktemp("prometheus"), lines, now)


@pytest.mark.parametrize("name", grafana_prometheus.DASHBOARDS)
def test_every_variable_and_panel_has_data_in_prometheus(filled_prometheus, name):
    view = grafana_prometheus.View(name, filled_prometheus)
    assert [variable for variable, options in view.options.items() if not options] == []
    empty = []
    for panel in view.panels:
        if panel["type"] == "table":
            rows = view.rows(panel)
            empty += [(panel["title"], column) for override in panel["fieldConfig"]["overrides"]
                      if (column := override["matcher"]["options"])
                      if not rows or any(column not in row for row in rows)]
        elif panel["type"] == "stat":
            empty += [panel["title"]] if view.stat(panel["title"]) is None else []
        else:
            empty += [target["expr"] for target in panel["targets"] if not view.lines(target)]
    assert empty == []


def test_volumes_are_ranked_and_found_in_prometheus(filled_prometheus):
    def drawn(**choices):
        view = grafana_prometheus.View("drives", filled_prometheus, **choices)
        return sorted(view.lines(view.panel("Queue depth", "timeseries", 1)["targets"][0]))

    assert drawn() == BUSY_VOLUMES
    assert drawn(search="l/vm-7.disk(") == [VOLUMES[7]]


def test_tiles_and_totals_in_prometheus(faulty_prometheus):
    view = grafana_prometheus.View("node", faulty_prometheus, host="sick")
    assert {title: view.stat(title) for title in SICK_TILES} == SICK_TILES
    view = grafana_prometheus.View("node", faulty_prometheus, host="repaired")
    assert {title for title in SICK_TILES if view.stat(title) != 0} == {
        "Fullest file system", "Fullest thin pool"}
    view = grafana_prometheus.View("node", faulty_prometheus, host="stack")
    assert [set(values) for target in view.panel("Operations", "timeseries")["targets"]
            for values in view.lines(target).values()] == [{200}, {40}]


def test_each_fault_fires_its_rule_and_no_other_in_prometheus(faulty_prometheus):
    titles = dict(zip(grafana_prometheus.RULES, RULES, strict=True))
    firing = [(titles[name], sorted(series["metric"].values()))
              for name, rule in grafana_prometheus.RULES.items()
              for series in faulty_prometheus.query(rule["expr"], time=faulty_prometheus.now)]
    assert sorted(firing) == sorted([
        *((fault[-1], sorted(["sick", *re.findall("=(.*)", fault[0])]))
          for fault in FAULTS + COUNTED_FAULTS),
        ("Silent node", ["silent"]), ("Growing backlog", ["growing", "main"]),
        ("Lost points", ["losing", "main"]), ("Saturated drive", ["full", "well"]),
        ("Stopped diagnosis", ["hiccup"])])


def test_promtool_accepts_the_rules():
    subprocess.run(["promtool", "check", "rules", grafana_prometheus.RULE_FILE], check=True)


# The files

def test_the_documented_command_adds_a_prefix_to_every_measurement():
    [script] = re.findall(r"sed -i '(.*?)'", MANUAL.read_text())
    files = [*GRAFANA_DIR.glob("dashboards/*.json"),
             *GRAFANA_DIR.glob("provisioning/alerting/*.json")]
    text = subprocess.check_output(["sed", script, *files], text=True).replace('\\"', '"')
    named = re.findall(r'FROM "[^"]+"\."(\w+)"', text)
    plain = re.findall(r'FROM "[^"]+"\."(\w+)"',
                       "".join(file.read_text() for file in files).replace('\\"', '"'))
    assert set(plain) >= MEASUREMENTS | CEPH_MEASUREMENTS | {key.split(",")[0] for key in WRITTEN}
    assert named == [f"sp_{name}" for name in plain]
    assert text.count('."sp_') == len(named)


def test_the_files_are_what_the_generator_writes(tmp_path):
    subprocess.run([sys.executable, "-B", "-m", "generator", tmp_path], cwd=GRAFANA_DIR, check=True,
                   env={**os.environ, "STATSPOOL": str(BINARY)})
    made = {path.relative_to(tmp_path): path.read_text() for path in tmp_path.rglob("*.*")}
    assert set(made) == {path.relative_to(GRAFANA_DIR) for path in GRAFANA_DIR.rglob("*.json")} | {
        grafana_prometheus.RULE_FILE.relative_to(GRAFANA_DIR)}
    assert [name for name, text in made.items() if (GRAFANA_DIR / name).read_text() != text] == []


def test_the_provisioning_files_agree():
    def load(kind):
        return yaml.safe_load((GRAFANA_DIR / f"provisioning/{kind}/statspool.yaml").read_text())

    [source], [provider] = load("datasources")["datasources"], load("dashboards")["providers"]
    assert {step["datasourceUid"] for rule in RULES.values()
            for step in rule["data"]} == {source["uid"], "__expr__"}
    assert {each["templating"]["list"][0]["current"]["value"]
            for each in DASHBOARDS.values()} == {source["uid"]}
    assert provider["folder"] == RULE_GROUP["folder"]
    assert provider["options"]["path"] in MANUAL.read_text()
