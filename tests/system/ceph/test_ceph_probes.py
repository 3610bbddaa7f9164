"""Ceph probes against captures, and the faults that a real cluster does not have on demand."""
import json
import os
import re
import signal
import subprocess
from datetime import timedelta

import pytest

from harness.ceph_mock import RAISED, RBD_TOP, captured, osd_op, result_of, table
from harness import BINARY, wait_until

MARKER = "e2ee910d-e1e3-4274-82be-a1bbe6fb199a.4229.1"
FSID = "9c6746b7-aad5-4da7-b066-55cce66b8e31"
SUB = 0x10000000209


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
    conf = f"--conf={site.directory}/ceph.conf"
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


def test_ids_stand_in_when_names_cannot_be_looked_up(site, osd):
    site.program("ceph", "echo no keyring >&2; exit 13")
    result = site.run("SELECT ops WHERE pool=1 GROUP BY pool, rbd_image", osd,
                      [osd_op(1, "rbd_data.1059bc4c9858.0000000000000000")])
    assert table(result) == [("1", "1059bc4c9858", 1)]
    assert "check conf and user in [ceph]" in result["notes"][0]
    assert "no keyring" in result["notes"][0]


def test_a_failed_lookup_is_still_reported_after_one_that_works(site, osd):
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
    ("SELECT ops FROM mds GROUP BY client_address", [("127.0.0.1", 12)]),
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
    mds.replies["dump_historic_ops"] = {"size": 100000, "ops": []}
    mds.play(captured("mds"))
    process.send_signal(signal.SIGINT)
    mds.wait_for_polls(2)
    mds.replies.clear()
    assert table(result_of(process, interrupt=False)) == [(12,)]


@pytest.mark.parametrize("tune, groups, rows, coverage", [
    ("no", "", [(6, 0)], 1),
    ("no", "GROUP BY ino", [], 0),
    ("yes", "GROUP BY ino, client_id LIMIT 1", [(0x1000000020c, "client.4134", 2, 0)], 1),
])
def test_cap_issues(site, mds, tune, groups, rows, coverage):
    site.configure(tune)
    process = site.probe(f"SELECT cap_issues, ops {groups}", mds)
    mds.log_path.rename(site.directory / "rotated")
    mds.play_log("mds-caps")
    result = result_of(process)
    assert (table(result), result["coverage"]) == (rows, coverage)
    assert ("debug_ms = 1" in "".join(result["notes"])) == (coverage == 0)
    wait_until(lambda: mds.changed == {}, "the restore")


def test_low_coverage_says_why_and_what_to_set(site, osd):
    site.configure(tune="no")
    result = site.run("SELECT ops FROM osd", osd, writes(200))
    assert (table(result), result["coverage"]) == ([(20,)], 0.1)
    assert "osd.0 showed 20 of its 200 ops: its history holds only the 20" in result["notes"][0]
    assert "tune_history = yes" in result["notes"][0]
    assert set(osd.requests) == {"perf dump", "dump_historic_ops", "dump_ops_in_flight"}


def test_a_daemon_without_history_lowers_the_coverage(site, osd):
    other = site.daemon("osd.1")
    other.replies["dump_historic_ops"] = b"op_tracker tracking is not enabled now"
    result = result_of(site.probe("SELECT ops FROM osd", osd, other))
    assert result["coverage"] == 0.5
    assert result["notes"] == [
        "osd.1: it answered with no list of ops: op_tracker tracking is not enabled now"]


def test_max_and_sample(site, osd):
    process = site.probe("SELECT ops, write_bytes FROM osd SAMPLE 10 MAX 30", osd)
    osd.play(writes(1000))
    result = result_of(process, interrupt=False)
    assert (table(result), result["events"], result["coverage"]) == ([(300, 300 * 4096)], 30, 1)


def test_advice_is_never_to_turn_tuning_off(site, osd):
    process = site.probe("SELECT ops FROM osd", osd)
    osd.play(writes(98))
    osd.count += 2  # too slow to stay in the history
    result = result_of(process)
    assert result["coverage"] == 0.98
    [note] = result["notes"]
    assert "showed 98 of its 100 ops" in note and "tune" not in note


def test_ops_are_grouped_by_osd_and_by_client_address(site, osd):
    def sent_from(number, address):
        return {**osd_op(number, "x"), "type_data": {"client_info": {"client_addr": address}}}

    other = site.daemon("osd.12")
    process = site.probe("SELECT ops WHERE osd != osd.5 GROUP BY osd, client_address", osd, other)
    osd.play([sent_from(1, "10.0.0.7:0/111"), sent_from(2, "v1:10.0.0.7:0/222"),
              sent_from(3, "10.0.0.7:0/222"), sent_from(4, "[fd00::7]:0/333")])
    other.play([sent_from(5, "10.0.0.8:0/1"), sent_from(6, "10.0.0.8:0/1")])
    assert table(result_of(process)) == [(0, "10.0.0.7", 3), (12, "10.0.0.8", 2), (0, "fd00::7", 1)]


@pytest.mark.parametrize("condition, numbers", [
    ("osd > 9", {10, 100}), ("osd <= osd.10", {2, 10}), ("osd = 02", {2})])
def test_osds_are_compared_as_numbers(site, condition, numbers):
    daemons = [site.daemon(f"osd.{number}") for number in (2, 10, 100)]
    process = site.probe(f"SELECT ops WHERE {condition} GROUP BY osd", *daemons)
    for daemon in daemons:
        daemon.play(writes(1))
    assert {number for number, _ in table(result_of(process))} == numbers


def test_conditions_on_latency_and_size(site, osd):
    result = site.run("SELECT ops WHERE latency > 50 AND size >= 8KiB GROUP BY object_id", osd, [
        osd_op(1, "slow-large", "write 0~8192", seconds=0.06), osd_op(2, "slow", seconds=0.06),
        osd_op(3, "large", "write 0~8192", seconds=0.04)])
    assert table(result) == [("slow-large", 1)]


@pytest.mark.parametrize("name, query, rows", [
    ("osd", "SELECT errors, ops GROUP BY object_id", [("missing", 3, 3), ("present", 1, 3)]),
    ("osd", "SELECT ops FROM osd WHERE errno != 0 GROUP BY errno", [(2, 3), (61, 1)]),
    ("osd", "SELECT ops FROM osd WHERE errors > 0", [(4,)]),
    ("mds", "SELECT errors WHERE errno != 2 GROUP BY metadata_op_type",
     [("rmdir", 1), ("mkdir", 0)]),
])
def test_errors_come_from_the_log(site, name, query, rows):
    daemon = site.daemon(f"{name}.0")
    process = site.probe(query, daemon)
    daemon.play_log(f"{name}-failing")
    daemon.play(captured(f"{name}-failing"))
    result = result_of(process)
    assert (table(result), result["coverage"], result["notes"]) == (rows, 1, [])
    wait_until(lambda: daemon.changed == {}, "debug_ms to be restored")


def test_a_result_that_is_logged_after_the_dump_is_waited_for(site, osd):
    process = site.probe("SELECT errors FROM osd", osd)
    osd.wait_for_polls()
    osd.play(captured("osd-failing"))
    osd.wait_for_polls()
    osd.play_log("osd-failing")
    assert table(result_of(process)) == [(4,)]


@pytest.mark.parametrize("tune, log, advice", [
    ("no", "exists", "logged 0 of its 6 results: pass --tune-history"),
    ("yes", "exists", "osd.0.log is not growing, so check that the daemon has log_to_file = true"),
    ("yes", "missing", "needs log_to_file = true: cannot open"),
])
def test_errors_are_unknown_and_not_zero_without_the_log(site, osd, tune, log, advice):
    site.configure(tune)
    if log == "missing":
        osd.log_path.unlink()
    result = site.run("SELECT errors, ops FROM osd", osd, captured("osd-failing"))
    assert (table(result), result["coverage"]) == ([(None, 6)], 0)
    assert advice in result["notes"][0]


def test_the_log_of_a_cephadm_container_is_found_on_the_host(site):
    for name in "run", "log":
        (site.directory / name / FSID).mkdir(parents=True)
    osd = site.daemon("osd.0", site.directory / "run" / FSID)
    osd.defaults["log_file"] = f"{site.directory}/log/ceph-osd.0.log"
    osd.log_path = site.directory / "log" / FSID / "ceph-osd.0.log"
    osd.log_path.touch()
    site.agent.configure(f"[ceph]\nsockets = {site.directory}/run/*/*.asok\ntune_history = yes\n")
    process = site.probe("SELECT errors FROM osd", osd)
    osd.play_log("osd-failing")
    osd.play(captured("osd-failing"))
    assert table(result_of(process)) == [(4,)]


def test_ops_in_flight_are_named(site, osd):
    replica = {**osd_op(9, "x", seconds=3), "type_data": {"flag_point": "started"},
               "description": "osd_repop(client.7.0:9 1.0 e1/1 1:0:::a:head v 1'1)"}
    osd.in_flight = [*captured("osd-stuck"), replica, osd_op(1, "young", seconds=1.9)]
    result = result_of(site.probe("SELECT ops FROM osd", osd))
    assert [(each["device"], each["owner"], each["op"], each.get("client_address"), each["state"],
             each["count"], round(each["age"], 1)) for each in result["in_flight"]] == [
        ("osd.0", "client.4180", "write", "127.0.0.1", "waiting for subops from 2", 3, 5.4),
        ("osd.0", "client.7", "replica write", None, "started", 1, 3)]

    osd.in_flight = captured("osd-stuck")
    assert ("on osd.0: 3 write requests from client.4180, sent by 127.0.0.1, waiting for subops "
            "from 2\n") in site.agent.command("probe", "run", "SELECT ops FROM osd FOR 2s").stdout
    assert result_of(site.probe("SELECT ops WHERE client_id=7", osd))["in_flight"] == []


def test_an_update_that_was_answered_early_is_not_stuck(site, mds):
    mds.in_flight = [{**op, "duration": 4} for op in captured("mds-failing")
                     if "early_replied" in json.dumps(op) or "lookup" in op["description"]]
    assert len(mds.in_flight) > 1
    [stuck] = result_of(site.probe("SELECT ops FROM mds", mds))["in_flight"]
    assert (stuck["device"], stuck["owner"], stuck["count"]) == ("mds.a", "client.4151", 1)


@pytest.mark.parametrize("command", ["perf dump", "config set"])
def test_a_hung_daemon_costs_only_its_own_ops(site, command):
    hung, osd = site.daemon("osd.0"), site.daemon("osd.1")
    hung.hang_at = command
    process = site.probe("SELECT ops GROUP BY osd", osd)
    osd.play(writes(30))
    osd.wait_for_polls()
    result = result_of(process)
    assert (table(result), result["coverage"]) == ([(1, 30)], 0.5)
    assert re.match("osd.0: it .* not answer", result["notes"][0])
    hung.running.set()
    wait_until(lambda: not site.override_files(), "the restore")
    assert hung.changed == osd.changed == {}


@pytest.mark.parametrize("duration", ["1s", "6s"], ids=["before the timeout", "after it"])
def test_when_all_osds_hang_each_is_named_and_nothing_else_is_blamed(site, duration):
    site.daemon("mon.a")
    for number in range(2):
        site.daemon(f"osd.{number}").running.clear()
    result = result_of(site.launch(f"SELECT ops FROM osd FOR {duration}"), interrupt=False)
    assert result["coverage"] == 0
    assert [re.fullmatch(r"(osd\.\d): it .*not answer.*", note)[1] for note in result["notes"]] == [
        "osd.0", "osd.1"]


@pytest.mark.parametrize("dies", ["before", "during"])
def test_a_dead_osd_lowers_the_coverage_whenever_it_died(site, osd, dies):
    dead = site.daemon("osd.1")
    if dies == "before":
        dead.stop()
    process = site.probe("SELECT ops FROM osd", osd)
    if dies == "during":
        dead.wait_for_polls()
        dead.stop()
    result = result_of(process)
    assert result["coverage"] == 0.5
    assert result["notes"][0].startswith("osd.1: cannot connect")


def test_an_osd_that_was_dead_at_the_start_is_read_as_soon_as_it_returns(site, osd):
    dead = site.daemon("osd.1")
    dead.stop()
    process = site.probe("SELECT ops FROM osd", osd)
    dead.start()
    osd.wait_for_polls(3)
    assert dead.requests
    dead.wait_for_polls()
    dead.play(writes(5))
    result = result_of(process)
    assert (table(result), result["coverage"], result["notes"]) == ([(5,)], 1, [])


def test_a_standby_mds_does_not_lower_the_coverage(site, mds):
    site.daemon("mds.b").replies["perf dump"] = b"{}"
    result = site.run("SELECT ops FROM mds", mds, captured("mds"))
    assert (result["coverage"], result["notes"]) == (1, [])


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
    assert (table(result), result["coverage"]) == ([(55,)], 1)
    wait_until(lambda: osd.changed == {}, "the restore")


def test_no_daemon_is_an_error_that_names_the_setting(site):
    def message():
        return site.agent.command("probe", "run", "SELECT ops GROUP BY pool", status=1).stderr
    assert f"check sockets in [ceph], which is {site.directory}/*.asok" in message()
    site.daemon("mon.a")
    site.daemon("osd.3").stop()
    assert "found no active osd: osd.3: cannot connect" in message() and "root" not in message()


@pytest.mark.parametrize("sockets", ["*.asok", "ceph-osd.0.asok"])
@pytest.mark.parametrize("command", [["sample", "cephstat"],
                                     ["probe", "run", "SELECT ops FROM osd"]])
def test_a_directory_that_cannot_be_read_is_not_called_empty(agent, tmp_path, sockets, command):
    (tmp_path / "run").mkdir(mode=0)
    agent.configure(f"[ceph]\nsockets = {tmp_path}/run/{sockets}\n"
                    "[collector cephstat]\ninterval = 100ms\n")
    unprivileged = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    result = subprocess.run([*unprivileged, BINARY, *command, "-c", agent.config_path], text=True,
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
    wait_until(lambda: osd.changed == {}, "the restore")


@pytest.mark.parametrize("text, message", [
    ("query = SELECT ops GROUP BY pool", "query needs a LIMIT"),
    ("interval = 5s", "query is needed"),
    ("query = SELECT opps", 'statspool.conf:6: query: position 8: "opps" is not a value'),
])
def test_a_section_is_checked(site, text, message):
    site.configure(more=f"[probe p]\n{text}\n")
    assert message in site.agent.command("check", status=2).stderr
