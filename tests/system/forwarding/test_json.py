"""[json]: the mapper and its sources."""
import itertools
import json
import os
import re

import pytest

from harness import SOURCE, Reply, parse_points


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
    ("fields = io=I?O.a?b", {"I O": {"a.b": 1}}, [({}, {"io_I O_a.b": 1})]),
    ("", {"wide": 2**100, "text": str(2**70), "inf": "1e999", "date": "2020-01-02"},
     [({}, {"wide": 2.0**100, "text": 2.0**70})]),
    ("tags = id", {"id": 2**63 - 1, "v": 1}, [({"id": str(2**63 - 1)}, {"v": 1})]),
    ("rows = list", {"list": []}, []),
])
def test_mapping(agent, settings, document, expected):
    assert sample(agent, settings, document)[0] == expected


@pytest.mark.parametrize("settings, document, kept, cause", [
    ("", '{"a": 1}\n{"a":\n oops}', 0, "not JSON: line 3"),
    ("", " \n", 0, "the input is empty"),
    ("", "[" * 100_000, 0, "maximum parsing depth"),
    ("max_size = 1KiB", {"a": "x" * 2000}, 0, "input.json"),
    ("rows = pool.*", POOLS, 0, "the JSON has no pool.*"),
    ("rows = total", POOLS, 0, "neither an object nor an array"),
    ("fields = totl", POOLS, 0, "no numeric value matches"),
    ("", [{"v": 1}, {"v": 2}], 1, "row 2 is left out: an earlier one has the same tags"),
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


# Synthetic, in the form that smartctl 7 prints.
SMARTCTL = {
    "/dev/nvme0": {
        "model_name": "Example NVMe 2TB", "serial_number": "N123", "smart_status": {"passed": True},
        "temperature": {"current": 41},
        "nvme_smart_health_information_log": {
            "critical_warning": 0, "percentage_used": 3, "data_units_written": 5_000_000_000,
            "host_reads": 10, "host_writes": 20, "media_errors": 0,
            "temperature_sensors": [41, 47]}},
    "/dev/sda": {
        "model_name": "Example HDD", "serial_number": "S456", "smart_status": {"passed": False},
        "ata_smart_attributes": {"revision": 16, "table": [
            {"id": 5, "name": "Reallocated_Sector_Ct", "value": 4, "worst": 3, "thresh": 10,
             "flags": {"value": 51, "prefailure": True},
             "raw": {"value": 3912, "string": "3912"}}]}},
}


def test_the_shipped_example(agent):
    for device, report in SMARTCTL.items():
        (agent.directory / os.path.basename(device)).write_text(
            json.dumps({"json_format_version": [1, 0], "device": {"name": device}, **report}))
    smartctl = agent.directory / "smartctl"
    smartctl.write_text(f'#!/bin/sh\ncat "{agent.directory}/${{5##*/}}"\n'
                        'test $5 != /dev/sda || exit 8')
    smartctl.chmod(0o755)
    example = (SOURCE / "etc/examples/smartctl.conf").read_text()
    agent.configure("[agent]\nhostname = n\n" + re.sub("interval = .*", "interval = 50ms", example))
    env = {"PATH": f"{agent.directory}:{os.environ['PATH']}"}

    point, = agent.points("sample", "smart-nvme0", env=env)
    assert point[:3] == (
        "smart",
        {"hostname": "n", "device": "/dev/nvme0", "model": "Example NVMe 2TB", "serial": "N123"},
        {"passed": 1, "temperature": 41, "reads": 0, "writes": 0, "nvme_critical_warning": 0,
         "nvme_percentage_used": 3, "nvme_data_units_written": 5e9, "nvme_host_reads": 10,
         "nvme_host_writes": 20, "nvme_media_errors": 0, "nvme_temperature_sensors_0": 41,
         "nvme_temperature_sensors_1": 47})

    failing = agent.command("sample", "smart-sda", env=env, status=1)
    point, = parse_points(failing.stdout)
    assert "smartctl exited with status 8" in failing.stderr
    assert point[:3] == (
        "smart_attribute",
        {"hostname": "n", "device": "/dev/sda", "model": "Example HDD", "serial": "S456",
         "id": "5", "attribute": "Reallocated_Sector_Ct"},
        {"value": 4, "worst": 3, "thresh": 10, "raw": 3912, "passed": 0})


def test_a_nul_in_a_string_costs_nothing_else(agent):
    file = agent.directory / "padded.json"
    file.write_text(json.dumps({"model": "a\0b\0\0", "text": "12\0x", "v": 1}))
    agent.configure(f"[json j]\nfile = {file}\ntags = model\ninterval = 50ms")
    [point] = agent.points("sample", "j")
    assert (point.tags["model"], point.fields) == ("a b", {"v": 1})
