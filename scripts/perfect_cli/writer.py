"""Writes a regular perf.data, in the layout that the library uses and every reader accepts."""

import struct
from typing import IO

from . import installation, layout
from .layout import Event
from .source import Source

SAMPLE_HEAD = struct.Struct("<IHHQQIIQQ")
BASIC_FIELDS = layout.IDENTIFIER | layout.IP | layout.TID | layout.TIME | layout.PERIOD
COPIED_FEATURES = (layout.FEATURE_HOSTNAME, layout.FEATURE_OSRELEASE, layout.FEATURE_ARCH, layout.FEATURE_NRCPUS,
                   layout.FEATURE_CMDLINE)


def _string(text: str) -> bytes:
    data = text.encode(errors="surrogateescape")
    size = len(data) // 4 * 4 + 4
    return struct.pack(f"<I{size}s", size, data)


class Writer:
    """Event i has the id i + 1."""

    def __init__(self, file: IO[bytes], events: list[Event], optional_fields: int) -> None:
        self.file, self.events, self.fields = file, events, BASIC_FIELDS | optional_fields
        ids_at = layout.FILE_HEADER.size
        file.write(bytes(ids_at) + b"".join(layout.U64.pack(index + 1) for index in range(len(events))))
        self.attrs_at = file.tell()
        for index, event in enumerate(events):
            file.write(self._attr(event) + struct.pack("<QQ", ids_at + 8 * index, 8))
        self.data_at = file.tell()
        # Keeps the data from being empty. Any later round would claim an order that the records do not have.
        file.write(layout.RECORD_HEADER.pack(layout.FINISHED_ROUND, 0, 8))

    def _attr(self, event: Event) -> bytes:
        attr = bytearray(event.attr)
        flags, branch_filter = struct.unpack_from("<Q24xQ", attr, 40)
        struct.pack_into("<I", attr, 4, layout.ATTR_BYTES)
        struct.pack_into("<QQQ", attr, 24, self.fields, 0, flags | layout.ATTR_SAMPLE_ID_ALL)
        struct.pack_into("<QQI", attr, 72, branch_filter & ~layout.BRANCH_HW_INDEX, 0, 0)
        return bytes(attr)

    def side_record(self, kind: int, misc: int, body: bytes, pid: int, tid: int, time: int) -> None:
        body += bytes(-len(body) % 8) + struct.pack("<IIQQ", pid, tid, time, 1)
        self.file.write(layout.RECORD_HEADER.pack(kind, misc, 8 + len(body)) + body)

    def sample(self, event: int, misc: int, address: int, pid: int, tid: int, tail: bytes, time: int,
               period: int) -> None:
        size = SAMPLE_HEAD.size + len(tail)
        self.file.write(SAMPLE_HEAD.pack(layout.SAMPLE, misc, size, event + 1, address, pid, tid, time, period) + tail)

    def finish(self, described_by: Source) -> None:
        features = {bit: data for bit, data in described_by.features.items() if bit in COPIED_FEATURES}
        features[layout.FEATURE_VERSION] = _string(f"perfect {installation.version()}")
        features[layout.FEATURE_EVENT_DESC] = struct.pack("<II", len(self.events), layout.ATTR_BYTES) + b"".join(
            self._attr(event) + struct.pack("<I", 1) + _string(event.name) + layout.U64.pack(index + 1)
            for index, event in enumerate(self.events))
        if self.fields & layout.BRANCH_STACK:
            features[layout.FEATURE_BRANCH_STACK] = b""
        payloads = [features[bit] for bit in sorted(features)]
        data_end = self.file.tell()
        at = data_end + 16 * len(payloads)
        for payload in payloads:
            self.file.write(struct.pack("<QQ", at, len(payload)))
            at += len(payload)
        self.file.write(b"".join(payloads))
        self.file.seek(0)
        self.file.write(layout.FILE_HEADER.pack(
            layout.MAGIC, layout.FILE_HEADER.size, layout.ATTR_BYTES + 16, self.attrs_at, self.data_at - self.attrs_at,
            self.data_at, data_end - self.data_at, sum(1 << bit for bit in features).to_bytes(32, "little")))
