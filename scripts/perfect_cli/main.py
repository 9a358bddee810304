"""Runs a subcommand, and turns whatever goes wrong into one line and an exit status."""

import gc
import os
import signal
import sys
from argparse import Namespace
from typing import Union

from . import arguments, control, destination, doctor, export, flags, flamegraph, installation, launch, merge
from .messages import USAGE_STATUS, Failure, printable, progress, say
from .reader import Choices, read_profile
from .report import Report
from .start import Plan
from .symbols import Symbols


def _inputs(given: Namespace) -> list[str]:
    if not given.input + given.files and not os.path.exists("perf.data"):
        raise Failure("there is no perf.data here; make one with `perfect record -- COMMAND`, or name a file with -i")
    return [*given.input, *given.files] or ["perf.data"]


def _choices(given: Namespace) -> Choices:
    for folder in [given.symfs, *given.debug_dir]:
        if folder and not os.path.isdir(folder):
            raise Failure(f"there is no directory {folder}", USAGE_STATUS)
    return Choices(given.event, given.inline, Symbols(given.symfs.rstrip("/"), given.debug_dir))


def _plan(given: Namespace) -> Plan:
    is_counting = given.subcommand == "stat"
    command = given.command[1:] if given.command[:1] == ["--"] else given.command
    return launch.plan(command, flags.given_flags(given, flags.STAT if is_counting else flags.RECORD),
                       installation.find_library(given.library), is_counting)


def _report(given: Namespace) -> None:
    report = Report(read_profile(_inputs(given), _choices(given)), given.limit)
    with destination.open_output("-") as output:
        output.write(report.text(given.by, given.sort, given.callers).encode())


def _flamegraph(given: Namespace) -> None:
    destination.refuse_to_replace_profile(given.output)
    inputs, choices = _inputs(given), _choices(given)
    with destination.open_output(given.output) as output:
        profile = read_profile(inputs, choices)
        old = read_profile([given.diff], choices._replace(event=profile.event), profile.frames) if given.diff else None
        title = printable(given.title or profile.command or inputs[0])
        output.write(flamegraph.render(profile, old, title, given.max_nodes))
    if given.output != "-":
        say(f"wrote {given.output} ({profile.samples:,} samples); open it in a browser")


def _export(given: Namespace) -> None:
    if given.format == "pprof" and given.output == "-" and os.isatty(1):
        raise Failure("pprof's format is binary; name a file with -o", USAGE_STATUS)
    destination.refuse_to_replace_profile(given.output)
    with destination.open_output(given.output) as output:
        export.FORMATS[given.format](read_profile(_inputs(given), _choices(given)), output)


def _merge(given: Namespace) -> None:
    inputs = _inputs(given)
    if not destination.is_regular(given.output):
        raise Failure(f"--output={given.output}: expected a regular file", USAGE_STATUS)
    # Running `merge -o all.data *.data` twice would count everything twice.
    if len(inputs) > 1 and os.path.realpath(given.output) in [os.path.realpath(path) for path in inputs]:
        raise Failure(f"{given.output} is both an input and the output", USAGE_STATUS)
    with destination.open_output(given.output, 0o600) as output:
        count = merge.merge(inputs, output, given.format)
    say(f"wrote {count:,} sample records to {given.output}")


def _ctl(given: Namespace) -> None:
    control.send(given.control or os.environ.get("PERFECT_CONTROL", ""), given.verb, given.event, given.timeout)


def _doctor(given: Namespace) -> None:
    doctor.examine(installation.find_library(given.library))


ACTIONS = {"report": _report, "flamegraph": _flamegraph, "export": _export, "convert": _merge, "merge": _merge,
           "ctl": _ctl, "doctor": _doctor}


def main(words: list[str]) -> Union[int, Plan]:
    """Gives an exit status, or the program to become."""
    gc.disable()  # millions of objects and no cycles: collections would only cost time
    try:
        given = arguments.parse(words)
        if not given.subcommand:
            raise Failure("expected a subcommand; see perfect --help", USAGE_STATUS)
        if given.subcommand in ("record", "stat"):
            return _plan(given)
        ACTIONS[given.subcommand](given)
        return 0
    except SystemExit:  # after --help or --version
        return 0
    except Failure as failure:
        say(str(failure))
        return failure.status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 128 + signal.SIGPIPE
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
    except MemoryError:
        say("not enough memory for this profile")
    except KeyboardInterrupt:
        progress.clear()
        return 128 + signal.SIGINT
    return 1
