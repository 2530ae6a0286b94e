"""python3 -m tests.random_hlsl {run,reduce,write}: see docs/contributing/testing.md."""

import argparse
import collections
import dataclasses
import sys
from pathlib import Path

from .dxc import find_dxc
from .generate import generate
from .reduce import reduce
from .reproducer import write_reproducer
from .trials import LEVELS, MODELS, VARIANTS, Trial, choose_trials
from .worker import CannotStart, Worker

PROGRESS_EVERY = 500


def failures_of(worker, program, options):
    """Those that do not resemble an earlier one."""
    found = []
    for trial in choose_trials(program.seed, worker.variants, options.matrix, options.model):
        for failure in worker.run(program, trial, options.check):
            if not any(failure.resembles(other) for other in found):
                found.append(failure)
    return found


def summarise(options, end, failed, seconds):
    first, stop = options.seeds.start, options.seeds.stop
    print(f"seeds {first}:{end} on {', '.join(options.devices)}: {len(set().union(*failed.values()))} failed")
    for what, seeds in failed.items():
        print(f"  {what}: {' '.join(map(str, seeds))}")
    costs = ", ".join(f"{stage} {1000 * total / max(1, end - first):.0f}" for stage, total in seconds.items())
    print(f"  ms a program: {costs}" + (f"\n  to go on: --seeds {end}:{stop}" if end < stop else ""), flush=True)


def run(options):
    worker, failed, end = Worker(options.devices), collections.defaultdict(list), options.seeds.start
    try:
        for seed in options.seeds:
            for failure in failures_of(worker, generate(seed), options):
                print(f"seed {seed}: {failure}", flush=True)
                failed[f"{failure.stage}: {failure.kind}"].append(seed)
            end = seed + 1
            if failed and options.stop:
                break
            if end % PROGRESS_EVERY == 0 and end < options.seeds.stop:
                summarise(options, end, failed, worker.seconds)
    except KeyboardInterrupt:
        print()
    summarise(options, end, failed, worker.seconds)
    return int(bool(failed) or end < options.seeds.stop)


def shrink(options):
    worker, program = Worker(options.devices), generate(options.seed)
    failures = failures_of(worker, program, options)
    if not failures:
        sys.exit(f"seed {options.seed} does not fail with these options")
    original = latest = failures[0]
    if original.stage == "tree":
        sys.exit(f"the generator is at fault: {original}")
    print(f"reducing {original}", flush=True)
    trial = original.trial
    if original.stage != trial.device:
        trial = dataclasses.replace(trial, device="ref", arch=None)

    def fails(candidate):
        nonlocal latest
        same = [failure for failure in worker.run(candidate, trial, options.check) if failure.resembles(original)]
        latest = same[0] if same else latest
        return bool(same)

    program = reduce(program, trial.wave_size, fails)
    write_reproducer(options.folder, program, trial, f"Reduced from seed {options.seed}. {latest}")
    print((options.folder / "shader.hlsl").read_text(), end="")
    return 0


def write(options):
    trial = Trial("cpu", None, options.wave_size, LEVELS[0], options.model)
    write_reproducer(options.folder, generate(options.seed), trial)
    return 0


def seed_range(text):
    first, _, stop = text.partition(":")
    return range(int(first), int(stop or int(first) + 1))


def device_list(text):
    names = text.split(",")
    if not set(names) <= set(VARIANTS):
        raise argparse.ArgumentTypeError(f"the devices are {', '.join(VARIANTS)}")
    return names


def new_folder(text):
    if Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} exists")
    return Path(text)


def parse(arguments):
    compiling = argparse.ArgumentParser(add_help=False)
    compiling.add_argument("--model", choices=MODELS, default=MODELS[0], help="the shader model to compile for")
    running = argparse.ArgumentParser(add_help=False, parents=[compiling])
    running.add_argument(
        "--devices", type=device_list, default=list(VARIANTS), help="such as cpu,vulkan; by default all"
    )
    running.add_argument("--matrix", action="store_true", help="each level, architecture and wave size for each seed")
    running.add_argument("--check", action="store_true", help="also run the checker, which must find no error")
    saving = argparse.ArgumentParser(add_help=False)
    saving.add_argument("seed", type=int)
    saving.add_argument("folder", type=new_folder, help="a new one, for shader.hlsl and pipeline.yaml")

    parser = argparse.ArgumentParser(prog="python3 -m tests.random_hlsl")
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("run", parents=[running], help="run programs, and compare their results")
    command.add_argument("--seeds", type=seed_range, default=range(100), help="FIRST:END, without END; or one seed")
    command.add_argument("--stop", action="store_true", help="at the first failure")
    command.set_defaults(action=run)
    commands.add_parser("reduce", parents=[saving, running], help="shrink a program that fails").set_defaults(
        action=shrink
    )
    command = commands.add_parser("write", parents=[saving, compiling], help="write a program as it is")
    command.add_argument("--wave-size", type=int, default=32, choices=[4, 8, 16, 32, 64, 128], help="of the results")
    command.set_defaults(action=write)
    return parser.parse_args(arguments)


def main():
    options = parse(sys.argv[1:])
    if options.action is not write and not find_dxc():
        sys.exit("this needs DXC: put dxc on PATH, or name it in $DXC")
    try:
        return options.action(options)
    except CannotStart as error:
        sys.exit(f"cannot start: {error}")


if __name__ == "__main__":
    sys.exit(main())
