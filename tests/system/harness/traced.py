"""Exact counts from latencystat and processstat, which give only rates."""
import re

import pytest

REFERENCE_READS = 500
RATE = re.compile("^over_|(reads|writes|bytes)$")


class Window:
    """The last sample of each, in whose interval `reference` did REFERENCE_READS reads.

    That tells how long the interval was. `seconds` is how long it seemed from outside.
    """

    def __init__(self, points, reference, seconds):
        self._points, self._seconds = {}, {}
        for name in {point.measurement for point in points}:
            own = [point for point in points if point.measurement == name]
            self._points[name] = [point for point in own if point.time == own[-1].time]
            rate = max(point.fields["reads"] for point in self.points(name, device=reference))
            self._seconds[name] = REFERENCE_READS / rate
            assert self._seconds[name] == pytest.approx(seconds, abs=3)

    def points(self, measurement, **tags):
        return [point for point in self._points[measurement] if tags.items() <= point.tags.items()]

    def fields(self, measurement, **tags):
        """Those of one point, with each rate turned into a count."""
        [point] = self.points(measurement, **tags)
        return {name: round(value * self._seconds[measurement]) if RATE.search(name) else value
                for name, value in point.fields.items()}
