"""Prometheus remote write 1.0 and 2.0, encoded without generated code."""

import struct
from collections.abc import Iterable

Labels = dict[str, str]
Sample = tuple[int, float | bytes]  # milliseconds, and a value or its eight raw bytes
Series = tuple[Labels, Iterable[Sample]]

STALE = struct.pack("<Q", 0x7FF0000000000002)
HEADERS_V1 = {
    "Content-Type": "application/x-protobuf",
    "Content-Encoding": "snappy",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}
HEADERS_V2 = HEADERS_V1 | {
    "Content-Type": "application/x-protobuf;proto=io.prometheus.write.v2.Request",
    "X-Prometheus-Remote-Write-Version": "2.0.0",
}


def varint(number: int) -> bytes:
    number %= 1 << 64
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def number_field(tag: int, number: int) -> bytes:
    return varint(tag << 3) + varint(number)


def bytes_field(tag: int, payload: bytes | str) -> bytes:
    raw = payload.encode() if isinstance(payload, str) else payload
    return varint(tag << 3 | 2) + varint(len(raw)) + raw


def sample_fields(samples: Iterable[Sample]) -> bytes:
    return b"".join(
        bytes_field(2, b"\x09" + (v if isinstance(v, bytes) else struct.pack("<d", v)) + number_field(2, t))
        for t, v in samples
    )


def label_fields(labels: Labels) -> bytes:
    return b"".join(bytes_field(1, bytes_field(1, k) + bytes_field(2, v)) for k, v in sorted(labels.items()))


def encode_v1(series: Iterable[Series]) -> bytes:
    """A WriteRequest, not compressed."""
    return b"".join(bytes_field(1, label_fields(labels) + sample_fields(samples)) for labels, samples in series)


def metadata_v1(family: str, kind: int, help_text: str, unit: str = "") -> bytes:
    """To be appended to a WriteRequest. `kind` is 1 for a counter, 2 for a gauge and so on."""
    fields = number_field(1, kind) + bytes_field(2, family) + bytes_field(4, help_text) + bytes_field(5, unit)
    return bytes_field(3, fields)


def encode_v2(series: Iterable[Series], extra: bytes = b"") -> bytes:
    """A 2.0 Request, not compressed. `extra` is appended to the fields of each series."""
    symbols = {"": 0}
    entries = []
    for labels, samples in series:
        refs = [symbols.setdefault(text, len(symbols)) for pair in sorted(labels.items()) for text in pair]
        entries.append(bytes_field(5, bytes_field(1, b"".join(map(varint, refs))) + sample_fields(samples) + extra))
    return b"".join([bytes_field(4, text) for text in symbols] + entries)
