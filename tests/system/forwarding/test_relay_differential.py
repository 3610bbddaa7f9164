"""Generated lines, valid and not, go to InfluxDB directly and through the relay."""
import http.client
import json
import random
import re
import time

import pytest

from harness import wait_until
from harness.relay import Relay, post

CREATE = "CREATE DATABASE {} WITH DURATION INF SHARD DURATION 5200w"
NAMES = ["a", "b", "host", "Z", "é", "a\\ b", "a\\,b", "a\\=b", "a\\b", "a\\\\b", "a'b", "a\"b",
         "#", "a\tb", "1", "-", "time", "_field", "a.b/c"]
VALUES = ["0", "1", "-1", "1.5", "-0.0", ".5", "5.", "1e3", "1E-3", "1.5e+10", "007", "1e308",
          "1i", "-1i", "9223372036854775807i", "-9223372036854775808i", "0.1234567890123456789012",
          "t", "T", "true", "True", "TRUE", "f", "F", "false", "False", "FALSE",
          '""', '"x"', '"a b,c=d"', '"a\\"b"', '"a\\\\"', '"a\\b"', '"é"', '"a\nb"']
BAD_VALUES = ["", "+1", "-1u", "1.5i", "1e3i", "9223372036854775808i", "1e999", "NaN", "Inf",
              "-Inf", "tRUE", "yes", "1.2.3", "-", ".", "e5", "1e", "0x10", "1_000", "i", "'x'",
              '"x', "--1"]
BAD_TIMESTAMPS = ["x", "1.5", "1e9", "+1", "-", "1 2", "9223372036854775807", "9" * 20]
NOISE = ' ,="\\#-.ie1\t'
UNITS = {"n": 1, "u": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}


def generate(rng, number, unit):
    """Each line has a measurement of its own, so that no two conflict in their fields' types."""
    tags = "".join(f",{rng.choice(NAMES)}={rng.choice(NAMES)}" for _ in range(rng.randrange(4)))
    fields = ",".join(f"{name}={rng.choice(BAD_VALUES if rng.random() < 0.06 else VALUES)}"
                      for name in rng.sample(NAMES, rng.randint(1, 3)))
    timestamp = rng.choices([str(rng.randrange(-10**17, 10**18) // unit), "",
                             rng.choice(BAD_TIMESTAMPS)], [85, 10, 5])[0]
    spaces = rng.choices(["", " ", "  "], [90, 5, 5], k=4)
    head = f"{spaces[0]}{rng.choice(NAMES)}x{number}x"
    tail = f"{tags} {spaces[1]}{fields}"
    if timestamp:
        tail += f" {spaces[2]}{timestamp}{spaces[3]}"
    while rng.random() < 0.25:
        at = rng.randrange(len(tail) + 1)
        tail = tail[:at] + rng.choice(["", rng.choice(NOISE)]) + tail[at + rng.randrange(2):]
    return head + tail


def differs_on_purpose(line):
    """The cases that docs/forwarding.md lists."""
    return any(re.search(pattern, line, re.DOTALL) for pattern in (
        r'^ *#.*"',  # a quote in a comment
        r'="(\\.|[^"\\])*"[^ ,]',  # text after a string
        r"\\\\=",  # a field's name that ends in a backslash
        r'\t *$| \t|"\t',  # a tab as a space
    ))


def may_swallow_the_next(line):
    """In InfluxDB, by a stray quote or a last backslash."""
    return re.search(r'"|\\$', re.sub(r'(?<!\\)="(\\.|[^"\\])*"', "", line))


def requests(seed, count):
    """Yields (precision, body)."""
    rng, lines, precision = random.Random(seed), [], "n"
    for number in range(count):
        line = generate(rng, number, UNITS[precision])
        if not differs_on_purpose(line):
            lines.append(line)
        if lines and (may_swallow_the_next(lines[-1]) or number == count - 1):
            yield precision, "\n".join(lines)
            lines, precision = [], rng.choice(list(UNITS))


def stored(server, name, began):
    """{measurement: rows}. Times of arrival differ between the two, and so become one word."""
    _, text = server.request("POST", "/query",
                             {"db": name, "epoch": "ns", "q": "SELECT * FROM /.*/ GROUP BY *"})
    result, = json.loads(text)["results"]
    assert "error" not in result and "partial" not in result
    points = {}
    for series in result["series"]:
        for timestamp, *values in series["values"]:
            points.setdefault(series["name"], []).append((
                "arrival" if began - UNITS["h"] <= timestamp <= time.time_ns() else timestamp,
                {key: value for key, value in series.get("tags", {}).items() if value},
                {key: value for key, value in zip(series["columns"][1:], values)
                 if value is not None}))
    return points


@pytest.mark.parametrize("seed, count", [
    (1, 2000), *(pytest.param(seed, 4000, marks=pytest.mark.slow) for seed in (2, 3, 4))])
def test_both_accept_the_same_lines_and_store_the_same_points(agent, make_influxd, seed, count):
    server = make_influxd()
    direct, relayed = (server.database(name, create=False) for name in ("direct", "relayed"))
    server.query(CREATE.format(direct.name))
    relay = Relay(agent, relayed)
    began = time.time_ns()
    to_server, to_relay = http.client.HTTPConnection("127.0.0.1", server.port), relay.connect()
    differences = []
    for precision, body in requests(seed, count):
        path = f"/write?db={direct.name}&precision={precision}"
        expected, actual = post(to_server, path, body), post(to_relay, path, body)
        if expected.status != actual.status:
            differences.append((body, expected.text, actual.text))
    assert differences == []
    # Each request with a new field costs InfluxDB dearly, so the relay's lines have waited.
    server.query(CREATE.format(relayed.name))
    wait_until(lambda: agent.command("flush", status=None).returncode == 0)
    expected = stored(server, direct.name, began)
    assert count / 4 < len(expected) < count * 3 / 4
    assert stored(server, relayed.name, began) == expected
