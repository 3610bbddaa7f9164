"""Lines for tests of remote write, and a proxy that counts and disturbs the requests to a store."""
import ctypes
import struct
import time

from .endpoint import Reply
from .spools import endpoints, losses, queue_status

SECOND = 10**9
HOUR = 3600


def seconds_ago(count):
    return (int(time.time()) - count) * SECOND


def series_of(count, start, seconds, name="m"):
    """A point each second for each of `count` series. The value is the second's number."""
    return [f"{name},n={n} v={second} {start + second * SECOND}"
            for second in seconds for n in range(count)]


def stored(store, selector="m_v"):
    return {series["metric"]["n"]: [int(value) for _, value in series["values"]]
            for series in store.query(f"{selector}[6h]")}


def count_stored(store, selector="m_v"):
    found = store.query(f"sum(count_over_time({selector}[6h]))")
    return int(found[0]["value"][1]) if found else 0


def counts(agent, queue="main"):
    """What has become of the points, with no entry for a count of 0."""
    status = queue_status(agent, queue)
    delivered = {key: status[key] for key in ("sent", "unconfirmed") if status[key]}
    return delivered | losses(agent, queue)


def forward(request, store):
    status, text = store.request("POST", store.write_path, body=request.raw)
    return Reply(status, text, accept=[])


def connect(agent, endpoint, store, options=""):
    """Has the agent write to `store` through `endpoint`."""
    endpoint.reply = lambda request: forward(request, store)
    agent.configure(endpoints(options, main=f"{endpoint.url}/api/v1/write"))


def _fields(message):
    """(number, value) for each field of a protobuf message."""
    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value |= (message[at] & 0x7f) << shift
            at, shift = at + 1, shift + 7
            if message[at - 1] < 0x80:
                return value
    at = 0
    while at < len(message):
        key = varint()
        if key & 7 == 0:
            yield key >> 3, varint()
        else:
            length = 8 if key & 7 == 1 else varint()
            yield key >> 3, message[at:at + length]
            at += length


def decode(request):
    """(labels, time in seconds, value) for each sample of a request."""
    snappy, size = ctypes.CDLL("libsnappy.so.1"), ctypes.c_size_t()
    length = ctypes.c_size_t(len(request.raw))
    assert snappy.snappy_uncompressed_length(request.raw, length, ctypes.byref(size)) == 0
    message = ctypes.create_string_buffer(size.value)
    assert snappy.snappy_uncompress(request.raw, length, message, ctypes.byref(size)) == 0
    samples = []
    for _, series in _fields(message.raw):
        parts = [(number, dict(_fields(part))) for number, part in _fields(series)]
        labels = {part[1].decode(): part[2].decode() for number, part in parts if number == 1}
        samples += [(labels, ctypes.c_int64(part[2]).value / 1000,
                     struct.unpack("<d", part.get(1, bytes(8)))[0])
                    for number, part in parts if number == 2]
    return samples
