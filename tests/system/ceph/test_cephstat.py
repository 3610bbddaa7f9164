"""cephstat, on mock admin sockets."""
import os
import re

from harness import statspool, wait_until
from harness.ceph_mock import osd_op

FSID = "9c6746b7-aad5-4da7-b066-55cce66b8e31"
SETTINGS = "[collector cephstat]\ninterval = 2s\n"


def sample(site):
    """{(daemon, subsystem): fields}"""
    points = site.agent.points("sample", "cephstat", status=None)
    found = {(point.tags["daemon"], point.tags["subsystem"]): point.fields for point in points}
    assert len(found) == len(points)
    return found


def test_it_sends_the_totals_and_says_who_answers(site, osd):
    osd.play([osd_op(number, "x") for number in range(3)])
    site.daemon("client.admin.77.9400")
    killed_gateway = site.daemon("client.rgw.a.78.9400")
    killed_gateway.stop()
    os.utime(killed_gateway.path, (1, 1))
    site.daemon("client.rgw.a.77.9400")
    site.daemon("osd.1").stop()
    site.configure(more=SETTINGS)
    found = sample(site)
    assert {name: fields for (name, subsystem), fields in found.items() if subsystem == "daemon"
            } == {"osd.0": {"up": 1}, "osd.1": {"up": 0}, "client.rgw.a": {"up": 1}}
    assert {key for key in found if key[1] != "daemon"} == {("osd.0", "osd"),
                                                            ("client.rgw.a", "client")}
    fields, dump = found["osd.0", "osd"], osd.answer({"prefix": "perf dump"})["osd"]
    assert (fields["op"], fields["op_in_bytes"]) == (3, 1052784)
    assert fields["op_latency_sum"] == dump["op_latency"]["sum"]
    assert fields["op_latency_avgcount"] == dump["op_latency"]["avgcount"]
    assert all(isinstance(value, float) for value in fields.values())


def test_the_labelled_counters_of_ceph_18(site, osd):
    """The reply follows doc/dev/perf_counters.rst in Ceph's source."""
    osd.replies["counter dump"] = {
        "osd": [{"labels": {}, "counters": {"op": 4, "op_latency": {"avgcount": 2, "sum": 0.5}}}],
        "osd_scrub": [{"labels": {"level": level, "pooltype": "ec", "daemon": "x", "hostname": "y"},
                       "counters": {"started": count}}
                      for level, count in [("deep", 1), ("shallow", 7)]],
        "throttle-x": [{"labels": {}, "counters": {"val": 1}}]}
    site.configure(more=SETTINGS)
    points = site.agent.points("sample", "cephstat")
    assert [(p.tags["daemon"], p.tags["subsystem"], p.tags.get("level"), p.fields)
            for p in points] == [
        ("osd.0", "osd", None, {"op": 4, "op_latency_avgcount": 2, "op_latency_sum": 0.5}),
        ("osd.0", "osd_scrub", "deep", {"started": 1}),
        ("osd.0", "osd_scrub", "shallow", {"started": 7}), ("osd.0", "daemon", None, {"up": 1})]
    assert (points[1].tags["label_daemon"], points[1].tags["label_hostname"]) == ("x", "y")
    assert osd.requests == ["counter dump"]


def test_an_older_daemon_is_asked_for_labelled_counters_only_once(site, osd):
    site.configure(more="[collector cephstat]\ninterval = 500ms\n")
    assert site.agent.command("sample", "--count", "2", "cephstat").stderr == ""
    assert osd.requests == ["counter dump", "perf dump", "perf dump"]


def test_a_hung_or_stopped_daemon_costs_only_its_own_samples(site, osd, database):
    hung, stopped = site.daemon("osd.1"), site.daemon("osd.2")
    site.configure(more=f"[agent]\ncollectors = cephstat\n[collector cephstat]\ninterval = 1s\n"
                        f"[endpoint main]\nurl = {database.write_url}\n")
    hung.running.clear()
    site.agent.start()
    wait_until(lambda: stopped.requests, "a sample")
    stopped.stop()
    stopped.path.unlink()

    def states():
        """{second: {daemon: up}}"""
        seconds = {}
        for row in database.query("SELECT up, daemon FROM cephstat"):
            seconds.setdefault(row["time"] // 10**9, {})[row["daemon"]] = row["up"]
        return seconds

    def three_in_a_row():
        expected = {"osd.0": 1, "osd.1": 0, "osd.2": 0}
        seconds = {second for second, state in states().items() if state == expected}
        return any({second + 1, second + 2} <= seconds for second in seconds)
    wait_until(three_in_a_row, "consecutive samples", interval=0.3)
    status = site.agent.command("status", status=None).stdout
    assert re.search("osd.1.*(did not answer|hung)", status)
    hung.running.set()
    wait_until(lambda: any(state.get("osd.1") for state in states().values()), "osd.1",
               interval=0.3)


def test_a_socket_whose_path_is_longer_than_an_address(site):
    directory = site.directory / FSID
    directory.mkdir()
    name = "client.rgw.realm.zone." + "storage-node." * 3 + "qwerty"
    gateway = site.daemon(f"{name}.7.94251234567890", directory)
    assert len(gateway.path.name) > 91 and len(str(gateway.path)) > 108
    site.agent.configure(f"[ceph]\nsockets = {site.directory}/*/*.asok\n{SETTINGS}")
    assert sample(site)[name, "daemon"] == {"up": 1}


def test_the_default_patterns_cover_packages_cephadm_and_rook(agent):
    [patterns] = re.findall("^sockets = (.*)", statspool("check", "-c", agent.config_path).stdout,
                            re.MULTILINE)
    assert patterns.split() == ["/var/run/ceph/*.asok", "/var/run/ceph/*/*.asok",
                                "/var/lib/rook/exporter/*.asok"]
