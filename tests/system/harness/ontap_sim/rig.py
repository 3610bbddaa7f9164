"""A simulated ONTAP on HTTPS, with an agent set up to poll it."""
from harness import parse_points

from .simulator import PASSWORD, USER, Simulator

APIS = ["rest", "zapi", "keyperf"]

# Definitions that leave only the counters in the points of volumes and nodes.
WITHOUT_CAPACITY = "[object volume_capacity]\nenabled = no\n[object node_state]\nenabled = no\n"


class Rig:
    def __init__(self, make_endpoint, agent, certificates):
        self.ontap = Simulator()
        self.server = make_endpoint(self.ontap, tls=certificates)
        self.agent = agent
        self.definitions = agent.directory / "ontap.conf"
        self.definitions.write_text("")
        self.defaults = {"url": self.server.url, "username": USER, "password": PASSWORD,
                         "ca_file": certificates.ca, "interval": "50ms",
                         "definitions": self.definitions}
        self.log = ""

    @property
    def volumes(self):
        return self.ontap.tables["volume"].instances

    def configure(self, extra="", **settings):
        """A setting of None is left out."""
        lines = "".join(f"{key} = {value}\n" for key, value in {**self.defaults, **settings}.items()
                        if value is not None)
        self.agent.configure(f"[agent]\ncollectors =\n[ontap filer]\n{lines}{extra}")
        return self.agent

    def sample(self, count=1, status=0, **settings):
        result = self.configure(**settings).command("sample", "--count", count, "filer",
                                                    status=status)
        self.log = result.stderr
        return parse_points(result.stdout)

    def series(self, api, polls, name="volume", where=None, objects="", fields="", **settings):
        """Takes `polls` polls, and returns one instance's fields at each: {} where it had none."""
        self.definitions.write_text(f"[object {name}]\ntype.poll = raw\n"
                                    f"[{api} {name}]\nfields = poll {fields}\n" + WITHOUT_CAPACITY)
        where = {"volume": "vol1"} if where is None else where
        self.points = self.sample(polls - 1, api=api, objects=f"{name} {objects}", **settings)
        found = {point.fields["poll"]: point.fields for point in self.points
                 if "poll" in point.fields and where.items() <= point.tags.items()}
        return [found.get(number, {}) for number in range(1, polls + 1)]

    def at_poll(self, actions, name="volume"):
        """Calls actions[N] as poll N of a table begins."""
        def on_poll(table, number):
            if table == name and number in actions:
                actions[number]()
        self.ontap.on_poll = on_poll

    def requests(self, part):
        """Those with `part` in their path or body."""
        return [request for request in self.server.requests
                if part in request.path or part.encode() in request.body]


def column(series, name):
    return [fields.get(name) for fields in series]


def only(points, measurement, **tags):
    (point,) = [point for point in points
                if point.measurement == measurement and tags.items() <= point.tags.items()]
    return point
