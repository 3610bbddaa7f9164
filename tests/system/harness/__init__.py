"""What the system tests share. The fixtures that hand these out are in conftest.py."""
from .agent import BINARY, CLOCK_SHIM, DATA, SOURCE, Agent, assert_no_sanitizer_report, statspool
from .certificates import Certificates
from .databases import Database, Influxd, VictoriaMetrics
from .endpoint import DROP, HANG, MockEndpoint, Reply, Request
from .points import Point, parse_point, parse_points
from .processes import children_of, is_running, reserve_port, wait_until
from .roots import Root

__all__ = [
    "Agent", "BINARY", "CLOCK_SHIM", "Certificates", "DATA", "DROP", "Database", "HANG", "Influxd",
    "MockEndpoint",
    "Point", "Reply", "Request", "Root", "SOURCE", "VictoriaMetrics",
    "assert_no_sanitizer_report", "children_of", "is_running", "parse_point", "parse_points",
    "reserve_port", "statspool", "wait_until",
]
