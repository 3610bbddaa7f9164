"""Real InfluxDB and VictoriaMetrics servers, on loopback."""
import http.client
import itertools
import json
import ssl
from urllib.parse import urlencode

from .credentials import basic
from .processes import WAIT_LIMIT, reserve_port, spawn, wait_until


class _Server:
    """With `auth`, a (user, password), it demands them. With `tls`, a Certificates, it is HTTPS."""

    def __init__(self, directory, auth, tls):
        self.directory, self.auth, self.tls = directory, auth, tls
        self.port = reserve_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.log_path = directory / "server.log"
        self.process = None

    def request(self, method, path, parameters=None, body=None):
        """Returns the status and the text of the reply."""
        if self.tls:
            context = ssl.create_default_context(cafile=self.tls.ca)
            connection = http.client.HTTPSConnection("127.0.0.1", self.port,
                                                     timeout=WAIT_LIMIT, context=context)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=WAIT_LIMIT)
        headers = {}
        if self.auth:
            headers["Authorization"] = basic(":".join(self.auth))
        try:
            connection.request(method, f"{path}?{urlencode(parameters or {})}", body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode(errors="replace")
        finally:
            connection.close()

    def _answers(self):
        assert self.process.poll() is None, self.log_path.read_text()
        try:
            return self.request("GET", "/ping")[0] == 204
        except OSError:
            return False

    def start(self):
        """Starts it, or starts it again on the same port with the same data."""
        self.process = spawn(self._argv, self.log_path, self._environment)
        wait_until(self._answers, f"{self._argv[0]} to answer")
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(WAIT_LIMIT)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Influxd(_Server):
    """`env` holds further settings, such as {"INFLUXDB_HTTP_MAX_BODY_SIZE": "4096"}."""

    def __init__(self, directory, auth=None, tls=None, env=None):
        super().__init__(directory, auth, tls)
        self._environment = env
        self._numbers = itertools.count(1)
        self._argv = ["influxd", "run", "-config", directory / "influxdb.conf"]
        self._lacks_user = auth is not None
        self._argv[-1].write_text(f"""
            reporting-disabled = true
            reporting-enabled = false
            bind-address = "127.0.0.1:{reserve_port()}"
            [meta]
            dir = "{directory}/meta"
            [data]
            dir = "{directory}/data"
            wal-dir = "{directory}/wal"
            query-log-enabled = false
            [monitor]
            store-enabled = false
            [http]
            bind-address = "127.0.0.1:{self.port}"
            log-enabled = false
            auth-enabled = {json.dumps(auth is not None)}
            https-enabled = {json.dumps(tls is not None)}
            https-certificate = "{tls.server_cert if tls else ''}"
            https-private-key = "{tls.server_key if tls else ''}"
            """)

    def start(self):
        super().start()
        if self._lacks_user:
            user, password = self.auth
            password = password.replace("\\", "\\\\").replace("'", "\\'")
            self.query(f"""CREATE USER "{user}" WITH PASSWORD '{password}' WITH ALL PRIVILEGES""")
            self._lacks_user = False
        return self

    def query(self, statement, db=""):
        """The rows as dicts, with any GROUP BY tags among the columns. Times are nanoseconds."""
        status, text = self.request("POST", "/query", {"q": statement, "db": db, "epoch": "ns"})
        assert status == 200, text
        rows = []
        for result in json.loads(text)["results"]:
            assert "error" not in result, text
            for series in result.get("series", []):
                rows += [{**series.get("tags", {}), **dict(zip(series["columns"], values))}
                         for values in series.get("values", [])]
        return rows

    def database(self, name=None, create=True):
        """A new database with the policies s1 (48 hours, the default) and m1 (365 days)."""
        database = Database(self, name or f"test{next(self._numbers)}")
        if create:
            self.query(f'CREATE DATABASE "{database.name}" WITH DURATION 48h NAME s1')
            self.query(f'CREATE RETENTION POLICY m1 ON "{database.name}" DURATION 365d '
                       'REPLICATION 1')
        return database


class Database:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.write_url = f"{server.url}/write?{urlencode({'db': name})}"
        self.rollup_url = f"{self.write_url}&rp=m1"

    def query(self, statement):
        return self.server.query(statement, self.name)

    def write(self, lines, **parameters):
        status, text = self.server.request("POST", "/write", {"db": self.name, **parameters},
                                           lines.encode())
        assert status == 204, text


class VictoriaMetrics(_Server):
    def __init__(self, directory, auth=None, tls=None, flags=()):
        super().__init__(directory, auth, tls)
        self.write_url = f"{self.url}/write"
        self._environment = None
        self._argv = ["victoria-metrics", f"-httpListenAddr=127.0.0.1:{self.port}",
                      f"-storageDataPath={directory}/data", "-retentionPeriod=2d",
                      "-memory.allowedBytes=256MB", *flags]
        if auth:
            self._argv += [f"-httpAuth.username={auth[0]}", f"-httpAuth.password={auth[1]}"]
        if tls:
            self._argv += ["-tls", f"-tlsCertFile={tls.server_cert}",
                           f"-tlsKeyFile={tls.server_key}"]

    def export(self, match):
        """Dicts of `metric`, `values` and `timestamps` (ms) for series such as "cpustat_idle".

        A new series takes a moment to show, so poll.
        """
        self.request("GET", "/internal/force_flush")
        status, text = self.request("GET", "/api/v1/export", {"match[]": match})
        assert status == 200, text
        return [json.loads(line) for line in text.splitlines()]
