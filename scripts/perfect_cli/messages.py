"""What the user is told on stderr: errors, warnings and progress."""

import re
import sys
import time

USAGE_STATUS = 2
# Control characters, line separators, direction overrides, and the stand-ins for bytes that are not UTF-8.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Failure(Exception):
    """Ends the command with one line and no traceback."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def _escape(match: "re.Match[str]") -> str:
    code = ord(match[0])
    return f"\\x{code & 0xff:02x}" if code < 0x100 or 0xdc80 <= code <= 0xdcff else f"\\u{code:04x}"


def printable(text: str) -> str:
    """One line of valid Unicode that cannot command a terminal."""
    return UNPRINTABLE.sub(_escape, text)


def c_string(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="surrogateescape")


class Progress:
    """One line on a terminal, which appears only once the work has taken a noticeable time."""

    def __init__(self) -> None:
        self.due = time.monotonic() + 0.5
        self.is_shown = False

    def show(self, text: str) -> None:
        if time.monotonic() >= self.due and sys.stderr and sys.stderr.isatty():
            self.due = time.monotonic() + 0.1
            self.is_shown = True
            print(f"\rperfect: {printable(text)[-68:]}\x1b[K", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.is_shown:
            self.is_shown = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


progress = Progress()


def say(message: str) -> None:
    progress.clear()
    if sys.stderr:
        print(f"perfect: {printable(message)}", file=sys.stderr, flush=True)
