"""Opens an output so that a failure leaves what was there before."""

import contextlib
import os
import sys
import tempfile
from typing import IO, Iterator

from .layout import MAGIC
from .messages import USAGE_STATUS, Failure


def is_regular(path: str) -> bool:
    return path not in ("-", "/dev/stdout") and (os.path.isfile(path) or not os.path.exists(path))


def refuse_to_replace_profile(path: str) -> None:
    """-o and -i are one key apart."""
    if is_regular(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                raise Failure(f"{path} is a profile, and -o would overwrite it; -i names the input", USAGE_STATUS)


@contextlib.contextmanager
def open_output(path: str, mode: int = 0o666) -> Iterator[IO[bytes]]:
    if not is_regular(path):
        with open(sys.stdout.fileno(), "wb", closefd=False) if path == "-" else open(path, "ab") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    mask = os.umask(0o077)
    os.umask(mask)
    draft = None
    try:
        fd, draft = tempfile.mkstemp(prefix=".perfect-", dir=os.path.dirname(target))
        with open(fd, "wb") as file:
            os.fchmod(fd, mode & ~mask)
            yield file
        os.replace(draft, target)
    except OSError as error:
        if draft and error.filename not in (None, draft):
            raise  # about an input
        raise Failure(f"cannot write {path}: {error.strerror}") from None
    finally:
        if draft and os.path.exists(draft):
            os.unlink(draft)
