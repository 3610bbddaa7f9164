"""A build with the compiler, C library and other libraries of RHEL 9 and Ubuntu 22.04.

They come from conda-forge, through micromamba. The program also runs on that C library.
"""
import os
import re
import shutil
import subprocess
import sys

import pytest

from harness import SOURCE

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("old-libraries"),
              pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is missing"),
              pytest.mark.skipif(os.uname().machine != "x86_64", reason="the libraries are x86's")]

PACKAGES = """gcc_impl_linux-64=11 sysroot_linux-64=2.34 libcurl=7.76.1 libuv=1.42 jansson=2.14
    libmicrohttpd=0.9 expat=2.4 isa-l=2.30 snappy=1.1.8 zlib=1.2.11
    ncurses=6.2 gmp cmocka""".split()
TARGET = "x86_64-conda-linux-gnu"

# Between them, these use each library.
SYSTEM_TESTS = """agent/test_agent.py agent/test_settings.py delivery/test_endpoints.py
    delivery/test_remote_write.py delivery/test_requests.py forwarding/test_exec.py
    forwarding/test_json.py forwarding/test_relay.py ontap/test_ontap.py
    spool/test_spool.py""".split()

# It replaces a library through LD_LIBRARY_PATH, and this build's RPATH comes before that.
LEFT_OUT = "delivery/test_remote_write.py::test_a_broken_snappy_is_named_before_anything_is_sent"


def run(*command, **options):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                            **options)
    assert result.returncode == 0, result.stdout[-20000:]
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("old") / "prefix"
    run("micromamba", "create", "--yes", "--prefix", directory, "--override-channels",
        "--channel", "conda-forge", *PACKAGES)
    # conda-forge has no inih, so this machine's is linked in.
    shutil.copy("/usr/include/ini.h", directory / "include")
    shutil.copy(run("gcc", "-print-file-name=libinih.a").strip(), directory / "lib")
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="module")
def build(tmp_path_factory, sources, prefix):
    directory = tmp_path_factory.mktemp("build")
    libc = prefix / TARGET / "sysroot/lib64"
    run(sources / "configure", "--enable-werror", "--with-ncurses", "--with-expat",
        "--with-libmicrohttpd", "--with-snappy",
        f"CC={prefix}/bin/{TARGET}-gcc", "CFLAGS=-O2 -D_FORTIFY_SOURCE=2",
        f"CPPFLAGS=-isystem {prefix}/include",
        f"LDFLAGS=-L{prefix}/lib -Wl,--disable-new-dtags,-rpath,{prefix}/lib:{libc},"
        f"--dynamic-linker,{libc}/ld-linux-x86-64.so.2",
        f"PKG_CONFIG_LIBDIR={prefix}/lib/pkgconfig:{prefix}/share/pkgconfig", cwd=directory)
    run("make", f"--jobs={os.cpu_count()}", cwd=directory)
    return directory


def test_the_program_loads_only_the_old_libraries(build, prefix):
    listing = run(build / "statspool", env={"LD_TRACE_LOADED_OBJECTS": "1"})
    libraries = dict(re.findall(r"(\S+)\.so\S* => (\S+)", listing))
    assert {"libc", "libcurl", "libuv"} <= set(libraries)
    assert [path for path in libraries.values() if not path.startswith(str(prefix))] == []


def test_the_unit_tests_pass(build):
    # The tests' own source is not held to a cmocka that is newer than any distribution's.
    assert re.search(r"# PASS: +[1-9]", run("make", f"--jobs={os.cpu_count()}", "check", "WERROR=",
                                            "CFLAGS=-O0", "VERBOSE=1", cwd=build))


def test_the_system_tests_pass(build, tmp_path):
    print(run(sys.executable, "-m", "pytest", "--quiet", "--numprocesses=4", "--dist=loadgroup",
              "-m", "not slow", "--deselect", LEFT_OUT, f"--basetemp={tmp_path}", *SYSTEM_TESTS,
              cwd=SOURCE / "tests/system",
              env={**os.environ, "STATSPOOL": str(build / "statspool"),
                   "STATSPOOL_BUILD": str(build)}))
