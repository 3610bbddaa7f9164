"""[listen] under crashes, a failing spool, crowds and clients that misbehave."""
import gzip
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from harness import is_running, wait_until
from harness.relay import Relay, assert_peak_memory_below, post

MIB = 1 << 20
STALLED = b"POST /write HTTP/1.1\r\nHost: a\r\nContent-Length: 30000000\r\n\r\n"


def is_closed(client):
    try:
        return client.recv(1) == b""
    except ConnectionResetError:
        return True


def write_until_refused(relay, name, acknowledged):
    connection = relay.connect()
    try:
        while post(connection, "/write", line := f"{name} v=1 {len(acknowledged)}").status == 204:
            acknowledged.append(line)
    except (OSError, HTTPException):
        pass


def test_nothing_acknowledged_is_lost_to_a_kill_or_a_stop(agent, endpoint):
    endpoint.stop()
    relay = Relay(agent, endpoint)
    acknowledged = []
    for turn, ending in enumerate((signal.SIGKILL, signal.SIGTERM, signal.SIGKILL)):
        if turn > 0:
            agent.start()
            relay.wait()
        child, enough = agent.child("relay"), len(acknowledged) + 50
        children = agent.children()
        with ThreadPoolExecutor(8) as pool:
            for n in range(8):
                pool.submit(write_until_refused, relay, f"writer{n}", acknowledged)
            wait_until(lambda: len(acknowledged) >= enough)
            if ending == signal.SIGKILL:
                os.kill(child, ending)
                agent.kill()
            else:
                agent.stop()
        wait_until(lambda: not any(map(is_running, children)))
    endpoint.start()
    agent.command("flush")
    assert set(acknowledged) <= set(endpoint.lines)


def test_a_spool_that_cannot_be_written_gives_503(agent, endpoint):
    relay = Relay(agent, endpoint)
    assert relay.write("before v=1 1").status == 204
    endpoint.wait_for_lines(1)
    directory, away = agent.spool / "tmp", agent.directory / "away"
    obstacle = agent.directory / "obstacle"
    obstacle.touch()

    def obstruct():
        """The janitor may make the directory again between the two steps."""
        try:
            directory.rename(away)
            obstacle.rename(directory)
            return True
        except IsADirectoryError:
            return False

    wait_until(obstruct)
    for _ in range(2):
        answer = relay.write("during v=1 1")
        assert (answer.status, answer.headers["Retry-After"]) == (503, "2")
    directory.unlink()
    wait_until(lambda: relay.write("after v=1 1").status == 204)
    wait_until(lambda: "after v=1 1" in endpoint.lines)


def test_with_no_endpoint_the_client_keeps_its_data(agent):
    answer = Relay(agent, None).write("m v=1")
    assert answer.status == 503 and "no endpoint" in answer.error


def test_many_clients_a_stalled_client_and_a_bomb(agent, endpoint, cleanup):
    endpoint.stop()
    relay = Relay(agent, endpoint)
    child = agent.child("relay")
    cleanup.enter_context(relay.socket(STALLED + b"stalled v=1 1\n"))
    cleanup.enter_context(relay.socket(b"POST /wri"))
    bomb = gzip.compress(b"bomb v=1 1\n" * MIB) * 200
    start = threading.Barrier(105)

    def client(number):
        start.wait()
        if number >= 100:
            return relay.write(bomb, headers={"Content-Encoding": "gzip"}).status
        return relay.write("".join(f"crowd,n={number} v=1 {n}\n" for n in range(500))).status

    with ThreadPoolExecutor(105) as pool:
        assert list(pool.map(client, range(105))) == [204] * 100 + [413] * 5
    assert agent.child("relay") == child
    assert_peak_memory_below(child, 96 * MIB)
    endpoint.start()
    agent.command("flush")
    assert len(endpoint.lines) == len(set(endpoint.lines)) == 100 * 500


def test_requests_that_wait_together_share_a_file(agent, endpoint):
    endpoint.stop()
    relay = Relay(agent, endpoint)
    child = agent.child("relay")
    connections = [relay.connect() for _ in range(20)]
    for connection in connections:
        assert post(connection, "/ping", None, method="GET").status == 204
    os.kill(child, signal.SIGSTOP)
    for number, connection in enumerate(connections):
        connection.request("POST", "/write", f"m v=1 {number}")
    os.kill(child, signal.SIGCONT)
    assert [connection.getresponse().status for connection in connections] == [204] * 20
    assert 1 <= len({path.name for path in agent.spool.rglob("*.gz")}) <= 4


def test_stalled_bodies_give_way(agent, endpoint, cleanup):
    relay = Relay(agent, endpoint, "max_body = 30000000\nmax_pending = 30000000")
    for _ in range(12):
        cleanup.enter_context(relay.socket(STALLED + b"#" * (10 * MIB)))
    assert relay.write(("#" * 1023 + "\n") * 15 * 1024 + "m v=1 1").status == 204
    assert endpoint.wait_for_lines(1) == ["m v=1 1"]
    assert_peak_memory_below(agent.child("relay"), 100 * MIB)


def test_a_body_that_does_not_compress_is_accepted(agent, endpoint):
    relay = Relay(agent, endpoint)
    harmless = bytes(byte if byte not in b'"\\\n' else 0 for byte in range(256))
    body = b"".join(b'noise s="%s" %d\n' % (os.urandom(100_000).translate(harmless), n)
                    for n in range(250))
    assert relay.write(body).status == 204
    assert len(endpoint.wait_for_lines(250)) == 250


def test_a_long_string_is_told_from_a_stray_quote(agent, endpoint):
    relay = Relay(agent, endpoint)
    filler = "#" * (3 * MIB) + "\n"
    answer = relay.write(f'long s="\n{filler}inner v=1 1\n" 1\nfirst v=1 1\n'
                         f'stray s="\nsecond v=1 1\n{filler}third v=1 1')
    assert "line longer than 1 MiB" in answer.error and "unbalanced quotes" in answer.error
    agent.command("flush")
    assert sorted(endpoint.lines) == ["first v=1 1", "second v=1 1", "third v=1 1"]


def test_connections_are_limited_and_idle_ones_closed(agent, endpoint, cleanup):
    relay = Relay(agent, endpoint, "max_connections = 3")
    held = []

    def hold():
        connection = relay.connect()
        try:
            post(connection, "/ping", None, method="GET")
            held.append(connection)
        except OSError:
            pass
        return len(held) == 3

    wait_until(hold)
    assert is_closed(cleanup.enter_context(relay.socket()))
    agent.wait_for_log("clients are refused: max_connections is 3")
    assert post(held[0], "/write", "m v=1").status == 204

    agent.stop()
    relay = Relay(agent, endpoint, "idle_timeout = 1s")
    assert is_closed(cleanup.enter_context(relay.socket(STALLED)))


def test_clients_that_trickle_are_closed_and_a_busy_one_is_not(agent, endpoint, cleanup):
    relay = Relay(agent, endpoint, "idle_timeout = 3s\nrequest_timeout = 1s")
    busy = relay.connect()
    busy.connect()
    slow = [cleanup.enter_context(relay.socket(start)) for start in (STALLED, b"POST /write?db=")]

    def trickle():
        assert post(busy, "/ping", None, method="GET").status == 204
        for client in list(slow):
            try:
                client.send(b"x")
            except OSError:
                slow.remove(client)
        return not slow

    wait_until(trickle)
    assert post(busy, "/write", "m v=1 1").status == 204
