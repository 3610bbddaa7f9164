"""Lines that InfluxDB 1 takes, and 2 or 3 refuse.

Neither server can be installed here, so this follows their source: models/points.go in 2.7, and
influxdb_line_protocol/src/lib.rs and write_buffer/validator.rs in 3.10.
"""
import re

from .points import parse_point


def assert_every_influxdb_takes(line):
    """For a line of floats, in which bytes that are not UTF-8 are surrogates."""
    point = parse_point(line)
    assert not re.search("[\ud800-\udfff]", line), "3 refuses a body that is not UTF-8"
    assert not set(point.tags) & {"time", "_field", "_measurement"}, "2 reserves these"
    assert not set(point.tags) & set(point.fields), "in 3 a column is a tag or a field"
    for field in re.split(r"(?<!\\),", re.split(r"(?<!\\) ", line)[1]):
        assert re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", field.rpartition("=")[2])
