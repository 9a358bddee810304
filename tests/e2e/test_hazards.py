"""Things that real programs do. Each runs with and without the library, and must leave its work in the profile."""

import fcntl
import os
import signal
import subprocess

import pytest

from harness import wait_until

# The host and its habit, then the least CPU milliseconds that must be found under each function.
HABITS = [
    ("threading last_thread", {"work_a": 100}),
    ("threading bare_exit", {"work_a": 100}),
    ("threading c11", {"work_a": 100}),
    ("threading timer_callback", {"work_a": 100}),
    ("threading raw_clone", {"work_a": 250}),
    ("threading small_stack", {"work_a": 150}),
    ("threading single_threaded", {"work_a": 50}),
    ("early", {"work_a": 100}),
    ("processes fork_under_load 150", {"parent_work": 50}),
    ("processes failed_exec", {"parent_work": 60, "child_work": 60}),
    ("signals reads_state", {"work_a": 60}),
    ("signals waits_for_signals", {"work_a": 60}),
    ("signals own_urgent_handler", {"work_a": 100}),
    ("signals own_profiling_timer", {"work_a": 300}),
    ("signals blocks_everything", {"work_a": 150}),
    ("signals passes_state_on", {"work_a": 60}),
    ("signals sleeps_undisturbed", {"work_a": 10}),
    ("signals works_on_small_alternate_stack", {"work_a": 60}),
    ("descriptors closes_all", {"work_a": 100}),
    ("descriptors locks_memory", {"work_a": 100}),
    ("confined enters_namespaces", {"after_change": 60, "child_work": 60}),
    ("loading reloads", {"first_work": 5}),
    ("loading has_no_foreign_libraries", {"first_work": 100}),
    ("exceptions", {"thrower": 10}),
]

ENDINGS = """returns exits exits_at_once exits_quickly exits_by_number exits_in_handler exits_in_thread execs_unprofiled
    killed_after_reset killed_once_handled breaks_pipe aborts aborts_after_handler aborts_on_small_stack
    fails_assertion faults overflows_stack overflows_thread_stack dies_in_malloc""".split()
ENDINGS += [f"killed {number:d}" for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGRTMIN)]


def assert_work(samples, expected):
    """Half will do: a loaded machine loses samples, and a timer misses a thread's last few milliseconds."""
    for function, milliseconds in expected.items():
        found = samples.where(lambda sample: any(frame.split(".")[0] == function for frame in sample.frames))
        assert found.seconds * 1000 >= milliseconds / 2, function


@pytest.mark.parametrize("habit, expected", HABITS, ids=[habit for habit, _ in HABITS])
def test_host_is_unchanged_and_profiled(both, habit, expected):
    result = both.compare(both.host(*habit.split()))
    assert "failed" not in result.stderr
    assert_work(both.samples(), expected)


@pytest.mark.parametrize("ending", ENDINGS)
def test_ending_loses_nothing(both, ending):
    result = both.compare(both.host("endings", *ending.split()), FLUSH=0)
    samples = both.samples()
    assert samples.seconds >= 0.028 and samples.under("work_a")
    assert sum("wrote" in line for line in result.messages) == 1


def test_core_dump_shows_the_fault(both, need):
    with open("/proc/sys/kernel/core_pattern") as pattern:
        if pattern.read().strip() != "core":
            pytest.skip("core dumps do not go to the working directory")
    result = both.compare(both.host("endings", "faults"), wrap=["prlimit", "--core=unlimited:"])
    if not os.WCOREDUMP(result.status):
        pytest.skip("core dumps are not allowed")
    core = max(both.path.glob("core*"), key=os.path.getmtime)
    trace = subprocess.run([need("gdb"), "-batch", "-nx", "-ex", "bt 1", both.host("endings")[0], core],
                           capture_output=True, text=True, timeout=60).stdout
    assert " faults (" in trace.splitlines()[-2] + trace.splitlines()[-1]


def test_thread_endings_keep_resources_flat(both):
    early, late = ([int(word) for word in line.split()]
                   for line in both.check(both.host("threading", "endings")).stdout.splitlines())
    assert late[0] <= early[0] + 2  # descriptors
    assert late[1] <= early[1] + 1000  # mappings: two for each record that waited for a busy collector at once
    assert late[2] <= early[2] + 2048  # KiB


def test_reused_stderr_gets_nothing_of_ours(both):
    both.check(both.host("descriptors", "reuses_stderr"), VERBOSE=1)
    assert (both.path / "data").read_text() == "mine"
    assert both.samples().under("work_a")


def test_closed_pipe_reaches_its_end(both):
    running = both.start(both.host("descriptors", "closes_pipe"),
                         popen={"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT})
    os.set_blocking(running.process.stdout.fileno(), False)
    wait_until(lambda: running.process.stdout.read() == b"", "the end of the pipe")
    (both.path / "seen").touch()
    assert running.wait().status == 0


def test_descriptor_limit(both):
    both.compare(both.host("descriptors", "many_threads_few_descriptors"), wrap=["prlimit", "--nofile=64"])
    assert len({sample.tid for sample in both.samples().under("work_a")}) >= 80


@pytest.mark.parametrize("command", ["unshare -Ur true", "unshare -Urpf true", "unshare -Urmpf --mount-proc true",
                                     "bwrap --ro-bind / / --unshare-all true", "sort /etc/passwd", "env -i true",
                                     "strace -f -o /dev/null true"])
def test_single_thread_calls_and_stock_tools(both, need, command):
    need(command.split()[0])
    assert sum("wrote" in line for line in both.compare(command.split()).messages) == 1


def test_init_of_a_namespace_still_ignores_sigterm(both):
    if both.run(["unshare", "-Urpf", "true"], preload=False).status:
        pytest.skip("user namespaces are not allowed")
    assert both.compare(both.host("endings", "killed"), wrap=["unshare", "-Urpf"]).stdout == "survived\n"


@pytest.mark.parametrize("limit", ["--sigpending=0", "--nproc=1", "--nofile=5", "--as=16000000", "--memlock=0",
                                   "--stack=131072"])
def test_tight_limits(ws, limit):
    result = ws.compare(ws.host("work", "spin", 60), wrap=["prlimit", limit])
    assert result.status == 0 and result.messages  # a profile, or why there is none


def test_closed_standard_streams(both):
    both.compare(both.host("work", "split", 100), wrap=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"])
    assert both.samples().under("work_b")


def test_valgrind(ws, need):
    assert any("Valgrind" in line for line in ws.compare([need("valgrind"), "-q", "--tool=none", "true"]).messages)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_program_runs(both, sanitizer):
    (both.path / "main.c").write_text("int main(void) { for (volatile int i = 0; i < 100000000; i++); }")
    subprocess.run(["cc", f"-fsanitize={sanitizer}", "-o", "sanitized", "main.c"], cwd=both.path, check=True)
    if both.run(["./sanitized"], preload=False).status:
        pytest.skip("this sanitizer does not work here")
    both.compare(["./sanitized"])
    assert both.samples().under("main")


def test_daemon_lands_in_the_file(both):
    both.check(both.host("processes", "daemonize"))
    with open(both.path / "running", "w") as running:
        wait_until(lambda: try_lock(running), "the daemon's end")
    assert_work(both.samples(), {"parent_work": 30, "child_work": 100})


def try_lock(file):
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def test_privilege_drop(both, root):
    both.path.chmod(0o755)
    command = both.host("confined", "drops_privileges", f"{both.host('work')[0]} spin 60; ls /proc/self/fd")
    both.compare(command, as_root=True)
    assert_work(both.samples(), {"before_change": 30, "after_change": 60, "child_work": 60, "work_a": 60})


def test_setpriv(both, root):
    both.path.chmod(0o700)
    script = f"{both.host('work')[0]} spin 60; ls /proc/self/fd"
    both.compare(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "sh", "-c", script], as_root=True)
    assert_work(both.samples(), {"work_a": 60})


def test_jail_without_proc(both, root):
    both.compare(both.host("confined", "enters_jail"), as_root=True)
    samples = both.samples()
    assert_work(samples, {"after_change": 60, "child_work": 60})
    assert samples.under("child_work").share("main") > 0.9


def test_host_filter_that_kills_for_perf_events(ws):
    ws.compare(ws.host("confined", "forbids_perf_events"))
    assert_work(ws.samples(), {"after_change": 100, "child_work": 60})


def test_host_filter_that_leaves_us_nothing(both):
    result = both.compare(both.host("confined", "forbids_files"))
    assert any("seccomp sandbox" in line for line in result.messages)
    assert_work(both.samples(), {"before_change": 60})


@pytest.mark.parametrize("output, cause", [("missing/perf.data", "No such file"), ("/proc/perf.data", "cannot write"),
                                           ("/etc/perf.data", "Permission denied"), (".", "Is a directory"),
                                           ("/dev/full", "No space left")])
def test_bad_output_is_one_message(both, output, cause):
    result = both.compare(["sh", "-c", f"{both.host('work')[0]} spin 20; /bin/echo done"], OUTPUT=output)
    assert len(result.messages) == 1 and cause in result.messages[0]


@pytest.mark.parametrize("limit", [0, 40000])
def test_file_size_limit(both, limit):
    pipe = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    running = both.start(both.host("work", "deep", 40, 400), wrap=["prlimit", f"--fsize={limit}"], popen=pipe)
    assert running.wait().status == 0
    assert running.process.stdout.read().count(b"File too large") == 1
    assert not limit or both.samples().under("work_a")


def test_full_disk(both):
    if both.run(["unshare", "-Urm", "true"], preload=False).status:
        pytest.skip("user namespaces are not allowed")
    (both.path / "small").mkdir()
    script = 'mount -t tmpfs -o size=48k none small && "$@" && cp small/perf.data .'
    result = both.check(both.host("work", "deep", 40, 400), OUTPUT="small/perf.data",
                        wrap=["unshare", "-Urm", "sh", "-c", script, "sh"])
    assert sum("No space left" in line for line in result.messages) == 1
    assert both.samples().under("work_a")
