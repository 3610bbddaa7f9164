"""Capacity and state, what a system lacks or a role forbids, and how often objects are polled."""
import ssl
import time
import warnings

import pytest
from pytest import approx

from harness import wait_until
from harness.ontap_sim import Refusal
from harness.ontap_sim.inventory import SIZE
from harness.ontap_sim.rig import APIS, only

every_api = pytest.mark.parametrize("api", APIS)


def run(filer, endpoint, **settings):
    return filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", **settings).start()


def log_lines(filer):
    return [line for line in filer.log.splitlines() if "using " not in line]


@every_api
def test_capacity_and_state_are_in_the_same_point_as_performance(filer, api):
    filer.volumes[0].properties.update(full=97, files=5000)
    filer.ontap.tables["aggregate"].instances[1].tags.update(node="n1")
    filer.ontap.tables["aggregate"].instances[1].properties.update(full=75)
    points = filer.sample(api=api, objects="volume aggregate node")
    assert only(points, "volume", volume="vol1").fields.items() >= {
        "avg_latency": 500, "new_status_code": 1, "size": SIZE, "size_total": SIZE,
        "size_used": SIZE * 97 // 100, "size_available": SIZE * 3 // 100, "size_used_percent": 97,
        "inode_files_used": 5000, "inode_used_percent": 25}.items()
    assert only(points, "aggr", aggr="aggr2").fields["space_used_percent"] == 75
    assert only(points, "node_aggr", node="n1").fields.items() >= {
        "space_total": 2 * SIZE, "space_used_percent": 50, "instances": 2}.items()
    node = only(points, "node", node="n1").fields
    assert (node["new_status_code"], node["uptime"], node["failed_power"]) == (1, 86_400, 1)
    assert node["avg_processor_busy"] == approx(40, rel=1e-3)


@pytest.mark.parametrize("api", ["rest", "zapi"])
def test_a_volume_that_goes_offline_keeps_its_series(filer, api):
    """It leaves the counter table, and stays in the listing."""
    before = only(filer.sample(api=api, objects="volume"), "volume", volume="vol1")
    filer.volumes[0].properties.update(state="offline")
    filer.volumes[0].partial = True
    filer.ontap.garble = lambda name, number, reply: setattr(
        reply, "body", reply.body.replace("vol1", "other")) or reply
    after = only(filer.sample(api=api, objects="volume"), "volume", volume="vol1")
    assert (after.tags, after.fields) == (before.tags, {"new_status_code": 0, "size": SIZE})


def test_7_mode_has_capacity(filer):
    filer.ontap.is_7mode = True
    points = filer.sample(objects="volume aggregate")
    assert only(points, "volume", volume="vol1").fields.items() >= {
        "avg_latency": 500, "size_used": SIZE // 4, "new_status_code": 1}.items()
    assert only(points, "aggr", aggr="aggr1").fields["space_used_percent"] == 25


def test_fields_that_an_older_release_refuses_are_left_out_in_silence(filer):
    filer.ontap.unknown_fields = {"space.percent_used", "space.afs_total", "statistics.v41"}
    points = filer.sample(api="keyperf", objects="volume svm_nfs")
    fields = only(points, "volume", volume="vol1").fields
    assert "size_used" in fields and "size_used_percent" not in fields
    assert {point.tags["nfsv"] for point in points if "nfsv" in point.tags} == {"v3", "v4"}
    assert log_lines(filer) == []


@every_api
def test_what_a_system_lacks_is_skipped_in_silence(filer, api):
    """The simulator has only some of the counters of each object."""
    for name in ("fcp", "namespace", "svm_nfs_v41", "wafl", "lif"):
        del filer.ontap.tables[name]
    assert filer.sample(2, api=api)
    assert log_lines(filer) == []


def test_what_an_upgrade_brings_is_found(filer, endpoint):
    table = filer.ontap.tables.pop("svm_nfs_v42")
    counter = filer.ontap.tables["svm_nfs_v41"].counters.pop("throughput")
    agent = run(filer, endpoint, objects="svm_nfs", listing_interval="1s", schema_interval="1s")

    def with_throughput():
        return {point.tags["nfsv"] for point in endpoint.points("svm_nfs")
                if "throughput" in point.fields}
    assert wait_until(with_throughput) == {"v4"}
    assert "svm_nfs_v4" not in agent.command("status").stdout
    filer.ontap.tables["svm_nfs_v42"] = table
    filer.ontap.tables["svm_nfs_v41"].counters["throughput"] = counter
    wait_until(lambda: with_throughput() == {"v4", "v4.1", "v4.2"})


@pytest.mark.parametrize("api, forbidden, command", [
    ("rest", ["/api/storage/volumes", "/api/cluster/nodes"],
     "security login rest-role create -role ROLE -access readonly -api /api/cluster/nodes "
     "(and again for /api/storage/volumes)"),
    ("zapi", ["volume-get-iter", "aggr-get-iter", "system-node-get-iter"],
     'security login role create -role ROLE -access readonly -cmddirname "system node" '
     '(and again for "storage aggregate", "volume")'),
    ("7-mode", ["volume-list-info", "aggr-list-info"],
     "useradmin role modify ROLE -a <its present capabilities>,api-aggr-list-info,"
     "api-volume-list-info"),
])
def test_a_narrow_role_gets_one_note_with_the_command(filer, api, forbidden, command):
    filer.ontap.is_7mode = api == "7-mode"
    del filer.ontap.tables["node"].instances[1:]
    filer.ontap.refusals = dict.fromkeys(forbidden, Refusal.forbidden())
    points = filer.sample(2, api=api.replace("7-mode", "zapi"))
    assert any(point.fields.get("avg_latency") == 500 for point in points)
    assert len(log_lines(filer)) == 1, filer.log
    (note,) = log_lines(filer)
    assert command in note and "volume" in note.partition("Measurements affected")[2]


def test_the_note_on_permissions_ends_when_they_are_given(filer, endpoint):
    filer.ontap.refusals["/api/storage/volumes"] = Refusal.forbidden()
    agent = run(filer, endpoint, objects="volume", listing_interval="1s")
    wait_until(lambda: "security login" in agent.command("status", status=None).stdout)
    filer.ontap.refusals.clear()
    wait_until(lambda: "security login" not in agent.command("status", status=None).stdout)
    wait_until(lambda: any("size" in point.fields for point in endpoint.points("volume")))


def test_an_object_that_becomes_forbidden_is_an_error(filer):
    filer.at_poll({3: lambda: filer.ontap.refusals.update(wafl=Refusal.forbidden())})
    filer.sample(2)
    assert "wafl: counters of wafl: HTTP 403" in filer.log


def test_the_agent_polls_workloads_and_capacity_less_often(filer, endpoint):
    run(filer, endpoint, objects="volume qos")
    tables = filer.ontap.tables
    wait_until(lambda: tables["volume"].polls >= 8 and len(endpoint.points("qos")) == 2)
    assert tables["qos"].polls == tables["qos_volume"].polls == 2
    assert len(filer.requests("/api/storage/volumes")) == 1


def test_an_object_is_polled_again_after_its_own_interval(filer, endpoint):
    filer.definitions.write_text("[object qos]\ninterval = 1s\n")
    run(filer, endpoint, objects="qos")
    wait_until(lambda: filer.ontap.tables["qos"].polls >= 4)
    assert filer.ontap.tables["qos_volume"].polls == 2


def test_workloads_have_three_times_the_timeout(filer):
    filer.ontap.on_poll = lambda name, number: time.sleep(
        2.2 if (name, number) == ("qos_volume", 1) else 0)
    assert filer.sample(objects="qos_volume", timeout="2s")
    assert filer.requests("/rows")[0].query["return_timeout"] == "3"


def test_tls_1_0_is_used_only_on_request(filer, make_endpoint, certificates):
    old = make_endpoint(filer.ontap, tls=certificates)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        old._context.set_ciphers("DEFAULT:@SECLEVEL=0")
        old._context.minimum_version = old._context.maximum_version = ssl.TLSVersion.TLSv1
    filer.sample(status=1, url=old.url, objects="node")
    assert not old.requests
    assert filer.sample(url=old.url, objects="node", tls_min_version="1.0")
    filer.sample(status=1, url=old.url, objects="node", tls_min_version="1.0",
                 ca_file=certificates.other_ca)
    assert "certificate" in filer.log
