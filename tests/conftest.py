import shutil

import pytest
from _pytest.runner import runtestprotocol

from harness import IS_ROOT, PATH, Stage, Workspace

ATTEMPTS = 5


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    report.may_be_noise = bool(call.excinfo and call.excinfo.type is AssertionError)  # and not HostHarmed


def pytest_runtest_protocol(item, nextitem):
    """A hypervisor can stall a CPU for 100 ms and charge that to a thread, which skews any share measured then.
    So a failed assertion is measured again, and the summary says so. Harm to the host never is."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for attempt in range(1, ATTEMPTS + 1):
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
        noisy = [report for report in reports if report.failed and report.may_be_noise]
        if not noisy or attempt == ATTEMPTS:
            break
        item.user_properties.append(("measured again", noisy[0].longrepr.reprcrash.message.splitlines()[0][:200]))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        for name, cause in report.user_properties:
            terminalreporter.write_line(f"{name}: {report.nodeid}: {cause}")


@pytest.fixture(scope="session")
def stage():
    stage = Stage()
    yield stage
    stage.remove()


@pytest.fixture(scope="session")
def has_perf_events(stage):
    probe = Workspace(stage)
    return "wrote" in "".join(probe.run(["true"], ENGINE="perf").messages)


@pytest.fixture
def ws(stage):
    workspace = Workspace(stage)
    yield workspace
    workspace.close()


@pytest.fixture
def perf_ws(ws, has_perf_events):
    """For tests that need perf events."""
    if not has_perf_events:
        pytest.skip("this machine denies perf events to unprivileged users")
    return ws


@pytest.fixture(params=["perf", "timer"])
def both(request, ws):
    """Runs the test once for each engine."""
    ws.settings["ENGINE"] = request.param
    return request.getfixturevalue("perf_ws") if request.param == "perf" else ws


@pytest.fixture
def root():
    if not IS_ROOT:
        pytest.skip("needs root, to have privileges to drop")


@pytest.fixture
def need():
    """need("nginx") gives the program's path, or skips."""

    def find(program):
        return shutil.which(program, path=PATH) or pytest.skip(f"{program} is not installed")

    return find
