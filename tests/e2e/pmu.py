"""What this machine's PMU offers, as the real perf finds it."""

import pytest


def has_pmu(ws):
    result = ws.run(["perf", "stat", "-x,", "-e", "instructions:u", "true"], preload=False)
    return any(line[:1] in "123456789" for line in result.stderr.splitlines() if line)


def require_pmu(ws):
    if not has_pmu(ws):
        pytest.skip("this machine has no PMU; make test-vm covers hardware events")
