"""[json]: the mapper and its sources."""
import itertools
import json
import os

import pytest

from harness import Reply, parse_points, wait_until
from harness.relay import assert_peak_memory_below, peak_memory


def sample(agent, settings, document=None, status=0, count=1):
    """Returns the (tags, fields) of each point, and the log."""
    if document is not None:
        path = agent.directory / "input.json"
        path.write_text(document if isinstance(document, str) else json.dumps(document))
        settings += f"\nfile = {path}"
    agent.configure(f"[agent]\nhostname = node1\n[json things]\ninterval = 50ms\n{settings}")
    result = agent.command("sample", "--count", count, "things", status=status)
    points = parse_points(result.stdout)
    for point in points:
        assert (point.measurement, point.tags.pop("hostname")) == ("things", "node1")
        assert all(isinstance(value, float) for value in point.fields.values())
    return [(point.tags, point.fields) for point in points], result.stderr


POOLS = {"total": 9, "pools": {
    "fast": {"size": 5, "disks": [{"id": 1, "io": {"read": 2, "write": 3}}, {"id": 2, "up": True}]},
    "slow": {"size": 4, "disks": []}}}


@pytest.mark.parametrize("settings, document, expected", [
    ("", {"a": 1, "b": {"c": -2.5, "d": [3, {"e": False}]}, "s": "x", "n": None, "q": "12"},
     [({}, {"a": 1, "b_c": -2.5, "b_d_0": 3, "b_d_1_e": 0, "q": 12})]),
    ("rows = pools.*.disks\ntags = pool=^@key disk=id", POOLS,
     [({"pool": "fast", "disk": "1"}, {"io_read": 2, "io_write": 3}),
      ({"pool": "fast", "disk": "2"}, {"up": 1})]),
    ("rows = pools.*\ntags = @key\nfields = size all=^^total first=disks.0.io.w*", POOLS,
     [({"key": "fast"}, {"size": 5, "all": 9, "first_write": 3}),
      ({"key": "slow"}, {"size": 4, "all": 9})]),
    ("tags = a.b ok absent\nfixed_tags = site=x", [{"a": {"b": " v "}, "ok": True, "v": 1}],
     [({"a_b": "v", "ok": "true", "site": "x"}, {"v": 1})]),
    ("tags = id", '\ufeff{"id": 1, "v": 1}\r\n\r\n{"id": 2, "v": 2}\r\n',
     [({"id": "1"}, {"v": 1}), ({"id": "2"}, {"v": 2})]),
    ("tags = k", {"k": "a b,c=d\nevil v=1\\", "x y,z=\n": 1, "time": 5, "a": {"b": 1}, "a_b": 2},
     [({"k": "a b,c=d_evil v=1_"}, {"x y,z=_": 1, "a_b": 1})]),
    ("fields = io=I?O.a?b", {"I O": {"a.b": 1}}, [({}, {"io": 1})]),
    ("fields = t=Temperature?Sensor?1 s=s?", {"Temperature Sensor 1": 33, "s1": 1, "s2": 2},
     [({}, {"t": 33, "s_s1": 1, "s_s2": 2})]),
    ("tags = k", '{"k": "nan, inf", "a": -nan, "b": inf, "c": [NaN, -Infinity, 1e999, 4], "d": 2}',
     [({"k": "nan, inf"}, {"c_3": 4, "d": 2})]),
    ("tags = guid", [{"guid": 2**64 - 3, "v": 1}, {"guid": 2**62 + 1, "v": 2**64},
                     {"guid": -2**70 - 1, "v": 3}],
     [({"guid": str(2**64 - 3)}, {"v": 1}), ({"guid": str(2**62 + 1)}, {"v": 2.0**64}),
      ({"guid": str(-2**70 - 1)}, {"v": 3})]),
    ("values = HEALTH_OK=0 HEALTH_*=1.5 not?up=-1",
     {"status": "HEALTH_OK", "was": "HEALTH_ERR", "link": "not up", "name": "x", "n": "7"},
     [({}, {"status": 0, "was": 1.5, "link": -1, "n": 7})]),
    ("", {"wide": 2**100, "text": str(2**70), "inf": "1e999", "date": "2020-01-02"},
     [({}, {"wide": 2.0**100, "text": 2.0**70})]),
    ("tags = id", {"id": 2**63 - 1, "v": 1}, [({"id": str(2**63 - 1)}, {"v": 1})]),
    ("rows = list", {"list": []}, []),
    ("tags = _field _measurement", {"_field": "a", "_measurement": "b", "hostname": 1, "server": 2},
     [({"_field_": "a", "_measurement_": "b"}, {"hostname_": 1, "server": 2})]),
])
def test_mapping(agent, settings, document, expected):
    assert sample(agent, settings, document)[0] == expected


@pytest.mark.parametrize("settings, document, kept, cause", [
    ("", '{"a": 1}\n{"a":\n oops}', 0, "not JSON: line 3, column 5"),
    ("", '{"a": nan, "b": 99999999999999999999 ]', 0, "not JSON: line 1, column 38"),
    ("", {"status": "HEALTH_OK"}, 0, "`values` can map text to numbers"),
    ("", " \n", 0, "the input is empty"),
    ("", "[" * 100_000, 0, "maximum parsing depth"),
    ("max_size = 1KiB", {"a": "x" * 2000}, 0, "input.json"),
    ("rows = pool.*", POOLS, 0, "the JSON has no pool.*"),
    ("rows = total", POOLS, 0, "neither an object nor an array"),
    ("fields = totl", POOLS, 0, "no numeric value matches"),
    ("", [{"v": 1}, {"v": 2}], 1, "row 2 is left out: an earlier one has the same tags"),
    ("tags = k", [{"k": "C:_", "v": 1}, {"k": "C:\\", "v": 2}], 1,
     "row 2 is left out: line protocol cannot tell its tags from those of an earlier one"),
    ("", {"v": list(range(1501))}, 1, "more than 1500"),
    ("", {"v": 1, "n" * 257: 1}, 1, "its name is longer than 256 bytes"),
    ("tags = k", [{"k": "x" * 70_000, "v": 1}, {"k": "y", "v": 1}], 1, "its tags are longer than"),
], ids=lambda value: str(value)[:20])
def test_faults_in_the_json_are_named(agent, settings, document, kept, cause):
    points, log = sample(agent, settings, document, status=1)
    assert len(points) == kept and cause in log
    assert len(log.splitlines()) == 1


@pytest.mark.parametrize("settings, cause", [
    ("", "one of url, command and file"),
    ("file = a\ncommand = b", "one of url, command and file"),
    ("file = a\nrows = $.a", "rows: write a path"),
    ("file = a\nfields = a..b", "fields: a..b"),
    ("file = a\ntags = a = b", "no spaces around"),
    ("file = a\ntags = time", 'reserves the name "time"'),
    ("file = a\ntags = a.*", "needs a name of its own"),
    ("file = a\ntags = a\nfixed_tags = a=1", "two tags are named a"),
    ("file = a\nfixed_tags = a", "NAME=VALUE"),
    ("file = a\nfields =", "both empty"),
    ("file = a\nvalues = OK=yes", "OK=yes: write TEXT=NUMBER"),
    ("file = a\nvalues = not ok=1", "with ? for each space"),
])
def test_faults_in_the_settings_are_named(agent, settings, cause):
    agent.configure(f"[json things]\n{settings}")
    assert cause in agent.command("check", status=2).stderr


def test_counters_become_rates(agent, endpoint):
    base = 2**62
    replies = iter([{"a": base, "b": 50, "c": 7}, {"a": base + 1, "b": 53, "c": 7},
                    {"a": base + 3, "b": 2}, {"a": base + 4, "b": 7, "c": 9}])
    endpoint.reply = lambda request: Reply(200, json.dumps(next(replies)))
    points, _ = sample(agent, f"url = {endpoint.url}/stats\ntoken = t0ken\nrates = *\n"
                              "fields = total=b", count=3)
    first, second, third = (fields for _, fields in points)
    assert first == {"a": first["a"], "b": pytest.approx(3 * first["a"]), "c": 0, "total": 53}
    assert sorted(second) == ["a", "total"]
    assert third == {"a": third["a"], "b": pytest.approx(5 * third["a"]), "total": 7}
    assert first["a"] > 0 and third["a"] > 0
    assert {(request.method, request.headers["Authorization"])
            for request in endpoint.requests} == {("GET", "Bearer t0ken")}


def test_rates_are_per_second(agent, endpoint):
    counter = itertools.count(0, 1000)
    endpoint.reply = lambda request: Reply(200, json.dumps({"n": next(counter)}))
    agent.configure(f"[json things]\nurl = {endpoint.url}\ninterval = 200ms\nrates = n")
    points = agent.points("sample", "--count", 6, "things")
    seconds = sum(1000 / point.fields["n"] for point in points[1:])
    assert seconds == pytest.approx(endpoint.requests[-1].time - endpoint.requests[1].time, rel=0.5)


def test_an_error_reply_is_not_data(agent, endpoint):
    endpoint.reply = Reply(500, '{"code": 7, "text": "t0ken"}')
    points, log = sample(agent, f"url = {endpoint.url}\ntoken = t0ken", status=1)
    assert points == [] and "500" in log and "t0ken" not in log


def test_a_nul_in_a_string_costs_nothing_else(agent):
    file = agent.directory / "padded.json"
    file.write_text(json.dumps({"model": "a\0b\0\0", "text": "12\0x", "v": 1}))
    agent.configure(f"[json j]\nfile = {file}\ntags = model\ninterval = 50ms")
    [point] = agent.points("sample", "j")
    assert (point.tags["model"], point.fields) == ("a b", {"v": 1})


def test_a_named_member_that_holds_text_is_reported(agent):
    document = {"media_errors": "1,204", "log": {"temperature": "33C (91.40 F)", "note": "x"},
                "spare": "N/A", "model": "m", "v": 1}
    points, log = sample(agent, "fields = media_errors t=log.temperature spare log *\n"
                                "values = N/A=", document)
    assert points == [({}, {"v": 1})]
    assert "not a number: media_errors, log.temperature;" in log


@pytest.mark.parametrize("document", [{"a": {"b": 1}, "a_b": 2}, {"a\nb": 1, "a\tb": 2}])
def test_two_members_that_get_one_name_are_reported(agent, document):
    points, log = sample(agent, "", document)
    assert points == [({}, {"a_b": 1})] and "two members are both named a_b" in log


def test_a_member_that_two_items_find_is_not_reported(agent):
    assert sample(agent, "fields = a *", [{"a": {"b": 1}}]) == ([({}, {"a_b": 1})], "")


def run_on_file(agent, endpoint, path, settings=""):
    agent.configure(f"[agent]\ncollectors =\nself_metrics = no\n[endpoint main]\n"
                    f"url = {endpoint.write_url}\n[json things]\nfile = {path}\n{settings}")
    return agent.start()


def test_json_with_too_many_values_is_refused_before_it_is_parsed(agent, endpoint):
    path = agent.directory / "input.json"
    path.write_text("[" + "{}," * 5_000_000 + "{}]")
    run_on_file(agent, endpoint, path).wait_for_log("too many values.* more than 256MiB")
    assert_peak_memory_below(agent.child("things"), 100 << 20)


def test_a_file_that_blocks_times_out_and_is_read_once_it_can_be(agent, endpoint):
    path = agent.directory / "fifo"
    os.mkfifo(path)
    assert "fifo: timed out after 200ms" in sample(agent, f"file = {path}\ntimeout = 200ms",
                                                   status=1)[1]
    run_on_file(agent, endpoint, path, "interval = 100ms\ntimeout = 200ms")
    agent.wait_for_log("timed out after 200ms")
    regular = agent.directory / "regular"
    regular.write_text('{"v": 2}')
    with open(path, "w") as fifo:
        regular.rename(path)
        fifo.write('{"v": 1}')
    wait_until(lambda: {"v": 2} in [point.fields for point in endpoint.points()])


def test_memory_follows_the_live_fields_when_their_names_keep_changing(agent, make_endpoint):
    numbers = itertools.count()
    source = make_endpoint(lambda request: Reply(200, json.dumps(
        {"steady": 1, **{f"{next(numbers):0200}": 1 for _ in range(1000)}})))
    endpoint = make_endpoint()
    agent.configure(f"[agent]\ncollectors =\nself_metrics = no\n[endpoint main]\n"
                    f"url = {endpoint.write_url}\n"
                    f"[json things]\nurl = {source.url}\ninterval = 10ms\nrates = *")
    child = agent.start().child("things")
    endpoint.wait_for_lines(5)
    early, enough = peak_memory(child), len(source.requests) + 60
    wait_until(lambda: len(source.requests) >= enough)
    assert_peak_memory_below(child, early + (6 << 20))  # 60,000 kept names would take 16 MiB
    assert all(point.fields == {"steady": 0} for point in endpoint.points())
