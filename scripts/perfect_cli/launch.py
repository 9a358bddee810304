"""Plans the exec of `record` and `stat`."""

import os
import shutil
from pathlib import Path

from . import checks
from .messages import USAGE_STATUS, Failure, say
from .start import NOT_FOUND_STATUS, Plan
from .trial import Environment, original_environment, with_library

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


def plan(command: list[str], given: Given, library: Path, is_counting: bool) -> Plan:
    if not command:
        raise Failure("expected a command to run, as in: perfect record -- ./app", USAGE_STATUS)
    environment = _environment(given, is_counting)
    if environment.get("PERFECT_OUTPUT") == "-" and os.isatty(1):
        raise Failure("-o - writes binary data; pipe it to `perfect report -i -` or redirect it", USAGE_STATUS)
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
    return path, command, environment
