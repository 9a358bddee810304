"""`record` and `stat`: this process becomes the program, so its signals and exit status are the program's own."""

import fcntl
import os
import shutil
import signal
from pathlib import Path
from typing import NoReturn

from . import checks
from .messages import USAGE_STATUS, Failure, say
from .trial import Environment, original_environment, with_library

CANNOT_RUN_STATUS, NOT_FOUND_STATUS = 126, 127  # as from a shell
SPARE_DESCRIPTOR = 100  # clear of those that scripts redirect by number
COUNTING_ONLY = {"PERFECT_OUTPUT": os.devnull, "PERFECT_FREQ": "1", "PERFECT_CALL_GRAPH": "none", "PERFECT_QUIET": "1"}
SAMPLING_ONLY = ("EVENT", "COUNT", "BRANCH_FILTER", "SWITCH_OUTPUT", "SWITCH_MAX_FILES", "MAX_SIZE")
Given = dict[str, tuple[str, str]]


def _environment(given: Given, is_counting: bool) -> Environment:
    environment = original_environment()
    if "FREQ" in given and "COUNT" in given:
        raise Failure("give either --freq or --count, not both", USAGE_STATUS)
    for setting in SAMPLING_ONLY if is_counting else ("COUNT",) if "FREQ" in given else ():
        environment.pop("PERFECT_" + setting, None)
    if is_counting:
        environment.update(COUNTING_ONLY, PERFECT_STAT=environment.get("PERFECT_STAT") or "1")
    for setting, (flag, value) in given.items():
        if not value.strip():
            raise Failure(f"{flag}: expected a value that is not empty", USAGE_STATUS)
        environment["PERFECT_" + setting] = value
    return environment


def _take_standard_output() -> str:
    """As with perf, the program's own output goes to stderr, where it cannot corrupt the stream."""
    if os.isatty(1):
        raise Failure("-o - writes binary data; pipe it to `perfect report -i -` or redirect it", USAGE_STATUS)
    try:
        spare = fcntl.fcntl(1, fcntl.F_DUPFD, SPARE_DESCRIPTOR)
    except OSError:  # the limit is lower
        spare = fcntl.fcntl(1, fcntl.F_DUPFD, 3)
    os.dup2(2, 1)
    return f"fd:{spare}"


def launch(command: list[str], given: Given, library: Path, is_counting: bool) -> NoReturn:
    if not command:
        raise Failure("expected a command to run, as in: perfect record -- ./app", USAGE_STATUS)
    environment = _environment(given, is_counting)
    if problem := checks.settings_problem(library, environment):
        for setting, (flag, _) in given.items():
            problem = problem.replace(f"PERFECT_{setting}=", f"{flag}=")
        raise Failure(problem, USAGE_STATUS)
    path = command[0] if "/" in command[0] else shutil.which(command[0])
    if not path:
        hint = f"; did you mean ./{command[0]}?" if os.path.isfile(command[0]) else ""
        raise Failure(f"{command[0]}: command not found{hint}", NOT_FOUND_STATUS)
    obstacle = checks.program_problem(path, library) if os.path.isfile(path) else None
    if obstacle:
        say(f"{obstacle}; it runs unprofiled")
    # Another C library's loader would refuse to start the program at all.
    if not (obstacle and "another C library" in obstacle):
        environment = with_library(environment, library)
    if environment.get("PERFECT_OUTPUT") == "-":
        environment["PERFECT_OUTPUT"] = _take_standard_output()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execve(path, command, environment)
    except OSError as error:
        status = NOT_FOUND_STATUS if isinstance(error, FileNotFoundError) else CANNOT_RUN_STATUS
        raise Failure(f"cannot run {command[0]}: {error.strerror}", status) from None
