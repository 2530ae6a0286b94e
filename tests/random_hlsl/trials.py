"""The ways to run a program, and the ways in which a run can fail."""

import re
from dataclasses import dataclass

LEVELS = ("-O3", "-Od")
MODELS = ("6.6", "6.9")  # in the second, vectors stay vectors

# Pairs of an architecture (None is the device's own) and a wave size (0 is the device's own).
VARIANTS = {
    "cpu": [(arch, wave_size) for arch in ("avx512", "avx2", "generic") for wave_size in (4, 32, 64)],
    "vulkan": [(None, 0)],
    "cuda-model": [("sm_75", 32), ("sm_90", 32)],
    "hip-model": [("gfx1100", 32), ("gfx1100", 64), ("gfx1201", 32), ("gfx900", 64), ("gfx942", 64)],
}


@dataclass(frozen=True)
class Trial:
    device: str
    arch: str | None
    wave_size: int
    level: str
    model: str = MODELS[0]

    @property
    def profile(self):
        return f"cs_{self.model.replace('.', '_')}"

    def __str__(self):
        arch = f" ({self.arch})" if self.arch else ""
        return f"{self.device}{arch} at wave size {self.wave_size}, {self.profile} {self.level}"


@dataclass(frozen=True)
class Failure:
    trial: Trial
    stage: str  # "tree", "dxc", "load", "ref", "check" or the trial's device
    kind: str  # "differs", "undefined", "refused", "error", "crash" or "hang"
    message: str

    def resembles(self, other):
        """Whether it may have the same cause, in another program."""
        return (self.stage, self.kind, self.gist()) == (other.stage, other.kind, other.gist())

    def gist(self):
        cause = self.message.removeprefix("error: validation errors\n").split("\n")[0]
        return "" if self.kind == "differs" else re.sub(r"\d+", "", cause)

    def __str__(self):
        return f"{self.stage}: {self.kind}: {self.message} [{self.trial}]"


def choose_trials(seed, variants, everything, model=MODELS[0]):
    """`variants` is the part of VARIANTS that runs here. Consecutive seeds take its choices in turn."""
    if everything:
        return [Trial(device, *v, level, model) for level in LEVELS for device, own in variants.items() for v in own]
    turn, level = divmod(seed, len(LEVELS))
    return [Trial(device, *own[turn % len(own)], LEVELS[level], model) for device, own in variants.items()]
