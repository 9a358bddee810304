"""The tables of `perfect report`."""

import difflib
from collections import Counter
from typing import Iterable, Iterator

from .layout import PID_SPACE
from .messages import Failure
from .profile import MARKERS, Frame, Kind, Profile, Thread

GROUPINGS = ("function", "library", "thread", "process")
MAX_LIBRARY_COLUMN = 28


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def _label(frame: Frame) -> str:
    return frame.name + " (inlined)" * (frame.kind == Kind.INLINED)


class Report:
    def __init__(self, profile: Profile, limit: int) -> None:
        self.profile, self.limit, self.total = profile, limit or None, profile.total
        self.amount_title = "Time" if profile.is_time else "Count"

    def _share(self, weight: int) -> str:
        return f"{100 * weight / self.total:6.2f}%"

    def _cells(self, weight: int) -> str:
        return f"{self._share(weight)}  {self.profile.amount(weight):>11}"

    def _omitted(self, count: int) -> Iterator[str]:
        if self.limit and count > self.limit:
            yield f"... and {count - self.limit:,} more; -n 0 shows all"

    def _library_width(self, letters: Iterable[str]) -> int:
        longest = max((len(self.profile.frames[letter].library) for letter in letters), default=0)
        return min(max(longest, len("Library")), MAX_LIBRARY_COLUMN)

    def heading(self) -> Iterator[str]:
        profile = self.profile
        threads = {thread[:3] for thread in profile.threads}
        processes = {thread[:2] for thread in threads}
        if profile.command:
            yield profile.command if len(profile.command) <= 200 else profile.command[:197] + "..."
        yield (f"{profile.amount(self.total)} of {profile.event} in {_plural(profile.samples, 'sample')}, "
               f"from {_plural(len(threads), 'thread')} in {_plural(len(processes), 'process')}")

    def accounting(self) -> Iterator[str]:
        """Four parts that add up to the whole."""
        frames = self.profile.frames
        markers = {chr(index): frame.name for index, frame in enumerate(frames.items) if frame.kind == Kind.MARKER}
        parts = Counter[str]()
        for stack, weight in self.profile.stacks():
            parts[markers.get(stack[-1]) or markers.get(stack[0]) or "sampled"] += weight
        for name, meaning in {"sampled": "at a known place in the code", **MARKERS}.items():
            if parts[name]:
                yield f"{self._cells(parts[name])}  {name:<11}  {meaning}"
        if self.profile.lost or self.profile.throttled:
            yield (f"The kernel lost {_plural(self.profile.lost, 'sample')} and throttled sampling "
                   f"{_plural(self.profile.throttled, 'time')}.")

    def _self_and_total(self, stacks: Iterable[tuple[str, int]], order: str) -> list[tuple[str, int, int]]:
        own, total = Counter[str](), Counter[str]()
        for stack, weight in stacks:
            own[stack[-1]] += weight
            for letter in set(stack):  # recursion counts once
                total[letter] += weight
        rows = [(letter, own[letter], weight) for letter, weight in total.items()]
        return sorted(rows, key=lambda row: (-row[1] if order == "self" else 0, -row[2], -row[1], row[0]))

    def functions(self, order: str) -> Iterator[str]:
        rows = self._self_and_total(self.profile.stacks(), order)
        width = self._library_width(row[0] for row in rows[:self.limit])
        yield f"{'Self':>7}  {self.amount_title:>11}  {'Total':>7}  {'Library':<{width}}  Function"
        for letter, own, total in rows[:self.limit]:
            frame = self.profile.frames[letter]
            yield f"{self._cells(own)}  {self._share(total)}  {frame.library:<{width}}  {_label(frame)}"
        yield from self._omitted(len(rows))

    def libraries(self, order: str) -> Iterator[str]:
        frames = self.profile.frames
        deputies = {frame.library: index for index, frame in enumerate(frames.items)}
        table = [deputies[frame.library] for frame in frames.items]
        rows = self._self_and_total(((stack.translate(table), size) for stack, size in self.profile.stacks()), order)
        yield f"{'Self':>7}  {self.amount_title:>11}  {'Total':>7}  Library"
        for letter, own, total in rows[:self.limit]:
            yield f"{self._cells(own)}  {self._share(total)}  {frames[letter].library}"
        yield from self._omitted(len(rows))

    def tasks(self, by_thread: bool) -> Iterator[str]:
        weights = Counter[Thread]()
        for thread, stacks in self.profile.threads.items():
            weights[thread if by_thread else thread._replace(tid=0, name=thread.process)] += sum(stacks.values())
        last = f"{'TID':>7}  Thread" if by_thread else "Process"
        yield f"{'Share':>7}  {self.amount_title:>11}  {'PID':>7}  {last}"
        for thread, weight in weights.most_common(self.limit):
            tid = f"{thread.tid % PID_SPACE:>7}  " * by_thread
            yield f"{self._cells(weight)}  {thread.pid % PID_SPACE:>7}  {tid}{thread.name}"
        yield from self._omitted(len(weights))

    def callers(self, function: str) -> Iterator[str]:
        frames = self.profile.frames
        wanted = "".join(chr(index) for index, frame in enumerate(frames.items) if frame.name == function)
        if not wanted:
            names = sorted({frame.name for frame in frames.items})
            near = [name for name in names if function in name][:3] or difflib.get_close_matches(function, names)
            raise Failure(f"no function {function} has samples" + f"; did you mean {' or '.join(near)}?" * bool(near))
        weights = Counter[str]()
        for stack, weight in self.profile.stacks():
            # The outermost call, so that a recursive function is not its own chief caller.
            at = min((found for found in map(stack.find, wanted) if found >= 0), default=-1)
            if at >= 0:
                weights[stack[at - 1] if at else ""] += weight
        whole, rows = sum(weights.values()), weights.most_common(self.limit)
        width = self._library_width(letter for letter, _ in rows if letter)
        yield f"{function} and what it calls: {self._share(whole).strip()}, {self.profile.amount(whole)}"
        yield f"{'Share':>7}  {self.amount_title:>11}  {'Of it':>7}  {'Library':<{width}}  Caller"
        for letter, weight in rows:
            frame = frames[letter] if letter else Frame("(none recorded)", "", Kind.CODE)
            part = 100 * weight / (whole or 1)
            yield f"{self._cells(weight)}  {part:6.2f}%  {frame.library:<{width}}  {_label(frame)}"
        yield from self._omitted(len(weights))

    def text(self, grouping: str, order: str, callee: str) -> str:
        if callee:
            table = self.callers(callee)
        elif grouping in ("thread", "process"):
            table = self.tasks(grouping == "thread")
        else:
            table = self.libraries(order) if grouping == "library" else self.functions(order)
        return "\n".join([*self.heading(), *self.accounting(), "", *table, ""])
