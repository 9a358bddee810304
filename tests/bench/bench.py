"""Prints the tables of docs/performance.md. Everything runs unprivileged; ratios are against the same run."""

import os
import re
import shutil
import statistics
import sys

import tools
import workloads
from harness import ROOT, Stage, Workspace
from tools import spread, table

REPEATS = int(os.environ.get("REPEATS", 3))
PROGRAMS = ("compiler", "interpreter", "database")
ENTRIES = {"_start", "clone3", "__clone3", "clone", "__clone", "thread_start", "__libc_start_main",
           "__libc_start_main_impl", "__libc_start_call_main", "start_thread", "_dl_start_user"}


def our_cost(result):
    """Microseconds of our threads and samples taken, for each process."""
    return [tuple(map(int, pair)) for pair in re.findall(r"used (\d+) us for (\d+) samples", "".join(result.messages))]


def cost_per_sample(ws, command, **options):
    costs = [max(our_cost(tools.run(ws, "perfect", command, VERBOSE=1, **options)), key=lambda pair: pair[1])
             for _ in range(REPEATS)]
    return [microseconds / samples for microseconds, samples in costs]


def floor(ws):
    microseconds = float(ws.check(ws.host("floor"), preload=False).stdout)
    print(f"\nThe floor, one bare timer sample: {microseconds} us")
    return microseconds


def quality(ws):
    unit = floor(ws)

    def rows():
        for name in PROGRAMS:
            command, stdin_text = workloads.prepare(name, ws.path)
            for tool in ("perfect", "perfect, timer", "perf dwarf"):
                ours = tool != "perf dwarf"
                result = tools.run(ws, tool, command, stdin_text=stdin_text, **({"VERBOSE": 1} if ours else {}))
                samples = ws.samples().where(lambda sample: sample.frames)
                stacks = samples.with_stacks
                whole = stacks.complete if ours else stacks.where(lambda sample: ENTRIES & set(sample.frames))
                costs = our_cost(result) if ours else [(tools.report_seconds(ws) * 1e6, len(samples))]
                spent, taken = map(sum, zip(*costs))
                size = (ws.path / "perf.data").stat().st_size
                yield name, tool, f"{len(whole) / len(stacks):.1%}", size // len(samples), f"{spent / taken / unit:.1f}"

    table(["Program", "Tool", "Whole stacks", "Bytes a sample", "Unwinding CPU a sample, in floors"], rows())
    for tool in ("perfect", "perfect, timer"):
        tools.run(ws, tool, ws.host("work", "split", 3000))
        samples = ws.samples()
        print(f"\nA 70/30 split, {tool}: {samples.share('work_a'):.1%} and {samples.share('work_b'):.1%}")


def wall_ratios(ws, tool, command):
    return [tools.timed(lambda: tools.run(ws, tool, command)) / tools.timed(lambda: tools.run(ws, "bare", command))
            for _ in range(2 * REPEATS + 1)]


def added_memory(ws):
    peaks = []
    for tool in ("bare", "perfect"):
        tools.run(ws, tool, ws.host("work", "wander", 10000))
        peaks.append(int((ws.path / "peak").read_text()))
    return (peaks[1] - peaks[0]) / 1024


def cost(ws):
    unit = floor(ws)
    for number in range(200):
        shutil.copy(ws.host("libfirst.so")[0], ws.path / f"copy{number}.so")

    def in_floors(command):
        return spread([value / unit for value in cost_per_sample(ws, command)])

    def growth(small, large):
        return f"{statistics.median(cost_per_sample(ws, large)) / statistics.median(cost_per_sample(ws, small)):.2f}"

    def rows():
        yield "Collector CPU a sample, compiler", "2.5 floors", in_floors(workloads.prepare("compiler", ws.path)[0])
        yield "The same, interpreter", "1.5 floors", in_floors(workloads.prepare("interpreter", ws.path)[0])
        yield "The same, a loop 30 frames deep", "0.7 floors", in_floors(ws.host("work", "deep", 30, 3000))
        loop = ["sh", "-c", "i=0; while [ $i -lt 300 ]; do /bin/true; i=$((i + 1)); done"]
        yield "A shell loop of 300 /bin/true", "2.5x bare", spread(wall_ratios(ws, "perfect", loop))
        churn = ws.host("work", "churn", 5000)
        yield "Create and join an empty thread", "2.5x bare", spread(wall_ratios(ws, "perfect", churn))
        yield "Added resident memory, 10 s of new stacks", "6 MB", f"{added_memory(ws):.1f}"
        for name, small, large in [
            ("Cost a sample, 20 threads against 2", "work crowd 2 1000", "work crowd 20 300"),
            ("The same, 5 s against 0.5 s", "work deep 30 500", "work deep 30 5000"),
            ("The same, 200 libraries against 20", "loading among_many 20", "loading among_many 200"),
        ]:
            yield name, "1.3x", growth(ws.host(*small.split()), ws.host(*large.split()))

    table(["Measure", "Target", "Measured"], rows())


def accounting(ws):
    def row(name, result):
        samples = ws.samples()
        host_seconds = result.cpu_seconds - sum(spent for spent, _ in our_cost(result)) / 1e6
        stacks = samples.with_stacks
        return (name, f"{samples.seconds / host_seconds:.1%}", f"{stacks.seconds / samples.seconds:.1%}",
                len({sample.tid for sample in stacks}), f"{samples.share('brief_member'):.0%}")

    def rows():
        many = ["sh", "-c", 'for i in $(seq 24); do "$@" & done; wait', "sh"]
        for name, command, locked_kib in [
            ("16 busy threads", ws.host("work", "crowd", 16, 500), 8192),
            ("64 busy threads", ws.host("work", "crowd", 64, 150), 8192),
            ("1,000 live threads of 12 ms", ws.host("work", "crowd", 1000, 12), 8192),
            ("2,000 threads of 0.3 ms", ws.host("work", "churn", 2000, 0.3), 8192),
            ("24 processes of 4 threads, ulimit -l 64", [*many, *ws.host("work", "crowd", 4, 100)], 64),
        ]:
            limit = ["prlimit", f"--memlock={locked_kib * 1024}:"]
            yield row(name, tools.run(ws, "perfect", command, VERBOSE=1, wrap=limit))
        for tool in ("perfect", "perfect, timer"):
            yield row(f"redis under load, {tool}", tools.serve_redis(ws, tool, 60000, VERBOSE=1))

    table(["Case", "CPU time in the file", "On real stacks", "Threads with stacks", "Under their routine"], rows())


def overhead(ws):
    for part in ("preload", "include"):
        shutil.copytree(ROOT / part, ws.path / part)
    shutil.copy(ROOT / "Makefile", ws.path)
    objects = [f"build/preload/base/{source.stem}.o" for source in ROOT.glob("preload/base/*.c")]
    (ws.path / "lines").write_text("the quick brown fox 12345 jumps\n" * 600000)

    def program(command, stdin_text=""):
        return lambda tool: tools.run(ws, tool, command, stdin_text=stdin_text)

    jobs = {name: program(*workloads.prepare(name, ws.path, small=True)) for name in PROGRAMS}
    jobs["server"] = lambda tool: tools.serve_redis(ws, tool, 15000)
    jobs["parallel build"] = program(["make", "-B", "-j4", *objects])
    jobs["thread churn"] = program(ws.host("work", "churn", 2000, 0.1))
    jobs["awk"] = program(["awk", "{ for (i = 1; i <= NF; i++) n[$i]++; print toupper($0) > \"/dev/null\" }", "lines"])
    jobs["shared_ptr"] = program(ws.host("shared_pointers"))
    jobs["sed"] = program(["sed", "-n", "s/o/0/g;w /dev/null", "lines"])
    others = [tool for tool in tools.TOOLS if tool != "bare"]

    def ratio(job, tool):
        bare, profiled = job("bare").cpu_seconds, job(tool).cpu_seconds
        return (profiled + (tools.report_seconds(ws) if tool == "perf dwarf" else 0)) / bare

    table(["CPU time against a bare run", *others],
          ([name, *(spread([ratio(job, tool) for _ in range(REPEATS)]) for tool in others)]
           for name, job in jobs.items()))


def main():
    tables = {function.__name__: function for function in (quality, cost, accounting, overhead)}
    if not set(sys.argv[1:]) <= set(tables):
        sys.exit(f"expected some of: {', '.join(tables)}")
    stage = Stage()
    try:
        for name in sys.argv[1:] or tables:
            ws = Workspace(stage)
            try:
                tables[name](ws)
            finally:
                ws.close()
    finally:
        stage.remove()


if __name__ == "__main__":
    main()
