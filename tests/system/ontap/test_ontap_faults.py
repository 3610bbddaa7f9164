"""The ONTAP collector against a system that misbehaves. Many cases are from reports on Harvest."""
import json
import re
import threading
import time

import pytest
from pytest import approx

from harness import DROP, HANG, Reply, wait_until
from harness.ontap_sim import PASSWORD, Refusal, volume
from harness.ontap_sim.rig import APIS, WITHOUT_CAPACITY, column, only
from harness.ontap_sim.workload import counters

every_api = pytest.mark.parametrize("api", APIS)
schema_apis = pytest.mark.parametrize("api", ["rest", "zapi"])


def present(series, name):
    return "".join("x" if name in fields else "-" for fields in series)


def refuse(refusal):
    def action():
        raise refusal
    return action


@schema_apis
def test_a_counter_dips_for_one_poll(filer, api):
    filer.ontap.tables["svm_nfs"].instances[0].script = {
        "read_avg_latency": [2926258448149980, 2926259006592690, 2824022066864320,
                             2926261954769390, 2926264078486220, 2926265051561770],
        "read_total": [355221042059, 355222583248, 333261794519, 355225048243, 355228639931,
                       355230169668]}
    assert column(filer.series(api, 6, "svm_nfs", {}), "read_avg_latency") == approx(
        [None, 362.345, None, None, 591.287, 636.106], abs=1e-3)


@every_api
def test_a_long_dip_ends_in_no_spike(filer, api):
    filer.volumes[0].script["total_ops"] = [600_000, 600_060, 60, 120, 180, 240, 700_000, 700_060]
    assert present(filer.series(api, 8), "total_ops") == "-x--xx-x"


@every_api
def test_an_all_zero_reply_is_no_billion_iops_and_idle_is_still_zero(filer, api):
    filer.volumes[0].script["total_ops"] = [10**12, 10**12 + 1, 0, 10**12 + 3, 10**12 + 4]
    assert present(filer.series(api, 5), "total_ops") == "-x--x"
    assert [point.fields["total_ops"] for point in filer.points
            if point.tags["volume"] == "idle"] == [0] * 4


@every_api
def test_a_reset_recovers(filer, api):
    filer.volumes[0].script["total_ops"] = [10**9, 10**9 + 1, 5, 10, 15, 20]
    assert present(filer.series(api, 6), "total_ops") == "-x--xx"


@every_api
def test_partial_aggregation_needs_two_complete_ends(filer, api):
    filer.at_poll({3: lambda: setattr(filer.volumes[0], "partial", True),
                   5: lambda: setattr(filer.volumes[0], "partial", False)})
    series = filer.series(api, 6)
    assert (present(series, "total_ops"), present(series, "poll")) == ("-x---x", "-x--xx")


@schema_apis
def test_one_dead_node_silences_only_itself(filer, api):
    nodes = filer.ontap.tables["node"].instances

    def lose_a_node():
        nodes.pop()
        nodes[0].partial = True
    filer.at_poll({3: lose_a_node}, "node")
    assert present(filer.series(api, 4, "node", {"node": "n1"}), "cpu_busy") == "-xxx"
    assert sum(point.tags["node"] == "n2" for point in filer.points) == 1


def test_a_nearly_idle_latency_is_zero_but_its_queue_is_not(filer):
    filer.volumes[0].script = {"total_ops": [1, 601, 1202], "avg_latency": [1, 600_001, 1_201_001]}
    series = filer.series("keyperf", 3)
    assert column(series, "avg_latency") == [None, 0, 1000]
    assert series[1]["queue_length"] == approx(0.01)


def test_s3_latencies_have_no_threshold(filer):
    points = filer.sample(objects="ontaps3_svm volume", latency_io_reqd=10**9)
    assert only(points, "ontaps3_svm").fields["get_object_latency"] == 8000
    assert only(points, "volume", volume="vol1").fields["avg_latency"] == 0


@every_api
def test_a_moved_volume_keeps_its_baseline_and_gets_new_tags(filer, api):
    filer.at_poll({3: lambda: filer.volumes[0].tags.update(node="n2", aggr="aggr2")})
    assert column(filer.series(api, 4), "avg_latency") == [None, 500, 500, 500]
    assert [(point.tags["node"], point.tags["aggr"]) for point in filer.points
            if point.tags["volume"] == "vol1"] == [("n1", "aggr1")] + [("n2", "aggr2")] * 2


@schema_apis
def test_a_schema_refresh_keeps_the_baselines(filer, api):
    assert column(filer.series(api, 4, schema_interval=0), "avg_latency") == [None, 500, 500, 500]
    asked = filer.requests("counter-list-info") + [
        request for request in filer.server.requests if request.path.endswith("tables/volume")]
    assert len(asked) == 4


@every_api
@pytest.mark.parametrize("empty_pages", [False, True])
def test_short_and_empty_pages_are_not_the_end(filer, api, empty_pages):
    filer.volumes[:] = [volume(f"v{number}") for number in range(12)]
    filer.ontap.page_limit, filer.ontap.empty_pages = 3, empty_pages
    assert len(filer.sample(api=api, objects="volume", batch_size=4)) == 12


def test_an_empty_zapi_batch_is_not_the_end(filer):
    filer.at_poll({2: lambda: filer.volumes.pop(0)})
    assert len(filer.sample(api="zapi", objects="volume", batch_size=1)) == 2


def test_a_failed_zapi_listing_keeps_the_instances(filer):
    filer.at_poll({1: lambda: filer.ontap.refusals.update(instances=Refusal.busy())})
    assert present(filer.series("zapi", 3, listing_interval=0), "total_ops") == "-xx"
    assert "instances of volume: System busy" in filer.log


def link_to(href):
    def garble(name, number, reply):
        reply.body = json.dumps({**json.loads(reply.body), "_links": {"next": {"href": href}}})
        return reply
    return garble


def test_a_repeated_link_ends_the_listing(filer):
    filer.ontap.garble = link_to("/api/cluster/counter/tables/volume/rows?fields=*&max_records=9"
                                 "&counters.name=total_ops&start.id=0")
    assert len(filer.sample(objects="volume")) == 3


@pytest.mark.parametrize("form", ["{url}/api/x", "//{address}/api/x", "@{address}/api/x",
                                  "{own}@{address}/api/x"])
def test_a_link_to_another_host_is_not_followed(filer, make_endpoint, certificates, form):
    other = make_endpoint(tls=certificates)
    filer.ontap.garble = link_to(form.format(url=other.url, address=f"127.0.0.1:{other.port}",
                                             own=filer.server.url))
    filer.sample(status=1, objects="volume")
    assert "is not followed" in filer.log and not other.requests


@every_api
def test_batches_shrink_until_they_are_accepted(filer, api):
    filer.volumes[:] = [volume(f"v{number}") for number in range(100)]
    filer.ontap.capacity = 40
    assert len(filer.sample(api=api, objects="volume")) == 100


@every_api
def test_a_busy_system_costs_one_poll_and_shows_its_reason(filer, api):
    filer.at_poll({3: refuse(Refusal.busy())})
    assert present(filer.series(api, 4, objects="node"), "total_ops") == "-x-x"
    assert 'System busy: 7 requests on table "perf"' in filer.log and "recovered" in filer.log


def test_sample_goes_on_after_a_poll_in_which_nothing_could_be_read(filer):
    filer.definitions.write_text(WITHOUT_CAPACITY)
    filer.at_poll({2: refuse(Refusal.busy())})
    assert len(filer.sample(2, status=1, objects="volume")) == 3
    assert "System busy" in filer.log


def test_slow_replies_never_overlap(filer, endpoint):
    spans = []

    def delay(name, number):
        start = time.monotonic()
        time.sleep(0.2)
        spans.append((start, time.monotonic()))
    filer.ontap.on_poll = delay
    filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", objects="volume node")
    filer.agent.start()
    wait_until(lambda: len(spans) >= 6 and endpoint.points("volume"))
    assert all(earlier[1] <= later[0] for earlier, later in zip(spans, spans[1:]))


def test_the_first_rates_are_over_half_an_interval_at_least(filer, endpoint):
    filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n",
                    objects="volume", interval="2s")
    time.sleep((1.15 - time.time()) % 2)
    start = time.time()
    filer.agent.start()
    wait_until(lambda: endpoint.points("volume"))
    assert endpoint.points("volume")[0].time / 1e9 - start > 0.9


def test_a_reply_that_never_comes_costs_that_object_only(filer):
    filer.ontap.garble = lambda name, number, reply: (
        HANG if (name, number) == ("node", 2) else reply)
    filer.definitions.write_text(WITHOUT_CAPACITY)
    points = filer.sample(objects="node volume", timeout="3s")
    assert {point.measurement for point in points} == {"volume"}
    assert "timed out" in filer.log


@schema_apis
def test_a_hung_workload_request_delays_no_other_object(filer, endpoint, cleanup, api):
    answers = threading.Event()
    cleanup.callback(answers.set)
    filer.at_poll({2: answers.wait}, "qos")
    filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", api=api,
                    objects="node qos volume", timeout="10m", schema_interval=0).start()
    tables = filer.ontap.tables
    wait_until(lambda: tables["qos"].polls == 2)
    for name in "node", "volume":
        count = len({point.time for point in endpoint.points(name)})
        wait_until(lambda: len({point.time for point in endpoint.points(name)}) > count + 5)
    assert tables["qos"].polls == 2 and not endpoint.points("qos")
    answers.set()
    wait_until(lambda: len(endpoint.points("qos")) == 2)


def test_a_fault_that_only_workloads_meet_is_shown(filer, endpoint):
    filer.ontap.refusals["qos"] = Refusal(401, "6691623", "", "User is not authorized.")
    agent = filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n",
                            objects="qos volume").start()
    wait_until(lambda: "HTTP 401" in agent.command("status").stdout)


def test_deprecated_counters_are_collected_with_their_replacements(filer):
    table = filer.ontap.tables["volume"]
    for counter in table.counters.values():
        counter.extra["is-deprecated"] = "true"
    table.counters.update(counters("heir raw - ="))
    table.counters["read_data"].extra["replaced-by"] = "heir"
    for one in filer.volumes:
        one.truth["heir"] = 5
    fields = only(filer.sample(api="zapi", objects="volume"), "volume", volume="vol1").fields
    assert fields["read_data"] > 0 and fields["heir"] == 5


@schema_apis
def test_latency_by_resource_is_opt_in_and_follows_its_workloads_at_once(filer, api):
    assert "qos_detail" not in {point.measurement for point in filer.sample(api=api)}
    order = []
    filer.ontap.on_poll = lambda name, number: order.append(name)
    points = filer.sample(4, api=api, objects="qos_detail lun", interval="300ms")
    assert order[:5] == ["lun", "qos", "qos_detail", "qos_volume", "qos_detail_volume"]
    details = [point for point in points
               if point.measurement == "qos_detail" and point.tags["workload"] == "db.1-wid7"]
    assert details[0].tags["policy_group"] == "gold"
    assert any(point.fields == approx({"resource_latency_backend": 150,
                                       "resource_latency_disk": 450}, rel=0.25)
               for point in details)


@schema_apis
def test_missing_bases_and_counters_of_a_users_file_are_named_once_and_taken_up_later(filer, api):
    names = filer.ontap.tables["volume"].counters["read_ops"].names
    name = names.pop(api)
    filer.at_poll({3: lambda: names.update({api: name})})
    series = filer.series(api, 5, schema_interval=0, fields=name)
    assert present(series, "write_latency") == "-xxxx"
    assert present(series, "read_ops") == present(series, "read_latency") == "----x"
    assert filer.log.count(name) == filer.log.count("the base of read_latency") == 1


@every_api
def test_a_missing_or_forbidden_object_is_reported_once_and_left_alone(filer, api):
    filer.ontap.refusals["lun"] = Refusal.forbidden()
    del filer.ontap.tables["lif"]
    assert present(filer.series(api, 4, objects="lun lif"), "total_ops") == "-xxx"
    assert filer.log.count("not authorized for that command") == filer.log.count("not found") == 1
    assert len(filer.requests("lun")) == 1


@schema_apis
def test_workloads_wait_for_a_busy_listing_and_do_without_a_forbidden_one(filer, api):
    filer.ontap.refusals["workloads"] = Refusal.busy()
    filer.sample(status=1, api=api, objects="qos_volume")
    filer.ontap.refusals["workloads"] = Refusal.forbidden()
    filer.server.requests.clear()
    points = filer.sample(2, api=api, objects="qos_volume")
    tags = {"cluster": "cluster1", "workload": "vol1-wid9"}
    assert [point.tags for point in points] == [tags, tags]
    assert points[0].fields["latency"] == approx(600, rel=0.01)
    assert filer.log.count("qos_volume: collected") == 1 and "not authorized" in filer.log
    assert len(filer.requests("qos/workloads") + filer.requests("qos-workload-get-iter")) == 1


def test_volumes_can_do_without_their_listing(filer):
    filer.ontap.refusals["aggregate"] = Refusal.forbidden()
    assert "node" not in filer.sample(api="keyperf", objects="volume")[0].tags
    assert "/api/storage/aggregates: HTTP 403" in filer.log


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
def test_a_bad_last_page_costs_that_poll_and_keeps_the_baseline(filer, api, spoil, message):
    filer.volumes[0].script = {"total_ops": [1, 1001, 2001, 3001], "avg_latency": [1, 2, 3, 4002]}
    filer.ontap.garble = lambda name, number, reply: (
        spoil(reply) if (name, number) == ("volume", 3) and "idle" in reply.body else reply)
    series = filer.series(api, 4, objects="node", batch_size=2, latency_io_reqd=0)
    assert column(series, "avg_latency") == [None, 0.001, None, 2]
    assert message in filer.log.replace("\\x1B", "\\x1b") and PASSWORD not in filer.log


@pytest.mark.parametrize("doctype", ['[<!ENTITY e SYSTEM "{url}/e">]', '[<!ENTITY e "text">]',
                                     'SYSTEM "{url}/dtd"'])
def test_no_entity_is_resolved(filer, endpoint, doctype):
    def garble(name, number, reply):
        return Reply(200, reply.body.replace(">vol1<", ">&e;<").replace(
            "SYSTEM 'file:/etc/netapp_gx.dtd'", doctype.format(url=endpoint.url)))
    filer.ontap.garble = garble
    filer.sample(status=1, api="zapi", objects="volume")
    assert "entit" in filer.log and not endpoint.requests


def test_status_shows_the_reason_until_it_passes(filer, endpoint):
    filer.ontap.refusals["volume"] = Refusal.busy()
    agent = filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n",
                            objects="volume node").start()
    wait_until(lambda: "System busy" in agent.command("status", status=None).stdout)
    filer.ontap.refusals.clear()
    wait_until(lambda: "System busy" not in agent.command("status", status=None).stdout)


def test_an_outage_keeps_the_baselines(filer, endpoint):
    filer.definitions.write_text(WITHOUT_CAPACITY)
    agent = filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", objects="volume")
    filer.ontap.garble = lambda name, number, reply: DROP if 1 < number < 6 else reply
    filer.volumes[0].script = {"total_ops": [1] * 5 + [10**6 + 1],
                               "avg_latency": [1] * 5 + [7 * 10**6 + 1]}
    agent.start()
    assert wait_until(lambda: endpoint.points("volume"))[0].fields["avg_latency"] == 7


def test_repeated_401s_slow_down(filer, endpoint):
    authorization, filer.ontap.authorization = filer.ontap.authorization, "another"
    agent = filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", api="rest",
                            objects="volume").start()
    wait_until(lambda: len(filer.server.requests) >= 4)
    assert filer.server.requests[3].time - filer.server.requests[0].time > 0.7  # 21 intervals
    assert "not to lock the account" in agent.command("status", status=None).stdout
    filer.ontap.authorization = authorization
    wait_until(lambda: endpoint.points("volume"))


@pytest.mark.parametrize("wild, message", [
    (lambda one: one.truth.update(total_ops=dict.fromkeys(map(str, range(5000)), 1)),
     "more than 4096 counters"),
    (lambda one: one.tags.update(svm="x" * 5000), "a name of more than 4096 bytes"),
], ids=["wide", "long"])
def test_a_row_past_a_limit_costs_that_poll_only(filer, wild, message):
    one = filer.volumes[1]
    one.script["avg_latency"] = [1]
    filer.at_poll({2: lambda: wild(one),
                   3: lambda: (one.truth.update(total_ops=5), one.tags.update(svm="svm1"))})
    assert column(filer.series("rest", 3, objects="node"), "avg_latency") == [None, None, 500]
    assert message in filer.log


def test_keyperf_times_may_differ_in_form(filer):
    timestamps = ["2026-03-01T12:00:00Z", "2026-03-01T14:30:02.5+02:30"]
    filer.ontap.garble = lambda name, number, reply: Reply(
        200, re.sub(r'2026[^"]*-04:00', timestamps[number - 1], reply.body))
    filer.volumes[0].script["total_ops"] = [1, 101]
    assert column(filer.series("keyperf", 2), "total_ops") == [None, 40]


@pytest.mark.parametrize("body, message", [
    ("[" + "{}," * 100_000 + "{}]", "the reply is not a JSON object"),
    ('{"records": [1]}', "a record is not a JSON object"),
    ('{"records": [{"id": "a", "counters": 1}]}', "the counters of a row are not an array"),
    ('{"records": [{"id": "a\\u0000b"}]}', "a string holds a NUL"),
    (b'{"records": [{"id": "\xff"}]}', "malformed JSON at byte"),
    ('{"records": []} {}', "trailing garbage"),
    ('{"records": [], "_links": {"next": {}}}', "the link to the next page has no href"),
    ('{"records": [], "error": {"code": "4", "message": "late"}}', "HTTP 200: late (code 4)"),
    ('{"a":' + "[" * 1000, "nested more than 64 levels"),
    ('{"a": "' + "x" * 2**20 + '"}', "a JSON value is too large"),
    ('{"records": [{"counters": [{"values": [' + "1," * 200_000, "more than 100000 array elements"),
], ids=lambda value: value[:30] if len(value) < 45 else "")
def test_json_of_the_wrong_shape_fails_the_poll(filer, body, message):
    filer.ontap.garble = lambda name, number, reply: Reply(200, body)
    filer.sample(status=1, objects="volume")
    assert message in filer.log


@pytest.mark.parametrize("api", ["rest", "keyperf"])
def test_a_reply_cut_off_anywhere_gives_no_value(filer, api):
    """Its rows are parsed as they arrive, so the first ones have been read when it breaks."""
    cuts = {number: number / 12 for number in range(2, 12)}
    filer.ontap.garble = lambda name, number, reply: (
        Reply(200, reply.body[:int(len(reply.body) * cuts[number])])
        if name == "volume" and number in cuts else reply)
    assert present(filer.series(api, 12, objects="node"), "total_ops") == "-" * 11 + "x"
    assert sum(point.measurement == "volume" for point in filer.points) == 3
    assert "malformed JSON" in filer.log


@pytest.mark.parametrize("api", ["rest", "keyperf"])
def test_members_may_come_in_any_order(filer, api):
    def reverse(name, number, reply):
        document = json.loads(reply.body, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
        return Reply(200, json.dumps(document, indent=2))
    filer.ontap.garble = reverse
    points = filer.sample(api=api, objects="volume node")
    assert only(points, "volume", volume="vol2", svm="svm1").fields["avg_latency"] == 2000
    if api == "rest":
        assert only(points, "node", node="n2").fields["cpu_domain_busy_kahuna"] == approx(97, 1e-3)
