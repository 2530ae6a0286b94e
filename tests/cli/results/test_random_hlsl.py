"""The generator of HLSL, its evaluator and its reducer; and, where there is a DXC, its programs on each device."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import COMMAND, ROOT, need_device, need_dxc, run

sys.path.insert(0, str(ROOT))
from tests.random_hlsl import ops
from tests.random_hlsl.evaluate import evaluate
from tests.random_hlsl.generate import generate
from tests.random_hlsl.hlsl import write_hlsl
from tests.random_hlsl.reduce import is_sound, reduce
from tests.random_hlsl.tree import (
    INDEX,
    THREAD,
    U32,
    Assign,
    Atomic,
    Barrier,
    Case,
    If,
    Jump,
    Loop,
    Memory,
    Op,
    Program,
    Statement,
    Switch,
    Var,
    at,
    call,
    like,
    walk,
)
from tests.random_hlsl.trials import VARIANTS, Trial, choose_trials
from tests.random_hlsl.worker import Worker

OUT = Memory("Out", "StructuredBuffer", U32, (8,), writable=True)
TILE = Memory("tile", "groupshared", U32, (8,), writable=True)
X, K = Var(U32, "x"), Var(U32, "k")
FILL = Assign(at(TILE, INDEX), INDEX * 10)


def out(value):
    return Assign(at(OUT, INDEX), value)


def words(*body, groups=1):
    return np.frombuffer(evaluate(Program(0, (8, 1, 1), (groups, 1, 1), body), 4)["Out"], "u4").tolist()


def loops(program):
    return [n for n in walk(program) if isinstance(n, Loop) and n.body]


def opens_a_loop_with_a_barrier(program):
    return any(isinstance(loop.body[0], Barrier) for loop in loops(program))


@pytest.fixture(scope="module")
def programs():
    return list(map(generate, range(1000)))


def tool(*args, status=0):
    environment = os.environ | {"REFRACT_LIBRARY": str(COMMAND.parent / "librefract.so")}
    command = [sys.executable, "-B", "-m", "tests.random_hlsl", *map(str, args)]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_a_seed_gives_the_same_files_in_another_process(tmp_path):
    tool("write", 7, tmp_path / "new")
    assert (tmp_path / "new/shader.hlsl").read_text().endswith(write_hlsl(generate(7)))
    assert "exists" in tool("write", 7, tmp_path / "new", status=2)


def test_programs_have_one_result(programs):
    for program in programs[:300]:
        assert evaluate(program, [4, 8, 32, 64][program.seed % 4]), program.seed


def test_programs_have_every_op_and_each_place_for_a_barrier(programs):
    nodes = list(walk(tuple(programs)))
    assert {n.name for n in nodes if isinstance(n, Op)} == set(ops.SPELLINGS)
    assert {n.op for n in nodes if isinstance(n, Atomic)} == set(ops.ATOMICS)
    for place in slice(1), slice(1, -1), slice(-1, None):
        assert sum(any(Barrier() in loop.body[place] for loop in loops(program)) for program in programs) > 50


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ((FILL, Barrier(), out(at(TILE, 7 - INDEX))), [70, 60, 50, 40, 30, 20, 10, 0]),
        ((If(INDEX > 0, (Assign(X, call("WavePrefixSum", INDEX)),)), out(X)), [0, 0, 1, 3, 0, 4, 9, 15]),
        ((out(call("QuadReadAcrossY", INDEX)),), [2, 3, 0, 1, 6, 7, 4, 5]),
        (
            (Loop(K, like(0), K < INDEX, K + 1, (If(K.equals(2), (Jump("continue"),)), Assign(X, X + K))), out(X)),
            [0, 0, 1, 1, 4, 8, 13, 19],
        ),
        (
            (Switch(INDEX, (Case((1, 2), (Assign(X, like(5)),), True), Case((3,), (Assign(X, X + 1),)))), out(X)),
            [0, 6, 6, 1, 0, 0, 0, 0],
        ),
    ],
)
def test_the_evaluator(body, want):
    assert words(*body) == want


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ((FILL, out(at(TILE, 7 - INDEX))), "a race on tile"),
        ((FILL, Barrier("Device"), out(at(TILE, 7 - INDEX))), "a race on tile"),
        ((out(INDEX),), "a race on Out"),
        ((Atomic("Add", at(OUT, 0), (INDEX,)), Atomic("Xor", at(OUT, 0), (INDEX,))), "a race on Out"),
        ((Atomic("Add", at(OUT, 0), (like(1),), X), Assign(at(OUT, THREAD.component(0) + 1), X)), "order of atomics"),
        ((If(INDEX < 4, (Barrier(),)),), "divergent"),
        ((Assign(X, at(TILE, INDEX)),), "nothing was written"),
        ((Assign(at(TILE, INDEX + 1), X),), "outside tile"),
        ((If(INDEX > 0, (Assign(X, call("WaveReadLaneAt", X, 0)),)),), "inactive lane"),
        ((If(INDEX > 0, (Assign(X, call("QuadReadAcrossX", X)),)),), "inactive lane"),
        ((Assign(X, 1 // INDEX),), "divisor"),
        ((Loop(K, like(0), K < 1, K, ()),), "may not end"),
    ],
)
def test_the_evaluator_rejects(body, message):
    with pytest.raises(ops.Undefined, match=message):
        words(*body, groups=2)


def test_the_reducer_keeps_only_what_fails(programs):
    program = next(filter(opens_a_loop_with_a_barrier, programs))
    small = reduce(program, 32, opens_a_loop_with_a_barrier)
    assert [type(n) for n in walk(small) if isinstance(n, Statement)] == [Loop, Barrier]
    assert small.size == small.groups == (1, 1, 1)


def test_the_reducer_keeps_a_barrier_that_prevents_a_race():
    def reverses(program):
        assert is_sound(program, 4)
        return evaluate(program, 4).get("Out") == np.arange(70, -1, -10, dtype="u4").tobytes()

    needed = FILL, Barrier(), out(at(TILE, 7 - INDEX))
    program = Program(0, (8, 1, 1), (1, 1, 1), (Assign(X, INDEX), *needed, Barrier()))
    assert reduce(program, 4, reverses).body == needed


def test_consecutive_seeds_cover_the_matrix():
    rotated = {trial for seed in range(18) for trial in choose_trials(seed, VARIANTS, False)}
    assert rotated == set(choose_trials(0, VARIANTS, True))


def serve_badly(pipe, devices):
    pipe.send({})
    while True:
        program, trial, _ = pipe.recv()
        pipe.send((trial.device, 0))
        if program == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if program == "hang":
            time.sleep(3600)
        pipe.send([])


def test_a_worker_is_replaced_after_a_crash_or_a_hang():
    worker, trial = Worker([], serve_badly), Trial("cpu", None, 4, "-O3")
    (crash,) = worker.run("crash", trial)
    assert (crash.stage, crash.kind, crash.message) == ("cpu", "crash", "SIGKILL")
    (hang,) = worker.run("hang", trial, patience=0.1)
    assert hang.kind == "hang"
    assert worker.run("fine", trial) == []
    worker.close()


@pytest.mark.parametrize("device", VARIANTS)
def test_programs_agree(device):
    need_dxc()
    need_device(device)
    seeds, options = ("0:60", ["--check"]) if device == "cpu" else ("0:20", [])
    assert f"seeds {seeds} on {device}: 0 failed" in tool("run", "--seeds", seeds, "--devices", device, *options)


@pytest.mark.parametrize("seed", range(8))
def test_the_command_runs_what_is_written(tmp_path, seed):
    need_dxc()
    tool("write", seed, tmp_path / "new")
    run("run", "--quiet", "--device", "ref", "pipeline.yaml", "shader.hlsl", cwd=tmp_path / "new")
