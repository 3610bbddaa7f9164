"""The simulated system's state, its request handler, and the faults that a test can ask for."""
import time

from harness import Reply
from harness.credentials import basic

from . import rest, zapi
from .internals import make_internal_tables
from .protocols import make_protocol_tables
from .refusal import Refusal
from .workload import make_tables

USER, PASSWORD = "monitor", "s3cret;pass#word"


class Simulator:
    """Call it with a request. A test may change any attribute at any time."""

    def __init__(self):
        self.name = "cluster1"
        self.version = (9, 14, 1)
        self.is_7mode = False
        self.tables = {**make_tables(), **make_protocol_tables(), **make_internal_tables()}
        self.unknown_fields = set()  # of the REST API: those that this release lacks
        self.authorization = basic(f"{USER}:{PASSWORD}")
        self.refusals = {}  # by interface, table, path or call: a Refusal for each request to it
        self.page_limit = 10_000  # pages end here, as when return_timeout expires
        self.empty_pages = False  # an empty page stands before each page, and after the last
        self.capacity = 10_000  # a request for more instances is refused
        self.on_poll = lambda name, number: None  # a table's poll begins; it may raise a Refusal
        self.garble = lambda name, number, reply: reply  # sees each reply that has counters
        self._started = time.monotonic()

    def now(self):
        return time.monotonic() - self._started

    def table(self, api, name, statistics=None):
        """The key and the table that an interface knows by `name`. A path may have several."""
        for key, table in self.tables.items():
            known = table.names.get(api) if statistics in (None, table.statistics) else None
            if name == (table.names.get("7mode", known) if self.is_7mode else known):
                self.check(key)
                return key, table
        raise Refusal.missing(name)

    def check(self, what):
        if what in self.refusals:
            raise self.refusals[what]

    def check_size(self, count):
        if count > self.capacity:
            raise Refusal(400, "8585368", "13001", "The request exceeds the data capacity of the "
                                                   "performance subsystem")

    def begin_poll(self, key):
        self.tables[key].polls += 1
        self.on_poll(key, self.tables[key].polls)

    def page(self, items, cursor, most):
        """Returns a page and the next cursor, or None. An odd cursor stands for an empty page."""
        if self.empty_pages and cursor % 2 == 0:
            return [], cursor + 1 if cursor == 0 or cursor // 2 < len(items) else None
        start = cursor // 2
        end = min(start + min(most, self.page_limit), len(items))
        more = end < len(items) or (self.empty_pages and len(items) > 0)
        return items[start:end], 2 * end if more else None

    def workloads(self, classes):
        return [one for key in ("qos", "qos_volume") for one in self.tables[key].instances
                if one["class"] in classes.split("|")]

    def __call__(self, request):
        interface = zapi if request.path == zapi.SERVLET else rest
        if request.headers.get("Authorization") != self.authorization:
            return Reply(401, "<html><title>401 Unauthorized</title></html>")
        try:
            return interface.answer(self, request)
        except Refusal as refusal:
            return interface.refuse(refusal)
