"""There is always a profile, and all CPU time is in it. tests/bench has the same cases without the tolerance."""

import re

import pytest


@pytest.mark.parametrize("mode", ["errno", "kill", "old"])
def test_timer_takes_over_under_seccomp(ws, mode):
    script = f"{ws.host('work')[0]} split 200; {ws.host('work')[0]} spin 50; ls /proc/self/fd"
    result = ws.compare(["sh", "-c", script], wrap=ws.host("deny", mode))
    assert re.search(r"wrote .*\(timer engine at \d+ Hz, because a seccomp filter denies", result.messages[0])
    assert sum("seccomp" in line for line in result.messages) == 1
    assert ws.samples().under("work_a").share("_start") > 0.95


def test_perf_engine_never_falls_back(ws):
    result = ws.compare(ws.host("work", "spin", 20), wrap=ws.host("deny", "errno"), ENGINE="perf")
    assert len(result.messages) == 1 and "seccomp" in result.messages[0]
    assert not list(ws.path.iterdir())


def test_container_with_two_unrelated_processes(ws):
    enter = ["unshare", "-Urmpf", "--mount-proc", *ws.host("deny", "errno")]
    if ws.run([*enter, "true"], preload=False).status:
        pytest.skip("user namespaces are not allowed")
    preload = f"env LD_PRELOAD={ws.stage.library}"
    script = (f"{preload} sh -c 'echo; {ws.host('work')[0]} spin 100; while [ ! -e done ]; do sleep 0.02; done' | "
              f"(read ready; {preload} {ws.host('processes')[0]} forks; touch done)")
    ws.check([*enter, "sh", "-c", script], preload=False)
    # Not by symbol: perf looks for files in the mount namespace of whatever has these pids out here.
    assert {"work", "processes"} <= {sample.command for sample in ws.samples() if len(sample.frames) > 3}
    assert not (ws.path / "perf.data.old").exists()


def test_system_time(both):
    result = both.check(both.host("work", "system_calls", 400))
    samples = both.samples()
    assert samples.seconds == pytest.approx(0.4, abs=0.02)
    if both.settings["ENGINE"] == "perf":
        assert samples.share("[kernel]") > 0.8
        assert any("[kernel]" in line and "PERFECT_ENGINE=timer" in line for line in result.messages)
    else:
        assert samples.share("system_calls") > 0.8


@pytest.mark.parametrize("threads, milliseconds", [(16, 60), (64, 30), (200, 12)])
def test_many_busy_threads(ws, threads, milliseconds):
    ws.check(ws.host("work", "crowd", threads, milliseconds), wrap=["prlimit", "--memlock=8388608:"])
    samples = ws.samples()
    assert samples.seconds == pytest.approx(threads * milliseconds / 1000, rel=0.08)
    assert samples.share("work_a") > 0.6
    assert len({sample.tid for sample in samples.under("work_a")}) >= 0.9 * threads


def test_short_threads_stand_under_their_start_routine(both):
    both.check(both.host("work", "churn", 1000, 0.3))
    assert 0.29 < both.samples().under("brief_member").seconds < 0.6


def test_many_processes_with_little_locked_memory(perf_ws):
    script = "for i in $(seq 12); do \"$@\" & done; wait"
    result = perf_ws.check(["sh", "-c", script, "sh", *perf_ws.host("work", "crowd", 4, 30)],
                           wrap=["prlimit", "--memlock=65536"])
    samples = perf_ws.samples()
    assert len({sample.pid for sample in samples.under("work_a")}) == 12
    assert samples.share("work_a") > 0.6
    assert "locked memory" in result.messages[0]


def test_lost_samples_are_counted_and_booked(perf_ws):
    result = perf_ws.check(perf_ws.host("work", "wander", 400), FREQ=20000, MMAP_PAGES=1, ENGINE="perf")
    assert perf_ws.samples().seconds == pytest.approx(0.4, rel=0.15)
    assert any("lost in full rings" in line for line in result.messages)


@pytest.mark.parametrize("output", ["perf.data", "parts/"])
def test_more_collectors_start_when_one_falls_behind(perf_ws, output):
    result = perf_ws.check(perf_ws.host("work", "crowd", 4, 400), FREQ=10000, MMAP_PAGES=1, THREADS=3, VERBOSE=1,
                           ENGINE="perf", OUTPUT=output)
    counts = [int(found[1]) for line in result.messages if (found := re.search(r"(\d+) collector threads", line))]
    assert 2 <= max(counts) <= 3
    assert perf_ws.samples(output).seconds == pytest.approx(1.6, rel=0.15)
