"""[prometheus]: scraping exporters and reading text files."""
import gzip
import math
import os
import random
import urllib.request

import pytest

from harness import HANG, SOURCE, Reply, parse_points, reserve_port, wait_until
from harness.influx_syntax import assert_every_influxdb_takes
from harness.processes import spawn
from harness.relay import wait_for_port

TARGET = {"hostname": "node1", "instance": "node1", "job": "app", "rack": "r 1"}
SETTINGS = "[agent]\nhostname = node1\ncollectors =\nself_metrics = no\n[tags]\nrack = r 1\n"
REPORTS = ("up", "scrape_")


def scrape(agent, settings, status=0):
    """Returns the exporter's points, {name: value} for the scrape's own, and the log."""
    agent.configure(f"{SETTINGS}[prometheus app]\n{settings}")
    result = agent.command("sample", "app", status=status)
    points = parse_points(result.stdout)
    own = [point for point in points if point.measurement.startswith(REPORTS)]
    assert all(point.tags == TARGET for point in own)
    return ([point for point in points if point not in own],
            {point.measurement: point.fields["value"] for point in own}, result.stderr)


def scrape_text(agent, endpoint, text, status=0):
    endpoint.reply = Reply(200, text)
    return scrape(agent, f"url = {endpoint.url}/metrics", status)


@pytest.mark.parametrize("line, name, tags, value", [
    ("plain 1", "plain", {}, 1),
    ("\ufeff \tjob:rate5m { b = \"2\" , a=\"1\", }\t+1.5e+09 \r", "job:rate5m",
     {"a": "1", "b": "2"}, 1.5e9),
    ('empty{}-.5', "empty", {}, -0.5),
    (r'text{v="a b,c=d \"e\" C:\\f {#} é",w="x\ny\\"} 1', "text",
     {"v": 'a b,c=d "e" C:\\f {#} é', "w": "x_y_"}, 1),
    ('own{job="mine",rack="r2",instance="",zone=""} 1', "own", {"job": "mine", "rack": "r2"}, 1),
    ('renamed{time="t",time0="z"} 1', "renamed", {"time_": "t", "time0": "z"}, 1),
    ('{"disk.used"} 42', "disk.used", {}, 42),
    ('{ "a.b" = "1", "c \\"d\\"" ,e="2"} 1', 'c "d"', {"a.b": "1", "e": "2"}, 1),
    ('h_bucket{le="+Inf"} 0.12345678901234567', "h_bucket", {"le": "+Inf"}, 0.12345678901234567),
])
def test_a_sample_becomes_a_point(agent, endpoint, line, name, tags, value):
    [point], report, _ = scrape_text(agent, endpoint, f"{line}\n\n# HELP x y\n")
    assert point[:3] == (name, {**TARGET, **tags}, {"value": value})
    assert list(point.tags) == sorted(point.tags)
    assert report.pop("scrape_duration_seconds") > 0
    assert report == {"up": 1, "scrape_samples_scraped": 1, "scrape_samples_not_finite": 0,
                      "scrape_bad_lines": 0}


@pytest.mark.parametrize("text", [
    "a 1 1520879607789\na 2 1520879608000\nb 3 -5",
    'a 1 1520879607.789 # {trace_id="x"} 0.5 1\na 2 1.520879608e9\nb 3 -0.005\n# EOF\n',
])
def test_timestamps_are_kept_in_both_formats(agent, endpoint, text):
    assert [point.time // 10**6 for point in scrape_text(agent, endpoint, text)[0]] == [
        1520879607789, 1520879608000, -5]


def test_numbers_are_written_as_every_influxdb_takes_them(agent, endpoint):
    numbers = [".5", "1.", "-.5", "+.5e1", "2.E-1", "-3.", "1e3", "0.25"]
    endpoint.reply = Reply(200, "".join(f"m{n} {number}\n" for n, number in enumerate(numbers)))
    agent.configure(f"[prometheus app]\nurl = {endpoint.url}")
    lines = agent.command("sample", "app").stdout.splitlines()[:len(numbers)]
    for line in lines:
        assert_every_influxdb_takes(line)
    assert [point.fields["value"] for point in parse_points(lines)] == list(map(float, numbers))


@pytest.mark.parametrize("text", ["", "a 1\n", "a 1 1767225600\n", "a 1\nb 10", "a 1\n# EO",
                                  "a 1\n# EOF\nb 1\n"])
@pytest.mark.parametrize("content_type", ["application/openmetrics-text",
                                          "Application/OpenMetrics-Text ; version=1.0.0"])
def test_openmetrics_without_its_end_is_a_failed_scrape(agent, endpoint, text, content_type):
    endpoint.reply = Reply(200, text, {"Content-Type": content_type})
    points, report, log = scrape(agent, f"url = {endpoint.url}", status=1)
    assert (points, report["up"]) == ([], 0) and "does not end in # EOF" in log


@pytest.mark.parametrize("text, count", [("# EOF\n", 0), ("a 1\n# EOF", 1),
                                         ("a 1\r\n# EOF\r\n", 1)])
def test_openmetrics_with_its_end_is_complete(agent, endpoint, tmp_path, text, count):
    endpoint.reply = Reply(200, text, {"Content-Type": "application/openmetrics-text"})
    (tmp_path / "a.prom").write_text(text)
    for source in f"url = {endpoint.url}", f"file = {tmp_path}/a.prom":
        points, report, _ = scrape(agent, source)
        assert (len(points), report["up"], report["scrape_bad_lines"]) == (count, 1, 0)


@pytest.mark.parametrize("end, cause", [
    ("b 1012", "no line end"), ("b 1 17672", "no line end"), ("# HELP b", "no line end"),
    ("b 1 1767225600\n", "in seconds"), ("b 1 1767225600.5\n", "invalid timestamp")])
def test_the_end_of_a_file_that_is_cut_is_a_bad_line(agent, tmp_path, end, cause):
    for name, text in {"0": "", "a": f"a 1\n{end}", "c": "c 1\n "}.items():
        (tmp_path / f"{name}.prom").write_text(text)
    points, report, log = scrape(agent, f"file = {tmp_path}/*.prom")
    assert ([point.measurement for point in points], report["scrape_bad_lines"]) == (["a", "c"], 1)
    assert "a.prom, line 2: " in log and cause in log


def test_values_that_are_not_finite_are_counted_and_are_no_error(agent, endpoint):
    points, report, log = scrape_text(agent, endpoint, "a NaN\nb +Inf\nc -inf\nd 1\n")
    assert [point.measurement for point in points] == ["d"]
    assert (report["up"], report["scrape_samples_not_finite"], report["scrape_bad_lines"]) == (
        1, 3, 0)
    assert "warning" not in log and "error" not in log


@pytest.mark.parametrize("line, cause", [
    ("9x 1", "invalid metric name"),
    ("a-b 1", "invalid metric name"),
    ("a", "missing value"),
    ("a 1,5", "invalid value"),
    ("a 1e999", "value out of range"),
    ("a{b=c} 1", "needs double quotes"),
    ('a{b="c} 1', "no closing quote"),
    ('a{b="c" d="e"} 1', "expected , or }"),
    ('a{b="1",b="2"} 1', "duplicate label"),
    ('a{__name__="b"} 1', "reserved"),
    ('{b="c"} 1', "missing metric name"),
    ('{"a} 1', "no closing quote"),
    ('{""} 1', "a name is empty"),
    ('{"a","b"} 1', "expected ="),
    ('a{"b"} 1', "expected ="),
    ('a{b="1","b"="2"} 1', "duplicate label"),
    ('{"first"} 5', "an earlier sample has the same name and labels"),
    ("a 1 1767225600", "the timestamp is in seconds"),
    ("a 1 1.5", "invalid timestamp"),
    ("a 1 99999999999999", "timestamp out of range"),
    ("# HELP a The first of them.\ra 1", "lone CR"),
    ("hidden_by_a_comment 1\r# TYPE b gauge\rb 2", "lone CR"),
    ("a 1 2 3", "after the timestamp"),
    ('first{empty=""} 5', "an earlier sample has the same name and labels"),
    ("a{" + ",".join(f'l{n}="v"' for n in range(257)) + "} 1", "more than 256 labels"),
    (f'a{{b="{"x" * 70_000}"}} 1', "longer than 64,000 bytes"),
], ids=lambda value: value[:24])
def test_a_bad_line_is_named_and_costs_no_other(agent, endpoint, line, cause):
    points, report, log = scrape_text(agent, endpoint, f"first 1\n{line}\nlast 2\n")
    assert [(point.measurement, point.fields["value"]) for point in points] == [
        ("first", 1), ("last", 2)]
    assert (report["up"], report["scrape_bad_lines"]) == (1, 1)
    assert "line 2: " in log and cause in log and line[:20] in log


@pytest.mark.parametrize("reply, cause", [
    (Reply(500, "a 1\nbad t0ken"), "500"),
    (Reply(200, "<html>t0ken</html>"), "not in Prometheus's text format: line 1"),
    (Reply(200, "<html>\nError 503\n</html>\n"), "starts a web page"),
    (Reply(200, "a 1\n" * 1000), "exceeds max_size, which is 2KiB"),
    (Reply(200, gzip.compress(b"#" * 10**6), {"Content-Encoding": "gzip"}), "exceeds max_size"),
    (Reply(200, "a 12", {"Content-Length": 99, "Connection": "close"}), "app: "),
    (HANG, "timed out"),
])
def test_a_failed_scrape_gives_only_up_0_and_the_cause(agent, endpoint, reply, cause):
    endpoint.reply = reply
    points, report, log = scrape(
        agent, f"url = {endpoint.url}\ntoken = t0ken\nmax_size = 2KiB\n"
               f"timeout = {'300ms' if reply is HANG else '30s'}", status=1)
    assert (points, report["up"]) == ([], 0)
    assert cause in log and "t0ken" not in log


def test_one_unreadable_file_costs_no_other(agent, tmp_path):
    settings = f"file = {tmp_path}/*.prom"
    assert scrape(agent, settings)[1]["up"] == 1
    (tmp_path / "a.prom").write_text("a 1\n")
    (tmp_path / "c.prom").write_text("c 3\nbad\x1b\n")
    (tmp_path / "d.prom.tmp").write_text("d 4\n")
    os.mkfifo(tmp_path / "b.prom")
    points, report, log = scrape(agent, settings, status=1)
    assert ([point.measurement for point in points], report["up"]) == (["a", "c"], 0)
    assert "b.prom: it is not a regular file" in log
    assert "c.prom, line 2: invalid metric name: bad\\x1b" in log
    for missing in "absent/*.prom", "absent.prom":
        assert "No such file" in scrape(agent, f"file = {tmp_path}/{missing}", status=1)[2]


def test_status_names_a_bad_line_until_it_is_fixed(agent, make_endpoint):
    exporter, endpoint = make_endpoint(Reply(200, "good 1\nbad one\n")), make_endpoint()
    agent.configure(f"{SETTINGS}[endpoint main]\nurl = {endpoint.write_url}\n"
                    f"[prometheus app]\nurl = {exporter.url}\ninterval = 100ms")
    agent.start()
    wait_until(lambda: "line 2: invalid value: bad one"
               in agent.command("status", status=None).stdout)
    exporter.reply = Reply(200, "good 2\n")
    agent.wait_for_log("lines: recovered")
    wait_until(lambda: {1, 2} <= {point.fields["value"] for point in endpoint.points("good")})


@pytest.mark.parametrize("settings", ["", "file = a\nurl = http://127.0.0.1:1"])
def test_it_needs_one_source(agent, settings):
    agent.configure(f"[prometheus app]\n{settings}")
    assert "give one of url and file" in agent.command("check", status=2).stderr


TEXTFILE = r"""# TYPE job_seconds histogram
job_seconds_bucket{le="0.5"} 1
job_seconds_bucket{le="+Inf"} 3
job_seconds_sum 4.25
job_seconds_count 3
# TYPE rpc_seconds summary
rpc_seconds{quantile="0.5"} NaN
rpc_seconds{quantile="0.99"} 1.5e-07
rpc_seconds_sum 0
rpc_seconds_count 0
backup_info{path="C:\\data \"a\", b=c",owner="é"} 18446744073709551615
"""

OPENMETRICS = """# TYPE requests counter
requests_total{code="200"} 17.0 # {trace_id="a"} 1.0
requests_created{code="200"} 1520430000.123
# TYPE queue gaugehistogram
queue_bucket{le="+Inf"} 42.0
queue_gcount 42.0
queue_gsum 3289.3
# EOF
"""


@pytest.fixture
def node_exporter(tmp_path, cleanup):
    """The URL of a real node_exporter, whose textfile directory is `tmp_path`."""
    port = reserve_port()
    (tmp_path / "job.prom").write_text(TEXTFILE)
    process = spawn(["prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}",
                     "--collector.disable-defaults", f"--collector.textfile.directory={tmp_path}",
                     *(f"--collector.{name}" for name in (
                         "cpu", "diskstats", "meminfo", "netdev", "os", "textfile", "uname"))],
                    tmp_path / "exporter.log")
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    wait_for_port(port)
    return f"http://127.0.0.1:{port}/metrics"


def series_of(prometheus, job):
    """{labels: value} of a job's finite series, without the labels of the node and the target."""
    return {frozenset((name, value) for name, value in series["metric"].items()
                      if name not in TARGET): float(series["value"][1])
            for series in prometheus.query(f'{{job="{job}"}}')
            if math.isfinite(float(series["value"][1]))
            and not series["metric"]["__name__"].startswith("scrape_")}


def test_prometheus_gets_the_same_series_from_us_as_by_scraping(agent, make_endpoint,
                                                                make_prometheus, node_exporter):
    """Both scrape one recorded reply of node_exporter, since its values change all the time."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    replies = {
        "/node": Reply(200, opener.open(node_exporter).read(), {"Content-Type": "text/plain"}),
        "/open": Reply(200, OPENMETRICS, {"Content-Type": "application/openmetrics-text"})}
    exporter = make_endpoint(lambda request: replies[request.path])
    prometheus = make_prometheus(config={"scrape_configs": [
        {"job_name": f"direct-{path[1:]}", "scrape_interval": "1s", "metrics_path": path,
         "static_configs": [{"targets": [f"127.0.0.1:{exporter.port}"]}]} for path in replies]})
    agent.configure(f"{SETTINGS}[endpoint main]\nurl = {prometheus.write_url}\n" + "".join(
        f"[prometheus {path[1:]}]\nurl = {exporter.url}{path}\n" for path in replies))
    agent.start()
    for job, least in ("node", 100), ("open", 6):
        wait_until(lambda: len(series_of(prometheus, f"direct-{job}")) >= least, interval=0.3)
        wait_until(lambda: prometheus.query(f'scrape_bad_lines{{job="{job}"}} == 0'))
        assert series_of(prometheus, job) == series_of(prometheus, f"direct-{job}")


def test_the_shipped_example_reads_node_exporter_and_its_text_files(agent, node_exporter,
                                                                    tmp_path):
    example = (SOURCE / "etc/examples/prometheus.conf").read_text()
    agent.configure(example.replace("http://127.0.0.1:9100/metrics", node_exporter)
                    .replace("/var/lib/prometheus/node-exporter", str(tmp_path)))
    scraped, read = ({(point.measurement, frozenset({**point.tags, "job": ""}.items())):
                      point.fields["value"] for point in agent.points("sample", name)
                      if not point.measurement.startswith("scrape_")}
                     for name in ("node", "textfiles"))
    assert "node_cpu_seconds_total" in dict(scraped.keys())
    assert len(read) == 9 and read.items() < scraped.items()


def test_a_scrape_that_is_larger_than_the_publishers_backlog_is_all_stored(agent, make_endpoint):
    """Its labels are random, so that it takes more than 16 MiB even when it is compressed."""
    count, rng = 400_000, random.Random(1)
    exporter = make_endpoint(Reply(200, "".join(
        f'big{{id="{rng.randbytes(52).hex()}"}} 1\n' for _ in range(count))))
    stopped = make_endpoint()
    stopped.stop()
    agent.configure(f"{SETTINGS}[endpoint main]\nurl = {stopped.write_url}\n"
                    f"[prometheus app]\nurl = {exporter.url}\ninterval = 1d")
    agent.start()
    wait_until(lambda: agent.status()["endpoints"][0]["backlog"]["points"] == count + 5,
               interval=0.3)
    assert [child["unspooled"] for child in agent.status()["children"] if child["unspooled"]] == []
    assert "being lost" not in agent.log
