"""The ONTAP collector against a simulated system in good health."""
import pytest
from pytest import approx

from harness import wait_until
from harness.ontap_sim import PASSWORD, Refusal, volume
from harness.ontap_sim.rig import APIS, WITHOUT_CAPACITY, column, only
from harness.ontap_sim.workload import counters

# A rate is timed by the agent's clock, which a busy machine disturbs. One interval must be right.
CLOSE = 0.03


def expected_fields(table, instance, api):
    fields = {}
    for name, counter in table.counters.items():
        if name.startswith("_") or api not in counter.names:
            continue
        truth = instance.truth[name]
        if isinstance(truth, dict):
            fields.update({f"{name}_{label}": value for label, value in truth.items()})
        elif counter.base and not instance.truth[counter.base]:
            fields[name] = 0
        else:
            fields[name] = truth
    return fields


def untrue(ontap, api, database):
    """What the database has not yet been told truly."""
    wrong = []
    for key, table in ontap.tables.items():
        source = "keyperf" if api == "rest" and "rest" not in table.names else api
        if source not in table.names or table.measurement == "qos_detail":
            continue
        rows = database.query(f'SELECT * FROM "{table.measurement}" GROUP BY *')
        for instance in table.instances:
            tags = {**instance.tags, "cluster": "cluster1", "datacenter": "dc1"}
            own = [row for row in rows if tags.items() <= row.items()]
            for name, truth in expected_fields(table, instance, source).items():
                if not any(row.get(name) == approx(truth, rel=CLOSE) for row in own):
                    wrong.append((key, instance.name, name, truth, [row.get(name) for row in own]))
    return wrong


@pytest.mark.parametrize("api", APIS)
def test_every_object_arrives_in_influxdb_with_its_true_values(filer, database, api):
    filer.definitions.write_text("[object qos]\ninterval = 0\n[object qos_volume]\ninterval = 0\n")
    agent = filer.configure(f"[endpoint main]\nurl = {database.write_url}\n"
                            "[tags]\ndatacenter = dc1\n", api=api, interval="1s").start()
    try:
        wait_until(lambda: not untrue(filer.ontap, api, database), interval=1)
    finally:
        print(untrue(filer.ontap, api, database))
    assert f"using {api} on cluster1, ONTAP 9.14.1" in agent.command("status").stdout


@pytest.mark.parametrize("api", APIS)
def test_a_volume_has_the_same_names_over_every_interface(filer, api):
    filer.definitions.write_text(WITHOUT_CAPACITY)
    point = only(filer.sample(api=api, objects="volume"), "volume", volume="vol2")
    truth = filer.volumes[1]
    assert point.tags == {**truth.tags, "cluster": "cluster1"}
    assert set(point.fields) == {*truth.truth, "queue_length"}
    assert point.fields["avg_latency"] == 2000
    assert point.fields["queue_length"] == approx(point.fields["total_ops"] * 2000e-6)


def test_7_mode(filer):
    filer.ontap.is_7mode, filer.ontap.version, filer.ontap.name = True, (8, 2, 5), "old"
    nfs = filer.ontap.tables["svm_nfs"].counters
    nfs["latency"].names["zapi"] = "nfsv3_avg_op_latency"
    nfs["read_avg_latency"].names["zapi"] = "nfsv3_read_latency"
    filer.ontap.tables["lun"].counters["avg_read_latency"].unit = "millisec"
    points = filer.sample()
    assert "using zapi on old, ONTAP 8.2.5 7-Mode" in filer.log
    assert only(points, "volume", volume="vol1", node="old").fields["avg_latency"] == 500
    assert only(points, "svm_nfs").fields["read_avg_latency"] == 30_000
    assert only(points, "node_cifs", node="old").fields["latency"] == 1500
    assert only(points, "aggr_disk", aggr="aggr1").fields["instances"] == 2
    lun = only(points, "lun", lun="fast").fields
    assert (lun["avg_read_latency"], lun["avg_write_latency"]) == (700_000, 300)
    assert lun["queue_length"] == approx(lun["read_ops"] * 700e-3 + lun["write_ops"] * 300e-6)


@pytest.mark.parametrize("field, unit, scale", [
    ("avg_latency", "millisec", 1000), ("avg_latency", "sec", 10**6), ("avg_latency", "none", 1),
    ("read_data", "kb_per_sec", 1024)])
def test_a_counter_is_converted_to_the_unit_of_its_field(filer, field, unit, scale):
    usual = only(filer.sample(), "volume", volume="vol1").fields[field]
    filer.ontap.tables["volume"].counters[field].unit = unit
    converted = only(filer.sample(), "volume", volume="vol1").fields[field]
    assert converted / usual == pytest.approx(scale, rel=0.5)


@pytest.mark.parametrize("version, refusals, api, why", [
    ((9, 14, 1), {}, "rest", ""),
    ((9, 10, 1), {}, "zapi", "counter tables need ONTAP 9.11.1"),
    ((9, 1, 0), {}, "zapi", "rest: HTTP 404"),
    ((9, 14, 1), {"tables": Refusal.forbidden()}, "zapi", "not authorized"),
    ((9, 14, 1), {"rest": Refusal(401, "", "", "no such login")}, "zapi", "HTTP 401"),
    ((9, 8, 0), {"perf": Refusal.forbidden()}, "keyperf", "errno 13003"),
    ((9, 16, 1), {"tables": Refusal(404, "3", "", "API not found"), "zapi": Refusal.suspended()},
     "keyperf", "suspended"),
])
def test_auto_picks_and_says_why(filer, version, refusals, api, why):
    filer.ontap.version, filer.ontap.refusals = version, refusals
    assert len(filer.sample(objects="volume")) == 3
    assert f"using {api} on cluster1" in filer.log and why in filer.log


def test_the_last_choice_is_taken_without_a_probe(filer):
    filer.ontap.version = (9, 1, 0)
    assert filer.sample(objects="volume") and not filer.requests("perf-object-list-info")


def test_a_transient_fault_does_not_pick_another_interface(filer):
    filer.ontap.refusals["tables"] = Refusal.busy()
    filer.sample(status=1)
    assert "System busy" in filer.log and not filer.requests("servlets")


def test_suspended_zapi_is_left_for_another_interface(filer, endpoint):
    filer.ontap.version = (9, 10, 1)
    filer.at_poll({2: lambda: filer.ontap.refusals.update(zapi=Refusal.suspended())})
    agent = filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", objects="volume")
    agent.start().wait_for_log("(?s)using zapi.*using keyperf")
    wait_until(lambda: any(point.fields["total_ops"] == 10_000
                           for point in endpoint.points("volume")))


def test_token(filer):
    filer.ontap.authorization = "Bearer abc.def"
    assert filer.sample(username=None, password=None, token="abc.def", objects="node")


def test_client_certificate(filer, make_endpoint, certificates):
    filer.ontap.authorization = None
    server = make_endpoint(filer.ontap, tls=certificates, client_certificate=True)
    settings = dict(url=server.url, username=None, password=None, objects="node")
    filer.sample(status=1, **settings)
    assert filer.sample(cert_file=certificates.client_cert, key_file=certificates.client_key,
                        **settings)


def test_tls_is_verified_and_http_is_taken_as_written(filer, make_endpoint, certificates):
    filer.sample(status=1, ca_file=certificates.other_ca)
    assert "certificate" in filer.log and not filer.server.requests
    assert filer.sample(url=make_endpoint(filer.ontap).url + "/", objects="node")


def test_only_needed_counters_and_their_bases_are_asked_for(filer):
    filer.definitions.write_text("[rest mine]\ntable = volume\ntag.volume = name\n"
                                 "field.slowness = average_latency\n")
    point = only(filer.sample(objects="mine"), "mine", volume="vol1")
    assert point.fields == {"slowness": 500}
    assert {request.query["counters.name"] for request in filer.requests("/rows")} == {
        "average_latency|total_ops"}
    assert len(filer.requests("tables/volume")) == 3


@pytest.mark.parametrize("api", ["rest", "zapi"])
def test_a_file_adds_and_removes_counters_and_arrays_keep_their_labels(filer, api):
    filer.ontap.tables["volume"].counters.update(counters("matrix raw = =\nhist delta = ="))
    for one in filer.volumes:
        one.truth["matrix"] = {("tx", "q0"): 1, ("tx", "q 1"): 2, ("rx", "q0"): 3, ("rx", "q 1"): 4}
        one.truth["hist"] = {"<2us": 0, ">=2us": 0}
        one.script["hist"] = [{"<2us": 5, ">=2us": 7}, {"<2us": 6, ">=2us": 17}]
    directory = filer.definitions.with_name("ontap.conf.d")
    directory.mkdir()
    (directory / "more.conf").write_bytes(
        f"\ufeff[{api.upper()} Volume]\r\n Fields = matrix, hist\r\nfield.read_data =\r\n".encode())
    fields = only(filer.sample(api=api, objects="volume"), "volume", volume="vol1").fields
    assert "read_data" not in fields and "write_data" in fields
    assert {"matrix_tx_q0": 1, "matrix_tx_q 1": 2, "matrix_rx_q0": 3, "matrix_rx_q 1": 4,
            "hist_<2us": 1, "hist_>=2us": 10}.items() <= fields.items()


def test_a_reload_takes_up_a_changed_object_file(filer, endpoint):
    agent = filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", objects="node")
    agent.start().wait_for_log("using rest")
    filer.definitions.write_text("[rest node]\nfield.again = cpu_busy\n")
    agent.reload()
    wait_until(lambda: any("again" in point.fields for point in endpoint.points("node")))


@pytest.mark.parametrize("text, message", [
    ("[volume]\n", r"ontap.conf:1: [volume]: expected [object NAME]"),
    ("[rest new]\nfields = a\n", "ontap.conf:1: [rest new]: table is missing"),
    ("[rest new]\ntable = t\n", "it has no field"),
    ("[rest volume]\ntabel = t\n", 'ontap.conf:2: unknown key "tabel"'),
    ("[rest volume]\ncounter.a = b\n", "ontap.conf:2: expected fields, field.NAME"),
    ("[rest volume]\nfields = a\nfield.a = b\n", "ontap.conf:3: a is repeated: line 2"),
    ("[rest volume]\ntag.a = id ~ (\n", "not a valid regular expression"),
    ("[rest volume]\ntag.a = id ~ x\n", "needs a group"),
    ("[rest volume]\ntag.a = id ~ (x) # why\n", "a comment must have a line of its own"),
    ("[rest volume]\ntag.a = id\xa0~ (x)\n", "no-break space"),
    ("[rest volume]\nfield.a = b ~ (x)\n", "not to a field"),
    ("[rest volume]\ntag.a = lookup:x\n", "lookup is missing"),
    ("[object volume]\ntype.a = speed\n", "a type is raw, delta"),
    ("[object volume]\nrollup.all = rack\n", "rollup.all needs tag.rack"),
    ("[rest new]\nlike = nothing\n", "ontap.conf:2: like must name a [rest] section"),
    ("[rest new]\nlike = new\n", "with no like in it"),
    ("[object new]\nextends = volume\n", "extends and join_on go together"),
    ("[object volume]\npercent.a = b\n", "percent.a names two fields"),
    ("[rest volume]\nfilter = a b\n", "filter needs a table that is a listing"),
    ("[zapi node_state]\nfield.a = <b>\n", "not the name of a ZAPI element"),
    ("[keyperf volume]\ntable = @elsewhere/api/x\n", "table is a path below /api/"),
])
def test_a_wrong_object_file_is_named_with_its_line(filer, text, message):
    filer.definitions.write_text(text)
    assert message in filer.configure().command("check", status=2).stderr


def test_check(filer):
    shown = filer.configure().command("check").stdout
    assert "latency_io_reqd = 10\n" in shown and PASSWORD not in shown
    assert 'unknown object "volumes"; accepted: ' in filer.configure(objects="volumes").command(
        "check", status=2).stderr


@pytest.mark.parametrize("api", ["rest", "zapi"])
def test_flexgroup_members_are_merged(filer, api):
    style = "flexgroup_constituent"
    members = [volume("big__0001", style=style), volume("big__0003", style=style),
               volume("big__0002", node="n2", aggr="aggr2", style=style)]
    for member, ops, latency in zip(members, (1_000_000, 3_000_000, 0), (100, 500, 0)):
        member.script = {"total_ops": [7, 7 + ops], "avg_latency": [7, 7 + ops * latency]}
    filer.volumes[:] = members + [volume("not__001")]
    points = filer.sample(api=api, objects="volume")
    group = only(points, "volume", volume="big")
    assert group.tags == {"volume": "big", "svm": "svm1", "style": "flexgroup",
                          "cluster": "cluster1"}
    assert group.fields["avg_latency"] == approx(400, rel=1e-3)
    assert {point.tags["volume"] for point in points} == {"big", "not__001"}


def test_a_flexgroup_has_the_same_tags_over_keyperf(filer):
    filer.volumes[0].tags.update(style="flexgroup", aggr="aggr1 aggr2")
    assert only(filer.sample(api="keyperf", objects="volume"), "volume", volume="vol1").tags == {
        "volume": "vol1", "svm": "svm1", "style": "flexgroup", "cluster": "cluster1"}


def test_disks_are_rolled_up_and_ports_have_text_fields(filer):
    points = filer.sample(objects="aggr_disk nic")
    aggregate = only(points, "aggr_disk", aggr="aggr1")
    disks = [point for point in points
             if point.measurement == "disk" and point.tags["aggr"] == "aggr1"]
    assert aggregate.tags == {"aggr": "aggr1", "node": "n1", "cluster": "cluster1"}
    assert aggregate.fields["total_transfers"] == approx(
        sum(disk.fields["total_transfers"] for disk in disks))
    assert 60 < aggregate.fields["busy"] < 80
    assert only(points, "node_disk").fields["instances"] == 3
    assert only(points, "nic").fields["speed"] == "10000M"


@pytest.mark.parametrize("api", APIS)
def test_names_stay_text(filer, database, api):
    name = 'a b,c=d"<&>\'é%2F'
    filer.volumes[:] = [volume(name), volume("two\nlines x=1")]
    filer.volumes[0].uuid = "<&>"
    lines = filer.configure(api=api, objects="volume").command("sample", "filer").stdout
    database.write(lines)
    assert {row["volume"] for row in database.query("SELECT * FROM volume")} == {
        name, "two_lines x=1"}


@pytest.mark.parametrize("api", APIS)
def test_counters_are_subtracted_in_64_bits(filer, api):
    filer.volumes[0].script = {"total_ops": [2**63 + 1, 2**63 + 1001],
                               "avg_latency": [2**64 - 2000, 2**64 - 1]}
    assert column(filer.series(api, 2, latency_io_reqd=0), "avg_latency") == [None, 1.999]
