"""Fixtures. A `make_` one is a factory; all that it made is stopped when the test ends."""
import contextlib

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402
from harness.guest import Guest  # noqa: E402
from harness.ontap_sim.rig import Rig  # noqa: E402
from harness.prometheus import Cortex, Prometheus, VictoriaCluster, Vmagent  # noqa: E402
from harness.ssh_mock import Ssh  # noqa: E402


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that need a guest are slow, and share one worker, which runs one guest at a time."""
    for item in items:
        if "guest" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.xdist_group("guest"))


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    """guest.run(script) runs a script on a real storage kernel, under qemu."""
    return Guest(tmp_path_factory)


@pytest.fixture
def cleanup():
    """An ExitStack that unwinds after the test."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def make_agent(tmp_path_factory, cleanup):
    """make_agent(config) gives an Agent that is not yet started."""
    def make(config=""):
        agent = harness.Agent(tmp_path_factory.mktemp("agent"), config)
        cleanup.callback(agent.close)
        return agent
    return make


@pytest.fixture
def agent(make_agent):
    return make_agent()


@pytest.fixture
def make_endpoint(cleanup):
    """make_endpoint(reply=204, tls=None, client_certificate=False) gives a running MockEndpoint."""
    def make(*arguments, **options):
        endpoint = harness.MockEndpoint(*arguments, **options)
        cleanup.callback(endpoint.close)
        return endpoint.start()
    return make


@pytest.fixture
def endpoint(make_endpoint):
    return make_endpoint()


def _server_factory(kind, tmp_path_factory, stack):
    def make(**options):
        server = kind(tmp_path_factory.mktemp(kind.__name__.lower()), **options)
        stack.callback(server.kill)
        return server.start()
    return make


@pytest.fixture
def make_influxd(tmp_path_factory, cleanup):
    """make_influxd(auth=None, tls=None, env=None) gives a running server of the test's own."""
    return _server_factory(harness.Influxd, tmp_path_factory, cleanup)


@pytest.fixture
def make_victoria(tmp_path_factory, cleanup):
    """make_victoria(auth=None, tls=None, flags=()) gives a running VictoriaMetrics."""
    return _server_factory(harness.VictoriaMetrics, tmp_path_factory, cleanup)


@pytest.fixture
def make_prometheus(tmp_path_factory, cleanup):
    """make_prometheus(config=None) gives a running Prometheus that takes remote write."""
    return _server_factory(Prometheus, tmp_path_factory, cleanup)


@pytest.fixture
def make_cortex(tmp_path_factory, cleanup):
    """make_cortex(flags=()) gives a running Cortex, or skips the test."""
    return _server_factory(Cortex, tmp_path_factory, cleanup)


@pytest.fixture
def make_victoria_cluster(tmp_path_factory, cleanup):
    """make_victoria_cluster() gives a running cluster of VictoriaMetrics, or skips the test."""
    return _server_factory(VictoriaCluster, tmp_path_factory, cleanup)


@pytest.fixture(params=["prometheus", "cortex"])
def store(request):
    """An empty store of each kind: one takes all of a request or none, and one takes a part."""
    return request.getfixturevalue(f"make_{request.param}")()


@pytest.fixture
def make_vmagent(tmp_path_factory, cleanup):
    """make_vmagent(target=URL) gives a running vmagent."""
    return _server_factory(Vmagent, tmp_path_factory, cleanup)


@pytest.fixture(scope="session")
def influxd(tmp_path_factory):
    """A server that tests share, and so must not stop."""
    with contextlib.ExitStack() as stack:
        yield _server_factory(harness.Influxd, tmp_path_factory, stack)()


@pytest.fixture
def database(influxd):
    """An empty Database on the shared server."""
    return influxd.database()


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return harness.Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def root(tmp_path):
    return harness.Root(tmp_path / "root")


@pytest.fixture
def filer(make_endpoint, agent, certificates):
    """A simulated ONTAP, and the agent that polls it."""
    return Rig(make_endpoint, agent, certificates)


@pytest.fixture
def ssh(tmp_path):
    """A stand-in for ssh."""
    return Ssh(tmp_path / "ssh")
