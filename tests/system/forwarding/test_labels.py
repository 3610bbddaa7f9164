"""Prometheus's series as points, whether they are scraped or come by remote write."""
import itertools

import pytest

from harness import Reply, parse_points, wait_until
from harness.influx_syntax import assert_every_influxdb_takes
from harness.relay import Relay
from harness.remote_write_client import field, sample, series, snappy

PATH = "/api/v1/prom/write"
TARGET = ("hostname", "instance", "job")


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace("\n", "\\n").replace('"', '\\"') + '"'


def exposition(batch):
    return "".join(
        "{" + ",".join([quoted(name), *(f"{quoted(k)}={quoted(v)}" for k, v in labels.items())])
        + f"}} {value}\n" for value, name, labels in batch).encode(errors="surrogateescape")


def write_request(batch):
    return snappy(b"".join(series([("__name__", name), *labels.items()], sample(value, 1000))
                           for value, name, labels in batch))


@pytest.fixture(params=["scrape", "relay"])
def convert(request, agent, endpoint):
    """Takes scrapes or requests, each a list of (value, name, labels). Gives {value: series}."""
    def scrape(batches):
        replies = iter(batches)
        endpoint.reply = lambda _: Reply(200, exposition(next(replies)))
        agent.configure(f"[prometheus app]\nurl = {endpoint.url}\ninterval = 50ms")
        result = agent.command("sample", "--count", len(batches), "app")
        assert "left out" not in result.stderr
        return [line for line in result.stdout.split("\n")
                if line and not line.startswith(("up,", "scrape_"))]

    def relay(batches):
        relay = Relay(agent, endpoint)
        for batch in batches:
            assert relay.request(PATH, write_request(batch)).status == 204
        agent.command("flush")
        return endpoint.lines

    def run(*batches):
        lines = {"scrape": scrape, "relay": relay}[request.param](batches)
        for line in lines:
            assert_every_influxdb_takes(line)
        return {point.fields["value"]: (point.measurement, {
            key: value for key, value in point.tags.items() if key not in TARGET})
            for point in parse_points(lines)}
    return run


def numbered(*named):
    return [(value, name, labels) for value, (name, labels) in enumerate(named)]


def test_names_that_a_database_refuses_are_changed_and_no_others(convert):
    cases = [
        (("m", {"value": "a", "_field": "b", "_measurement": "c", "time": "d", "values": "e"}),
         ("m", {"value_": "a", "_field_": "b", "_measurement_": "c", "time_": "d", "values": "e"})),
        (("m", {"time": "a", "time_": "b"}), ("m", {"time__": "a", "time_": "b"})),
        (("m", {"value": "", "value_": "b"}), ("m", {"value_": "b"})),
        (("m", {"a\n": "1", "a_": "2"}), ("m", {r"a\x0a": "1", "a_": "2"})),
        (("m", {"path": "C:\\"}), ("m", {"path": "C:_"})),
        (("m", {"unit": r"a\x2db"}),) * 2,
        (("m", {"latin": "caf\udce9"}), ("m", {"latin": r"caf\xe9"})),
        (("disk.used", {"диск": "я\u202e", "a b,c=d": '"e"'}),) * 2,
        (("a b,c=d", {}),) * 2,
        (("#m", {}), ("_m", {})),
    ]
    assert convert(numbered(*(given for given, _ in cases))) == dict(
        enumerate(stored for _, stored in cases))


LOOKALIKES = [
    (("m", {"k": "C:\\"}), ("m", {"k": r"C:\x5c"}), ("m", {"k": "C:_"})),
    (("m", {"k": "a\nb"}), ("m", {"k": r"a\x0ab"}), ("m", {"k": "a_b"})),
    (("m", {"k\t": "v"}), ("m", {r"k\x09": "v"}), ("m", {"k_": "v"})),
    (("m", {"time": "v"}), ("m", {"time__": "v"}), ("m", {"time_": "v"})),
    (("#m", {}), (r"\x23m", {}), ("_m", {})),
]


@pytest.mark.parametrize("order", [1, -1])
def test_a_series_is_spelled_out_rather_than_merged_with_another(convert, order):
    batch = numbered(*(named for odd, _, plain in LOOKALIKES for named in (odd, plain)))
    assert convert(batch[::order]) == dict(enumerate(
        named for _, spelled, plain in LOOKALIKES for named in (spelled, plain)))


def test_it_stays_spelled_out_when_the_two_come_separately(convert):
    odd, spelled, plain = LOOKALIKES[0]
    assert convert([(1, *odd)], [(2, *plain)], [(3, *odd)]) == {1: plain, 2: plain, 3: spelled}


def test_no_two_short_values_are_merged(convert):
    values = ["".join(letters) for length in (1, 2, 3)
              for letters in itertools.product("_\\ ,=\n\t\0\x7f\udcff", repeat=length)]
    stored = convert(numbered(*(("m", {"k": value}) for value in values)))
    assert len({labels["k"] for _, labels in stored.values()}) == len(values)


def test_an_endpoint_can_get_the_label_value_back(agent, make_endpoint):
    exporter, endpoint = make_endpoint(Reply(200, 'm{value="a"} 1\n')), make_endpoint()
    agent.configure(f"[agent]\ncollectors =\n[prometheus app]\nurl = {exporter.url}\n"
                    "[filter labels]\nrename_tags = value_=value\n"
                    f"[endpoint main]\nurl = {endpoint.write_url}\nfilters = labels")
    agent.start()
    assert wait_until(lambda: endpoint.points("m"))[0].tags["value"] == "a"


NAME = ("__name__", "bad")


@pytest.mark.parametrize("bad, cause", [
    (series([("k", "v")], sample(1, 1)), "missing metric name"),
    (series([NAME, ("k", "a"), ("k", "b")], sample(1, 1)), "duplicate label"),
    (series([NAME, NAME], sample(1, 1)), "duplicate label"),
    (series([NAME, *((f"k{n}", "v") for n in range(257))], sample(1, 1)), "more than 256 labels"),
    (series([NAME, ("k", "v" * 70_000)], sample(1, 1)), "max key length"),
    (series([NAME], sample(1, 2**62)), "time outside range"),
    (series([NAME], field(4, b"\x08\x01")), "native histogram"),
    (series([NAME, ("k", "\udcff")], sample(1, 1)) + series([NAME, ("k", r"\xff")]),
     "cannot tell it from another series"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_the_relay_names_a_series_that_it_leaves_out_and_stores_the_rest(agent, endpoint, bad,
                                                                         cause):
    relay, good = Relay(agent, endpoint), series([("__name__", "good")], sample(1, 1))
    answer = relay.request(PATH, snappy(bad + good))
    assert answer.status == 400 and answer.error.startswith("partial write")
    assert answer.error.count(cause) == 1
    assert relay.request(PATH, snappy(good)).status == 204
    agent.command("flush")
    assert endpoint.lines == ["good value=1 1000000"] * 2


def test_the_relay_refuses_all_but_remote_write_1(agent, endpoint):
    """The message of 2.0 is that of Prometheus's prompb/io/prometheus/write/v2/types.proto."""
    relay, protobuf = Relay(agent, endpoint), "application/x-protobuf"
    first = write_request([(1, "m", {})])
    second = snappy(field(4, b"") + field(4, b"__name__") + field(4, b"m")
                    + field(5, field(1, b"\x01\x02") + sample(1, 1000)))
    for body, headers in [
            (second, {"Content-Type": f"{protobuf};proto=io.prometheus.write.v2.Request"}),
            (second, {"Content-Type": protobuf}),
            (first, {"Content-Type": f"{protobuf}; a=b; Proto=some.later.Request"}),
            (first, {"Content-Encoding": "zstd"})]:
        answer = relay.request(PATH, body, headers)
        assert answer.status == 415 and "only remote write 1.0" in answer.error
    for parameter in "", ";proto=prometheus.WriteRequest", '; proto="prometheus.WriteRequest"':
        assert relay.request(PATH, first, {"Content-Type": protobuf + parameter,
                                           "Content-Encoding": "snappy"}).status == 204
    agent.command("flush")
    assert endpoint.lines == ["m value=1 1000000000"] * 3
