import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from irinspect.runtime.executors import LocalExecutor, submit_with_prefetch

# It has no `__main__` guard, and would print "started" again if a worker imported it.
UNGUARDED_SCRIPT = """
import os, time
from irinspect.runtime.executors import LocalExecutor

print("started", flush=True)
executor = LocalExecutor(1, 1, int)
while (pid := executor.submit(os.getpid).result()) == os.getpid():
    time.sleep(0.01)
print(pid, flush=True)
time.sleep(120)
"""


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def wait_for_worker_pid(executor):
    return wait_until(lambda: (pid := executor.submit(os.getpid).result()) != os.getpid() and pid)


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_results_are_ordered_and_submission_is_bounded():
    items = iter(range(100))
    with ThreadPoolExecutor(4) as executor:
        results = submit_with_prefetch(executor, str, items, 3)
        assert [next(results), next(results)] == ["0", "1"]
        assert next(items) == 5


def test_an_error_in_a_worker_process_reaches_the_caller_with_its_traceback():
    with LocalExecutor(1, 1, int) as executor:
        pid = wait_for_worker_pid(executor)
        with pytest.raises(ValueError, match="invalid literal") as raised:
            executor.submit(int, "x").result()
        assert "Traceback" in str(raised.value.__cause__)
    assert has_exited(pid)


def test_a_call_is_repeated_in_a_thread_if_its_process_dies(monkeypatch):
    warnings = []
    monkeypatch.setattr("irinspect.runtime.executors.log.warning", lambda message, *_: warnings.append(message))
    with LocalExecutor(1, 1, int) as executor:
        os.kill(wait_for_worker_pid(executor), signal.SIGKILL)
        assert executor.submit(os.getpid).result() == os.getpid()
    assert len(warnings) == 1 and "died" in warnings[0]


def test_a_worker_needs_no_main_guard_and_does_not_outlive_a_killed_parent(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as parent:
        try:
            assert parent.stdout.readline() == "started\n"
            pid = int(parent.stdout.readline())
        finally:
            parent.kill()
        wait_until(lambda: has_exited(pid))
