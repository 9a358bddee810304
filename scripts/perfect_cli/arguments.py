"""The command line: subcommands, flags and help."""

import argparse
import textwrap
from typing import NoReturn

from . import flags, installation
from .control import VERBS
from .export import FORMATS
from .flamegraph import DEFAULT_MAX_NODES
from .messages import USAGE_STATUS, Failure
from .report import GROUPINGS

SUBCOMMANDS = {
    "record": ("run a command and sample its call stacks", """
        perfect record -- ./app input.txt
        perfect record -F 4000 -o app.data --only cc1,ld -- make -j8
        perfect record -o - -- ./app | perfect report -i -"""),
    "stat": ("run a command and count events for each thread", """
        perfect stat -- ./app
        perfect stat -e page-faults,task-clock -o counts.csv -- ./app"""),
    "report": ("list where the time went", """
        perfect report
        perfect report -i app.data --by thread
        perfect report --callers malloc"""),
    "flamegraph": ("draw a profile as one self-contained web page", """
        perfect flamegraph -o app.html
        perfect flamegraph --diff perf.data.old
        perfect flamegraph --inline rank-*.data"""),
    "export": ("write a profile as folded stacks or for pprof", """
        perfect export --format folded | flamegraph.pl > app.svg
        perfect export --format pprof -o app.pb.gz"""),
    "convert": ("rewrite a profile as a regular file, in samples or compact form", """
        perfect convert --format compact -o small.data
        perfect convert -i profile-directory/ -o perf.data"""),
    "merge": ("join several profiles into one regular file", """
        perfect merge -o all.data rank-*.data"""),
    "ctl": ("send a command to a recording and wait until it has taken effect", """
        mkfifo ctl ack
        perfect record -D -1 --control fifo:ctl,ack -- ./server &
        perfect ctl --control fifo:ctl,ack enable"""),
    "doctor": ("try what this machine allows, and say what perfect will do", """
        perfect doctor"""),
}
OVERVIEW = """
        perfect record -- ./app     write perf.data
        perfect report              the functions that used the most time
        perfect flamegraph          write flamegraph.html
        perfect record --help       more about one subcommand"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Failure(f"{message}; see {self.prog} --help", USAGE_STATUS)


def _examples(text: str) -> str:
    return "examples:" + textwrap.indent(textwrap.dedent(text), "  ")


def _count(text: str) -> int:
    if not text.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _seconds(text: str) -> float:
    number = text.strip().removesuffix("s")
    if not number.replace(".", "", 1).isdecimal() or not 0 < float(number) <= 86400:
        raise argparse.ArgumentTypeError(f"expected seconds, up to a day, not {text!r}")
    return float(number)


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="profiles, taken together (perf.data)")
    parser.add_argument("-i", "--input", action="append", default=[], metavar="FILE",
                        help="the same; a file, a directory, a FIFO, or - for standard input")


def _add_reading(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser)
    parser.add_argument("-e", "--event", help="the event to show (the first that has samples)")
    parser.add_argument("--inline", action="store_true", help="show inlined calls; needs debug information")
    parser.add_argument("--symfs", default="", metavar="DIR", help="look for binaries under this root")
    parser.add_argument("--debug-dir", action="append", default=[], metavar="DIR",
                        help="look for separate debug files here, as well as in /usr/lib/debug")


def _add_viewers(parsers: dict[str, Parser]) -> None:
    for name in ("report", "flamegraph", "export"):
        _add_reading(parsers[name])
    add = parsers["report"].add_argument
    add("--by", type=str.lower, choices=GROUPINGS, default="function", help="what a row stands for (function)")
    add("--sort", type=str.lower, choices=("self", "total"), default="self", help="the order of rows (self)")
    add("--callers", default="", metavar="FUNCTION", help="list the callers of this function instead")
    add("-n", "--limit", type=_count, default=25, metavar="ROWS", help="the most rows (25); 0 for all")
    add = parsers["flamegraph"].add_argument
    add("-o", "--output", default="flamegraph.html", metavar="FILE", help="the page (flamegraph.html), or -")
    add("--diff", metavar="OLD", help="colour by the change since this profile")
    add("--title", help="the heading (the profiled command)")
    add("--max-nodes", type=_count, default=DEFAULT_MAX_NODES, metavar="N",
        help=f"abridge the rarest call paths beyond so many boxes ({DEFAULT_MAX_NODES})")
    add = parsers["export"].add_argument
    add("--format", type=str.lower, choices=list(FORMATS), default="folded", help="the format (folded)")
    add("-o", "--output", default="-", metavar="FILE", help="a file instead of standard output")


def build_parsers() -> tuple[Parser, dict[str, Parser]]:
    style = argparse.RawDescriptionHelpFormatter
    top = Parser(prog="perfect", description="A CPU profiler that needs no root, no rebuild and no perf.",
                 epilog=_examples(OVERVIEW), formatter_class=style, allow_abbrev=False)
    top.add_argument("--version", action="version", version=f"perfect {installation.version()}")
    group = top.add_subparsers(dest="subcommand", metavar="SUBCOMMAND", title="subcommands")
    parsers = {name: group.add_parser(name, help=purpose, description=purpose[0].upper() + purpose[1:] + ".",
                                      epilog=_examples(examples), formatter_class=style, allow_abbrev=False)
               for name, (purpose, examples) in SUBCOMMANDS.items()}
    for name, table in (("record", flags.RECORD), ("stat", flags.STAT)):
        parsers[name].usage = "%(prog)s [FLAGS] [--] COMMAND [ARGUMENTS]"
        flags.add_flags(parsers[name], table)
        parsers[name].add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    for name in ("record", "stat", "doctor"):
        parsers[name].add_argument("--library", metavar="PATH", help="another libperfect.so than the command's own")
    _add_viewers(parsers)
    for name in ("convert", "merge"):
        _add_inputs(parsers[name])
        parsers[name].add_argument("-o", "--output", required=True, metavar="FILE", help="the file to write")
        parsers[name].add_argument("--format", type=str.lower, choices=("samples", "compact"),
                                   help="a record for each sample, or for each distinct stack (as in the input)")
    add = parsers["ctl"].add_argument
    add("verb", type=str.lower, choices=VERBS, help="the command")
    add("event", nargs="?", default="", help="the one event to enable or disable")
    add("--control", metavar="CHANNEL", help="fifo:CTL[,ACK] or fd:CTL[,ACK] (PERFECT_CONTROL)")
    add("--timeout", type=_seconds, default=10.0, metavar="SECONDS", help="how long to wait for the ack (10)")
    return top, parsers


def parse(words: list[str]) -> argparse.Namespace:
    top, parsers = build_parsers()
    if not words or words[0] == "help":
        words = [*words[1:2], "--help"]
    if words[0] not in parsers:
        return top.parse_args(words)
    parser, namespace = parsers[words[0]], argparse.Namespace(subcommand=words[0])
    if words[0] in ("record", "stat") or "--" in words:
        return parser.parse_args(words[1:], namespace)
    return parser.parse_intermixed_args(words[1:], namespace)
