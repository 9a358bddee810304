"""The racy hazards hundreds of times, and other people's stress tests, under both engines."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import HostHarmed

REPEATS = int(os.environ.get("REPEATS", 200))
RACY = ["endings dies_in_malloc", f"endings dies_in_malloc {signal.SIGTERM:d}", "endings exits_in_thread",
        "endings killed", "endings aborts", "endings breaks_pipe"]


@pytest.mark.parametrize("habit", RACY)
def test_racy_ending(both, habit):
    command = both.host(*habit.split())
    expected = both.run(command, preload=False).observed
    for _ in range(REPEATS):
        result = both.run(command, FLUSH=0, timeout=20)
        if result.observed != expected:
            raise HostHarmed(result)
        assert int(re.search(r"wrote (\d+)", result.messages[0])[1]) >= 28


def test_single_thread_calls(both):
    for _ in range(REPEATS):
        both.compare(["unshare", "-Urpf", "true"], timeout=20)


def test_fork_under_load(both):
    for _ in range(max(REPEATS // 50, 1)):
        both.check(both.host("processes", "fork_under_load", 500))
        assert both.samples().under("parent_work")


@pytest.mark.parametrize("stressor", ["pthread", "fork", "vfork", "exec", "signal", "dynlib"])
def test_stress_ng(both, need, stressor):
    limits = {"pthread": ["--pthread-max", 64], "exec": ["--exec-max", 8]}.get(stressor, [])
    result = both.check([need("stress-ng"), f"--{stressor}", 1, *limits, "--timeout", 3, "--verify"])
    assert "successful run completed" in result.stderr + result.stdout
    assert both.samples()


@pytest.mark.parametrize("suite", ["test_threading", "test_signal", "test_subprocess", "test_faulthandler"])
def test_cpython_suite(both, suite):
    if not list(Path("/usr/lib").glob(f"python3*/test/{suite}.py")):
        pytest.skip("Python's test suite is not installed")
    command = ["/usr/bin/python3", "-m", "test", "--junit-xml", "results.xml", suite]

    def outcomes(**options):
        both.run(command, timeout=900, **options)
        report = (both.path / "results.xml").read_text()
        return re.findall(r'<testcase name="([^"]+)"[^>]*?(?:/>|>\s*<(skipped|error|failure)?)', report)

    # The summary line is meant to be seen, and tests that compare stderr would see it.
    assert outcomes(QUIET=1) == outcomes(preload=False) != []
