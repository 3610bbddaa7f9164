"""`statspool db init`, against a real InfluxDB."""
import pytest

from harness import Database, statspool


def init(server, name, *flags, **options):
    return statspool("db", "init", "--url", server.url, "--db", name, *flags, **options)


def policies(server, name):
    return {row["name"]: (row["duration"], row["default"])
            for row in server.query("SHOW RETENTION POLICIES", name)}


def queries(server, name):
    return [row["query"] for row in server.query("SHOW CONTINUOUS QUERIES")
            if f" ON {name} " in row["query"]]


@pytest.mark.parametrize("name", ["plain", 'a "b" c', "x\"; DROP DATABASE plain; --", "ü&q=+%"])
def test_makes_both_policies_and_can_be_run_again(influxd, name):
    init(influxd, name, "--continuous-queries")
    Database(influxd, name).write("m x=1")
    assert "differs" not in init(influxd, name, "--continuous-queries").stdout
    assert policies(influxd, name) == {"s1": ("48h0m0s", True), "m1": ("8760h0m0s", False)}
    assert len(influxd.query("SELECT * FROM s1.m", name)) == 1


def test_what_differs_is_reported_and_left(influxd):
    influxd.query("CREATE DATABASE older; CREATE RETENTION POLICY m1 ON older DURATION INF "
                  "REPLICATION 1")
    report = init(influxd, "older").stdout
    assert policies(influxd, "older") == {"autogen": ("0s", True), "s1": ("48h0m0s", False),
                                          "m1": ("0s", False)}
    assert "m1: differs" in report and "forever, not 365d" in report
    assert "autogen, not s1" in report
    influxd.query("ALTER RETENTION POLICY s1 ON older DURATION 7d")
    assert "keeps 7d, not 48h" in init(influxd, "older").stdout
    assert policies(influxd, "older")["s1"] == ("168h0m0s", False)


def test_a_continuous_query_is_added_only_on_request_and_never_replaced(influxd):
    init(influxd, "resampled")
    assert queries(influxd, "resampled") == []
    init(influxd, "resampled", "--continuous-queries")
    again = init(influxd, "resampled", "--continuous-queries", "--resample", "9m")
    assert "differs" in again.stdout
    [query] = queries(influxd, "resampled")
    assert "RESAMPLE FOR 5m" in query


def test_print_runs_nothing_and_its_statements_do_the_same(influxd, endpoint):
    statements = init(endpoint, "printed", "--print", "--continuous-queries").stdout
    assert endpoint.requests == []
    influxd.query(statements, "printed")
    report = init(influxd, "printed", "--continuous-queries").stdout
    assert "created" not in report and "differs" not in report
    assert len(queries(influxd, "printed")) == 1


@pytest.mark.parametrize("flags, cause", [
    (["--db", "x"], "--url"),
    (["--url", "URL"], "--db"),
    (["--url", "URL", "--db", ""], "--db"),
    (["--url", "URL", "--db", "x", "--resample", "5m"], "--continuous-queries"),
    (["--url", "URL", "--db", "x", "--continuous-queries", "--resample", "150s"], "whole minutes"),
])
def test_wrong_usage(endpoint, flags, cause):
    flags = [endpoint.url if flag == "URL" else flag for flag in flags]
    assert cause in statspool("db", "init", *flags, status=2).stderr
    assert endpoint.requests == []


def test_a_name_that_the_server_refuses_fails(influxd):
    assert "invalid name" in init(influxd, "back\\slash", status=1).stderr


def test_a_server_that_is_down_fails(endpoint):
    endpoint.stop()
    assert endpoint.url in init(endpoint, "x", status=1).stderr
