"""Where the command's other parts are."""

import re
from pathlib import Path
from typing import Optional

from .messages import Failure

PACKAGE = Path(__file__).resolve().parent
CHECKOUT = PACKAGE.parent.parent
# Written by `make install`: the version, then the library's path relative to this package.
RECEIPT = PACKAGE / "installed.txt"


def version() -> str:
    try:
        if RECEIPT.exists():
            return RECEIPT.read_text().splitlines()[0]
        match = re.search(r"^VERSION := (\S+)", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    except OSError:
        match = None
    return match[1] if match else "unknown"


def usual_library() -> Path:
    if RECEIPT.exists():
        return (PACKAGE / RECEIPT.read_text().splitlines()[1]).resolve()
    return CHECKOUT / "build" / "libperfect.so"


def find_library(given: Optional[str]) -> Path:
    path = Path(given).absolute() if given else usual_library()
    if not path.is_file():
        raise Failure(f"there is no library at {path}; build it with make, or name it with --library", 2)
    return path


def asset(name: str) -> str:
    return (PACKAGE / "assets" / name).read_text(encoding="utf-8")
