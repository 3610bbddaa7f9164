"""A real Prometheus and a real vmagent, on loopback."""
import json

from .databases import _Server
from .processes import spawn, wait_until


class _HealthChecked(_Server):
    _environment = None

    def start(self):
        def ready():
            assert self.process.poll() is None, self.log_path.read_text()
            try:
                return self.request("GET", self._health)[0] == 200
            except OSError:
                return False
        self.process = spawn(self._argv, self.log_path, self._environment)
        wait_until(ready, f"{self._argv[0]} to answer")
        return self


class Prometheus(_HealthChecked):
    """It takes remote write at `write_url`. `config` is its prometheus.yml, as a dict."""

    _health = "/-/ready"

    def __init__(self, directory, config=None):
        super().__init__(directory, None, None)
        self.write_url = f"{self.url}/api/v1/write"
        (directory / "prometheus.yml").write_text(json.dumps(config or {}))
        self._argv = ["prometheus", f"--config.file={directory}/prometheus.yml",
                      f"--storage.tsdb.path={directory}/data",
                      f"--web.listen-address=127.0.0.1:{self.port}",
                      "--web.enable-remote-write-receiver"]

    def query(self, expression, **parameters):
        """The `result` of an instant query: dicts of `metric`, and `value` or `values`."""
        status, text = self.request("GET", "/api/v1/query", {"query": expression, **parameters})
        assert status == 200, text
        return json.loads(text)["data"]["result"]

    def samples(self, selector, window="2h"):
        """Every (time in seconds, value) of the series that match, series by series."""
        return [(time, float(value)) for series in self.query(f"{selector}[{window}]")
                for time, value in series["values"]]


class Vmagent(_HealthChecked):
    """It takes line protocol at `write_url`, and passes it on in order by remote write."""

    _health = "/health"
    _environment = {"GOMAXPROCS": "1"}  # it has a buffer for each CPU, flushed in any order

    def __init__(self, directory, target):
        super().__init__(directory, None, None)
        self.write_url = f"{self.url}/write"
        self._argv = ["vmagent", f"-httpListenAddr=127.0.0.1:{self.port}",
                      f"-remoteWrite.url={target}", f"-remoteWrite.tmpDataPath={directory}/queue",
                      "-remoteWrite.queues=1", "-remoteWrite.flushInterval=100ms"]
