"""`ctl`: one command in perf's control protocol."""

import errno
import os
import select
import stat
import time

from .messages import USAGE_STATUS, Failure, say

VERBS = ("enable", "disable", "snapshot", "stop", "ping", "evlist")


def parse_channel(value: str) -> tuple[str, list[str]]:
    kind, _, rest = value.strip().strip("'\"").partition(":")
    kind, ends = kind.lower(), rest.split(",")
    is_valid = all(ends) if kind == "fifo" else kind == "fd" and all(end.strip().isdecimal() for end in ends)
    if not is_valid or len(ends) > 2:
        raise ValueError("expected fifo:CTL[,ACK] or fd:CTL[,ACK]")
    for end in ends if kind == "fifo" else ():
        if not os.path.exists(end) or not stat.S_ISFIFO(os.stat(end).st_mode):
            raise ValueError(f"expected a FIFO at {end}; make one with mkfifo")
    return kind, ends


def _open_ends(channel: str) -> list[int]:
    try:
        kind, ends = parse_channel(channel)
    except ValueError as error:
        raise Failure(f"--control={channel}: {error}", USAGE_STATUS) from None
    if kind == "fd":
        return [int(end) for end in ends]
    try:
        # The ack is opened both ways, so that it does not read as ended between two writers.
        return [os.open(end, mode | os.O_NONBLOCK) for end, mode in zip(ends, (os.O_WRONLY, os.O_RDWR))]
    except OSError as error:
        if error.errno == errno.ENXIO:
            raise Failure(f"no recording is listening on {ends[0]}") from None
        raise


def _read(fd: int, seconds: float) -> bytes:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return os.read(fd, 4096) if poller.poll(max(seconds, 0) * 1000) else b""


def send(channel: str, verb: str, event: str, timeout: float) -> None:
    if not channel:
        raise Failure("expected --control fifo:CTL,ACK, or PERFECT_CONTROL in the environment", USAGE_STATUS)
    if event and (verb not in ("enable", "disable") or not event.isprintable()):
        raise Failure(f"{verb} {event}: only enable and disable take the name of an event", USAGE_STATUS)
    commands, *acks = _open_ends(channel)
    while acks and _read(acks[0], 0):
        pass  # answers that an earlier sender did not wait for
    os.write(commands, os.fsencode(f"{verb} {event}".strip() + "\n"))
    if not acks:
        say(f"sent {verb}; with no ACK in --control there is no telling when it takes effect")
        return
    deadline, answer = time.monotonic() + timeout, b""
    while b"ack\n" not in answer:
        more = _read(acks[0], deadline - time.monotonic())
        if not more:
            raise Failure(f"no acknowledgement of {verb} within {timeout:g} s: the program has ended or is stopped, "
                          "or was given another ACK")
        answer += more
