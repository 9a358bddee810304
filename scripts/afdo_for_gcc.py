#!/usr/bin/env python3
"""Rewrites a profile from AutoFDO 0.19's create_gcov so that gcc 12 can use it.

That AutoFDO measures names in padded words, where gcc expects bytes and crashes otherwise. And without branch stacks
it says that most functions were never entered, upon which gcc scales all their counts to zero.
"""

from __future__ import annotations

import argparse
import struct
import sys
from pathlib import Path

HEADER = struct.Struct("<6I")  # magic, version, unused; then the name table's tag, length and count
SECTION = struct.Struct("<3I")  # tag, length, count
WORD = struct.Struct("<I")
ENTRY_COUNT = struct.Struct("<Q")
BODY = struct.Struct("<3I")  # name, number of lines, number of inlined calls
LINE = struct.Struct("<2IQ")  # position, number of call targets, count
CALL_TARGET = struct.Struct("<I2Q")
MAGIC, VERSION, NAMES_TAG, FUNCTIONS_TAG = 0x67636461, 2, 0xAA000000, 0xAC000000


def read_names(profile: bytes, count: int, unit: int) -> tuple[list[bytes], bytes] | None:
    """The names and what follows them, if the table makes sense with lengths in units of so many bytes."""
    names, offset = [], HEADER.size
    for _ in range(count):
        start = offset + WORD.size
        if start > len(profile):
            return None
        offset = start + unit * WORD.unpack_from(profile, offset)[0]
        names.append(profile[start:offset].rstrip(b"\0") + b"\0")
    return (names, profile[offset:]) if profile.startswith(WORD.pack(FUNCTIONS_TAG), offset) else None


def skip_body(sections: bytes, offset: int) -> int:
    _, lines, inlined_calls = BODY.unpack_from(sections, offset)
    offset += BODY.size
    for _ in range(lines):
        offset += LINE.size + CALL_TARGET.size * LINE.unpack_from(sections, offset)[1]
    for _ in range(inlined_calls):
        offset = skip_body(sections, offset + WORD.size)
    return offset


def enter_each_function(sections: bytes) -> bytes:
    """A function that has samples was entered at least once."""
    result, offset = bytearray(sections), SECTION.size
    for _ in range(SECTION.unpack_from(sections)[2]):
        ENTRY_COUNT.pack_into(result, offset, max(ENTRY_COUNT.unpack_from(sections, offset)[0], 1))
        offset = skip_body(sections, offset + ENTRY_COUNT.size)
    return bytes(result)


def convert(profile: bytes) -> bytes:
    magic, version, _, tag, _, count = HEADER.unpack_from(profile.ljust(HEADER.size))
    if (magic, version, tag) != (MAGIC, VERSION, NAMES_TAG):
        raise ValueError("expected the output of create_gcov -gcov_version=2")
    table = read_names(profile, count, unit=1) or read_names(profile, count, unit=WORD.size)
    if not table:
        raise ValueError("its table of names is damaged")
    names, sections = table
    packed_names = b"".join(WORD.pack(len(name)) + name for name in names)
    try:
        return profile[:HEADER.size] + packed_names + enter_each_function(sections)
    except struct.error:
        raise ValueError("its table of functions is damaged") from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    try:
        arguments.output.write_bytes(convert(arguments.input.read_bytes()))
    except OSError as error:
        sys.exit(f"{parser.prog}: {error}")
    except ValueError as error:
        sys.exit(f"{parser.prog}: {arguments.input}: {error}")


if __name__ == "__main__":
    main()
