"""The cluster's health, against a mock of StorPool's API."""
import json

import pytest

from harness import storpool_mock as mock
from harness import HANG, Reply, parse_points

CALLS = {"storpool_service": "ServicesList", "storpool_peer": "NetworkPeersList",
         "storpool_volume": "VolumesGetStatusQuick", "storpool_requests": "AllPeersActiveRequests"}


@pytest.fixture
def api(make_endpoint, agent):
    api = make_endpoint(mock.answer)
    agent.storpool_conf.write_text(f"SP_API_HTTP_PORT={api.port}\nSP_AUTH_TOKEN={mock.TOKEN}\n")
    return api


def configure(agent, settings=""):
    agent.configure(f"[storpool sp]\ninterval = 100ms\nmeasurements = task\n{settings}")


def data(value):
    return Reply(200, json.dumps({"data": value, "generation": 1}))


def reply_to(api, call, *replies):
    """Gives these replies in turn, and then the last one again."""
    replies = list(replies)

    def reply(request):
        if not request.path.endswith(call):
            return mock.answer(request)
        return replies.pop(0) if len(replies) > 1 else replies[0]
    api.reply = reply


def by_tags(points, measurement):
    found = [(" ".join(f"{key}={value}" for key, value in point.tags.items()), point.fields)
             for point in points if point.measurement == measurement]
    assert len(dict(found)) == len(found)
    return dict(found)


def sample(agent, measurement):
    configure(agent)
    return by_tags(agent.points("sample", "sp"), measurement)


def test_services(agent, api):
    configure(agent)
    points = agent.points("sample", "sp")
    running = {"up": 1, "state": 0, "uptime": points[0].time // 10**9 - mock.STARTED}
    assert by_tags(points, "storpool_service") == {
        "service=cluster": {"up": 1, "state": 0},
        "id=1 node=1 service=server": {**running, "missing_disks": 0},
        "id=2 node=2 service=server": {"up": 0, "state": 3, "missing_disks": 2},
        "id=1 node=1 service=client": running,
        "id=3 service=client": {"up": 0, "state": 4},
        "id=1 node=1 service=mgmt": {**running, "active": 1},
        "id=2 node=2 service=mgmt": {**running, "active": 0},
        "id=1 node=1 service=bridge": {"up": 0, "state": 1},
        "id=2 node=2 service=iscsi": running}


def test_a_status_from_a_later_release_is_not_up(agent, api):
    reply_to(api, "ServicesList", data({"clusterStatus": "frozen"}))
    assert sample(agent, "storpool_service") == {"service=cluster": {"up": 0}}


def test_peers(agent, api):
    well = {"up": 1, "beacon_up": 1, "state": 0, "voting": 1, "networks": 0, "rdma_networks": 0,
            "rdma_connected": 0}
    assert sample(agent, "storpool_peer") == {
        "node=1": {**well, "networks": 2},
        "node=2": {**well, "voting": 0, "rdma_networks": 2, "rdma_connected": 1},
        "node=3": {**well, "up": 0, "beacon_up": 0, "state": 2},
        "node=4": {**well, "up": 0, "state": 1},
        "node=5": {**well, "up": 0}}


def test_volumes(agent, api):
    nothing = {"missing_disks": 0, "down_bytes": 0, "syncing_bytes": 0}
    assert sample(agent, "storpool_volume") == {
        "": {"volumes": 4, "volumes_degraded": 2, "volumes_down": 2, "snapshots": 2,
             "snapshots_degraded": 0, "snapshots_down": 1, "unnamed": 0, "down_bytes": 8192,
             "syncing_bytes": 4096},
        "volume=db": {**nothing, "state": 1, "missing_disks": 1, "syncing_bytes": 4096},
        "volume=mail": {**nothing, "state": 2},
        "volume=~b.c.e": {**nothing, "state": 3, "missing_disks": 2, "down_bytes": 8192},
        "volume=db@2": {**nothing, "state": 4}}


def test_a_volume_that_recovers_or_is_deleted_says_so_once(agent, api):
    sick = data(mock.by_member("name", mock.volume("a", "down"), mock.volume("b", "down")))
    reply_to(api, "Quick", sick, sick, data({"a": mock.volume("a")}))
    configure(agent)
    assert sorted((point.tags["volume"], -point.fields["state"])
                  for point in agent.points("sample", "sp", "--count", 3)
                  if "volume" in point.tags) == [("a", -3), ("a", 0), ("b", -3), ("b", 0)]


def test_all_volumes_are_counted_and_the_worst_are_named(agent, api):
    degraded = [mock.volume(f"v{n}", decreasedRedundancy=True, snapshot=n < 300)
                for n in range(500)]
    reply_to(api, "Quick", data(mock.by_member("name", *degraded, mock.volume("z", "down"))))
    points = sample(agent, "storpool_volume")
    totals = points.pop("")
    assert (totals["volumes_degraded"], totals["snapshots_degraded"]) == (200, 300)
    assert totals["unnamed"] == 401
    assert set(points) == {"volume=z", *(f"volume=v{n}" for n in range(300, 399))}


def test_requests(agent, api):
    idle = {"answered": 1, "requests": 0, "stuck": 0, "oldest": 0, "oldest_background": 0}
    disk = {**idle, "in_service": 1, "stuck_elsewhere": 0}
    assert sample(agent, "storpool_requests") == {
        "disk=101": {**disk, "requests": 2, "stuck": 1, "oldest": 12500, "stuck_elsewhere": 1},
        "disk=102": {**disk, "in_service": 0},
        "disk=103": {**disk, "requests": 1, "oldest_background": 40000},
        "disk=201": {"answered": 0, "stuck_elsewhere": 0},
        "id=1.0 service=server": idle,
        "id=2.0 service=server": {"answered": 0},
        "id=1 service=client": {**idle, "requests": 2, "stuck": 1, "oldest": 12600},
        "id=3 service=client": {"answered": 0},
        "id=2 service=iscsi": idle}
    assert {request.query.get("json") for request in api.requests} == {
        None, '{"msecsTimeout":15000}'}


@pytest.mark.parametrize("measurement, reply, cause", [
    ("storpool_service", mock.error(200, name="noQuorum"), "noQuorum"),
    ("storpool_service", data({}), "the reply has no clusterStatus"),
    ("storpool_peer", data([]), "the reply has no object named data"),
    ("storpool_peer", data({"1": {"networks": {}}}), "node 1 has no beaconStatus"),
    ("storpool_volume", data({"a": mock.volume("a"), "b": 5}), "b has no status"),
    ("storpool_volume", Reply(200, ""), "the reply has no object named data"),
    ("storpool_requests", data({"requests": [[], None]}), "row 2 lacks"),
    ("storpool_requests", data({}), "the reply has no list of requests"),
    ("storpool_requests", HANG, ""),
])
def test_a_bad_reply_costs_only_its_own_measurement(agent, api, measurement, reply, cause):
    reply_to(api, CALLS[measurement], reply)
    configure(agent, "timeout = 2s")
    result = agent.command("sample", "sp", status=1)
    assert f"{measurement}: {cause}" in result.stderr
    assert {point.measurement for point in parse_points(result.stdout)} == (
        {"task", *CALLS} - {measurement})


@pytest.mark.parametrize("settings, expected", [
    ("measurements = task", {"task", *CALLS}),
    ("measurements = task\nhealth = peers", {"task", "storpool_peer"}),
    ("measurements = netstat\nnetstat_command = echo '{\"rxBytes\": 1}'", {"netstat"}),
])
def test_which_sections_ask_for_the_health(agent, api, settings, expected):
    agent.configure(f"[storpool sp]\ninterval = 100ms\n{settings}")
    assert {point.measurement for point in agent.points("sample", "sp")} == expected
    assert len({request.path for request in api.requests}) == len(expected - {"netstat"})
