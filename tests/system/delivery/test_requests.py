"""The form and the order of requests: gzip, headers, and `order = oldest`."""
import gzip
import http.client
import itertools
import random
import subprocess
import time
import zlib

import pytest
from harness import DROP, Reply, parse_points, reserve_port, wait_until
from harness.influx_mocks import InfluxDB3
from harness.relay import post
from harness.spools import endpoints, files, lines, losses, plant, queue_status, write


def plant_members(agent, members):
    """A file of several gzip members, as release 1.0 writes them."""
    texts = [("\n".join(member) + "\n").encode() for member in members]
    stored = b"".join(gzip.compress(text, 1) for text in texts)
    name = (f"{time.time_ns()}-{random.getrandbits(64):016x}-{sum(map(len, members))}-"
            f"{sum(map(len, texts))}-{len(stored)}-{zlib.crc32(stored):08x}.lp.gz")
    (files(agent)[0].parent / name).write_bytes(stored)


def test_new_and_released_files_arrive_whole_at_a_server_that_reads_one_member(agent, endpoint):
    endpoint.reply = InfluxDB3()
    agent.configure(endpoints("token = secret", main=f"{endpoint.url}/api/v3/write_lp?db=d"))
    for n in range(0, 40000, 10000):
        write(agent, lines("m", 5000, n))
        plant_members(agent, [lines("m", 1000, n + first) for first in range(5000, 10000, 1000)])
    assert "40000 points delivered" in agent.command("flush").stdout
    assert sorted(endpoint.lines) == sorted(lines("m", 40000))


def test_a_spool_file_is_plain_gzip(agent, endpoint):
    agent.configure(endpoints(main=endpoint.write_url))
    write(agent, lines("m", 50000))
    assert gzip.decompress(files(agent)[0].read_bytes()).decode().splitlines() == lines("m", 50000)


def test_compression_can_be_switched_off(agent, endpoint):
    agent.configure(endpoints("compression = None", main=endpoint.write_url))
    write(agent, lines("m", 3))
    agent.command("flush")
    assert "Content-Encoding" not in endpoint.requests[0].headers
    assert endpoint.requests[0].raw.decode().splitlines() == lines("m", 3)


def test_headers_are_sent_and_never_shown(agent, endpoint):
    agent.configure(endpoints('headers = X-Scope-OrgID=tenant-7, X-Team="night shift, b=2"',
                              main=endpoint.write_url))
    write(agent, lines("m", 1))
    agent.command("flush")
    headers = endpoint.requests[0].headers
    assert (headers["X-Scope-OrgID"], headers["X-Team"]) == ("tenant-7", "night shift, b=2")
    assert "headers = X-Scope-OrgID=*** X-Team=***\n" in agent.command("check").stdout


@pytest.mark.parametrize("setting, cause", [
    ("X-Key: hunter2", "item 1: it does not start with a header's name"),
    ("X-Key=Bearer hunter2", "item 2: it does not start with a header's name"),
    ("X-Key=", "value is empty"), ('X-Key="hunter2', "must end with the quote"),
    ("X-Key=hunter2\x0bx", "control character"), ("X-Key=hunter2é", "not ASCII"),
    ("X-Key=hunter2 x-key=b", "same name"), ("content-length=1", "sets Content-Length itself"),
    ("X-Key=hunter2 # tenant", "comment"), ("Authorization=hunter2\ntoken = t", "not both")])
def test_bad_headers_are_refused_without_their_values(agent, endpoint, setting, cause):
    agent.configure(endpoints(f"headers = {setting}", main=endpoint.write_url))
    message = agent.command("check", status=2).stderr
    assert cause in message and "hunter2" not in message


@pytest.mark.parametrize("source", ["write", "relay"])
@pytest.mark.parametrize("outage", [503, 500])
def test_the_last_write_of_a_point_wins_after_an_outage(agent, endpoint, database, source, outage):
    def proxy(request):
        status, text = database.server.request("POST", "/write", {"db": database.name},
                                               request.body)
        return Reply(status, text)
    endpoint.reply = outage
    port, now = reserve_port(), time.time_ns()
    agent.configure(endpoints(main=endpoint.write_url) + f"[listen relay]\naddress = {port}\n")
    agent.start()
    wait_until(lambda: subprocess.run(["curl", "-s", f"127.0.0.1:{port}/ping"]).returncode == 0)
    for done in range(1, 6):
        batch = [f"job done={done} {now}"] + [
            f'filler,k={n} v={done},pad="{"x" * 60}" {now + done}' for n in range(10000)]
        if source == "write":
            write(agent, batch)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", port)
            assert post(connection, "/write", "\n".join(batch)).status == 204
    wait_until(lambda: len(endpoint.requests) > (6 if outage == 500 else 1))
    endpoint.reply = proxy
    agent.command("flush")
    assert [row["done"] for row in database.query("SELECT done FROM job")] == [5]


def test_a_forwarded_line_that_keeps_failing_holds_back_only_its_overwrites(agent, endpoint):
    endpoint.reply = lambda request: 500 if b"marker" in request.body else 204
    agent.configure(endpoints(main=endpoint.write_url))
    write(agent, ["job,a=1,b=2 done=1,marker=1 7"] + lines("m", 10))
    agent.start()
    endpoint.wait_for_lines(10)
    write(agent, ["job,b=2,a=1 done=2 7", "job,a=1,b=2 done=3 8"])
    assert endpoint.wait_for_lines(11)[10:] == ["job,a=1,b=2 done=3 8"]
    endpoint.reply = 204
    agent.command("flush")
    assert endpoint.lines[11:] == ["job,a=1,b=2 done=1,marker=1 7", "job,b=2,a=1 done=2 7"]


def test_collectors_points_go_newest_first_beside_forwarded_lines(agent, endpoint):
    agent.configure(endpoints(main=endpoint.write_url))
    for n in range(6):
        plant(agent, [f'collected n={n},pad="{"x" * 900_000}" {n}'], age=(6 - n) * 3600)
        write(agent, [f'written n={n},pad="{"x" * 900_000}" {n}'])
    agent.command("flush")
    assert endpoint.points("collected")[0].fields["n"] == 5
    assert [point.fields["n"] for point in endpoint.points("written")] == list(range(6))


def first_arrivals(endpoint):
    """{series: its timestamps, in the order in which each first arrived}"""
    arrivals = {}
    for point in parse_points(list(dict.fromkeys(endpoint.lines))):
        arrivals.setdefault((point.measurement, point.tags["k"]), []).append(point.time)
    return arrivals


def test_oldest_keeps_each_series_in_order_through_failures_splits_joins_and_restarts(
        agent, endpoint, make_endpoint):
    chance = random.Random(1)

    def reply(request):
        if chance.random() < 0.15:
            return chance.choice([500, 503, DROP])
        return 413 if len(request.body) > 20000 else 400 if b"bad" in request.body else 204
    endpoint.reply = reply
    other = make_endpoint(lambda request: chance.choice([204, 503]))
    agent.configure(endpoints("order = oldest", main=endpoint.write_url)
                    + f"[endpoint other]\nurl = {other.write_url}\n")
    counter = itertools.count(1)

    def some_lines(count):
        return [f"m{n % 2},k={n % 3} {'bad' if n % 700 == 0 else 'v'}=1 {n}"
                for n in itertools.islice(counter, count)]
    for _ in range(3):
        for _ in range(60):
            plant(agent, some_lines(5), queues=("main", "other"))
        agent.start()
        write(agent, some_lines(1500))
        agent.stop()
    write(agent, some_lines(100))
    agent.start()

    def drained():
        agent.reload()  # which ends each back-off
        return not files(agent)
    wait_until(drained, interval=0.2)
    for times in first_arrivals(endpoint).values():
        assert times == sorted(times)
    assert len(set(endpoint.lines)) == 5493 and losses(agent) == {"refused": 7}


def test_oldest_gets_a_backlog_through_vmagent_into_prometheus(agent, make_prometheus,
                                                               make_vmagent):
    prometheus = make_prometheus()
    vmagent = make_vmagent(target=prometheus.write_url)
    vmagent.stop()
    agent.configure(endpoints("order = oldest", main=vmagent.write_url))
    agent.start()
    now = int(time.time())
    for second in range(now - 72, now):
        plant(agent, [f"m v={second} {second}000000000"], age=now - second)
    wait_until(lambda: queue_status(agent)["state"] == "unreachable")
    vmagent.start()
    agent.command("flush")
    wait_until(lambda: len(prometheus.samples("m_v")) == 72, "every sample")
