"""The entry point. For `record` and `stat` it becomes the program, whose signals and exit status are then its own.

Its CPU time and page faults survive exec in the program's getrusage. So this module imports next to nothing, and
leaves the work of reading flags and checking them to a child.
"""

import marshal
import os
import sys
import time

CANNOT_RUN_STATUS, NOT_FOUND_STATUS = 126, 127  # as from a shell
SPARE_DESCRIPTOR = 100  # clear of those that scripts redirect by number
Plan = tuple[str, list[str], dict[str, str]]  # the arguments of execve


def _run(words: list[str]) -> "int | Plan":
    from .main import main
    return main(words)


def _run_in_child(words: list[str]) -> "int | Plan":
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        with open(writing, "wb") as pipe:
            marshal.dump(_run(words), pipe)
        sys.exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    try:
        os.waitpid(child, 0)
    except ChildProcessError:
        pass  # SIGCHLD is ignored
    outcome: "int | Plan" = marshal.loads(answer) if answer else 1
    return outcome


def _take_standard_output() -> str:
    """As with perf, the program's own output goes to stderr, where it cannot corrupt the stream."""
    import fcntl
    spare = fcntl.fcntl(1, fcntl.F_DUPFD, min(SPARE_DESCRIPTOR, os.sysconf("SC_OPEN_MAX") // 2))
    os.dup2(2, 1)
    return f"fd:{spare}"


def _become(path: str, command: list[str], environment: dict[str, str]) -> int:
    if environment.get("PERFECT_OUTPUT") == "-":
        environment["PERFECT_OUTPUT"] = _take_standard_output()
    signals = sys.modules["_signal"]  # loaded already, where importing signal takes milliseconds
    for ignored_by_python in (signals.SIGPIPE, signals.SIGXFSZ):
        signals.signal(ignored_by_python, signals.SIG_DFL)
    # CPU time survives exec, and ours is not the program's.
    environment["PERFECT_JOB"] = f"after,{time.thread_time_ns():x}"
    try:
        os.execve(path, command, environment)
    except OSError as error:
        from .messages import say
        say(f"cannot run {command[0]}: {error.strerror}")
        return NOT_FOUND_STATUS if isinstance(error, FileNotFoundError) else CANNOT_RUN_STATUS


def start(words: list[str]) -> int:
    try:
        outcome = _run_in_child(words) if words[:1] in (["record"], ["stat"]) else _run(words)
    except KeyboardInterrupt:
        return 130
    return outcome if isinstance(outcome, int) else _become(*outcome)
