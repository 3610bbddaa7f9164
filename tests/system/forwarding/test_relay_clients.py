"""[listen]: what real clients do at start-up, UDP, remote write and /metrics."""
import json
import os
import re
import signal
import socket
import struct
import subprocess
import time

import pytest
from influxdb import InfluxDBClient

from harness import statspool, wait_until
from harness.processes import environment, spawn
from harness.relay import Relay, free_udp_port, start_example_relay
from harness.remote_write_client import field, snappy


def metrics(relay, **options):
    """{series as written: value}"""
    answer = relay.request("/metrics", method="GET", **options)
    assert answer.status == 200 and "version=0.0.4" in answer.headers["Content-Type"]
    return {series: float(value)
            for series, value in (line.rsplit(" ", 1) for line in answer.text.splitlines())}


def metric(relay, name):
    [value] = [value for series, value in metrics(relay).items() if series.startswith(name + "{")]
    return value


def test_the_python_clients_start_up(agent, endpoint):
    relay = Relay(agent, endpoint, "databases = listed", rollup_url=endpoint.write_url + "&rp=m1")
    client = InfluxDBClient("127.0.0.1", relay.port)
    client._session.trust_env = False
    assert client.get_list_database() == [{"name": "listed"}]
    client.create_database('a "b"; c')
    client.create_retention_policy("8_weeks", "8w", "1", database="listed", default=True)
    client.alter_retention_policy("8_weeks", "listed", duration="9w")
    client.write_points(["m v=1 1"], protocol="line", database="written", consistency="one")
    client.switch_database("named")
    assert [each["name"] for each in client.get_list_database()] == [
        "listed", 'a "b"; c', "written", "named"]
    assert [(each["name"], each["default"]) for each in client.get_list_retention_policies()] == [
        ("autogen", True), ("m1", False), ("8_weeks", False)]
    assert endpoint.wait_for_lines(1) == ["m v=1 1"]


def test_the_influx_shell_can_use_a_listed_database(agent, endpoint, tmp_path):
    relay = Relay(agent, endpoint, "databases = metrics")
    done = subprocess.run(["influx", "-host", "127.0.0.1", "-port", str(relay.port), "-execute",
                           "USE metrics.autogen\nINSERT m v=1 1"], text=True, capture_output=True,
                          env=environment({"HOME": str(tmp_path)}))
    assert "Using retention policy autogen" in done.stdout and "ERR" not in done.stdout, done
    assert endpoint.wait_for_lines(1) == ["m v=1 1"]


def test_replies_have_the_status_and_shape_of_influxdbs(agent, endpoint, database):
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(each) for key, each in value.items() if key != "messages"}
        return [shape(each) for each in value[:5]] if isinstance(value, list) else type(value)

    relay = Relay(agent, endpoint)
    name = database.name
    for method, path, query in [
        ("GET", "/ping", None), ("HEAD", "/ping", None), ("GET", "/status", None),
        ("OPTIONS", "/write", None), ("OPTIONS", "/query", None), ("GET", "/query", None),
        ("GET", "/write", None), ("GET", "/nothing", None),
        ("POST", "/query", f'create database "{name}";; CREATE DATABASE {name};'),
    ]:
        status, text = database.server.request(method, path, query and {"q": query})
        answer = relay.request(path, query and f"q={query.replace(';', '%3B')}", method=method)
        assert answer.status == status, (method, path)
        assert not query or json.loads(answer.text) == json.loads(text)
    for query in "SHOW DATABASES", f"SHOW RETENTION POLICIES ON {name}":
        ours, theirs = (json.loads(text) for text in (
            relay.request("/query", f"q={query}").text,
            database.server.request("POST", "/query", {"q": query})[1]))
        for reply in ours, theirs:
            del reply["results"][0]["series"][0]["values"][1:]
        assert shape(ours) == shape(theirs)


def test_health_and_refused_statements(agent, make_agent, endpoint):
    relay = Relay(agent, endpoint, "token = t0ken")
    assert json.loads(relay.request("/health", method="GET").text)["status"] == "pass"
    assert json.loads(relay.request("/ping?verbose=true", method="GET").text) == {
        "version": "1.8.0"}
    assert relay.request("/query?q=SHOW+DATABASES").status == 401
    assert relay.request("/api/v2/query?p=t0ken").status == 403
    for query in ("SHOW MEASUREMENTS", "CREATE DATABASE a; DROP DATABASE a", "CREATE DATABASES",
                  "CREATE CONTINUOUS QUERY q ON a BEGIN SELECT 1 END", "SHOW DATABASES;" * 65):
        assert "send queries to InfluxDB" in relay.request("/query?p=t0ken", f"q={query}").error

    idle = Relay(make_agent(), None)
    assert idle.request("/health", method="GET").status == 503
    assert "is a statspool relay" in statspool("db", "init", "--url", idle.url, "--db", "a",
                                               status=1).stderr


@pytest.fixture
def udp(cleanup):
    """A socket that is connected to a free port."""
    client = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    client.connect(("127.0.0.1", free_udp_port()))
    return client


def test_datagrams_are_forwarded_and_bad_lines_counted(agent, endpoint, udp):
    relay = Relay(agent, endpoint, f"udp_address = {udp.getpeername()[1]}")
    now = int(time.time())
    wide = f'wide s="{"x" * 65_000}" 1'
    for datagram in ("old v=1 5\nbad v=\r\n", "", 'open s="x', wide,
                     "".join(f"recent,unit={unit} v=1 {now * unit}\n"
                             for unit in (1, 10**3, 10**6, 10**9)), "bare v=1"):
        udp.send(datagram.encode())
    lines = endpoint.wait_for_lines(7)
    assert len(lines) == 7 and {"old v=1 5", wide} <= set(lines)
    assert [point.time for point in endpoint.points("recent")] == [now * 10**9] * 4
    assert now * 10**9 <= endpoint.points("bare")[0].time <= time.time_ns()
    assert metric(relay, "statspool_udp_bad_lines") == 2
    assert "2 bad so far" in agent.command("status", status=None).stdout


def test_each_datagram_is_delivered_or_counted_as_dropped(agent, endpoint, udp):
    relay = Relay(agent, endpoint, f"udp_address = {udp.getpeername()[1]}")
    child, count = agent.child("relay"), 600
    os.kill(child, signal.SIGSTOP)
    for number in range(count):
        udp.send(f"m v=1 {number}\n#{'x' * 60_000}".encode())
    os.kill(child, signal.SIGCONT)
    dropped = wait_until(lambda: metric(relay, "statspool_udp_dropped"))
    wait_until(lambda: len(endpoint.lines) == count - dropped)
    assert f"the kernel has dropped {dropped:.0f} " in agent.command("status", status=None).stdout


def test_udp_alone_loses_nothing_at_a_stop(agent, endpoint, udp):
    port = udp.getpeername()[1]
    agent.configure(f"[agent]\ncollectors =\nself_metrics = no\nflush_interval = 1m\n"
                    f"[endpoint main]\nurl = {endpoint.write_url}\n"
                    f"[listen relay]\naddress =\nudp_address = {port}")
    agent.start()
    wait_until(lambda: f"0100007F:{port:04X} 00000000:0000" in open("/proc/net/udp").read())
    udp.send(b"last v=1 1")
    agent.stop()
    agent.command("flush")
    assert endpoint.lines == ["last v=1 1"]


def test_collectd_writes_by_udp(agent, database, tmp_path, cleanup):
    _, port = start_example_relay(agent, database.write_url)
    (tmp_path / "collectd.conf").write_text(f"""
        Hostname "node1"
        FQDNLookup false
        BaseDir "{tmp_path}"
        PIDFile "{tmp_path}/pid"
        Interval 0.2
        LoadPlugin memory
        LoadPlugin write_influxdb_udp
        <Plugin write_influxdb_udp>
          Server "127.0.0.1" "{port}"
        </Plugin>\n""")
    collectd = spawn(["/usr/sbin/collectd", "-f", "-C", tmp_path / "collectd.conf"],
                     tmp_path / "log")
    cleanup.callback(collectd.wait)
    cleanup.callback(collectd.kill)
    rows = wait_until(lambda: database.query("SELECT * FROM memory WHERE time > now() - 5m"))
    assert rows[0]["host"] == "node1"
    assert "unable to parse" not in agent.log


def test_prometheus_scrapes_the_relay_and_writes_through_it(agent, endpoint, make_prometheus):
    port, _ = start_example_relay(agent, endpoint.write_url,
                                  'token = t0ken\n[tags]\n1st-rack = a "b", c\\d')
    credentials = {"authorization": {"credentials": "t0ken"}}
    make_prometheus(config={
        "scrape_configs": [{"job_name": "agent", "scrape_interval": "1s", **credentials,
                            "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}],
        "remote_write": [{"url": f"http://127.0.0.1:{port}/api/v1/prom/write?db=a", **credentials,
                          "queue_config": {"batch_send_deadline": "100ms"}}]})
    point = wait_until(lambda: endpoint.points("statspool_backlog_points"))[0]
    assert point.tags.pop("hostname")
    assert point.tags == {"endpoint": "main", "queue": "main", "_1st_rack": 'a "b", c\\d',
                          "job": "agent", "instance": f"127.0.0.1:{port}"}
    assert abs(point.time - time.time_ns()) < 300 * 10**9
    assert wait_until(lambda: endpoint.points("up"))[-1].fields == {"value": 1}


def test_remote_write_skips_stale_markers_and_refuses_damage(agent, endpoint):
    relay = Relay(agent, endpoint, "max_body = 1KiB")
    name = field(1, field(1, b"__name__") + field(2, b"m"))
    samples = b"".join(field(2, b"\x09" + struct.pack("<d", value) + bytes([0x10, timestamp]))
                       for timestamp, value in enumerate([0.1, float("nan"), -3]))
    good = field(1, name + field(1, field(1, b"k") + field(2, b"a b")) + samples)
    for body, status in [(snappy(good)[:-1], 400), (snappy(good + b"\x0a\x7f"), 400),
                         (snappy(field(1, samples)), 400), (b"\xff\xff\x7f", 413),
                         (snappy(good + field(3, b"metadata")), 204)]:
        assert relay.request("/api/v1/prom/write", body).status == status
    agent.command("flush")
    assert endpoint.lines == ["m,k=a\\ b value=0.1 0", "m,k=a\\ b value=-3 2000000"]


def test_without_snappy_only_remote_write_fails_and_may_be_retried(agent, endpoint, tmp_path):
    (tmp_path / "libsnappy.so.1").write_text("not a library")
    relay = Relay(agent, endpoint, env={"LD_LIBRARY_PATH": str(tmp_path)})
    answer = relay.request("/api/v1/prom/write", snappy(b"\x1a\x00"))
    assert answer.status == 500 and "libsnappy.so.1" in answer.error
    assert "libsnappy.so.1" in agent.command("status", status=None).stdout
    assert relay.write("m v=1 1").status == 204


def test_without_libmicrohttpd_a_relay_is_refused_at_the_start(agent, tmp_path):
    (tmp_path / "libmicrohttpd.so.12").write_text("not a library")
    agent.configure("[listen relay]")
    result = agent.command("check", env={"LD_LIBRARY_PATH": str(tmp_path)}, status=2)
    assert "[listen relay]" in result.stderr and "libmicrohttpd.so.12" in result.stderr


def test_metrics_show_a_stalled_endpoint_with_the_fields_of_the_measurement(agent, endpoint):
    endpoint.reply = 503
    relay = Relay(agent, endpoint)
    assert relay.write("a v=1 1\nb v=1 1").status == 204
    wait_until(lambda: metric(relay, "statspool_stalled") == 1)
    assert metric(relay, "statspool_backlog_points") == 2
    assert metric(relay, "statspool_spool_readable") == 1
    page = metrics(relay)
    assert [value for series, value in page.items()
            if re.match('statspool_points{.*child="listen relay"', series)] == [2]
    fields = {name for point in agent.points("sample", "statspool") for name in point.fields}
    assert fields and {f"statspool_{name}" for name in fields} <= {
        series.partition("{")[0] for series in page}


def test_metrics_need_the_relays_credentials(agent, endpoint):
    relay = Relay(agent, endpoint, "token = t0ken")
    assert relay.request("/metrics", method="GET").status == 401
    assert metrics(relay, headers={"Authorization": "Bearer t0ken"})


@pytest.mark.skipif(os.geteuid() != 0, reason="attaching strace needs root")
def test_metrics_answer_while_reading_the_spool_hangs(agent, endpoint, tmp_path, cleanup):
    relay = Relay(agent, endpoint)
    assert relay.write("m v=1 1").status == 204
    strace = spawn(["strace", "-f", "-p", agent.child("relay"), "-e", "trace=getdents64",
                    "-e", "inject=getdents64:delay_enter=600s"], tmp_path / "log")
    cleanup.callback(strace.wait)
    cleanup.callback(strace.kill)
    wait_until(lambda: "attached" in (tmp_path / "log").read_text())
    names = {series.partition("{")[0]: value for series, value in metrics(relay).items()}
    assert names["statspool_spool_readable"] == 0
    assert "statspool_restarts" in names and "statspool_backlog_points" not in names
    strace.kill()
    wait_until(lambda: metric(relay, "statspool_spool_readable") == 1)
