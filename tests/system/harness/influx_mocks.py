"""Reply functions for a MockEndpoint that answer writes as InfluxDB 2.7 and 3.9 do.

Neither server can be installed here, so these follow their source: http/write_handler.go and
v1/coordinator/points_writer.go in 2.7, and in 3.9 influxdb3_server/src/http.rs and
influxdb3_write/src/write_buffer/validator.rs. A line whose measurement starts with "bad" stands for
one that the server cannot parse.
"""
import json

from .endpoint import Reply
from .points import parse_point

VERSION_3_BODY_LIMIT = 10 * 1024 * 1024  # applies before and after inflating
VERSION_3_COLUMNS = 500
VERSION_3_TABLES = 2000
TYPE_NAMES = {float: "float", int: "integer", bool: "boolean", str: "string"}


class _Schema:
    def __init__(self):
        self.types = {}

    def conflict(self, line):
        """The field, its type here and its type in the database; or None, and the line's types
        are then the database's."""
        point = parse_point(line)
        types = {(point.measurement, name): TYPE_NAMES[type(value)]
                 for name, value in point.fields.items()}
        for key, kind in types.items():
            if self.types.get(key, kind) != kind:
                return key, kind, self.types[key]
        self.types |= types
        return None


def _version_2_error(status, code, message):
    return Reply(status, json.dumps({"code": code, "message": message}))


class InfluxDB2(_Schema):
    """A line that does not parse fails the whole request. A type conflict is a partial write."""

    def __call__(self, request):
        if request.headers["Authorization"] != "Token secret":
            return _version_2_error(401, "unauthorized", "unauthorized access")
        assert (request.path, request.query) == ("/api/v2/write", {"org": "o", "bucket": "b"})
        if bad := [line for line in request.lines if line.startswith("bad")]:
            return _version_2_error(400, "invalid", "\n".join(
                f"unable to parse '{line}': invalid field format" for line in bad))
        conflicts = {line: found for line in request.lines if (found := self.conflict(line))}
        if not conflicts:
            return 204
        (measurement, field), ours, theirs = next(iter(conflicts.values()))
        reply = _version_2_error(
            422, "unprocessable entity",
            f'failure writing points to database: partial write: field type conflict: input field '
            f'"{field}" on measurement "{measurement}" is type {ours}, already exists as type '
            f'{theirs} dropped={len(conflicts)} for database: 0a for retention policy: autogen')
        reply.accept = [line for line in request.lines if line not in conflicts]
        return reply


class InfluxDB3(_Schema):
    """Its own path keeps the good lines and lists the others. On the two older paths, the first
    bad line fails the whole request. `listed` is the cap on that list which Cloud has."""

    def __init__(self, listed=None):
        super().__init__()
        self.listed = listed
        self.databases = set()
        self.tables = {}

    def objection(self, line):
        if line.startswith("bad"):
            return "No fields were provided"
        point = parse_point(line)
        if point.measurement not in self.tables and len(self.tables) >= VERSION_3_TABLES:
            return ("Update to schema would exceed number of tables limit: attempted to create "
                    f"table but already have {len(self.tables)} table(s) "
                    f"(limit: {VERSION_3_TABLES})")
        columns = self.tables.get(point.measurement, {"time"}) | {*point.tags, *point.fields}
        if len(columns) > VERSION_3_COLUMNS:
            return ("Update to schema would exceed number of columns per table limit of "
                    f"{VERSION_3_COLUMNS} columns")
        if found := self.conflict(line):
            (_, field), ours, theirs = found
            return (f"invalid column type for column '{field}', expected "
                    f"iox::column_type::field::{theirs}, got iox::column_type::field::{ours}")
        self.tables[point.measurement] = columns
        return None

    def __call__(self, request):
        if request.path == "/query":
            return 404
        own_path = request.path == "/api/v3/write_lp"
        if request.headers["Authorization"] != ("Bearer secret" if own_path else "Token secret"):
            return Reply(401, '{"error":"the request was not authenticated"}')
        assert request.query.get("precision") == ("nanosecond" if own_path else None)
        if max(len(request.raw), len(request.body)) > VERSION_3_BODY_LIMIT:
            return Reply(413, f"max request size ({VERSION_3_BODY_LIMIT} bytes) exceeded")
        encoding = request.headers.get("Content-Encoding", "identity")
        if encoding not in ("identity", "gzip"):
            return Reply(400, f"unacceptable content-encoding: {encoding}")
        self.databases.add(request.query.get("db", request.query.get("bucket")))
        if not request.lines:
            return Reply(400, "incoming write was empty")
        bad = [{"error_message": message, "line_number": number, "original_line": line[:20]}
               for number, line in enumerate(request.lines, 1)
               if (message := self.objection(line))]
        if not bad:
            return 204
        if request.path == "/api/v2/write":
            return _version_2_error(400, "invalid", "write buffer error: line protocol parse "
                                    f"failed: {bad[0]['error_message']}")
        if not own_path:
            return Reply(400, json.dumps({"error": "parsing failed for write_lp endpoint",
                                          "data": bad[0]}))
        dropped = {entry["line_number"] for entry in bad}
        at_limit = any(entry["error_message"].startswith("Update to schema") for entry in bad)
        return Reply(422 if at_limit else 400,
                     json.dumps({"error": "partial write of line protocol occurred",
                                 "data": bad[:self.listed]}),
                     accept=[line for number, line in enumerate(request.lines, 1)
                             if number not in dropped])
