"""Requests of remote write 1.0, as Prometheus's prompb/types.proto has them."""
import struct


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, payload):
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def snappy(message):
    """One literal."""
    return varint(len(message)) + bytes([63 << 2]) + struct.pack("<I", len(message) - 1) + message


def sample(value, milliseconds):
    return field(2, b"\x09" + struct.pack("<d", value) + b"\x10" + varint(milliseconds))


def series(labels, *samples):
    """`labels` are pairs of texts, in which surrogates stand for bytes that are not UTF-8."""
    return field(1, b"".join(
        field(1, b"".join(field(number, text.encode(errors="surrogateescape"))
                          for number, text in enumerate(label, 1)))
        for label in labels) + b"".join(samples))
