"""[listen]: what clients see, and what reaches the endpoints."""
import gzip
import http.client
import socket
import ssl
import subprocess
import time

import pytest
from influxdb import InfluxDBClient
from influxdb.exceptions import InfluxDBClientError

from harness import reserve_port, wait_until
from harness.credentials import basic
from harness.processes import environment, shifted_clock
from harness.relay import Relay, post

GZIP = {"Content-Encoding": "gzip"}


def test_the_influx_client_writes_through(agent, database, tmp_path):
    relay = Relay(agent, database, "username = ops\npassword = p;#w")
    now = int(time.time())
    dump = tmp_path / "dump"
    dump.write_text("# DDL\nCREATE DATABASE other\n# DML\n# CONTEXT-DATABASE: other\n"
                    f"cli,way=import v=2i {now}\n")
    for arguments in (["-database", "other", "-execute", "INSERT cli,way=insert v=1i"],
                      ["-import", "-path", dump, "-precision", "s"]):
        done = subprocess.run(["influx", "-host", "127.0.0.1", "-port", str(relay.port),
                               "-username", "ops", "-password", "p;#w", *arguments], text=True,
                              capture_output=True, env=environment({"HOME": str(tmp_path)}))
        assert done.returncode == 0 and "error" not in (done.stdout + done.stderr).lower(), done
    wait_until(lambda: len(database.query("SELECT * FROM cli")) == 2)
    rows = {row["way"]: row for row in database.query("SELECT * FROM cli")}
    assert rows["import"] == {"time": now * 10**9, "v": 2, "way": "import"}
    assert rows["insert"]["v"] == 1


@pytest.mark.parametrize("compress", [False, True])
def test_the_python_client_writes_through(agent, database, compress):
    relay = Relay(agent, database)
    client = InfluxDBClient("127.0.0.1", relay.port, database="other", gzip=compress)
    client._session.trust_env = False
    now = int(time.time() * 1000)
    fields = {"count": 3, "ratio": 0.5, "up": True, "note": 'a "b"\\ c'}
    assert client.ping() == "1.8.0"
    client.create_database("other")
    assert client.write_points([{"measurement": "py", "tags": {"k": "a b,c=d"}, "time": now,
                                 "fields": fields}], time_precision="ms")
    with pytest.raises(InfluxDBClientError, match="unable to parse 'py v='"):
        client.write_points(["py v="], protocol="line")
    with pytest.raises(InfluxDBClientError, match="send queries to InfluxDB"):
        client.query("SELECT * FROM py")
    assert wait_until(lambda: database.query("SELECT * FROM py")) == [
        {"time": now * 10**6, "k": "a b,c=d", **fields}]


def test_one_statspool_relays_for_another(make_agent, database):
    relay = Relay(make_agent(), database, "token = t0ken", rollup_url=database.rollup_url)
    node = make_agent(f"""
        [agent]
        hostname = far
        collectors = cpustat
        [collector cpustat]
        interval = 100ms
        [endpoint relay]
        url = {relay.url}/write?db=x
        rollup_url = {relay.url}/write?db=x&rp=m1
        token = t0ken
        """)
    node.command("check", "--endpoints")
    node.start()
    wait_until(lambda: database.query("SELECT idle FROM s1.cpustat WHERE hostname = 'far'"))
    node.stop()
    node.command("flush", env=shifted_clock("+3m"))  # the saved minute is over by then
    wait_until(lambda: database.query("SELECT mean_idle FROM m1.cpustat WHERE hostname = 'far'"))
    assert not database.query("SELECT mean_idle FROM s1.cpustat")
    assert not database.query("SELECT idle FROM m1.cpustat")


def test_timestamps_become_nanoseconds_on_one_connection(agent, endpoint):
    relay = Relay(agent, endpoint)
    units = {"": 1, "n": 1, "ns": 1, "u": 10**3, "us": 10**3, "ms": 10**6, "s": 10**9,
             "m": 60 * 10**9, "h": 3600 * 10**9}
    connection = relay.connect()
    connection.connect()
    first = connection.sock
    expected = []
    for route in ("/write?db=a", "/api/v2/write?org=o&bucket=b"):
        for name, unit in units.items():
            line = f'm,z=1,a=p\\ {name}. v=1.50,s="x y"'
            assert post(connection, f"{route}&precision={name}", f"{line} -7").status == 204
            expected.append(f"{line} {-7 * unit}")
    assert connection.sock is first
    assert sorted(endpoint.wait_for_lines(len(expected))) == sorted(expected)

    before = time.time_ns()
    assert post(connection, "/write", "late v=1").status == 204
    after = time.time_ns()
    assert before <= wait_until(lambda: endpoint.points("late"))[0].time <= after


def test_bodies_in_every_form(agent, endpoint):
    relay = Relay(agent, endpoint)
    assert relay.write(iter([b"chunked v", b"=1 1\nchu", b"nked v=2 2"])).status == 204
    assert relay.write(gzip.compress(b"two v=1 1\nt") + gzip.compress(b"wo v=2 2\n"),
                       headers=GZIP).status == 204
    assert relay.write("\ufeff# typed\r\n\r\n  typed v=1 1 \r\n").status == 204
    assert relay.write("").status == 204
    assert relay.write("", headers=GZIP).status == 204
    wide = f'wide s="{"x" * 700_000}" 1'
    assert relay.write(f"{wide}\n").status == 204
    assert sorted(endpoint.wait_for_lines(6)) == [
        "chunked v=1 1", "chunked v=2 2", "two v=1 1", "two v=2 2", "typed v=1 1", wide]


def test_a_senders_largest_request(agent, endpoint):
    relay = Relay(agent, endpoint)
    lines = [f"big,pad={'p' * 1000} v={n} {n}" for n in range(21_000)]
    body = b"".join(gzip.compress("\n".join(lines[n:n + 60]).encode() + b"\n", 1)
                    for n in range(0, len(lines), 60))
    assert relay.write(body, headers=GZIP).status == 204
    assert sorted(endpoint.wait_for_lines(len(lines))) == sorted(lines)


def test_bad_lines_are_named_and_good_ones_kept(agent, endpoint):
    relay = Relay(agent, endpoint)
    answer = relay.write("good v=1 1\nbad v=\ngood v=2 2\n")
    assert answer.status == 400
    assert answer.error == "partial write: unable to parse 'bad v=': missing field value dropped=0"
    assert answer.headers["X-Influxdb-Error"] == answer.error
    assert relay.write(b"\xff\x1b").error == "unable to parse '\\xff\\x1b': missing fields"
    assert relay.write(b"\xed\xa0\x80\xc0\x80\xf4\x90\x80\x80\0").status == 400
    assert relay.write('bad v=NaN,s="text\nnot_a_point v=1\n" 1').status == 400
    assert relay.write('bad s="open\ngood v=4 4\nbad s=" x" y').status == 400
    many = relay.write(f"{'bad' * 200}\n" * 1000)
    assert many.error.endswith("and 990 more lines") and len(many.text) < 10_000
    too_long = relay.write(f'long s="{"x" * 3_000_000}"\ngood v=3 3')
    assert too_long.status == 400 and "line longer than 1 MiB" in too_long.error
    agent.command("flush")
    assert sorted(endpoint.lines) == [f"good v={n} {n}" for n in (1, 2, 3, 4)]


def test_refused_requests_store_nothing(agent, endpoint):
    relay = Relay(agent, endpoint, "max_body = 64KiB")
    line = b"refused v=1 1\n"
    for answer, status, cause in [
        (relay.write(line, "precision=weeks"), 400, "invalid precision"),
        (relay.write(line, headers=GZIP), 400, "gzip"),
        (relay.write(gzip.compress(line * 100)[:-3], headers=GZIP), 400, "gzip"),
        (relay.write(line, headers={"Content-Encoding": "br"}), 415, "gzip"),
        (relay.write(gzip.compress(line * 5000), headers=GZIP), 413, "max_body is 64KiB"),
        (relay.write(iter([line * 5000])), 413, "max_body is 64KiB"),
        (relay.write(None, headers={"Content-Length": str(2**40)}), 413, "max_body is 64KiB"),
        (relay.write(line, "db=a&rp=m1"), 500, "retention policy not found: m1"),
        (relay.write("", "db=a&rp=m1"), 500, "retention policy not found: m1"),
        (relay.request("/api/v2/write?bucket=a/m1", line), 500, "retention policy not found"),
        (relay.request("/write", method="GET"), 405, "POST"),
        (relay.request("/metrics", line), 404, "/write"),
        (relay.request("/query?q=DROP+DATABASE+a"), 400, "queries"),
    ]:
        assert (answer.status, cause in answer.error) == (status, True), answer
    relay.socket(b"POST /write HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n" + line).close()
    assert relay.request("/query", "db=&q=create+database+%22a%22").status == 200
    assert relay.write("kept v=1 1", "db=a&rp=autogen").status == 204
    agent.command("flush")
    assert endpoint.lines == ["kept v=1 1"]


def test_credentials(agent, endpoint):
    relay = Relay(agent, endpoint, "username = ops\npassword = pa:ss\ntoken = t0ken")
    tokens = {"Token t0ken": 204, "bearer t0ken": 204, "Token ops:pa:ss": 204, "Token t0ke": 401,
              "Token t0kent0ken": 401, "Token ": 401, "Token pa:ss": 401, "Basic !": 401}
    pairs = {"ops:pa:ss": 204, "any:t0ken": 204, "ops:pa": 401, "other:pa:ss": 401, ":": 401}
    queries = {"u=ops&p=pa%3Ass": 204, "p=t0ken": 204, "u=ops&p=": 401, "u=ops&p": 401, "": 401}
    for header, status in tokens.items():
        assert relay.write(f"m v={status}", headers={"Authorization": header}).status == status
    for pair, status in pairs.items():
        headers = {"Authorization": basic(pair)}
        assert relay.write(f"m v={status}", headers=headers).status == status
    for query, status in queries.items():
        assert relay.write(f"m v={status}", query).status == status
    assert relay.write("m v=401\n" * 500_000).headers["WWW-Authenticate"].startswith("Basic")
    assert relay.request("/query?q=CREATE+DATABASE+a").status == 401
    assert relay.request("/ping", method="HEAD").status == 204
    agent.command("flush")
    assert [point.fields["v"] for point in endpoint.points()] == [204] * 7
    shown = agent.log + agent.command("check").stdout + agent.command("status").stdout
    assert "t0ken" not in shown and "pa:ss" not in shown


def test_tls(agent, endpoint, certificates):
    relay = Relay(agent, endpoint, f"cert_file = {certificates.server_cert}\n"
                                   f"key_file = {certificates.server_key}")
    connection = http.client.HTTPSConnection(
        "127.0.0.1", relay.port, context=ssl.create_default_context(cafile=certificates.ca))
    assert post(connection, "/write", "tls v=1 1\n" * 50_000).status == 204
    with pytest.raises((OSError, http.client.HTTPException)):
        relay.write("plain v=1 1")
    assert set(endpoint.wait_for_lines(50_000)) == {"tls v=1 1"}


def test_failures_to_start_are_explained(agent, endpoint, certificates):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        agent.configure(f"""
            [agent]
            collectors =
            [endpoint main]
            url = {endpoint.write_url}
            [listen taken]
            address = {taken.getsockname()[1]}
            [listen mismatched]
            address = localhost:{reserve_port()}
            cert_file = {certificates.server_cert}
            key_file = {certificates.client_key}
            """)
        agent.start()
        agent.wait_for_log(r"cannot listen on \d+: Address already in use")
        agent.wait_for_log("cannot serve with this cert_file and key_file")


@pytest.mark.parametrize("settings, message", [
    ("", None),
    ("address = [::1]:8186", None),
    ("address = 0.0.0.0:8186\ntoken = t", None),
    ("address = 0.0.0.0:8186\nallow_anonymous = yes", None),
    ("address = 0.0.0.0:8186", "anyone who can reach 0.0.0.0:8186 could write"),
    ("address = [::]:8186", "allow_anonymous = yes"),
    ("address = 127.0.0.1", "give an IP address and a port"),
    ("address = 127.0.0.1:65536", "give an IP address and a port"),
    ("udp_address = 8089\naddress =", None),
    ("udp_address = 0.0.0.0:8089\nallow_anonymous = yes\ntoken = t", None),
    ("udp_address = 0.0.0.0:8089\ntoken = t", "anyone who can reach 0.0.0.0:8089 could write"),
    ("udp_address = 8089\nallow_anonymous = yes\ntoken = t", "not both"),
    ("udp_address = nowhere", "udp_address: give an IP address"),
    ("address =", "give an IP address and a port"),
    ("username = ops", "both username and password"),
    ("cert_file = /dev/null", "both cert_file and key_file"),
    ("max_pending = 1MiB", "at least max_body"),
])
def test_settings(agent, settings, message):
    agent.configure(f"[listen relay]\n{settings}")
    result = agent.command("check", status=2 if message else 0)
    assert (message or "") in result.stderr
    assert settings or "address = 127.0.0.1:8186" in result.stdout
