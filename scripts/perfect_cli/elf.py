"""The little of ELF that is needed to name addresses and to judge whether a program can be profiled."""

import mmap
import os
import stat
import struct
from typing import Iterator, NamedTuple, Optional, Union

from .messages import c_string

PT_LOAD, PT_INTERP, PT_NOTE = 1, 3, 4
SHT_SYMTAB, SHT_NOTE, SHT_DYNSYM = 2, 7, 11
SHF_EXECINSTR = 4
STB_GLOBAL, STB_WEAK = 1, 2
CODE_SYMBOL_TYPES = (0, 2, 10)  # NOTYPE, FUNC, IFUNC
NT_GNU_BUILD_ID = 3
BUILD_ID_BYTES = 20  # perf.data holds no more


class Segment(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int


class Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Symbol(NamedTuple):
    start: int
    end: int
    name: bytes
    binding: int


class Elf:
    def __init__(self, data: Union[bytes, mmap.mmap], path: str = "") -> None:
        if data[:4] != b"\x7fELF":
            raise ValueError("not ELF")
        self.data, self.path = data, path
        self.is_64 = data[4] == 2
        self.order = "<" if data[5] == 1 else ">"
        header = self._unpack("2xH12xQQ6xHHHHH" if self.is_64 else "2xH8xII6xHHHHH", 16)
        machine, segments_at, sections_at, segment_bytes, segments, section_bytes, sections, self.names_index = header
        self.architecture = (machine, self.is_64, self.order)
        self.segments = [Segment(*self._unpack("I4xQQ8xQ" if self.is_64 else "III4xI", segments_at + i * segment_bytes))
                         for i in range(segments)]
        if sections_at + sections * section_bytes > len(data):
            sections = 0
        self.sections = [Section(*self._unpack("IIQQQQI" if self.is_64 else "7I", sections_at + i * section_bytes))
                         for i in range(sections)]
        self.build_id = self._find_build_id()

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack_from(self.order + layout, self.data, offset)

    def _contents(self, part: Union[Segment, Section]) -> bytes:
        return self.data[part.offset:part.offset + part.size]

    def _find_build_id(self) -> bytes:
        areas = [self._contents(section) for section in self.sections if section.kind == SHT_NOTE]
        for notes in areas or [self._contents(segment) for segment in self.segments if segment.kind == PT_NOTE]:
            while len(notes) >= 12:
                name_bytes, value_bytes, kind = struct.unpack_from(self.order + "III", notes)
                value_at = 12 + (name_bytes + 3) // 4 * 4
                if kind == NT_GNU_BUILD_ID and notes[12:value_at] == b"GNU\0":
                    return notes[value_at:value_at + value_bytes]
                notes = notes[value_at + (value_bytes + 3) // 4 * 4:]
        return b""

    def has_build_id(self, recorded: bytes) -> bool:
        return self.build_id[:BUILD_ID_BYTES].rstrip(b"\0") == recorded[:BUILD_ID_BYTES].rstrip(b"\0")

    def interpreter(self) -> Optional[str]:
        return next((c_string(self._contents(part)) for part in self.segments if part.kind == PT_INTERP), None)

    def section(self, name: str) -> bytes:
        names = self._contents(self.sections[self.names_index]) if self.names_index < len(self.sections) else b""
        wanted = name.encode() + b"\0"
        return next((self._contents(part) for part in self.sections if names.startswith(wanted, part.name)), b"")

    def load_map(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.kind == PT_LOAD]

    def code_symbols(self) -> Iterator[Symbol]:
        """Only those with a size, since the extent of any other is a guess."""
        code = {index for index, section in enumerate(self.sections) if section.flags & SHF_EXECINSTR}
        layout = struct.Struct(self.order + ("IBxHQQ" if self.is_64 else "IIIBxH"))
        for table in self.sections:
            if table.kind not in (SHT_SYMTAB, SHT_DYNSYM) or table.link >= len(self.sections):
                continue
            names, entries = self._contents(self.sections[table.link]), self._contents(table)
            for entry in layout.iter_unpack(entries[:len(entries) - len(entries) % layout.size]):
                if self.is_64:
                    name, info, section, start, size = entry
                else:
                    name, start, size, info, section = entry
                if size and section in code and info & 15 in CODE_SYMBOL_TYPES:
                    yield Symbol(start, start + size, names[name:names.find(b"\0", name)], info >> 4)


def open_elf(path: str) -> Optional[Elf]:
    try:
        # A profile can name any path, and opening a FIFO or a device could block or do harm.
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(path, "rb") as file:
            return Elf(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), path)
    except (OSError, ValueError, OverflowError, struct.error):
        return None
