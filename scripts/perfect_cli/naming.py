"""Turns addresses into frames. Symbols are looked up at once, and what needs another program is done at the end."""

import os
from collections import defaultdict
from typing import NamedTuple, Optional

from . import layout, tools
from .history import History, Mapping, Space
from .messages import printable
from .profile import MARKER_BYTES, MARKERS, Alphabet, Frame, Kind
from .source import Source
from .symbols import KERNEL, Symbols

UNKNOWN = "[unknown]"
MACHINE = os.uname()


class Place(NamedTuple):
    """A frame with its raw name. The address is kept only if inlined calls are wanted."""

    frame: Frame
    debug_path: str = ""
    address: int = 0


class Namer:
    def __init__(self, symbols: Symbols, wants_inlined: bool) -> None:
        self.symbols, self.wants_inlined = symbols, wants_inlined
        self.places = Alphabet[Place]()
        self._by_offset: dict[tuple[str, bytes], dict[int, str]] = defaultdict(dict)  # shared by all processes

    def letter(self, source: Source, history: History, space: Space, address: int) -> str:
        is_this_kernel = source.kernel == MACHINE.release
        if address >= layout.KERNEL_START:
            return self.places.letter(Place(self._in_kernel(history.kernel.find(address), address, is_this_kernel)))
        mapping = space.find(address)
        if not mapping or mapping.is_anonymous:
            return self.places.letter(Place(self._in_no_file(source, space.pid, mapping, address)))
        known, offset = self._by_offset[mapping.path, mapping.build_id], address - mapping.start + mapping.offset
        if offset not in known:
            known[offset] = self.places.letter(self._in_binary(mapping, offset, is_this_kernel))
        return known[offset]

    def _in_no_file(self, source: Source, pid: int, mapping: Optional[Mapping], address: int) -> Frame:
        is_this_host = source.host == MACHINE.nodename and pid < layout.PID_SPACE
        if name := self.symbols.jit_name(pid % layout.PID_SPACE, address, is_this_host):
            return Frame(name, "[jit]", Kind.JIT)
        if mapping:
            return Frame(f"[anon]+{address - mapping.start:#x}", "[anon]", Kind.UNNAMED)
        return Frame(UNKNOWN, UNKNOWN, Kind.UNNAMED)

    def _in_kernel(self, mapping: Optional[Mapping], address: int, is_this_kernel: bool) -> Frame:
        name = self.symbols.kernel_name(mapping, address) if mapping and is_this_kernel else None
        library = os.path.basename(mapping.path) if mapping and not mapping.path.startswith(KERNEL) else KERNEL
        return Frame(name or f"{library}+{address - (mapping.start if mapping else 0):#x}", library, Kind.KERNEL)

    def _in_binary(self, mapping: Mapping, offset: int, is_this_kernel: bool) -> Place:
        if mapping.first_marker and 0 <= (number := offset // MARKER_BYTES - mapping.first_marker) < len(MARKERS):
            marker = list(MARKERS)[number]
            return Place(Frame(marker, marker, Kind.MARKER))
        library = os.path.basename(mapping.path)
        binary = self.symbols.binary(mapping, is_this_kernel)
        linked = binary.address_of(offset) if binary else None
        if not binary or linked is None or not (name := binary.name_at(linked)):
            return Place(Frame(f"{library}+{offset:#x}", library, Kind.UNNAMED))
        if name in MARKERS:
            return Place(Frame(name, name, Kind.MARKER))
        frame = Frame(name, library, Kind.CODE)
        return Place(frame, binary.debug_path, linked) if self.wants_inlined else Place(frame)

    def finish(self, frames: Alphabet[Frame]) -> list[str]:
        """For str.translate: the finished frames that each place stands for."""
        addresses = defaultdict(list)
        for place in self.places.items:
            if place.debug_path:
                addresses[place.debug_path].append(place.address)
        inlined = {path: tools.inlined_calls(path, wanted) for path, wanted in addresses.items()}
        # Where an inlined C++ function has no linkage name, addr2line answers with the enclosing symbol's.
        chains = [[frame, *(Frame(name, frame.library, Kind.INLINED)
                            for name in inlined.get(path, {}).get(at, ()) if name != frame.name)]
                  for frame, path, at in self.places.items]
        readable = tools.demangle(frame.name for chain in chains for frame in chain)
        return ["".join(frames.letter(Frame(printable(readable.get(name, name)), printable(library), kind))
                        for name, library, kind in chain) for chain in chains]


class Letters(dict[int, str]):
    """The place of each address of one space, found on first use."""

    def __init__(self, namer: Namer, source: Source, history: History, space: Space) -> None:
        self.namer, self.context = namer, (source, history, space)

    def __missing__(self, address: int) -> str:
        is_address = 0 < address < layout.FIRST_CONTEXT
        self[address] = self.namer.letter(*self.context, address) if is_address else ""
        return self[address]
