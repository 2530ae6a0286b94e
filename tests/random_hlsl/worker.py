"""A long-lived process that runs trials, and is replaced when it crashes or hangs."""

import collections
import multiprocessing
import os
import signal
import sys
from pathlib import Path

from .trials import Failure

ROOT = Path(__file__).resolve().parents[2]
STAGE_SECONDS = 120


class CannotStart(Exception):
    pass


def serve(pipe, devices):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["REFRACT_CACHE"] = ""  # no folder, so no cache
    os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")
    os.environ.setdefault("REFRACT_LIBRARY", str(ROOT / "build/librefract.so"))
    sys.path.append(str(ROOT / "python"))
    try:
        from . import compare

        compare.open_dxc()
        pipe.send({name: compare.variants_of(name) for name in devices})
    except Exception as error:
        pipe.send(CannotStart(str(error)))
        return
    while True:
        try:
            program, trial, checks = pipe.recv()
        except EOFError:
            return
        if program:
            comparison = compare.Comparison(program, lambda *stage: pipe.send(stage))
        pipe.send(comparison.failures(trial, checks))


class Worker:
    def __init__(self, devices, serve=serve):
        self.devices, self.serve = devices, serve
        self.seconds = collections.Counter()  # of processor time, in each stage
        self.start()

    def start(self):
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=self.serve, args=(theirs, self.devices), daemon=True)
        self.process.start()
        theirs.close()
        self.program = None
        self.variants = self.pipe.recv()
        if isinstance(self.variants, CannotStart):
            raise self.variants

    def close(self):
        self.process.kill()
        self.process.join()
        self.pipe.close()

    def restart(self):
        self.close()
        self.start()

    def run(self, program, trial, checks=False, patience=STAGE_SECONDS):
        """The trial's failures. The worker names each stage as it enters it, so a crash has a culprit."""
        self.pipe.send((None if program is self.program else program, trial, checks))
        self.program, stage, since = program, None, 0
        try:
            while self.pipe.poll(patience):
                message = self.pipe.recv()
                if isinstance(message, list):
                    return message
                if stage:
                    self.seconds[stage] += message[1] - since
                stage, since = message
            failure = Failure(trial, stage, "hang", f"no answer in {patience} s")
        except EOFError:
            self.process.join()
            code = self.process.exitcode
            failure = Failure(trial, stage, "crash", signal.Signals(-code).name if code < 0 else f"exit {code}")
        self.restart()
        return [failure]
