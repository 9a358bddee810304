"""Builds the flame graph's page: a prefix tree of the stacks, embedded with the script that draws it."""

import heapq
import html
import itertools
import json
import re
from bisect import bisect_left
from collections import Counter
from typing import Optional

from . import installation
from .layout import PID_SPACE
from .messages import progress
from .profile import MARKERS, Frame, Kind, Profile

DEFAULT_MAX_NODES = 250_000
RARE = Frame("[rare]", "[rare]", Kind.MARKER)
MEANINGS = {**MARKERS, RARE.name: "call paths too rare to keep in this page; --max-nodes keeps more"}


class Tree:
    """Node 0 is the root, and a parent comes before its children."""

    def __init__(self) -> None:
        self.parents, self.frames = [0], [-1]

    def add(self, parent: int, letter: str) -> int:
        self.parents.append(parent)
        self.frames.append(ord(letter))
        return len(self.parents) - 1

    def grow(self, weights: dict[str, int], max_nodes: int, rare: str) -> None:
        """Adds the heaviest paths first, and replaces each stack's weight by its node.

        A stack that does not fit keeps its innermost frame, under [rare], so that self times stay exact.
        """
        stacks = sorted(weights)
        sums = [0, *itertools.accumulate(map(weights.__getitem__, stacks))]
        waiting: list[tuple[int, int, int, int, int]] = []  # runs of stacks that share one more frame than a node

        def divide(node: int, depth: int, first: int, end: int) -> None:
            if len(stacks[first]) == depth:
                weights[stacks[first]] = node
                first += 1
            while first < end:
                stack, stop = stacks[first], end
                if stack[depth] != stacks[end - 1][depth]:
                    stop = bisect_left(stacks, stack[:depth] + chr(ord(stack[depth]) + 1), first, end)
                heapq.heappush(waiting, (sums[first] - sums[stop], first, stop, depth, node))
                first = stop

        divide(0, 0, 0, len(stacks))
        while waiting and len(self.parents) < max_nodes:
            _, first, end, depth, parent = heapq.heappop(waiting)
            divide(self.add(parent, stacks[first][depth]), depth + 1, first, end)

        added: dict[tuple[int, str], int] = {}
        for _, first, end, depth, parent in waiting:
            for stack in stacks[first:end]:
                node = parent
                for letter in rare + stack[-1] if len(stack) > depth + 1 else stack[-1]:
                    if (node, letter) not in added:
                        added[node, letter] = self.add(node, letter)
                    node = added[node, letter]
                weights[stack] = node


def _put_under_processes(profiles: list[Profile]) -> None:
    """Different programs all start in _start and main, and would be drawn as one."""
    if all(len({thread.process for thread in profile.threads}) == 1 for profile in profiles):
        return
    for profile in profiles:
        for thread, stacks in profile.threads.items():
            root = profile.frames.letter(Frame(thread.process, "", Kind.PROCESS))
            profile.threads[thread] = {root + stack: weight for stack, weight in stacks.items()}


def _page_data(profile: Profile, old: Optional[Profile], max_nodes: int) -> dict[str, object]:
    profiles = [profile, old] if old else [profile]
    _put_under_processes(profiles)
    nodes: dict[str, int] = {}
    for each in profiles:
        for stack, weight in each.stacks():
            nodes[stack] = nodes.get(stack, 0) + weight
    tree = Tree()
    tree.grow(nodes, max_nodes, profile.frames.letter(RARE))
    threads = []
    for each in profiles:
        for thread, stacks in each.threads.items():
            weights = Counter[int]()
            for stack, weight in stacks.items():
                weights[nodes[stack]] += weight
            threads.append({"name": thread.name, "process": thread.process, "owner": f"{thread.origin}.{thread.pid}",
                            "pid": thread.pid % PID_SPACE, "tid": thread.tid % PID_SPACE, "isOld": each is old,
                            "nodes": list(weights), "weights": list(weights.values())})
    return {"event": profile.event, "isTime": profile.is_time, "samples": profile.samples, "isDiff": bool(old),
            "meanings": MEANINGS, "frames": profile.frames.items, "threads": threads,
            "nodeParents": tree.parents, "nodeFrames": tree.frames}


def render(profile: Profile, old: Optional[Profile], title: str, max_nodes: int) -> bytes:
    progress.show("building the graph")
    data = json.dumps(_page_data(profile, old, max_nodes), separators=(",", ":"))
    parts = {
        "TITLE": html.escape(title),
        "STYLE": installation.asset("flamegraph.css"),
        "SCRIPT": "".join(installation.asset(name) for name in ("model.js", "paint.js", "page.js")),
        "DATA": data.replace("<", "\\u003c"),  # or a name could close the element
    }
    progress.clear()
    # In one pass, so that a name which looks like a placeholder is left alone.
    return re.sub(r"@([A-Z]+)@", lambda match: parts[match[1]], installation.asset("flamegraph.html")).encode()
