"""What [prometheus] and [json] share: replies that are compressed, cut short or redirected."""
import gzip
import re
import zlib

import pytest

from harness import HANG, Reply, parse_points
from harness.raw_server import raw_server

VALUES = [1012358015670 + number for number in range(3000)]
BODIES = {"prometheus": "".join(f'm{{id="{value}"}} {value}\n' for value in VALUES).encode(),
          "json": "".join(f'{{"id": {value}, "value": {value}}}\n' for value in VALUES).encode()}
OK = b"HTTP/1.1 200 OK\r\n"


@pytest.fixture(params=BODIES)
def kind(request):
    return request.param


def read(agent, kind, url, settings="", status=0):
    """Returns the values that were read, and the log."""
    agent.configure(f"[{kind} m]\nurl = {url}\ninterval = 50ms\n{settings}\n"
                    + ("tags = id" if kind == "json" else ""))
    result = agent.command("sample", "m", status=status)
    points = parse_points(result.stdout)
    if kind == "prometheus":
        assert [point.fields for point in points if point.measurement == "up"] == [
            {"value": 1 - status}]
    return [point.fields["value"] for point in points if point.measurement == "m"], result.stderr


def sized(body, headers=b"", missing=0, start=OK):
    return start + headers + b"Content-Length: %d\r\n\r\n" % (len(body) + missing) + body


def encoded(body, encoding=b"gzip"):
    return sized(body, b"Content-Encoding: %s\r\n" % encoding)


def chunked(body, headers=b""):
    """All but the last, empty chunk."""
    pieces = (body[at:at + 7] for at in range(0, len(body), 7))
    return OK + headers + b"Transfer-Encoding: chunked\r\n\r\n" + b"".join(
        b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def members(body, size):
    return b"".join(gzip.compress(body[at:at + size]) for at in range(0, len(body), size))


def flushed(text):
    """A gzip stream that has all of `text`, and no end."""
    compressor = zlib.compressobj(wbits=31)
    return compressor.compress(text) + compressor.flush(zlib.Z_SYNC_FLUSH)


WHOLE = {
    "one member": lambda body: encoded(gzip.compress(body)),
    "members that end within lines": lambda body: encoded(members(body, 1000)),
    "members that fill a buffer": lambda body: encoded(members(body, 32768)),
    "an empty member": lambda body: encoded(gzip.compress(b"") + gzip.compress(body), b"GZIP"),
    "members in small chunks": lambda body: chunked(
        members(body, 50000), b"content-encoding: gzip\r\n") + b"0\r\n\r\n",
    "deflate": lambda body: encoded(zlib.compress(body), b"deflate"),
    "identity": lambda body: encoded(body, b"identity"),
    "no length": lambda body: b"HTTP/1.0 200 OK\r\n\r\n" + body,
    "after an interim reply": lambda body: (
        b"HTTP/1.1 100 Continue\r\nContent-Encoding: gzip\r\n\r\n" + sized(body)),
}

BROKEN = {
    "gzip cut in a number": (lambda body: encoded(flushed(body[:-9])), "gzip data is cut short"),
    "gzip cut after a line": (lambda body: encoded(flushed(body)), "gzip data is cut short"),
    "gzip cut in its trailer": (lambda body: encoded(gzip.compress(body)[:-1]), "cut short"),
    "gzip cut in its header": (lambda body: encoded(gzip.compress(body)[:5]), "cut short"),
    "gzip cut before it": (lambda body: encoded(b""), "cut short"),
    "a second member cut": (lambda body: encoded(gzip.compress(body) + b"\x1f"), "cut short"),
    "a wrong checksum": (lambda body: encoded(gzip.compress(body)[:-8] + bytes(8)), "damaged"),
    "text after gzip": (lambda body: encoded(gzip.compress(body) + body), "damaged"),
    "text called gzip": (encoded, "damaged"),
    "another encoding": (lambda body: encoded(body, b"br"), "Content-Encoding is not gzip"),
    "less than its length": (lambda body: sized(body, missing=1), "remaining|missing"),
    "no last chunk": (chunked, "remaining"),
    "cut in the headers": (lambda body: OK + b"Content-Type: text/plain\r\nCont", "cut short"),
    "a range": (lambda body: sized(body, start=b"HTTP/1.1 206 Partial Content\r\n"), "only a part"),
    "no length, cut in a line": (lambda body: b"HTTP/1.0 200 OK\r\n\r\n" + body[:-9],
                                 "cut short|not JSON"),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_complete_reply_is_read(agent, kind, name):
    with raw_server(WHOLE[name](BODIES[kind])) as url:
        assert read(agent, kind, url)[0] == VALUES


@pytest.mark.parametrize("name", BROKEN)
def test_an_incomplete_reply_gives_nothing_but_the_cause(agent, kind, name):
    make_reply, cause = BROKEN[name]
    with raw_server(make_reply(BODIES[kind])) as url:
        values, log = read(agent, kind, url, status=1)
    assert values == [] and re.search(cause, log)


def redirect(location, status=302):
    return Reply(status, "moved", {"Location": location})


CREDENTIALS = [("", "token = s3cret", "Authorization"),
               ("", "username = u\npassword = s3cret", "Authorization"),
               ("u:s3cret@", "", "Authorization"),
               ("", "headers = X-Key=s3cret", "X-Key")]


@pytest.mark.parametrize("user, settings, header", CREDENTIALS)
def test_credentials_follow_redirects_within_the_server(agent, kind, endpoint, user, settings,
                                                        header):
    replies = {"/metrics": redirect("/metrics/", 301), "/metrics/": redirect("a#top", 303),
               "/metrics/a": redirect(f"{endpoint.url}/b", 307), "/b": redirect("/c?x=1", 308),
               "/c": Reply(200, BODIES[kind])}
    endpoint.reply = lambda request: replies[request.path]
    url = f"http://{user}127.0.0.1:{endpoint.port}/metrics"
    assert read(agent, kind, url, settings)[0] == VALUES
    [sent] = {request.headers[header] for request in endpoint.requests}
    assert sent


@pytest.mark.parametrize("user, settings, header", CREDENTIALS)
@pytest.mark.parametrize("scheme", ["http:", ""])
def test_credentials_never_follow_to_another_server(agent, kind, make_endpoint, user, settings,
                                                    header, scheme):
    other = make_endpoint(
        lambda request: Reply(200, BODIES[kind]) if request.path == "/b" else redirect("/b"))
    first = make_endpoint(redirect(f"{scheme}//127.0.0.1:{other.port}/a"))
    url = f"http://{user}127.0.0.1:{first.port}/?key=s3cret"
    assert read(agent, kind, url, settings)[0] == VALUES
    assert first.requests[0].headers[header]
    for request in other.requests:
        assert set(request.headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding"}
        assert request.query == {}
    other.reply = 401
    log = read(agent, kind, url, settings, status=1)[1]
    assert f"{other.url}/a, another server, which gets no credentials: HTTP 401" in log
    assert "s3cret" not in log


def test_a_client_certificate_does_not_follow_either(agent, kind, make_endpoint, certificates):
    other = make_endpoint(Reply(200, BODIES[kind]), certificates, client_certificate=True)
    first = make_endpoint(redirect(other.url), certificates, client_certificate=True)
    settings = (f"ca_file = {certificates.ca}\ncert_file = {certificates.client_cert}\n"
                f"key_file = {certificates.client_key}")
    assert read(agent, kind, other.url, settings)[0] == VALUES
    assert "another server" in read(agent, kind, first.url, settings, status=1)[1]


def test_a_redirect_may_lead_to_https_and_not_away_from_it(agent, kind, make_endpoint,
                                                           certificates):
    secure = make_endpoint(Reply(200, BODIES[kind]), certificates)
    plain = make_endpoint(redirect(secure.url))
    settings = f"ca_file = {certificates.ca}"
    assert read(agent, kind, plain.url, settings)[0] == VALUES
    secure.reply, plain.reply = redirect(plain.url), Reply(200, BODIES[kind])
    assert "followed only to https://" in read(agent, kind, secure.url, settings, status=1)[1]


def test_a_redirect_that_leads_nowhere_is_named(agent, kind, endpoint, tmp_path):
    (tmp_path / "file").write_bytes(BODIES[kind])
    for reply, cause in [(redirect("/again?token=s3cret"), "more than 10 redirects"),
                         (redirect(f"file://{tmp_path}/file"), "followed only to https://"),
                         (redirect("http://127.0.0.1:x/"), "HTTP 302"),
                         (Reply(302), "HTTP 302")]:
        endpoint.reply = reply
        values, log = read(agent, kind, endpoint.url, status=1)
        assert values == [] and cause in log and "s3cret" not in log
    endpoint.reply = lambda request: HANG if request.path == "/hang" else redirect("/hang")
    assert "/hang: timed out after 1s" in read(agent, kind, endpoint.url, "timeout = 1s", 1)[1]
