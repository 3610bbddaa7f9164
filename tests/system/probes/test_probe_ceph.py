"""Ceph probes against captures, and the faults that a real cluster does not have on demand."""
import json
import os
import signal
import subprocess
import tempfile
from datetime import timedelta
from pathlib import Path

import pytest

from harness.ceph_mock import RBD_TOP, MockSite, captured, osd_op, result_of, table
from harness import BINARY, wait_until

MARKER = "e2ee910d-e1e3-4274-82be-a1bbe6fb199a.4229.1"
RAISED = {"osd_op_history_size": "100000", "osd_op_history_duration": "5"}
SUB = 0x10000000209


@pytest.fixture
def site(agent, cleanup):
    # A socket's path must be short.
    return MockSite(agent, cleanup, Path(cleanup.enter_context(tempfile.TemporaryDirectory())))


@pytest.fixture
def osd(site):
    return site.daemon("osd.0")


@pytest.fixture
def mds(site):
    daemon = site.daemon("mds.a")
    daemon.inodes = {0x10000000208: "/proj", SUB: "/proj/sub", 0x1000000020a: "/home"}
    return daemon


def writes(count, first=0):
    return [osd_op(number, "x") for number in range(first, first + count)]


def test_rbd_top_ranks_images_by_name(site, osd):
    other, monitor = site.daemon("osd.1"), site.daemon("mon.a")
    osd.play(captured("osd.1"))  # before the probe
    process = site.probe(RBD_TOP, osd, other)
    osd.play(captured("osd.0"))
    other.play(captured("osd.1"))
    other.wait_for_polls(2)  # each dump repeats them
    result = result_of(process)
    # Opening an image takes ten ops on its header.
    assert table(result) == [("database-with-a-long-name", 0, 20 * 8192, 30), ("web", 20480, 0, 15)]
    assert (result["coverage"], result["ungrouped"], result["notes"]) == (1, 6, [])
    assert result["duration"] > 0
    assert set(monitor.requests) == {"perf dump"}
    conf = f"--conf={site.folder}/ceph.conf"
    assert site.calls.read_text().splitlines() == [
        f"ceph {conf} osd pool ls detail --format=json",
        f"rados {conf} --pool=rbd --namespace= listomapvals rbd_directory"]


def test_names_are_looked_up_only_when_the_query_needs_them(site, osd):
    result = site.run("SELECT ops WHERE client_id=7 GROUP BY rados_op_type, client_id", osd, [
        osd_op(1, "rbd_data.1.0", "set-alloc-hint object_size 4 write_size 4,write 0~1 in=1b"),
        osd_op(2, "a", "stat"), osd_op(3, "a", "stat,omap-set-vals"), osd_op(4, "a", "stat"),
        {**osd_op(5, "a"), "description": "osd_repop(client.7.0:5 1.0 e1/1 1:0:::a:head v 1'1)"}])
    assert table(result) == [("stat", "client.7", 2), ("omap-set-vals", "client.7", 1),
                             ("write", "client.7", 1)]
    assert not site.calls.exists()


def test_ids_stand_in_when_names_cannot_be_had(site, osd):
    site.program("ceph", "echo no keyring >&2; exit 13")
    result = site.run("SELECT ops WHERE pool=1 GROUP BY pool, rbd_image", osd,
                      [osd_op(1, "rbd_data.1059bc4c9858.0000000000000000")])
    assert table(result) == [("1", "1059bc4c9858", 1)]
    assert "check conf and user in [ceph]" in result["notes"][0]
    assert "no keyring" in result["notes"][0]


def test_a_failed_look_up_is_still_told_after_one_that_works(site, osd):
    site.program("rados", 'case "$*" in *--pool=rbd*) echo denied >&2; exit 1;; esac; sleep 0.3')
    result = site.run("SELECT ops GROUP BY rbd_image", osd,
                      [osd_op(pool, f"rbd_data.{pool}.0", pool=pool) for pool in (1, 2)])
    assert "denied" in result["notes"][0]


def test_ops_count_after_the_clock_is_set_back(site, osd):
    osd.play(writes(5), behind=timedelta(minutes=1))  # before the probe
    process = site.probe("SELECT ops FROM osd", osd)
    osd.play(writes(3, first=5), behind=timedelta(hours=1))
    result = result_of(process)
    assert (table(result), result["coverage"]) == ([(3,)], 1)


def test_plugins_derive_images_files_and_keys(site, osd):
    objects = {
        (2, "rbd_data.1.1059bc4c9858.0000000000000004"): ("web", None, None),
        (1, "rbd_object_map.1059bc4c9858.0000000000000002"): ("web", None, None),
        (1, "rbd_data.feed.0000000000000004"): ("feed", None, None),
        (4, "10000000358.00000000"): (None, 0x10000000358, None),
        (3, "10000000358.00000000"): (None, None, None),
        (3, "200.00000002"): (None, None, None),
        (9, f"{MARKER}_2026%2fcat_1.jpg"): (None, None, "2026/cat_1.jpg"),
        (9, f"{MARKER}___low"): (None, None, "_low"),
        (9, f"{MARKER}__%3aV3rs10n_old_key"): (None, None, "old_key"),
        (9, f"{MARKER}__multipart_mp.bin.2~TUDUJ-PrGI.meta"): (None, None, "mp.bin"),
        (9, f"{MARKER}__shadow_mp.bin.2~TUDUJ-PrGI.1_2"): (None, None, "mp.bin"),
        (9, f"{MARKER}__shadow_._LnzUH26Q0G1Qi8wBRG_1"): (None, None, None),
        (9, "benchmark_data_vm_7_object1"): (None, None, None),
    }
    ops = [osd_op(size, name, f"write 0~{size}", pool)
           for size, (pool, name) in zip(range(100, 0, -1), objects)]
    result = site.run("SELECT write_bytes GROUP BY rbd_image, cephfs_ino, rgw_object, object_id, "
                      "pool", osd, ops)
    assert [row[:3] for row in table(result)] == list(objects.values())


def test_a_bucket_has_its_tails_and_its_index(site, osd):
    names = [f"{MARKER}_key", f"{MARKER}__shadow_.random_1", f".dir.{MARKER}.7", "other"]
    result = site.run("SELECT ops GROUP BY rgw_bucket_id", osd,
                      [osd_op(1, name) for name in names])
    assert table(result) == [(MARKER, 3)]


@pytest.mark.parametrize("query, rows", [
    ("SELECT ops WHERE parent_ino=1 GROUP_BY dname", [("home", 2), ("proj", 2)]),
    (f"SELECT ops WHERE parent_ino={SUB} GROUP_BY metadata_op_type",
     [("create", 4), ("rename", 1), ("unlink", 1)]),
    ("SELECT ops GROUP BY top_dir, client_id",
     [("proj", "client.4134", 9), ("home", "client.4134", 3)]),
    ("SELECT ops WHERE top_dir=home AND metadata_op_type=create GROUP BY dname",
     [("a b) #0x1,c\nx", 1)]),
])
def test_cephfs_queries(site, mds, query, rows):
    result = site.run(query, mds, captured("mds"))
    assert table(result) == rows
    assert (result["source"], result["seen"], result["expected"]) == ("mds", 12, 12)


def test_latency_of_an_update_ends_at_the_early_reply(site, mds):
    ops = [op for op in captured("mds") if "early_replied" in json.dumps(op)]
    result = site.run("SELECT latency_max FROM mds", mds, [{**op, "duration": 4} for op in ops])
    assert 0 < result["rows"][0]["latency_max"] < 100


def test_an_update_that_is_committed_after_the_end_is_waited_for(site, mds):
    process = site.probe("SELECT ops FROM mds", mds)
    mds.overrides["dump_historic_ops"] = {"size": 100000, "ops": []}
    mds.play(captured("mds"))
    process.send_signal(signal.SIGINT)
    mds.wait_for_polls(2)
    mds.overrides.clear()
    assert table(result_of(process, interrupt=False)) == [(12,)]


@pytest.mark.parametrize("tune, groups, rows, coverage", [
    ("no", "", [(6, 0)], 1),
    ("no", "GROUP BY ino", [], 0),
    ("yes", "GROUP BY ino, client_id LIMIT 1", [(0x1000000020c, "client.4134", 2, 0)], 1),
])
def test_cap_issues(site, mds, tune, groups, rows, coverage):
    site.configure(tune)
    process = site.probe(f"SELECT cap_issues, ops {groups}", mds)
    mds.log_path.rename(site.folder / "rotated")
    mds.play_caps()
    result = result_of(process)
    assert (table(result), result["coverage"]) == (rows, coverage)
    assert ("debug_ms = 1" in "".join(result["notes"])) == (coverage == 0)
    assert mds.changed == {}


def test_low_coverage_says_why_and_what_to_set(site, osd):
    site.configure(tune="no")
    result = site.run("SELECT ops FROM osd", osd, writes(200))
    assert (table(result), result["coverage"]) == ([(20,)], 0.1)
    assert "osd.0 showed 20 of its 200 ops: its history holds only the 20" in result["notes"][0]
    assert "tune_history = yes" in result["notes"][0]
    assert set(osd.requests) == {"perf dump", "dump_historic_ops"}


def test_a_daemon_without_history_lowers_the_coverage(site, osd):
    other = site.daemon("osd.1")
    other.overrides["dump_historic_ops"] = b"op_tracker tracking is not enabled now"
    result = result_of(site.probe("SELECT ops FROM osd", osd, other))
    assert result["coverage"] == 0.5
    assert result["notes"] == [
        "osd.1: it gave no op history, but: op_tracker tracking is not enabled now"]


def test_max_and_sample(site, osd):
    process = site.probe("SELECT ops, write_bytes FROM osd SAMPLE 10 MAX 30", osd)
    osd.play(writes(1000))
    result = result_of(process, interrupt=False)
    assert (table(result), result["events"], result["coverage"]) == ([(300, 300 * 4096)], 30, 1)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, None])
def test_settings_are_put_back(site, osd, ending):
    osd.changed["osd_op_history_size"] = "77"
    process = site.probe("SELECT ops FROM osd" + ("" if ending else " MAX 1"), osd)
    assert osd.changed == RAISED
    if ending:
        process.send_signal(ending)
    else:
        osd.play(writes(1))
    result_of(process, interrupt=False)
    assert (osd.changed, site.leases()) == ({"osd_op_history_size": "77"}, [])


def test_the_last_of_overlapping_probes_puts_them_back(site, osd):
    first = site.probe("SELECT ops FROM osd", osd)
    asked = osd.requests.count("config get")
    second = site.launch("SELECT ops FROM osd")
    wait_until(lambda: osd.requests.count("config get") == 2 * asked, "the second to join")
    result_of(first)
    assert osd.changed == RAISED
    result_of(second)
    assert (osd.changed, site.leases()) == ({}, [])


def test_a_value_that_the_operator_chose_meanwhile_stays(site, osd):
    process = site.probe("SELECT ops FROM osd", osd)
    osd.changed["osd_op_history_size"] = "500"
    result_of(process)
    assert osd.changed == {"osd_op_history_size": "500"}


@pytest.mark.parametrize("starter", ["probe", "agent"])
def test_the_next_start_after_a_crash_puts_them_back(site, osd, starter):
    process = site.probe("SELECT ops FROM osd", osd)
    process.kill()
    process.wait()
    assert osd.changed == RAISED
    site.configure(tune="no", more="[agent]\ncollectors =\n")
    if starter == "agent":
        site.agent.start()
    else:
        site.launch("SELECT ops FROM osd")
    wait_until(lambda: not site.leases(), "the recovery")
    assert osd.changed == {}


def test_a_link_in_place_of_a_lease_is_not_followed(site, osd):
    victim = site.folder / "victim"
    victim.write_text("precious")
    Path(f"{osd.path}.osd_op_history_duration.statspool").symlink_to(victim)
    result = result_of(site.probe("SELECT ops FROM osd", osd))
    assert "osd_op_history_duration was not changed" in result["notes"][0]
    assert "config set" not in osd.requests
    assert victim.read_text() == "precious"


def test_a_restarted_daemon_is_tuned_again(site, osd):
    process = site.probe("SELECT ops FROM osd", osd)
    osd.play(writes(30))
    osd.wait_for_polls(2)
    osd.stop()
    osd.start()
    osd.wait_for_polls()
    assert osd.changed == RAISED
    osd.play(writes(25, first=30))
    result = result_of(process)
    assert (table(result), result["coverage"], osd.changed) == ([(55,)], 1, {})


def test_no_daemon_is_an_error_that_names_the_setting(site):
    def complaint():
        return site.agent.command("probe", "run", "SELECT ops GROUP BY pool", status=1).stderr
    assert f"check sockets in [ceph], which is {site.folder}/*.asok" in complaint()
    site.daemon("mon.a")
    site.daemon("osd.3").stop()
    assert "osd.3: cannot connect" in complaint()


@pytest.mark.parametrize("sockets", ["*.asok", "ceph-osd.0.asok"])
@pytest.mark.parametrize("command", [["sample", "cephstat"],
                                     ["probe", "run", "SELECT ops FROM osd"]])
def test_a_folder_that_cannot_be_read_is_not_called_empty(agent, tmp_path, sockets, command):
    (tmp_path / "run").mkdir(mode=0)
    agent.configure(f"[ceph]\nsockets = {tmp_path}/run/{sockets}\n"
                    "[collector cephstat]\ninterval = 100ms\n")
    humble = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    result = subprocess.run([*humble, BINARY, *command, "-c", agent.config_path], text=True,
                            capture_output=True)
    (tmp_path / "run").rmdir()
    assert "cannot look for admin sockets" in result.stderr


def test_the_table_and_a_bad_query(site, osd):
    result = site.agent.command("probe", "run", "select", "ops,bandwidth", "from osd for 0.2s")
    assert result.stdout.startswith("ops  bandwidth\n  0      0 B/s\n\nduration ")
    result = site.agent.command("probe", "run", "SELECT ops FROM osd GROUP BY image", status=2)
    assert "position 30" in result.stderr and "rbd_image" in result.stderr


def test_a_section_sends_its_rows_to_the_database(site, database):
    site.configure(more=f"[agent]\ncollectors =\n[endpoint main]\nurl = {database.write_url}\n"
                        f"[probe busy]\nquery = {RBD_TOP}\ninterval = 1s\n")
    site.agent.start(env=site.env)
    site.agent.wait_for_log("found no active osd")
    osd = site.daemon("osd.0")
    osd.wait_for_polls()
    osd.play(captured("osd.0") + captured("osd.1"))

    def totals():
        rows = database.query("SELECT sum(ops) FROM probe WHERE probe='busy' GROUP BY rbd_image")
        return {row["rbd_image"]: row["sum"] for row in rows}
    wait_until(lambda: totals() == {"database-with-a-long-name": 30, "web": 15}, "the rows",
               interval=0.3)
    site.agent.stop()
    assert osd.changed == {}


@pytest.mark.parametrize("text, complaint", [
    ("query = SELECT ops GROUP BY pool", "query needs a LIMIT"),
    ("interval = 5s", "query is needed"),
    ("query = SELECT opps", 'statspool.conf:6: query: position 8: "opps" is not a value'),
])
def test_a_section_is_checked(site, text, complaint):
    site.configure(more=f"[probe p]\n{text}\n")
    assert complaint in site.agent.command("check", status=2).stderr


def test_cephstat_sends_the_totals(site, osd):
    osd.play(writes(3))
    site.daemon("client.admin.77.9400")
    site.daemon("client.rgw.a.77.9400")
    site.daemon("osd.1").stop()
    site.configure(more="[collector cephstat]\ninterval = 100ms\n")
    points = site.agent.points("sample", "cephstat", status=None)
    found = {(point.tags["daemon"], point.tags["subsystem"]): point.fields for point in points}
    assert set(found) == {("osd.0", "osd"), ("client.rgw.a", "client")}
    fields, dump = found["osd.0", "osd"], osd.answer({"prefix": "perf dump"})["osd"]
    assert (fields["op"], fields["op_in_bytes"]) == (3, 1052784)
    assert fields["op_latency_sum"] == dump["op_latency"]["sum"]
    assert fields["op_latency_avgcount"] == dump["op_latency"]["avgcount"]
    assert all(isinstance(value, float) for value in fields.values())
