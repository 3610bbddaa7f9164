"""The ONTAP collector against a system that misbehaves. Many cases are from reports on Harvest."""
import json
import time

import pytest
from pytest import approx

from harness import DROP, HANG, Reply, wait_until
from ontap_sim import PASSWORD, Refusal, volume
from ontap_sim.rig import APIS, column, only, rig  # noqa: F401
from ontap_sim.workload import counters

every_api = pytest.mark.parametrize("api", APIS)
schema_apis = pytest.mark.parametrize("api", ["rest", "zapi"])


def present(series, name):
    return "".join("x" if name in fields else "-" for fields in series)


def refuse(refusal):
    def action():
        raise refusal
    return action


@schema_apis
def test_a_counter_dips_for_one_poll(rig, api):
    rig.ontap.tables["svm_nfs"].instances[0].script = {
        "read_avg_latency": [2926258448149980, 2926259006592690, 2824022066864320,
                             2926261954769390, 2926264078486220, 2926265051561770],
        "read_total": [355221042059, 355222583248, 333261794519, 355225048243, 355228639931,
                       355230169668]}
    assert column(rig.series(api, 6, "svm_nfs", {}), "read_avg_latency") == approx(
        [None, 362.345, None, None, 591.287, 636.106], abs=1e-3)


@every_api
def test_a_long_dip_ends_in_no_spike(rig, api):
    rig.volumes[0].script["total_ops"] = [600_000, 600_060, 60, 120, 180, 240, 700_000, 700_060]
    assert present(rig.series(api, 8), "total_ops") == "-x--xx-x"


@every_api
def test_an_all_zero_reply_is_no_billion_iops_and_idle_is_still_zero(rig, api):
    rig.volumes[0].script["total_ops"] = [10**12, 10**12 + 1, 0, 10**12 + 3, 10**12 + 4]
    assert present(rig.series(api, 5), "total_ops") == "-x--x"
    assert [point.fields["total_ops"] for point in rig.points
            if point.tags["volume"] == "idle"] == [0] * 4


@every_api
def test_a_reset_recovers(rig, api):
    rig.volumes[0].script["total_ops"] = [10**9, 10**9 + 1, 5, 10, 15, 20]
    assert present(rig.series(api, 6), "total_ops") == "-x--xx"


@every_api
def test_partial_aggregation_needs_two_complete_ends(rig, api):
    rig.at_poll({3: lambda: setattr(rig.volumes[0], "partial", True),
                 5: lambda: setattr(rig.volumes[0], "partial", False)})
    series = rig.series(api, 6)
    assert (present(series, "total_ops"), present(series, "poll")) == ("-x---x", "-x--xx")


@schema_apis
def test_one_dead_node_silences_only_itself(rig, api):
    nodes = rig.ontap.tables["node"].instances

    def lose_a_node():
        nodes.pop()
        nodes[0].partial = True
    rig.at_poll({3: lose_a_node}, "node")
    assert present(rig.series(api, 4, "node", {"node": "n1"}), "cpu_busy") == "-xxx"
    assert sum(point.tags["node"] == "n2" for point in rig.points) == 1


def test_a_nearly_idle_latency_is_zero_but_its_queue_is_not(rig):
    rig.volumes[0].script = {"total_ops": [1, 601, 1202], "avg_latency": [1, 600_001, 1_201_001]}
    series = rig.series("keyperf", 3)
    assert column(series, "avg_latency") == [None, 0, 1000]
    assert series[1]["queue_length"] == approx(0.01)


def test_s3_latencies_have_no_threshold(rig):
    points = rig.sample(objects="ontaps3_svm volume", latency_io_reqd=10**9)
    assert only(points, "ontaps3_svm").fields["get_object_latency"] == 8000
    assert only(points, "volume", volume="vol1").fields["avg_latency"] == 0


@every_api
def test_a_moved_volume_keeps_its_baseline_and_gets_new_tags(rig, api):
    rig.at_poll({3: lambda: rig.volumes[0].tags.update(node="n2", aggr="aggr2")})
    assert column(rig.series(api, 4), "avg_latency") == [None, 500, 500, 500]
    assert [(point.tags["node"], point.tags["aggr"]) for point in rig.points
            if point.tags["volume"] == "vol1"] == [("n1", "aggr1")] + [("n2", "aggr2")] * 2


@schema_apis
def test_a_schema_refresh_keeps_the_baselines(rig, api):
    assert column(rig.series(api, 4, schema_interval=0), "avg_latency") == [None, 500, 500, 500]
    asked = rig.requests("counter-list-info") + [
        request for request in rig.server.requests if request.path.endswith("tables/volume")]
    assert len(asked) == 4


@every_api
@pytest.mark.parametrize("empty_pages", [False, True])
def test_short_and_empty_pages_are_not_the_end(rig, api, empty_pages):
    rig.volumes[:] = [volume(f"v{number}") for number in range(12)]
    rig.ontap.page_limit, rig.ontap.empty_pages = 3, empty_pages
    assert len(rig.sample(api=api, objects="volume", batch_size=4)) == 12


def test_an_empty_zapi_batch_is_not_the_end(rig):
    rig.at_poll({2: lambda: rig.volumes.pop(0)})
    assert len(rig.sample(api="zapi", objects="volume", batch_size=1)) == 2


def test_a_failed_zapi_listing_keeps_the_instances(rig):
    rig.at_poll({1: lambda: rig.ontap.refusals.update(instances=Refusal.busy())})
    assert present(rig.series("zapi", 3, listing_interval=0), "total_ops") == "-xx"
    assert "instances of volume: System busy" in rig.log


def link_to(href):
    def garble(name, number, reply):
        reply.body = json.dumps({**json.loads(reply.body), "_links": {"next": {"href": href}}})
        return reply
    return garble


def test_a_repeated_link_ends_the_listing(rig):
    rig.ontap.garble = link_to("/api/cluster/counter/tables/volume/rows?fields=*&max_records=9"
                               "&counters.name=total_ops&start.id=0")
    assert len(rig.sample(objects="volume")) == 3


@pytest.mark.parametrize("form", ["{url}/api/x", "//{address}/api/x", "@{address}/api/x",
                                  "{own}@{address}/api/x"])
def test_a_link_to_another_host_is_not_followed(rig, make_endpoint, certificates, form):
    other = make_endpoint(tls=certificates)
    rig.ontap.garble = link_to(form.format(url=other.url, address=f"127.0.0.1:{other.port}",
                                           own=rig.server.url))
    rig.sample(status=1, objects="volume")
    assert "is not followed" in rig.log and not other.requests


@every_api
def test_batches_shrink_until_they_are_accepted(rig, api):
    rig.volumes[:] = [volume(f"v{number}") for number in range(100)]
    rig.ontap.capacity = 40
    assert len(rig.sample(api=api, objects="volume")) == 100


@every_api
def test_a_busy_system_costs_one_poll_and_shows_its_reason(rig, api):
    rig.at_poll({3: refuse(Refusal.busy())})
    assert present(rig.series(api, 4, objects="node"), "total_ops") == "-x-x"
    assert 'System busy: 7 requests on table "perf"' in rig.log and "recovered" in rig.log


def test_slow_replies_never_overlap(rig, endpoint):
    spans = []

    def dawdle(name, number):
        start = time.monotonic()
        time.sleep(0.2)
        spans.append((start, time.monotonic()))
    rig.ontap.on_poll = dawdle
    rig.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", objects="volume node").start()
    wait_until(lambda: len(spans) >= 6 and endpoint.points("volume"))
    assert all(earlier[1] <= later[0] for earlier, later in zip(spans, spans[1:]))


def test_a_reply_that_never_comes_costs_that_object_only(rig):
    rig.ontap.garble = lambda name, number, reply: HANG if (name, number) == ("node", 2) else reply
    assert {point.measurement for point in rig.sample(objects="node volume", timeout="3s")} == {
        "volume"}
    assert "timed out" in rig.log


def test_deprecated_counters_are_collected_with_their_replacements(rig):
    table = rig.ontap.tables["volume"]
    for counter in table.counters.values():
        counter.extra["is-deprecated"] = "true"
    table.counters.update(counters("heir raw - ="))
    table.counters["read_data"].extra["replaced-by"] = "heir"
    for one in rig.volumes:
        one.truth["heir"] = 5
    fields = only(rig.sample(api="zapi", objects="volume"), "volume", volume="vol1").fields
    assert fields["read_data"] > 0 and fields["heir"] == 5


@schema_apis
def test_latency_by_resource_is_opt_in_and_follows_its_workloads_at_once(rig, api):
    assert "qos_detail" not in {point.measurement for point in rig.sample(api=api)}
    order = []
    rig.ontap.on_poll = lambda name, number: order.append(name)
    points = rig.sample(4, api=api, objects="qos_detail lun", interval="300ms")
    assert order[:5] == ["lun", "qos", "qos_detail", "qos_volume", "qos_detail_volume"]
    details = [point for point in points
               if point.measurement == "qos_detail" and point.tags["workload"] == "db.1-wid7"]
    assert details[0].tags["policy_group"] == "gold"
    assert any(point.fields == approx({"resource_latency_backend": 150,
                                       "resource_latency_disk": 450}, rel=0.25)
               for point in details)


@schema_apis
def test_missing_counters_and_bases_are_named_once_and_taken_up_later(rig, api):
    names = rig.ontap.tables["volume"].counters["read_ops"].names
    name = names.pop(api)
    rig.at_poll({3: lambda: names.update({api: name})})
    series = rig.series(api, 5, schema_interval=0)
    assert present(series, "write_latency") == "-xxxx"
    assert present(series, "read_ops") == present(series, "read_latency") == "----x"
    assert rig.log.count(name) == rig.log.count("the base of read_latency") == 1


@every_api
def test_a_missing_or_forbidden_object_is_reported_once_and_left_alone(rig, api):
    rig.ontap.refusals["lun"] = Refusal.forbidden()
    del rig.ontap.tables["lif"]
    assert present(rig.series(api, 4, objects="lun lif"), "total_ops") == "-xxx"
    assert rig.log.count("not authorized for that command") == rig.log.count("not found") == 1
    assert len(rig.requests("lun")) == 1


def test_workloads_need_their_listing_but_volumes_can_do_without_theirs(rig):
    rig.ontap.refusals.update(workloads=Refusal.forbidden(), aggregate=Refusal.forbidden())
    rig.sample(status=1, objects="qos")
    assert "/api/storage/qos/workloads: HTTP 403" in rig.log
    assert "node" not in rig.sample(api="keyperf", objects="volume")[0].tags
    assert "/api/storage/aggregates: HTTP 403" in rig.log


def cut_off(reply):
    return Reply(200, reply.body[:-40], {"Content-Length": len(reply.body), "Connection": "close"})


@every_api
@pytest.mark.parametrize("spoil, message", [
    (cut_off, "HTTP 200: "),
    (lambda reply: Reply(200, reply.body[:-40]), "malformed"),
    (lambda reply: Reply(200, b" " * (17 << 20)), "too large"),
    (lambda reply: Reply(200, "{}" if reply.body[0] == "{" else "<netapp/>"), "the reply has no"),
    (lambda reply: Reply(500, f"\x1b[2Jno {PASSWORD}"), r"HTTP 500: \x1b[2Jno ***"),
], ids=["cut off", "malformed", "oversized", "hollow", "hostile"])
def test_a_bad_last_page_costs_that_poll_and_keeps_the_baseline(rig, api, spoil, message):
    rig.volumes[0].script = {"total_ops": [1, 1001, 2001, 3001], "avg_latency": [1, 2, 3, 4002]}
    rig.ontap.garble = lambda name, number, reply: (
        spoil(reply) if (name, number) == ("volume", 3) and "idle" in reply.body else reply)
    series = rig.series(api, 4, objects="node", batch_size=2, latency_io_reqd=0)
    assert column(series, "avg_latency") == [None, 0.001, None, 2]
    assert message in rig.log.replace("\\x1B", "\\x1b") and PASSWORD not in rig.log


@pytest.mark.parametrize("doctype", ['[<!ENTITY e SYSTEM "{url}/e">]', '[<!ENTITY e "text">]',
                                     'SYSTEM "{url}/dtd"'])
def test_no_entity_is_resolved(rig, endpoint, doctype):
    def garble(name, number, reply):
        return Reply(200, reply.body.replace(">vol1<", ">&e;<").replace(
            "SYSTEM 'file:/etc/netapp_gx.dtd'", doctype.format(url=endpoint.url)))
    rig.ontap.garble = garble
    rig.sample(status=1, api="zapi", objects="volume")
    assert "entit" in rig.log and not endpoint.requests


def test_status_shows_the_reason_until_it_passes(rig, endpoint):
    rig.ontap.refusals["volume"] = Refusal.busy()
    agent = rig.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n",
                          objects="volume node").start()
    wait_until(lambda: "System busy" in agent.command("status", status=None).stdout)
    rig.ontap.refusals.clear()
    wait_until(lambda: "System busy" not in agent.command("status", status=None).stdout)


def test_an_outage_keeps_the_baselines(rig, endpoint):
    agent = rig.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", objects="volume")
    rig.ontap.garble = lambda name, number, reply: DROP if 1 < number < 6 else reply
    rig.volumes[0].script = {"total_ops": [1] * 5 + [10**6 + 1],
                             "avg_latency": [1] * 5 + [7 * 10**6 + 1]}
    agent.start()
    assert wait_until(lambda: endpoint.points("volume"))[0].fields["avg_latency"] == 7


def test_repeated_401s_slow_down(rig, endpoint):
    authorization, rig.ontap.authorization = rig.ontap.authorization, "another"
    agent = rig.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", api="rest",
                          objects="volume").start()
    wait_until(lambda: len(rig.server.requests) >= 4)
    assert rig.server.requests[3].time - rig.server.requests[0].time > 0.7  # 21 intervals
    assert "not to lock the account" in agent.command("status", status=None).stdout
    rig.ontap.authorization = authorization
    wait_until(lambda: endpoint.points("volume"))
