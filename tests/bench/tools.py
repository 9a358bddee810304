"""The profilers under comparison, and how results are shown."""

import glob
import os
import signal
import statistics
import time

import workloads

PERF_RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "999", "--user-callchains"]
GPERFTOOLS = next(iter(glob.glob("/usr/lib*/**/libprofiler.so.0") + glob.glob("/usr/lib*/libprofiler.so.0")), None)

# A prefix for the command, and options for Workspace.start.
TOOLS = {
    "bare": ([], {"preload": False}),
    "perfect": ([], {}),
    "perfect, timer": ([], {"ENGINE": "timer"}),
    "perf dwarf": ([*PERF_RECORD, "--call-graph", "dwarf", "--"], {"preload": False}),
    "perf fp": ([*PERF_RECORD, "-g", "--"], {"preload": False}),
}
if GPERFTOOLS:
    TOOLS["gperftools"] = ([], {"preload": False, "env": {"LD_PRELOAD": GPERFTOOLS, "CPUPROFILE": "gperf.out",
                                                          "CPUPROFILE_FREQUENCY": "999"}})


def start(ws, tool, command, **options):
    prefix, tool_options = TOOLS[tool]
    for old in [*ws.path.glob("perf.data*"), *ws.path.glob("gperf.out*")]:
        old.unlink()
    return ws.start([*prefix, *command], **tool_options, **options)


def run(ws, tool, command, **options):
    result = start(ws, tool, command, **options).wait(600)
    assert result.status == 0, (tool, result)
    return result


def serve_redis(ws, tool, requests, **options):
    port = workloads.free_port()
    server = start(ws, tool, workloads.redis_server(port), **options)
    workloads.await_port(port)
    ws.check(workloads.redis_load(port, requests), preload=False, timeout=300)
    if ws.run(["redis-cli", "-p", port, "shutdown"], preload=False).status:
        os.kill(server.pid, signal.SIGTERM)
    return server.wait()


def report_seconds(ws):
    """The CPU time of the step in which perf record's stacks are unwound."""
    command = ["perf", "report", "-f", "--stdio", "--no-inline", "--no-children", "--sort", "sym"]
    return ws.check(command, preload=False, timeout=600).cpu_seconds


def timed(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def spread(values, digits=2):
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def table(heading, rows):
    print("\n| " + " | ".join(heading) + " |\n|" + "---|" * len(heading), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
