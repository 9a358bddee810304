"""Reads recordings into a profile."""

import contextlib
import shlex
from collections import defaultdict
from typing import NamedTuple, Optional

from . import layout
from .history import History, Space
from .layout import Event
from .messages import Failure, printable, progress, say
from .naming import Letters, Namer
from .profile import Alphabet, Frame, Profile, Stacks, Thread
from .source import Source
from .symbols import Symbols

MAX_REMEMBERED_CHAINS = 20_000


class Choices(NamedTuple):
    event: Optional[str]
    wants_inlined: bool
    symbols: Symbols


def _choose_event(source: Source, history: History, wanted: Optional[str]) -> Event:
    sampled = [event for event in source.events if event in history.sampled_events]
    if wanted is None:
        if len(sampled) > 1:
            say(f"showing {sampled[0].name}; --event chooses among {', '.join(event.name for event in sampled)}")
        return (sampled or source.events)[0]
    matches = [event for event in source.events if event.name == wanted]
    matches += [event for event in source.events if event.name.partition(":")[0] == wanted.partition(":")[0]]
    if not matches:
        raise Failure(f"{source.name} has no event {wanted}; it has {', '.join(each.name for each in source.events)}")
    return matches[0]


def _add_samples(profile: Profile, origin: int, source: Source, history: History, event: Event, namer: Namer) -> None:
    spaces: dict[Space, Letters] = {}
    threads: dict[tuple[int, int, str, str], Stacks] = defaultdict(dict)
    recent: dict[tuple[Space, bytes], str] = {}
    has_return_addresses, is_only_event = source.has_return_addresses(event), len(source.events) == 1
    unit, samples = event.period, 0
    task, since, until = (-1, -1), 0, 0
    for kind, _, record in source.records("reading"):
        if kind != layout.SAMPLE or not (is_only_event or source.event_of(record) is event):
            continue
        address, pid, tid, time, period, chain = event.sample(record)
        if (pid, tid) != task or not since <= time < until:  # seldom, as a thread's samples come in runs
            space = history.space_at(pid, time)
            letters = spaces.setdefault(space, Letters(namer, source, history, space))
            stacks = threads[pid, tid, history.name_at(pid, time), history.name_at(tid, time)]
            task, (since, until) = (pid, tid), history.steady_span(pid, tid, time)
        stack = recent.get((space, chain))
        if stack is None:
            words = layout.words_of(chain)
            if has_return_addresses:
                words = layout.inside_calls(words)
            stack = "".join(map(letters.__getitem__, reversed(words)))
            if len(recent) >= MAX_REMEMBERED_CHAINS:
                recent.clear()
            recent[space, chain] = stack
        stack = stack or letters[address] or letters[1]  # nothing is mapped at 1, so that is [unknown]
        stacks[stack] = stacks.get(stack, 0) + period
        samples += period // unit or 1 if unit else 1
    profile.samples += samples
    for (pid, tid, process, name), stacks in threads.items():
        profile.threads[Thread(origin, pid, tid, printable(process), printable(name))] = stacks


def _add_source(profile: Profile, origin: int, source: Source, wanted: Optional[str], namer: Namer) -> None:
    history = History(source)
    event = _choose_event(source, history, profile.event or wanted)
    if event.fields & layout.STACK_USER:
        say(f"{source.name} holds raw stacks from perf record --call-graph dwarf, which only perf unwinds; "
            "callers are missing here")
    if not origin:
        profile.event, profile.is_time, profile.period = printable(event.name), event.is_clock, event.period
        profile.command = printable(shlex.join(source.command))
    profile.lost += history.lost
    profile.throttled += history.throttled
    _add_samples(profile, origin, source, history, event, namer)


def read_profile(paths: list[str], choices: Choices, frames: Optional[Alphabet[Frame]] = None) -> Profile:
    """Two profiles can be compared if they share their frames."""
    profile = Profile(frames or Alphabet())
    namer = Namer(choices.symbols, choices.wants_inlined)
    for origin, path in enumerate(paths):
        with contextlib.closing(Source(path)) as source, source.decoding():
            _add_source(profile, origin, source, choices.event, namer)
    if not profile.total:
        raise Failure(f"there are no samples of {profile.event} in {', '.join(paths)}: the program used too little "
                      "CPU time, or recording was disabled")
    translation = namer.finish(profile.frames)
    progress.show("naming frames")
    for thread, raw in profile.threads.items():
        named: Stacks = {}
        while raw:
            stack, weight = raw.popitem()
            stack = stack.translate(translation)
            named[stack] = named.get(stack, 0) + weight
        profile.threads[thread] = named
    progress.clear()
    return profile
