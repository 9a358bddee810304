"""Finds the symbol that covers an address: in a binary, its debug file, a JIT's map, or the kernel."""

import contextlib
import os
import struct
from bisect import bisect_right
from typing import Iterable, Iterator, Optional

from . import installation
from .elf import STB_GLOBAL, STB_WEAK, Elf, Symbol, open_elf
from .history import Mapping
from .messages import c_string, progress, say

DEBUG_DIRECTORY = "/usr/lib/debug"
JIT_DIRECTORY = "/tmp"
KERNEL = "[kernel.kallsyms]"


def _preference(symbol: Symbol) -> tuple[bool, bool, int, int]:
    """Among aliases, the one that perf shows."""
    underscores = len(symbol.name) - len(symbol.name.lstrip(b"_"))
    return symbol.binding != STB_WEAK, symbol.binding == STB_GLOBAL, -underscores, len(symbol.name)


class Table:
    def __init__(self, symbols: Iterable[Symbol] = ()) -> None:
        self.by_start: dict[int, Symbol] = {}
        for symbol in symbols:
            rival = self.by_start.get(symbol.start)
            if not rival or _preference(symbol) > _preference(rival):
                self.by_start[symbol.start] = symbol
        self.starts = sorted(self.by_start)

    def name_at(self, address: int) -> Optional[str]:
        index = bisect_right(self.starts, address) - 1
        symbol = self.by_start[self.starts[index]] if index >= 0 else None
        return c_string(symbol.name) if symbol and address < symbol.end else None


class Binary:
    def __init__(self, image: Elf, debug: Optional[Elf]) -> None:
        self.loads = image.load_map()
        self.debug_path = (debug or image).path
        self.table = Table(symbol for file in (image, debug) if file for symbol in file.code_symbols())

    def address_of(self, file_offset: int) -> Optional[int]:
        return next((file_offset - load.offset + load.address for load in self.loads
                     if 0 <= file_offset - load.offset < load.size), None)

    def name_at(self, address: int) -> Optional[str]:
        name = self.table.name_at(address)
        return name and (name.partition("@")[0] or name)  # without its version


def _own_vdso() -> Optional[Elf]:
    with contextlib.suppress(OSError, ValueError, struct.error), open("/proc/self/maps", "rb") as maps:
        for line in maps:
            if line.endswith(b" [vdso]\n"):
                start, end = (int(number, 16) for number in line.split()[0].split(b"-"))
                with open("/proc/self/mem", "rb", buffering=0) as memory:
                    return Elf(os.pread(memory.fileno(), end - start, start))
    return None


def _lines(path: str) -> list[bytes]:
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read().split(b"\n")
    return []


def _jit_symbols(path: str) -> Iterable[Symbol]:
    latest = {}  # a JIT reuses the memory of code that it has dropped
    for line in _lines(path):
        with contextlib.suppress(ValueError):
            start, size, name = line.split(None, 2)
            latest[int(start, 16)] = Symbol(int(start, 16), int(start, 16) + int(size, 16), name, STB_GLOBAL)
    return latest.values()


def _kernel_symbols() -> list[Symbol]:
    """The kernel lists no sizes, but it lists every symbol, so each ends at the next."""
    rows = [row for row in map(bytes.split, _lines("/proc/kallsyms")) if len(row) >= 3]
    starts = sorted({int(row[0], 16) for row in rows})
    ends = dict(zip(starts, starts[1:]))
    return [Symbol(start, ends[start], row[2], STB_GLOBAL if row[1] == b"T" else 0)
            for row in rows if row[1] in b"tTwW" and (start := int(row[0], 16)) in ends]


class Symbols:
    def __init__(self, root: str, debug_directories: list[str]) -> None:
        self.root = root
        self.debug_directories = [*debug_directories, *dict.fromkeys([root + DEBUG_DIRECTORY, DEBUG_DIRECTORY])]
        self._binaries: dict[tuple[str, bytes], Optional[Binary]] = {}
        self._jits: dict[int, Table] = {}
        self._kernel: Optional[Table] = None
        self._anchors: dict[str, int] = {}

    def binary(self, mapping: Mapping, is_this_kernel: bool) -> Optional[Binary]:
        key = mapping.path, mapping.build_id
        if key not in self._binaries:
            progress.show(f"reading symbols of {mapping.path}")
            image = self._find_image(mapping, is_this_kernel)
            self._binaries[key] = Binary(image, self._find_debug_file(image, mapping.path)) if image else None
        return self._binaries[key]

    def _find_image(self, mapping: Mapping, is_this_kernel: bool) -> Optional[Elf]:
        path, wanted = mapping.path.removesuffix(" (deleted)"), mapping.build_id
        if path == "[vdso]":
            vdso = _own_vdso()
            return vdso if vdso and (vdso.has_build_id(wanted) if wanted else is_this_kernel) else None
        if not path.startswith("/"):
            return None
        image = open_elf(self.root + path)
        if image and (not wanted or image.has_build_id(wanted)):
            return image
        if wanted:
            # Our own library names the markers of a profile that was made in a container or on another machine.
            cached = os.path.expanduser(f"~/.debug/.build-id/{wanted[:1].hex()}/{wanted[1:].hex()}/elf")
            for copy in map(open_elf, (path, cached, str(installation.usual_library()))):
                if copy and copy.has_build_id(wanted):
                    return copy
        if image:
            say(f"{self.root}{path} has changed since the recording (its build ID was {wanted.hex()} and is "
                f"{image.build_id.hex() or 'absent'}); showing offsets instead of names")
        else:
            say(f"cannot read {self.root}{path}; showing offsets instead of names (--symfs names another root)")
        return None

    def _debug_paths(self, image: Elf, path: str) -> Iterator[str]:
        digits = image.build_id.hex()
        yield from (f"{directory}/.build-id/{digits[:2]}/{digits[2:]}.debug" for directory in self.debug_directories)
        if link := c_string(image.section(".gnu_debuglink")):
            folder = os.path.dirname(path)
            yield from (f"{self.root}{folder}/{link}", f"{self.root}{folder}/.debug/{link}")
            yield from (f"{directory}{folder}/{link}" for directory in self.debug_directories)

    def _find_debug_file(self, image: Elf, path: str) -> Optional[Elf]:
        candidates = map(open_elf, self._debug_paths(image, path) if image.build_id else ())
        return next((file for file in candidates if file and file.build_id == image.build_id), None)

    def jit_name(self, pid: int, address: int, is_this_host: bool) -> Optional[str]:
        """Another machine's pid means nothing here, unless --symfs has that machine's files."""
        if not is_this_host and not self.root:
            return None
        if pid not in self._jits:
            self._jits[pid] = Table(_jit_symbols(f"{self.root}{JIT_DIRECTORY}/perf-{pid}.map"))
        return self._jits[pid].name_at(address)

    def kernel_name(self, mapping: Mapping, address: int) -> Optional[str]:
        if self._kernel is None:
            symbols = _kernel_symbols()
            self._anchors = {KERNEL + c_string(symbol.name): symbol.start for symbol in symbols
                             if symbol.name in (b"_text", b"_stext")}
            self._kernel = Table(symbols)
        if mapping.path not in self._anchors or not mapping.offset:
            return None
        # The mapping gives the address that one symbol had, and the kernel moves at every boot.
        return self._kernel.name_at(address - mapping.offset + self._anchors[mapping.path])
