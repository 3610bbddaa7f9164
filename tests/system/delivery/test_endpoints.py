"""Each kind of database. InfluxDB 2 and 3 are mocks, built from their source."""
import time

import pytest
from harness import wait_until
from harness.influx_mocks import InfluxDB2, InfluxDB3
from harness.spools import endpoints, files, lines, losses, queue_status, write

AUTH = ("writer", "p@ss ;word#")
CREDENTIALS = f"username = {AUTH[0]}\npassword = {AUTH[1]}\n"


def fresh(name, count, field="v={}"):
    now = time.time_ns()
    return [f"{name} {field.format(n)} {now + n * 1_000_000}" for n in range(count)]


def count(database, measurement):
    rows = database.query(f"SELECT count(v) FROM {measurement}")
    return rows[0]["count"] if rows else 0


def test_influxdb_with_authentication_and_tls(agent, make_influxd, certificates):
    server = make_influxd(auth=AUTH, tls=certificates)
    database = server.database()
    trust = f"ca_file = {certificates.ca}\n"
    agent.configure(endpoints(main=database.write_url))
    write(agent, fresh("m", 100))

    server.query("CREATE USER reader WITH PASSWORD 'x'")
    server.query(f"GRANT READ ON {database.name} TO reader")
    for url, options, cause in [
            (database.write_url, CREDENTIALS, "certificate"),
            (database.write_url, CREDENTIALS + f"ca_file = {certificates.other_ca}", "certificate"),
            (database.write_url, trust + "username = writer\npassword = no", "password"),
            (database.write_url, trust + "username = reader\npassword = x", "may not write"),
            (database.write_url + "x", trust + CREDENTIALS, "database does not exist"),
            (database.write_url + "&rp=x", trust + CREDENTIALS, "policy does not exist")]:
        agent.configure(endpoints(options, main=url))
        assert cause in agent.command("check", "--endpoints", status=1).stderr
        agent.command("flush", "--timeout", "300ms", status=1)

    agent.configure(endpoints(trust + CREDENTIALS, main=database.write_url + "&precision=s"))
    assert "url: ok" in agent.command("check", "--endpoints").stdout
    assert database.query("SHOW MEASUREMENTS") == []
    agent.command("flush")
    assert count(database, "m") == 100
    assert losses(agent) == {}


def test_victoriametrics_with_authentication_and_tls(agent, make_victoria, certificates):
    server = make_victoria(auth=AUTH, tls=certificates)
    trust = f"ca_file = {certificates.ca}\n"
    agent.configure(endpoints(trust, main=server.write_url))
    assert "password" in agent.command("check", "--endpoints", status=1).stderr

    quoted_in_errors = f"{server.url}/api/v2/write?org=o&bucket=b"
    agent.configure(endpoints(trust + CREDENTIALS, main=quoted_in_errors))
    agent.command("check", "--endpoints")
    write(agent, fresh("m", 50))
    write(agent, fresh("n", 50) + fresh("long", 1, f'v="{"x" * 400_000}"'))
    agent.command("flush")
    for name in ("m_v", "n_v"):
        wait_until(lambda: [set(s["values"]) for s in server.export(name)] == [set(range(50))])
    assert losses(agent) == {"refused": 1}


def test_influxdb_drops_are_counted_exactly(agent, database):
    agent.configure(endpoints(main=database.write_url))
    database.write(fresh("typed", 1)[0])
    write(agent, fresh("m", 10) + fresh("typed", 3, "v={}i"))
    agent.command("flush")
    write(agent, fresh("n", 10) + lines("ancient", 4))
    agent.command("flush")
    assert (count(database, "m"), count(database, "n")) == (10, 10)
    assert losses(agent) == {"rejected": 3, "too_old": 4}
    assert queue_status(agent)["sent"] == 20


def test_influxdb_limits_on_size_and_series(agent, make_influxd):
    database = make_influxd(env={"INFLUXDB_HTTP_MAX_BODY_SIZE": "20000",
                                 "INFLUXDB_DATA_MAX_SERIES_PER_DATABASE": "20000"}).database()
    agent.configure(endpoints(main=database.write_url))
    write(agent, fresh("m", 30000))
    agent.command("flush")
    assert count(database, "m") == 30000 and losses(agent) == {}

    database = make_influxd(env={"INFLUXDB_DATA_MAX_SERIES_PER_DATABASE": "5"}).database()
    agent.configure(endpoints(main=database.write_url))
    write(agent, [line for n in range(8) for line in fresh(f"m,k={n}", 1)])
    agent.command("flush")
    assert count(database, "m") == 5 and losses(agent) == {"refused": 3}


def test_check_warns_of_fields_with_another_type(agent, database):
    database.write("cpustat user=1i,theirs=1i\nother user=1i")
    agent.configure(f"[endpoint main]\nurl = {database.write_url}\n")
    warnings = agent.command("check", "--endpoints").stderr.splitlines()
    assert len(warnings) == 1 and "user of cpustat exists there as integer" in warnings[0]
    agent.configure(f"[agent]\nprefix = sp_\n[endpoint main]\nurl = {database.write_url}\n")
    assert agent.command("check", "--endpoints").stderr == ""


@pytest.mark.parametrize("server, path, bad, lost", [
    (InfluxDB2, "/api/v2/write?org=o&bucket=b", 2, {"refused": 2, "rejected": 5}),
    (InfluxDB3, "/api/v2/write?org=o&bucket=b", 2, {"refused": 7}),
    (InfluxDB3, "/write?db=d", 2, {"refused": 7}),
    (InfluxDB3, "/api/v3/write_lp?db=d", 250, {"rejected": 255}),
    (lambda: InfluxDB3(listed=100), "/api/v3/write_lp?db=d", 250, {"rejected": 255})])
def test_later_influxdb_versions(agent, endpoint, server, path, bad, lost):
    endpoint.reply = server()
    agent.configure(endpoints("token = secret", main=endpoint.url + path))
    agent.command("check", "--endpoints")
    conflicts = [f"m v={n}i {n}" for n in range(5)]
    write(agent, lines("m", 100) + lines("bad", bad) + conflicts + lines("n", 100))
    agent.command("flush")
    assert set(endpoint.lines) == set(lines("m", 100) + lines("n", 100))
    assert (queue_status(agent)["sent"], losses(agent)) == (200, lost)


VERSION_3_PATHS = ["/api/v3/write_lp?db=d", "/api/v2/write?org=o&bucket=b", "/write?db=d"]


@pytest.mark.parametrize("path", VERSION_3_PATHS)
def test_lines_over_the_limits_of_influxdb_3_are_quarantined_with_the_remedy(agent, endpoint, path):
    server = endpoint.reply = InfluxDB3()
    server.tables = {f"scraped{n}": set() for n in range(1998)}
    agent.configure(endpoints("token = secret", main=endpoint.url + path))
    over = [f"wide {','.join(f'f{n}=1' for n in range(538))} 1", "smartstat healthy=0 1"]
    write(agent, lines("m", 50) + lines("n", 50) + over)
    agent.command("flush")
    assert (queue_status(agent)["sent"], losses(agent)) == (100, {"refused": 2})
    assert sorted(agent.command("spool", "cat", "--aside").stdout.splitlines()) == sorted(over)
    reason = agent.command("spool", "ls", "--aside").stdout
    assert all(words in reason for words in ("500 and 2,000", "filter", "spool requeue"))


@pytest.mark.parametrize("path", VERSION_3_PATHS)
def test_a_column_named_bucket_is_no_fault_of_the_settings(agent, endpoint, path):
    endpoint.reply = InfluxDB3()
    agent.configure(endpoints("token = secret", main=endpoint.url + path))
    write(agent, ["s3 bucket=1 1", "s3 bucket=2i 2"] + lines("m", 100))
    agent.command("flush")
    assert (queue_status(agent)["sent"], sum(losses(agent).values())) == (101, 1)


@pytest.mark.parametrize("path", VERSION_3_PATHS)
def test_checking_creates_no_database(agent, endpoint, path):
    server = endpoint.reply = InfluxDB3()
    agent.configure(endpoints("token = secret", main=endpoint.url + path))
    agent.command("check", "--endpoints")
    agent.configure(endpoints("token = wrong", main=endpoint.url + path))
    assert "token is wrong" in agent.command("check", "--endpoints", status=1).stderr
    assert not server.databases


def test_a_client_certificate(agent, make_endpoint, certificates):
    endpoint = make_endpoint(tls=certificates, client_certificate=True)
    trust = f"ca_file = {certificates.ca}\n"
    agent.configure(endpoints(trust, main=endpoint.write_url))
    write(agent, lines("m", 1))
    agent.command("flush", "--timeout", "500ms", status=1)
    agent.configure(endpoints(f"{trust}cert_file = {certificates.client_cert}\n"
                              f"key_file = {certificates.client_key}", main=endpoint.write_url))
    agent.command("flush")
    assert endpoint.lines == lines("m", 1)


def test_only_the_configured_proxy_is_used(agent, endpoint, make_endpoint):
    proxy = make_endpoint()
    agent.configure(endpoints(main=endpoint.write_url))
    write(agent, lines("direct", 1))
    agent.command("flush", env={"http_proxy": proxy.url})
    agent.configure(endpoints(f"proxy = {proxy.url}", main=endpoint.write_url))
    write(agent, lines("proxied", 1))
    agent.command("flush")
    assert (endpoint.lines, proxy.lines) == (lines("direct", 1), lines("proxied", 1))
    assert files(agent) == []


def test_rollups_use_the_credentials_of_the_url(agent, endpoint):
    url = endpoint.write_url.replace("://", "://user:pass@")
    agent.configure(endpoints(f"rollup_url = {endpoint.write_url}&rp=m1", main=url))
    agent.command("check", "--endpoints")
    writes = [request for request in endpoint.requests if request.path == "/write"]
    assert [request.headers["Authorization"] for request in writes] == ["Basic dXNlcjpwYXNz"] * 2
