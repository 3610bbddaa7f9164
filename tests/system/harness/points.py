"""A reader of line protocol that shares nothing with the agent's."""
import re
from collections import namedtuple

Point = namedtuple("Point", "measurement tags fields time")

_NAME = r"(?:\\.|[^\\,= ])+"
_VALUE = r'"(?:\\.|[^\\"])*"|[^", ]+'
_FIELD = rf"{_NAME}=(?:{_VALUE})"
_LINE = re.compile(
    rf"((?:\\.|[^\\, ])+)((?:,{_NAME}={_NAME})*) ({_FIELD}(?:,{_FIELD})*)(?: (-?\d+))?")


def _unescape(name):
    return re.sub(r"\\([,= ])", r"\1", name)


def _value(text):
    if text[0] == '"':
        return re.sub(r'\\(["\\])', r"\1", text[1:-1])
    if text[0] in "tTfF":
        return text[0] in "tT"
    return int(text[:-1]) if text[-1] in "iu" else float(text)


def parse_point(line):
    match = _LINE.fullmatch(line)
    assert match, f"not line protocol: {line!r}"
    measurement, tags, fields, time = match.groups()
    return Point(
        _unescape(measurement),
        {_unescape(k): _unescape(v) for k, v in re.findall(rf",({_NAME})=({_NAME})", tags)},
        {_unescape(k): _value(v) for k, v in re.findall(rf"({_NAME})=({_VALUE})", fields)},
        None if time is None else int(time))


def parse_points(lines):
    """Takes text, or a list of lines."""
    lines = lines.split("\n") if isinstance(lines, str) else lines
    return [parse_point(line) for line in lines if line]
