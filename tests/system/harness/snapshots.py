"""Replays snapshots of a synthetic root."""
from .roots import BOOT_TIME


class Snapshots:
    """Snapshots of the root, and the points that they give."""

    def __init__(self, agent, root):
        self.agent, self.root, self.paths = agent, root, []

    def take(self, uptime, boot_time=None):
        self.paths.append(self.root.snapshot(1000 + uptime, boot_time))

    def points(self, measurement):
        result = self.agent.points("replay", *self.paths)
        return [point for point in result if point.measurement == measurement]

    def by(self, measurement, tag):
        """{tag's value: fields} for the last point of each series."""
        return {point.tags[tag]: point.fields for point in self.points(measurement)}

    def series(self, measurement, tag, field):
        """[(seconds from the start, tag's value, field's value)]"""
        return [(point.time // 10**9 - BOOT_TIME - 1000, point.tags[tag], point.fields[field])
                for point in self.points(measurement)]

    def take_two(self):
        """Two snapshots with no change between them."""
        self.take(0)
        self.take(10)
        return self
