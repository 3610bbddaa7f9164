"""statspool.conf and storpool.conf, as `check` shows them and as the agent uses them."""
import os
import re
import subprocess

import pytest

from harness import BINARY, SOURCE, statspool
from harness.credentials import basic

HOST = os.uname().nodename
URL = "http://127.0.0.1:8086/write?db=metrics"  # only ever checked, never contacted
CLEAN = f"""\
[agent]
hostname = Node1
collectors = cpustat netstat
storpool_conf = /absent/storpool.conf
storpool_feed = no
[tags]
rack = R1
[spool]
max_size = 1GiB
[endpoint main]
url = {URL}
[collector netstat]
interval = 2s
"""


@pytest.fixture
def check(tmp_path):
    def run(text, status=0):
        (tmp_path / "statspool.conf").write_bytes(text.encode() if isinstance(text, str) else text)
        result = statspool("check", "-c", tmp_path / "statspool.conf", status=status)
        return result.stderr if status else result.stdout
    return run


def write_dropin(directory, name, text):
    directory.mkdir(exist_ok=True)
    (directory / name).write_text(text)


@pytest.mark.parametrize("text", [
    "\ufeff" + CLEAN,
    CLEAN.replace("\n", "\r\n"),
    CLEAN.rstrip(),
    CLEAN.replace("\n", " \t\n\n   ").replace(" = ", "\t=  ").replace("]", " ]"),
    CLEAN.replace("\n", "\n# a comment\n  ; another\n"),
    re.sub(r"\[agent|\[tags|\[spool|endpoint|collectors?|\w+stat|hostname|url|\bno\b|GiB|2s",
           lambda match: match[0].upper(), CLEAN),
    CLEAN.replace("cpustat netstat", "cpustat,netstat"),
], ids=["BOM", "CRLF", "no last newline", "blanks", "comments", "letter case", "commas"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(check, text):
    assert check(text) == check(CLEAN)


def test_what_check_prints_reads_back_the_same(check):
    printed = check(CLEAN)
    assert "hostname = Node1\n" in printed and "interval = 2s\n" in printed
    assert check(printed) == printed


@pytest.mark.parametrize("text, line, parts", [
    ("[agent]\n\nhostnme = a", 3, ["hostnme", "hostname"]),
    ("[agent]\nserver = 1\nSERVER = 2", 3, ["repeated", "line 2"]),
    ("[agent]\nflush_interval = 5", 2, ["flush_interval", "unit"]),
    ("[agent]\ncollectors = cpustat cpu", 2, ['"cpu"', "netstat"]),
    ("[agent]\n[spol]", 2, ["spol", "spool"]),
    ("[collector cpu]", 1, ["cpu", "netstat"]),
    ("[collector cpustat]\ninterval = 0", 2, ["10ms"]),
    ("\n[endpoint main]", 2, ["url"]),
    (f"[endpoint]\nurl = {URL}", 1, ["endpoint"]),
    (f"[endpoint ../up]\nurl = {URL}", 1, ["name"]),
    ("[endpoint a]\nurl = 127.0.0.1:8086", 2, ["http://"]),
    ("[endpoint a]\npassword_file = /absent", 2, ["/absent", "No such file"]),
    ("[tags]\na = 1\na = 2", 3, ["repeated"]),
    ("[tags]\na = 1 ; why", 2, ["comment"]),
    ("[agent]\nprefix = # none", 2, ["comment"]),
    ("[tags]\nk8s:zone = a", 2, ["colon"]),
    ("[tags]\n_field = a", 2, ["_field"]),
    ("[spool]\nmax_size = 8 gigs", 2, ["GiB"]),
])
def test_a_mistake_is_named_with_its_file_and_line(check, text, line, parts):
    message = check(text, status=2)
    for part in [f"statspool.conf:{line}:", *parts]:
        assert part in message


def test_an_empty_file_twin_unsets_its_secret(check, tmp_path):
    text = f"# was:url=none\n[endpoint a]\nurl = {URL}\ntoken = old"
    assert "token" in check(text)
    write_dropin(tmp_path / "statspool.conf.d", "a.conf", "[endpoint a]\ntoken_file =")
    assert "token =" not in check(text)


def test_an_include_that_exclude_hides_is_pointed_out(agent):
    agent.configure("[collector diskiostat]\ninclude = sd* loop7")
    [warning] = [line for line in agent.command("check").stderr.splitlines() if "exclude" in line]
    assert "loop7" in warning


def test_other_encodings_are_named(check):
    assert "UTF-16" in check(CLEAN.encode("utf-16"), status=2)
    assert "CR" in check(CLEAN.replace("\n", "\r"), status=2)


def test_a_named_file_must_exist(tmp_path):
    assert "absent.conf" in statspool("check", "-c", tmp_path / "absent.conf", status=2).stderr


def test_long_section_names_are_kept_or_refused(check):
    names = ["n" * 55 + ending for ending in "ab"]
    printed = check(CLEAN + "".join(f"[endpoint {name}]\nurl = {URL}\n" for name in names))
    assert all(f"[endpoint {name}]" in printed for name in names)
    assert "statspool.conf:1:" in check(f"[endpoint {'n' * 500}]\nurl = {URL}", status=2)


def test_dropins_apply_in_order(check, tmp_path):
    for name in ("20.conf", "10.conf", ".30.conf", "40.conf.bak"):
        write_dropin(tmp_path / "statspool.conf.d", name, f"[agent]\nhostname = from{name}")
    assert "hostname = from20.conf\n" in check(CLEAN)
    write_dropin(tmp_path / "statspool.conf.d", "50.conf", "[agent]\nbad = 1")
    assert "50.conf:2:" in check(CLEAN, status=2)


def authorization(agent, endpoint, settings, url=None):
    """The header that the settings lead to."""
    agent.configure(f"[endpoint main]\nurl = {url or endpoint.write_url}\n{settings}")
    agent.command("write", input="m v=1\n")
    agent.command("flush")
    return endpoint.requests[-1].headers["Authorization"]


def test_a_long_token_arrives_complete_and_is_never_shown(agent, endpoint):
    token = "".join(f"{number:04}x" for number in range(400))
    assert authorization(agent, endpoint, f"token = {token}").split()[1] == token
    assert token[:10] not in agent.command("check").stdout


def test_a_long_url_arrives_complete(agent, endpoint):
    database = "".join(f"{number:04}x" for number in range(1000))
    agent.configure(f"[endpoint main]\nurl = {endpoint.url}/write?db={database}")
    agent.command("write", input="m v=1\n")
    agent.command("flush")
    assert endpoint.requests[-1].query["db"] == database


def test_a_long_query_is_read_to_its_end(check):
    conditions = " AND ".join(f'comm != "program-{number:04}-{"x" * 40}"' for number in range(15))
    query = f"SELECT ops FROM block WHERE {conditions} GROUP BY comm LIMIT 17"
    assert query in check(f"[probe long]\nquery = {query}\n")
    assert '"x" is not' in check(f"[probe long]\nquery = {query.replace('17', 'x')}\n", status=2)


def test_a_line_past_the_limit_is_refused(check):
    text = f"[endpoint main]\nurl = {URL}\ntoken = "
    check(text + "t" * (65536 - len("token = ")) + "\n")
    assert "statspool.conf:3:" in check(text + "t" * 65536 + "\n", status=2)


def test_an_awkward_password_arrives_unchanged(agent, endpoint, tmp_path):
    password = "a ;b #c=\"d\" \\ %41"
    (tmp_path / "secret").write_bytes(f"\ufeff{password}\r\n".encode())
    for setting in (f"password = {password}", f"password_file = {tmp_path}/secret"):
        assert authorization(agent, endpoint, f"username = u\n   {setting}") == basic(
            f"u:{password}")
    url = endpoint.write_url.replace("//", "//u:p%40%2F;@")
    assert authorization(agent, endpoint, "", url) == basic("u:p@/;")


def test_the_sample_file_is_valid_and_shows_the_defaults(check):
    sample = (SOURCE / "etc/statspool.conf").read_text()
    own = "[agent]\nstorpool_conf = /absent/storpool.conf\n"
    assert check(own + sample) == check(own)
    defaults = re.sub(r"(?m)^#(?=\S)", "", sample.partition("# Examples")[0])
    # Any list of collectors, even the default one, switches the automatic ones off.
    listed = own + re.search(r"(?m)^collectors = .*\n", check(own))[0]
    assert check(defaults.replace("/etc/storpool.conf", "/absent/storpool.conf")) == check(listed)


def test_the_sample_files_examples_are_valid(check, tmp_path):
    examples = (SOURCE / "etc/statspool.conf").read_text().partition("# Examples")[2]
    (tmp_path / "secret").write_text("s3cret\n")
    examples = re.sub(r"/etc/statspool/\S+", str(tmp_path / "secret"), examples)
    (tmp_path / "storpool.conf").write_text("SP_AUTH_TOKEN=1\n")
    shown = check(f"[agent]\nstorpool_conf = {tmp_path}/storpool.conf\n"
                  + re.sub(r"(?m)^#(?=\S)", "", examples))
    assert all(f"[{kind} " in shown for kind in ("ontap", "listen", "exec", "storpool", "probe"))


def test_the_manual_names_every_core_setting(check):
    manual = (SOURCE / "docs/settings.md").read_text()
    core = re.findall(r"(?m)^\[(?:agent|spool|endpoint|collector).*\n(?:.+\n)*", check(CLEAN))
    keys = re.findall(r"(?m)^(\w+) =", "".join(core))
    assert "max_age" in keys
    assert [key for key in keys if f"`{key}`" not in manual] == []


# storpool.conf

def server_of(agent):
    found = re.search(r"(?m)^server = (.*)", agent.command("check").stdout)
    return found and found[1]


def test_storpool_conf_takes_this_hosts_section_then_each_dropin(agent):
    assert server_of(agent) is None
    agent.storpool_conf.write_bytes(
        f"\ufeffSP_OURID=1\r\nSP_OTHER=x\r\n[{HOST}]\r\nSP_OURID=2\r\n[{HOST}x]\r\nSP_OURID=3"
        .encode())
    assert server_of(agent) == "2"
    dropins = agent.directory / "storpool.conf.d"
    write_dropin(dropins, "a.conf", "SP_OURID=4\n[elsewhere]\n")
    assert server_of(agent) == "4"
    for name, value in {"b.conf": 5, ".c.conf": 6, "d.conf.off": 7}.items():
        write_dropin(dropins, name, f"SP_OURID={value}\n")
    assert server_of(agent) == "5"
    agent.configure("[agent]\nserver = 9")
    assert server_of(agent) == "9"


def test_storpool_conf_works_with_no_file_of_ours(tmp_path):
    (tmp_path / "storpool.conf").write_text(f"SP_OURID=7\nSP_STATDB_ADDITIONAL={URL}\n")
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*private, "true"]).returncode != 0:
        pytest.skip("needs a mount namespace, to have an /etc of its own")
    printed = subprocess.check_output(
        [*private, 'mount --bind "$0" /etc && exec "$1" check', tmp_path, BINARY], text=True)
    assert "server = 7\n" in printed and f"[endpoint additional]\nurl = {URL}\n" in printed


def test_the_host_section_goes_by_the_node_name_not_the_tag(agent):
    agent.configure("[agent]\nhostname = alias")
    agent.storpool_conf.write_text(f"[{HOST}]\nSP_OURID=1\n[alias]\nSP_OURID=2\n")
    assert server_of(agent) == "1"


def test_statdb_additional_is_an_endpoint_that_can_be_extended_or_left_out(agent):
    agent.storpool_conf.write_text(f"SP_STATDB_ADDITIONAL={URL.replace('//', '//u:hunter2@')}\n")
    agent.configure("[endpoint additional]\ntimeout = 7s")
    printed = agent.command("check").stdout
    assert "[endpoint additional]\nurl = http://***@127.0.0.1:8086/write?db=metrics\n" in printed
    assert "timeout = 7s" in printed and "hunter2" not in printed
    agent.configure("[agent]\nstorpool_feed = no")
    assert "additional" not in agent.command("check").stdout


@pytest.mark.parametrize("text", ["\nexport A=1", "\nSP_STATDB_ADDITIONAL=u:hunter2@db/write"])
def test_a_mistake_in_storpool_conf_is_named_with_its_line(agent, text):
    agent.storpool_conf.write_text(text)
    message = agent.command("check", status=2).stderr
    assert "storpool.conf:2:" in message and "hunter2" not in message
