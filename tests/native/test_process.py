"""How the core behaves in a process: threads, forks, interrupts and other libraries."""

import os
import signal
import subprocess
import sys
import time

import pytest
from threadpoolctl import threadpool_limits

import sparsight
from sparsight._native import instruction_sets

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc or fork")
PROBLEM = """
import numpy as np
from sparsight.solvers import Dictionary, lasso, omp
rng = np.random.default_rng(0)
atoms, signals = rng.standard_normal((300, 40)), rng.standard_normal((50, 40))
"""


def run(script, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    command = [sys.executable, "-c", script]
    options = {"capture_output": True, "text": True, "timeout": 120}
    return subprocess.run(command, env=inherited | environment, check=False, **options)


def output(script, **environment):
    result = run(script, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize("name", instruction_sets())
def test_the_environment_picks_the_instruction_set(name):
    shown = output("import sparsight; sparsight.show_config()", SPARSIGHT_ISA=name)
    assert f"instruction set: {name}\n" in shown


def test_an_unknown_instruction_set_lists_the_choices():
    result = run("import sparsight.solvers", SPARSIGHT_ISA="mmx")
    assert f"offer only: {', '.join(instruction_sets())}" in result.stderr


def test_the_environment_limits_the_threads():
    script = "import sparsight; print(sparsight.get_config()['threads'])"
    assert output(script, OMP_NUM_THREADS="1") == "1"


@pytest.mark.skipif(sparsight.get_config()["threading"] == "own pool", reason="needs OpenMP")
def test_threadpoolctl_limits_the_threads():
    with threadpool_limits(1):
        assert sparsight.get_config()["threads"] == 1


@linux_only
def test_a_second_call_can_use_more_threads():
    script = """
import os
one = lasso(atoms, signals, 0.1, n_threads=1)
before = len(os.listdir("/proc/self/task"))
two = lasso(atoms, signals, 0.1, n_threads=2)
print(len(os.listdir("/proc/self/task")) - before, (one.coef != two.coef).nnz)
"""
    assert output(PROBLEM + script) == "1 0"


@linux_only
def test_a_forked_child_predicts_like_its_parent():
    script = """
import os, signal
from sparsight import SRC
model = SRC(n_threads=2).fit(atoms, np.arange(300) % 7)
expected = model.predict(signals)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(int((model.predict(signals) != expected).any()))
print(os.wait()[1])
"""
    assert output(PROBLEM + script) == "0"


def test_import_order_changes_nothing():
    pytest.importorskip("torch")
    script = """
import sparsight
print(hash(tuple(lasso(atoms, signals, 0.1).coef.data)), sparsight.get_config()["threads"])
"""
    names = ["torch", "sklearn.cluster", "sparsight.solvers"]
    orders = (names[first:] + names[:first] for first in range(3))
    outputs = {output(f"import {', '.join(order)}" + PROBLEM + script) for order in orders}
    assert outputs == {output(PROBLEM + script)}


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "lasso(Dictionary(atoms, gram=True), signals, max_error=0)",
        "lasso(Dictionary(atoms, gram=False), signals[:2], max_error=0, method='homotopy')",
        "lasso(atoms, signals, max_error=0, method='admm')",
        "omp(atoms, signals, 1500)",
    ],
)
def test_ctrl_c_interrupts_a_long_batch(call):
    script = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
atoms, signals = rng.random((4000, 2000), np.float32), rng.random((200, 2000), np.float32)
try:
    print("started", flush=True)
    {call}
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""
    command = [sys.executable, "-c", PROBLEM + script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "started\n"
            time.sleep(0.6)
            child.send_signal(signal.SIGINT)
            # Left alone, each call would run for many times this long.
            assert child.communicate(timeout=3)[0] == "interrupted\n"
            assert child.returncode == 0
        finally:
            child.kill()
