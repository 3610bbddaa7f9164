"""`statspool run`: the supervisor, and collectors at work."""
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import CLOCK_SHIM, is_running, wait_until

COLLECTORS = ["cpustat", "diskiostat", "iostat", "memstat", "netstat", "drivestat", "mdstat"]
TICK = 100_000_000


@pytest.fixture
def node(agent, root, endpoint):
    """An unstarted agent that samples a synthetic drive and interface ten times a second."""
    root.disk("sda").interface("eth0")
    agent.configure(f"""
        [agent]
        root = {root}
        collectors = diskiostat iostat netstat
        flush_interval = 200ms
        [spool]
        max_age = 30d
        [collector diskiostat]
        interval = 100ms
        [collector iostat]
        interval = 100ms
        [collector netstat]
        interval = 100ms
        [endpoint main]
        url = {endpoint.write_url}
        """)
    return agent


def wait_for_fresh(endpoint, measurement, **tags):
    """Waits for a point that is made after this call."""
    now = time.time_ns()
    wait_until(lambda: any(point.time > now and tags.items() <= point.tags.items()
                           for point in endpoint.points(measurement)), f"{measurement} {tags}")


def test_each_collector_and_endpoint_has_a_named_child(agent, make_endpoint):
    agent.configure("".join(f"[endpoint {name}]\nurl = {make_endpoint().write_url}\n"
                            for name in ("alpha", "beta")))
    agent.start()
    names = COLLECTORS + ["alpha", "beta"]
    pids = [agent.child(name) for name in names]
    assert len(set(pids)) == len(names)
    for name, pid in zip(names, pids):
        shown = subprocess.check_output(["ps", "-o", "args=", "-p", str(pid)], text=True)
        assert "statspool" in shown and name in shown


@pytest.mark.parametrize("name", ["netstat", "main"])
def test_a_child_that_dies_is_replaced(node, endpoint, name):
    node.start()
    bystander = node.child("diskiostat")
    victim = node.child(name)
    os.kill(victim, signal.SIGKILL)
    wait_until(lambda: node.child(name) != victim, "a new child")
    wait_for_fresh(endpoint, "netstat")
    assert node.child("diskiostat") == bystander
    assert name in node.log


def test_a_sigterm_to_every_process_is_an_ordinary_stop(node, endpoint):
    node.start(start_new_session=True)
    wait_for_fresh(endpoint, "netstat")
    os.killpg(node.pid, signal.SIGTERM)
    assert node.process.wait() == 0
    assert "warning" not in node.log


def test_restarts_back_off(node):
    node.start()
    for _ in range(5):
        victim = node.child("netstat")
        killed = time.monotonic()
        os.kill(victim, signal.SIGKILL)
        wait_until(lambda: node.child("netstat") != victim, "a new child")
    assert time.monotonic() - killed > 1


def test_a_stuck_read_stops_one_collector_which_is_then_replaced(node, root, endpoint):
    node.configure(node.config_path.read_text().replace("[agent]", "[agent]\nhang_timeout = 5s"))
    node.start()
    wait_for_fresh(endpoint, "netstat")
    stuck = node.child("netstat")
    os.mkfifo(root.path / "fifo")
    (root.path / "fifo").replace(root.path / "proc/net/dev")
    wait_for_fresh(endpoint, "diskiostat")

    def is_replaced():
        others = [pid for pid, title in node.children().items()
                  if "netstat" in title and pid != stuck]
        assert not (others and Path(f"/proc/{stuck}").exists()), "replaced before it was reaped"
        return others
    wait_until(is_replaced, "the stuck child to be replaced")
    root.interface("eth0")
    wait_for_fresh(endpoint, "netstat")


def test_children_that_were_paused_with_the_supervisor_have_not_hung(node, endpoint):
    node.configure(node.config_path.read_text().replace("[agent]", "[agent]\nhang_timeout = 4s"))
    node.start()
    wait_for_fresh(endpoint, "netstat")
    child = node.child("netstat")
    for pid in (node.pid, child):
        os.kill(pid, signal.SIGSTOP)
    time.sleep(4.5)
    os.kill(node.pid, signal.SIGCONT)
    node.status()
    os.kill(child, signal.SIGCONT)
    wait_for_fresh(endpoint, "netstat")
    assert node.child("netstat") == child


def test_children_do_not_outlive_the_supervisor(node, endpoint):
    node.start()
    wait_for_fresh(endpoint, "netstat")
    os.kill(node.child("netstat"), signal.SIGSTOP)
    children = node.children()
    node.kill()
    wait_until(lambda: not any(map(is_running, children)), "the children to end")
    node.start()
    wait_for_fresh(endpoint, "netstat")


def test_a_second_agent_on_one_spool_is_refused(node, endpoint):
    node.start()
    assert str(node.spool) in node.command("run", status=1).stderr
    wait_for_fresh(endpoint, "netstat")


def test_sigterm_publishes_what_is_pending(node, root, endpoint):
    node.configure(node.config_path.read_text().replace("200ms", "1m"))
    endpoint.stop()
    node.start()
    # A collector that has opened this pipe twice has made a point from the first reading.
    source = root.path / "proc/net/dev"
    text = source.read_text()
    for _ in range(3):
        os.mkfifo(root.path / "fifo")
        (root.path / "fifo").replace(source)
        with source.open("w") as pipe:
            root.interface("eth0")
            pipe.write(text)
    children = node.children()
    node.stop()
    assert not any(map(is_running, children))
    endpoint.start()
    node.command("flush")
    assert len(endpoint.points("netstat")) >= 2


def test_things_are_plugged_in_while_it_runs(node, root, endpoint):
    node.start()
    wait_for_fresh(endpoint, "diskiostat", device="sda")
    root.link("dev/rbd/pool/image", "../../rbd0").disk("rbd0", writes=10**9)
    root.disk("sdb", writes=10**9).remove_disk("sda").interface("eth1", rx_bytes=10**9)
    wait_for_fresh(endpoint, "iostat", volume="pool/image")
    wait_for_fresh(endpoint, "diskiostat", device="sdb")
    wait_for_fresh(endpoint, "netstat", network="eth1")
    root.link("dev/rbd/pool/second", "../../rbd1").disk("rbd1", writes=10**9)
    wait_for_fresh(endpoint, "iostat", volume="pool/second")
    node.stop()
    points = [point for point in endpoint.points() if point.measurement in COLLECTORS]
    assert not any(any(point.fields.values()) for point in points), "a false rate"
    last = {point.tags.get("device"): point.time for point in sorted(points, key=lambda p: p.time)}
    assert last["sda"] < last["sdb"]


def test_a_drive_that_sysfs_shows_late_is_reported(agent, root):
    root.disk("sda", whole=False)
    # The listing runs between the first sample and the second.
    agent.configure(f"""
        [agent]
        root = {root}
        [collector diskiostat]
        interval = 10ms
        initdisk = mkdir -p {root}/sys/block/sda
        """)
    [point] = agent.points("sample", "--count", "2", "diskiostat")
    assert point.tags["device"] == "sda"


def test_a_missing_source_is_reported_once_and_picked_up_later(node, root, endpoint):
    (root.path / "proc/net/dev").unlink()
    node.start()
    node.wait_for_log("proc/net/dev")
    wait_for_fresh(endpoint, "diskiostat")
    wait_for_fresh(endpoint, "diskiostat")
    root.interface("eth0")
    wait_for_fresh(endpoint, "netstat")
    assert node.log.count("proc/net/dev") == 1


def test_clock_steps_cost_no_rate_and_no_file(node, root, endpoint, make_endpoint, tmp_path):
    shim, step_file = tmp_path / "clock_shim.so", tmp_path / "step"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, CLOCK_SHIM],
                   check=True)
    stalled = make_endpoint(503)
    node.configure(node.config_path.read_text() + f"[endpoint stalled]\nurl = {stalled.write_url}")
    node.start(env={"LD_PRELOAD": str(shim), "CLOCK_STEP_FILE": str(step_file)})
    wait_for_fresh(endpoint, "netstat")

    def rates():
        return [p.fields["rxBytes"] for p in endpoint.points("netstat") if p.fields["rxBytes"]]

    step_file.touch()
    for number, offset in enumerate([16, 16 - 3600, 16 - 3600 + 3 * 86400], 1):
        os.utime(step_file, (10**6, 10**6 + offset))
        start = time.time_ns() + offset * 10**9
        root.interface("eth0", rx_bytes=1600 * number)
        wait_until(lambda: len(rates()) == number and any(
            0 < point.time - start < 60 * 10**9 for point in endpoint.points("netstat")))
    node.stop()
    assert min(rates()) > 100, "1600 bytes were divided by the step"
    assert all(point.time % TICK == 0 for point in endpoint.points("netstat"))
    stalled.reply = 204
    node.command("flush")
    assert set(stalled.lines) == set(endpoint.lines)


def test_two_influxdbs_end_up_equal_after_an_outage(agent, database, make_influxd):
    flaky = make_influxd()
    additional = flaky.database()
    agent.storpool_conf.write_text(f"SP_OURID=7\nSP_STATDB_ADDITIONAL={additional.write_url}\n")
    agent.configure(f"[endpoint main]\nurl = {database.write_url}")

    def seconds(where):
        rows = where.query("SELECT rxBytes FROM netstat WHERE network = 'lo' AND \"server\" = '7'")
        return [row["time"] / 10**9 for row in rows]

    agent.start()
    wait_until(lambda: seconds(additional), "the first points")
    flaky.stop()
    stopped = time.time()
    wait_until(lambda: max(seconds(database), default=0) > stopped + 4, "points during the outage")
    flaky.start()
    wait_until(lambda: {int(stopped) + 2, int(stopped) + 6} <= set(seconds(additional)),
               "the backlog and fresh points")
    agent.stop()
    agent.command("flush")

    assert database.query("SELECT * FROM /.*/") == additional.query("SELECT * FROM /.*/")
    timestamps = seconds(additional)
    assert timestamps == list(range(int(timestamps[0]), int(timestamps[-1]) + 1))
    assert additional.query("SELECT idle FROM cpustat")
    assert list(agent.spool.glob("queues/**/*.gz")) == []
