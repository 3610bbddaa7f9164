"""What each child holds: capabilities, descriptors, secrets, and the programs that it starts."""
import os
import random
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import BINARY, is_running, reserve_port, wait_until
from harness.spools import endpoints, write

CAP_NET_BIND_SERVICE, CAP_DAC_OVERRIDE, CAP_PERFMON, CAP_BPF = 1 << 10, 1 << 1, 1 << 38, 1 << 39
NOBODY = 65534

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def capabilities(pid):
    """All that the process uses, may use or would pass on."""
    sets = re.findall(r"Cap(?:Eff|Prm|Inh|Amb):\s+(\w+)", Path(f"/proc/{pid}/status").read_text())
    return int(sets[0], 16) | int(sets[1], 16) | int(sets[2], 16) | int(sets[3], 16)


def children(agent):
    """{name: pid}, once each has started its event loop, and so has dropped what it drops."""
    def descriptors(pid):
        try:
            return [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
        except FileNotFoundError:
            return []

    def started():
        pids = {child["name"]: child["pid"] for child in agent.status()["children"]}
        ready = all("anon_inode:[eventpoll]" in descriptors(pid) for pid in pids.values())
        return ready and pids
    return wait_until(started, "all children to start")


def mappings(pid):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, modes = line.split()[:2]
        yield *(int(address, 16) for address in span.split("-")), modes


def writable_memory(pid):
    pieces = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, modes in mappings(pid):
            if modes.startswith("rw"):
                try:
                    pieces.append(os.pread(memory.fileno(), end - start, start))
                except OSError:
                    pass  # it was unmapped meanwhile
    return b"".join(pieces)


def inheritable_memory(pid):
    """The writable memory that a fork would copy. The flag "dc" marks what it would not."""
    found = re.findall(r"^(\w+)-(\w+) rw.*?^VmFlags:([^\n]*)",
                       Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE | re.DOTALL)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return b"".join(os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
                        for start, end, flags in found if "dc" not in flags.split())


def new_secret():
    return f"{random.getrandbits(96):024x}"


@needs_root
def test_no_child_holds_the_secret_of_another(agent, endpoint):
    if b"__asan_init" in BINARY.read_bytes():
        pytest.skip("AddressSanitizer maps terabytes, which cannot be scanned")
    owners = {"password": "sender a", "header": "sender a", "userinfo": "sender b",
              "parameter": "sender b", "file": "sender c", "variable": "sender d",
              "relay": "listen relay", "json": "json api", "storpool": "storpool cluster",
              "replaced": None}
    secrets = {name: new_secret() for name in owners}
    (agent.directory / "token").write_text(secrets["file"] + "\n")
    agent.storpool_conf.write_text(f"SP_API_HTTP_HOST=127.0.0.1\nSP_API_HTTP_PORT={endpoint.port}\n"
                                   f"SP_AUTH_TOKEN={secrets['storpool']}\n")
    url = endpoint.write_url
    settings = f"""
        [agent]
        collectors = cpustat
        hang_timeout = TIMEOUT
        [endpoint a]
        url = {url}
        username = u
        password = PASSWORD
        headers = X-Key={secrets['header']}
        [endpoint b]
        url = {url.replace('//', f"//u:{secrets['userinfo']}@")}&p={secrets['parameter']}
        [endpoint c]
        url = {url}
        token_file = {agent.directory}/token
        [endpoint d]
        url = {url}
        token_env = D_TOKEN
        [listen relay]
        address = 127.0.0.1:{reserve_port()}
        token_env = RELAY_TOKEN
        [json api]
        url = {endpoint.url}/json
        token = {secrets['json']}
        [storpool cluster]
        measurements = disk
        [exec program]
        command = true
        """

    def assert_each_has_only_its_own(password):
        for child, pid in children(agent).items():
            memory = writable_memory(pid)
            # Either half is enough, since an allocator overwrites the start of a freed block.
            found = {name for name, secret in secrets.items()
                     if secret[:12].encode() in memory or secret[12:].encode() in memory}
            own = {name for name, owner in owners.items() if owner == child} - {"password"}
            assert found == own | ({password} if child == "sender a" else set()), child

    agent.configure(settings.replace("PASSWORD", secrets["replaced"]).replace("TIMEOUT", "50s"))
    agent.start(env={"D_TOKEN": secrets["variable"], "RELAY_TOKEN": secrets["relay"]})
    assert_each_has_only_its_own("replaced")
    assert secrets["variable"].encode() not in Path(f"/proc/{agent.pid}/environ").read_bytes()

    agent.configure(settings.replace("PASSWORD", secrets["password"]).replace("TIMEOUT", "never"))
    agent.command("reload", status=2)
    agent.configure(settings.replace("PASSWORD", secrets["password"]).replace("TIMEOUT", "60s"))
    agent.command("reload")
    assert_each_has_only_its_own("password")

    # A child that is restarted gets what is in force, not what the files say by now.
    agent.configure(settings.replace("PASSWORD", secrets["replaced"]).replace("TIMEOUT", "never"))
    (agent.directory / "token").unlink()
    agent.storpool_conf.unlink()
    agent.command("reload", status=2)
    killed = set(children(agent).values())
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(child["pid"] not in {None, *killed}
                           for child in agent.status()["children"]), "new children")
    assert_each_has_only_its_own("password")
    inherited = inheritable_memory(agent.pid)
    assert [name for name, secret in secrets.items()
            if secret[:12].encode() in inherited or secret[12:].encode() in inherited] == []


def test_no_child_holds_a_descriptor_of_the_supervisor(agent, endpoint, tmp_path):
    def sockets_and_files(pid):
        found = set()
        for path in Path(f"/proc/{pid}/fd").iterdir():
            try:
                found.add(os.readlink(path))
            except FileNotFoundError:
                pass
        return {name for name in found if re.search("^socket:|signalfd|inherited", name)}

    agent.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n")
    with open(tmp_path / "inherited", "w") as inherited:
        agent.start(pass_fds=[inherited.fileno()])
    pids = children(agent)
    held = sockets_and_files(agent.pid)
    assert len(held) >= 3
    assert {name: sockets_and_files(pid) & held for name, pid in pids.items()} == {
        name: set() for name in pids}


def all_kinds(endpoint):
    return f"""
        [agent]
        collectors = cpustat
        [endpoint main]
        url = {endpoint.write_url}
        [listen relay]
        address = 127.0.0.1:{reserve_port()}
        [exec program]
        command = awk '/^CapEff/ {{ print "program,caps=" $2 " v=1" }}' /proc/self/status
        interval = 100ms
        """


def capabilities_of_the_program(endpoint):
    return int(wait_until(lambda: endpoint.points("program"))[0].tags["caps"], 16)


@needs_root
def test_children_of_root_keep_only_what_they_declare(agent, endpoint):
    agent.configure(all_kinds(endpoint) + f"""
        [collector diskiostat]
        enabled = yes
        initdisk = sh -c 'grep CapPrm /proc/self/status >{agent.directory}/initdisk'
        """)
    agent.start()
    held = {name: capabilities(pid) for name, pid in children(agent).items()}
    assert held["sender main"] == held["collector cpustat"] == held["collector statspool"] == 0
    assert held["listen relay"] == CAP_NET_BIND_SERVICE
    assert held["janitor"] & (CAP_BPF | CAP_NET_BIND_SERVICE) == 0
    assert capabilities_of_the_program(endpoint) == capabilities(agent.pid) != 0
    output = agent.directory / "initdisk"
    words = wait_until(lambda: output.exists() and output.read_text().split())
    assert int(words[1], 16) == held["collector diskiostat"], "root regained them by exec"


@pytest.fixture
def nobodys_spool(agent):
    """It is outside pytest's own directory, which another user cannot enter."""
    with tempfile.TemporaryDirectory() as spool:
        os.chown(spool, NOBODY, NOBODY)
        yield spool
        agent.close()


@needs_root
def test_what_a_unit_grants_reaches_only_those_that_need_it(agent, endpoint, nobodys_spool):
    granted = "+bpf,+perfmon,+dac_override"
    agent.configure(all_kinds(endpoint) + f"[spool]\n        dir = {nobodys_spool}\n")
    agent.start(wrapper=["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                         f"--inh-caps={granted}", f"--ambient-caps={granted}",
                         "--pdeathsig", "KILL"])
    assert capabilities_of_the_program(endpoint) == CAP_BPF | CAP_PERFMON | CAP_DAC_OVERRIDE
    held = {name: capabilities(pid) for name, pid in children(agent).items()}
    assert held["listen relay"] == held["sender main"] == held["collector cpustat"] == 0
    assert held["janitor"] == CAP_DAC_OVERRIDE


@needs_root
@pytest.mark.parametrize("user", [0, NOBODY])
def test_a_confined_program_gets_no_capability(agent, endpoint, nobodys_spool, user):
    granted = "+bpf,+perfmon,+dac_override"
    os.chown(nobodys_spool, user, user)
    agent.configure(all_kinds(endpoint) + f"[spool]\n        dir = {nobodys_spool}\n")
    agent.start(wrapper=["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups",
                         f"--inh-caps={granted}", f"--ambient-caps={granted}",
                         "--pdeathsig", "KILL"], env={"STATSPOOL_CONFINE_PROGRAMS": "yes"})
    assert capabilities_of_the_program(endpoint) == 0
    assert capabilities(children(agent)["exec program"]) == 0


@needs_root
def test_root_still_uses_a_key_and_a_spool_of_another_user(agent, make_endpoint, certificates,
                                                           nobodys_spool):
    endpoint = make_endpoint(tls=certificates, client_certificate=True)
    key = shutil.copy(certificates.client_key, agent.directory)
    os.chmod(key, 0o600)
    os.chown(key, NOBODY, NOBODY)
    agent.configure(f"""
        [agent]
        collectors = cpustat
        [endpoint main]
        url = {endpoint.write_url}
        ca_file = {certificates.ca}
        cert_file = {certificates.client_cert}
        key_file = {key}
        [spool]
        dir = {nobodys_spool}
        """)
    agent.start()
    wait_until(lambda: endpoint.points("cpustat"), "points")
    assert f"because {key} cannot be read" in agent.log
    assert capabilities(agent.child("sender main")) & CAP_BPF == 0


def test_a_program_does_not_inherit_a_variable_that_holds_a_secret(agent, endpoint):
    env = {"DB_TOKEN": "s3cret", "OTHER": "kept"}
    agent.configure(endpoints("token_env = DB_TOKEN", main=endpoint.write_url) + """
        [exec program]
        command = sh -c 'echo "program,token=${DB_TOKEN-unset},other=$OTHER v=1"'
        interval = 100ms
        """)
    [sampled] = agent.points("sample", "program", env=env)
    agent.start(env=env)
    sent = wait_until(lambda: endpoint.points("program"))[0]
    assert sampled.tags == sent.tags == {"token": "unset", "other": "kept"}
    assert endpoint.requests[-1].headers["Authorization"].endswith(" s3cret")


def test_a_program_does_not_inherit_what_the_unit_sets_for_the_agent(agent, endpoint):
    agent.configure(endpoints(main=endpoint.write_url) + """
        [exec program]
        command = sh -c 'echo "program,tls=${GNUTLS_NO_IMPLICIT_INIT-unset} v=1"'
        interval = 100ms
        """)
    agent.start(env={"GNUTLS_NO_IMPLICIT_INIT": "1"})
    assert wait_until(lambda: endpoint.points("program"))[0].tags == {"tls": "unset"}


@pytest.mark.parametrize("setting, expected", [
    ("", "s3cret"), ("token_env = SP_AUTH_TOKEN", "unset")], ids=["unnamed", "named"])
def test_a_program_inherits_storpools_token_unless_a_setting_names_it(agent, endpoint, setting,
                                                                      expected):
    settings = endpoints(setting, main=endpoint.write_url) + """
        [exec program]
        command = sh -c 'echo "NAME,token=${SP_AUTH_TOKEN-unset} v=1"'
        interval = 100ms
        """
    agent.configure(settings.replace("NAME", "first"))
    agent.start(env={"SP_AUTH_TOKEN": "s3cret"})
    assert wait_until(lambda: endpoint.points("first"))[0].tags == {"token": expected}
    agent.configure(settings.replace("NAME", "second"))
    agent.command("reload")
    assert wait_until(lambda: endpoint.points("second"))[0].tags == {"token": expected}
    assert b"s3cret" not in Path(f"/proc/{agent.pid}/environ").read_bytes()


@needs_root
@pytest.mark.parametrize("byte", [b"\x7f", b"\x80", b"\xff"])
def test_the_supervisor_survives_whatever_is_in_shared_memory(agent, endpoint, byte):
    agent.configure(endpoints(main=endpoint.write_url).replace(
        "[agent]", "[agent]\nhang_timeout = 3s"))
    agent.start()
    before = children(agent)
    for pid in before.values():
        os.kill(pid, signal.SIGSTOP)
    with open(f"/proc/{before['janitor']}/mem", "r+b", buffering=0) as memory:
        shared = [span for *span, modes in mappings(before["janitor"]) if modes == "rw-s"]
        assert shared
        for start, end in shared:
            os.pwrite(memory.fileno(), byte * (end - start), start)
    assert {child["name"] for child in agent.status()["children"]} == set(before)
    wait_until(lambda: not any(map(is_running, before.values())), "the hung children to be killed")
    agent.command("reload")
    write(agent, ["m v=1 1"])
    wait_until(lambda: "m v=1 1" in endpoint.lines, "the new sender to deliver")


@pytest.fixture
def programs(agent, endpoint):
    """Starts a collector whose program has a child and a daemon. Returns the three pids."""
    script = agent.directory / "script"
    script.write_text("""
        sleep 600 & child=$!
        daemon=$(setsid sh -c 'sleep 600 >/dev/null 2>&1 & echo $!')
        echo "pids program=$$,child=$child,daemon=$daemon"
        wait
        """)
    agent.configure(endpoints(main=endpoint.write_url)
                    + f"[exec kept]\ncommand = sh {script}\nkeep_running = yes\n")
    agent.start()
    fields = wait_until(lambda: endpoint.points("pids"))[0].fields
    pids = {name: int(pid) for name, pid in fields.items()}
    assert all(map(is_running, pids.values()))
    handles = [os.pidfd_open(pid) for pid in pids.values()]
    yield pids
    for handle in handles:
        try:
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        except ProcessLookupError:
            pass
        os.close(handle)


def test_no_program_outlives_a_collector_that_is_killed(agent, programs):
    os.kill(agent.child("exec kept"), signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, programs.values())), "the programs to end")


def test_no_program_outlives_an_agent_that_stops(agent, programs):
    agent.stop()
    assert not any(map(is_running, programs.values()))


def test_a_programs_group_is_killed_with_the_supervisor(agent, programs):
    agent.kill()
    wait_until(lambda: not is_running(programs["program"]) and not is_running(programs["child"]),
               "the programs to end")


def test_orphans_are_reaped_and_a_daemon_lasts_as_long_as_its_collector(agent, programs):
    os.kill(programs["program"], signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{programs['child']}").exists(), "the orphan to be reaped")
    assert is_running(programs["daemon"])
