"""Asks binutils or LLVM, in batches, for what a symbol table lacks: readable names and inlined calls."""

import os
import re
import shutil
import subprocess
from typing import Iterable, Optional

from .messages import Failure, progress, say

DEMANGLERS = ("c++filt", "llvm-cxxfilt")
SYMBOLIZERS = ("llvm-symbolizer", "addr2line")
MANGLED = re.compile(r"_[ZR][\w.$]+\Z", re.ASCII)
RUST_HASH = re.compile(r"::h[0-9a-f]{16}\b")
ADDRESS_LINE = re.compile(r"^0x[0-9a-f]+\n", re.MULTILINE)


def find_tool(names: Iterable[str]) -> Optional[str]:
    return next(filter(None, map(shutil.which, names)), None)


def _ask(command: list[str], questions: Iterable[str]) -> str:
    # Without the variable, since those tools would otherwise send build IDs to a server.
    environment = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}
    done = subprocess.run(command, input="".join(line + "\n" for line in questions).encode(), env=environment,
                          capture_output=True)
    if done.returncode:
        say(f"{command[0]} failed: {done.stderr.decode(errors='replace').strip()[:200]}")
    return done.stdout.decode(errors="surrogateescape")


def demangle(names: Iterable[str]) -> dict[str, str]:
    mangled = sorted(set(filter(MANGLED.match, names)))
    if not mangled:
        return {}
    tool = find_tool(DEMANGLERS)
    if not tool:
        say("C++ and Rust names stay mangled: install binutils or llvm")
        return {}
    # Like perf, leave out parameters. LLVM's tool has that flag only in recent versions.
    flags = ["--no-params", "--no-verbose"] if os.path.basename(tool) == "c++filt" else []
    answers = _ask([tool, *flags], mangled).split("\n")[:-1]
    return {name: RUST_HASH.sub("", answer) for name, answer in zip(mangled, answers)}


def inlined_calls(path: str, addresses: list[int]) -> dict[int, list[str]]:
    """For each address, the functions inlined there, outermost first."""
    tool = find_tool(SYMBOLIZERS)
    if not tool:
        raise Failure("--inline needs llvm-symbolizer or addr2line: install llvm or binutils")
    progress.show(f"finding inlined calls in {path}")
    flags = ["--output-style=GNU", "--no-demangle"] if "llvm" in os.path.basename(tool) else []
    answers = ADDRESS_LINE.split(_ask([tool, *flags, "-a", "-f", "-i", "-e", path], map(hex, addresses)))[1:]
    # Lines alternate between function and place, and the last function is the one with the symbol.
    return {address: [name for name in answer.split("\n")[:-1:2][-2::-1] if name != "??"]
            for address, answer in zip(addresses, answers)}
