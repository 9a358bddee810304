"""A profile in memory: the weight of each distinct stack of each thread.

A stack is a str, outermost frame first, in which each character is the number of a frame. That takes one or two
bytes a frame, and lets hashing, sorting, searching and renaming run at the speed of C.
"""

import enum
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Generic, Iterator, NamedTuple, TypeVar

from .messages import Failure

T = TypeVar("T")
MARKER_BYTES = 16
MARKERS = {  # in the library's order
    "[kernel]": "system time that a user-only event cannot sample",
    "[unsampled]": "CPU time without a sample: lost, throttled, or in very short threads",
    "[truncated]": "stacks that do not reach their thread's entry",
}


class Kind(str, enum.Enum):
    CODE = "code"
    INLINED = "inlined"
    JIT = "jit"
    KERNEL = "kernel"
    UNNAMED = "unnamed"
    MARKER = "marker"
    PROCESS = "process"


class Frame(NamedTuple):
    name: str
    library: str
    kind: Kind


class Thread(NamedTuple):
    origin: int  # which input, since the same pid in two of them need not be the same process
    pid: int
    tid: int
    process: str
    name: str


class Alphabet(Generic[T]):
    """Gives each distinct item a character."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self._letters: dict[T, str] = {}

    def letter(self, item: T) -> str:
        if item not in self._letters:
            if len(self.items) >= sys.maxunicode:
                raise Failure("the profile has over a million distinct frames; leave out --inline, or supply symbols")
            self._letters[item] = chr(len(self.items))
            self.items.append(item)
        return self._letters[item]

    def __getitem__(self, letter: str) -> T:
        return self.items[ord(letter)]


Stacks = dict[str, int]


@dataclass
class Profile:
    frames: Alphabet[Frame]
    threads: dict[Thread, Stacks] = field(default_factory=lambda: defaultdict(dict))
    event: str = ""
    is_time: bool = False  # weights are nanoseconds, or else occurrences of the event
    period: int = 0
    command: str = ""
    samples: int = 0
    lost: int = 0
    throttled: int = 0

    @property
    def total(self) -> int:
        return sum(sum(stacks.values()) for stacks in self.threads.values())

    def stacks(self) -> Iterator[tuple[str, int]]:
        for stacks in self.threads.values():
            yield from stacks.items()

    def amount(self, weight: int) -> str:
        if not self.is_time:
            return f"{weight:,}"
        return f"{weight / 1e9:.2f} s" if weight >= 1e9 else f"{weight / 1e6:.1f} ms"
