"""What a case is, and how it is timed."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

PATIENCE = 0.7  # seconds, after which no further run is started
MOST_RUNS = 15


class Input(NamedTuple):
    """`make(size, folder)` gives the argument for both sides, and puts any files in the folder."""

    unit: str
    make: Callable[[int, Path], Any]


class Rival:
    """Ways to do a job, of which the fastest counts.

    `agrees(ours, theirs)` says whether two results match; a mere baseline has none. A `slow`
    rival runs on the small input only. `needs` names a module that may be missing.
    """

    def __init__(self, name, *ways, agrees=None, slow=False, needs=None):
        self.name, self.ways, self.agrees, self.slow = name, ways, agrees, slow
        self.is_installed = needs is None or find_spec(needs) is not None

    def seconds(self, given, long):
        return min(best_seconds(way, given, long) for way in self.ways)


class Baseline(Rival):
    """One that ignores its input, and so is timed once for all cases."""

    timed = None

    def seconds(self, given, long):
        self.timed = self.timed or super().seconds(given, long)
        return self.timed


class Result(NamedTuple):
    seconds: float
    speed_up: float | None
    memory: int | None


@dataclass(frozen=True)
class Case:
    """A name starts with what it covers. A `slow` case runs only under its whole name."""

    name: str
    input: Input
    size: int
    ours: Callable[[Any], Any]
    rival: Rival
    grows: bool = True
    slow: bool = False

    @property
    def sizes(self):
        return (self.size, 10 * self.size) if self.grows else (self.size,)

    def is_named(self, name):
        return name == self.name or not self.slow and self.name.startswith(f"{name}/")

    def measure(self, folder):
        return [self._measure(size, Path(tempfile.mkdtemp(dir=folder))) for size in self.sizes]

    def _measure(self, size, folder):
        given, is_small = self.input.make(size, folder), size == self.size
        long = 12 if is_small else 2  # the very first run also imports and compiles
        theirs = self.rival.seconds(given, long) if is_small or not self.rival.slow else None
        ours = best_seconds(self.ours, given, long)
        memory = peak_bytes(self.ours, given) if size == self.sizes[-1] else None
        return Result(ours, theirs and theirs / ours, memory)


class Shell:
    """A whole process, run in the input's folder. If it is `cold`, ./cache is removed first."""

    def __init__(self, line, cold=False, **environment):
        program, *arguments = shlex.split(line)
        self.command = [Path(sys.executable).with_name(program), *arguments]
        self.cold, self.environment = cold, environment

    def __call__(self, folder):
        if self.cold:
            shutil.rmtree(folder / "cache", ignore_errors=True)
        done = subprocess.run(
            [sys.executable, "-IS", Path(__file__).with_name("stopwatch.py"), *self.command],
            cwd=folder,
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{shlex.join(map(str, self.command))} failed: {done.stderr}")
        self.seconds, self.peak = map(float, done.stdout.split())


def best_seconds(job, given, long):
    """The best of several runs; of at least two, unless the first takes `long` seconds."""
    times = []
    while len(times) < MOST_RUNS and sum(times) < (long if len(times) == 1 else PATIENCE):
        start = time.perf_counter()
        job(given)
        times.append(job.seconds if isinstance(job, Shell) else time.perf_counter() - start)
    return min(times)


def peak_bytes(job, given):
    """All of a command's last process; of a call, what Python and NumPy allocate for it."""
    if isinstance(job, Shell):
        return job.peak
    tracemalloc.start()
    job(given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
