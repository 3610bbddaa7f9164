"""What the tests of downsampling share: data, the right answer for it, and a spy on /query."""
import json
import math
import re
import threading
import time
from collections import defaultdict
from urllib.parse import parse_qsl

import pytest

from harness import Reply, parse_points

SECOND = 10**9
MINUTE = 60 * SECOND


def minutes_ago(count):
    """The start of a minute, in nanoseconds."""
    return (int(time.time()) // 60 - count) * MINUTE


def lines_for(start, minutes=1, key="io,volume=a", seconds=range(0, 60, 15)):
    """Points whose values differ from second to second and from minute to minute."""
    timestamps = [start + minute * MINUTE + second * SECOND
                  for minute in range(minutes) for second in seconds]
    return "".join(f"{key} reads={timestamp // SECOND % 977 / 8},depth={timestamp // SECOND % 13}i "
                   f"{timestamp}\n" for timestamp in timestamps)


def by_series(points):
    """{(measurement, tags, time): fields}"""
    return {(point.measurement, tuple(sorted(point.tags.items())), point.time): point.fields
            for point in points}


def rolled_up(points):
    """The m1 that these points, or this line protocol, should give."""
    points = parse_points(points) if isinstance(points, str) else points
    values = defaultdict(lambda: defaultdict(list))
    for (measurement, tags, timestamp), fields in by_series(points).items():
        for name, value in fields.items():
            if not isinstance(value, str):
                values[measurement, tags, timestamp - timestamp % MINUTE][name].append(value)
    return {key: {f"{function}_{name}": result for name, seen in fields.items()
                  for function, result in (("mean", math.fsum(seen) / len(seen)),
                                           ("max", max(seen)))}
            for key, fields in values.items()}


def stored(database, policy="m1"):
    """A policy's points, in the form of `by_series`."""
    status, text = database.server.request("POST", "/query", {
        "q": f"SELECT * FROM {policy}./.*/ GROUP BY *", "db": database.name, "epoch": "ns"})
    result = json.loads(text)["results"][0]
    assert status == 200 and "error" not in result, text
    return {(series["name"], tuple(sorted(tag for tag in series.get("tags", {}).items() if tag[1])),
             row[0]): {name: value for name, value in zip(series["columns"][1:], row[1:])
                       if value is not None}
            for series in result.get("series", []) for row in series["values"]}


def assert_same(found, wanted):
    assert wanted and found.keys() == wanted.keys()
    for key, fields in wanted.items():
        assert found[key] == pytest.approx(fields, rel=1e-9), key


class Spy:
    """A MockEndpoint's reply function that hands queries to a real server and notes them.

    `meddle(db, query)` may wait, or return a reply to give in place of the server's.
    """

    def __init__(self, server):
        self.server = server
        self.meddle = lambda db, query: None
        self.queries = []
        self.most_at_once = 0
        self._running = 0
        self._lock = threading.Lock()

    def __call__(self, request):
        form = dict(parse_qsl(request.body.decode()))
        with self._lock:
            self.queries.append(form.get("q", ""))
            self._running += 1
            self.most_at_once = max(self.most_at_once, self._running)
        try:
            return (self.meddle(form.get("db"), form.get("q", ""))
                    or Reply(*self.server.request("POST", "/query", form)))
        finally:
            with self._lock:
                self._running -= 1

    def take_rollups(self):
        """The (from, until) of each SELECT INTO since the last call, in nanoseconds."""
        text, self.queries = "\n".join(self.queries), []
        return [(int(start) * SECOND, int(end) * SECOND)
                for start, end in re.findall(r" INTO .*? time >= (\d+)s AND time < (\d+)s", text)]
