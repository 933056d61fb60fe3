"""Times commands side by side, and prints the results as Markdown."""

import statistics
import time
from typing import NamedTuple

from support import PROGRAMS, run

TIMEOUT = 1800
LEAST_ROUNDS, MOST_ROUNDS, ENOUGH_SECONDS = 3, 21, 3


class Cost(NamedTuple):
    wall: float
    cpu: float = 0
    peak: float = 0

    def __str__(self):
        peak = f", {size_text(self.peak)}" if self.peak else ""
        return time_text(self.wall) + peak


def measure(*command, env=None):
    done = run(PROGRAMS / "measure", *command, env=env, timeout=TIMEOUT)
    return Cost(*map(float, done.stdout.split()))


def in_turn(*costs):
    """The cost of commands that ran one after another."""
    walls, cpus, peaks = zip(*costs)
    return Cost(sum(walls), sum(cpus), max(peaks))


def side_by_side(*rivals):
    """Calls each in turn, round after round, and gives its median times and its highest peak.

    A rival that is None gives None. Quick ones get more rounds.
    """
    costs = [[] for _ in rivals]
    deadline = time.monotonic() + ENOUGH_SECONDS
    for number in range(MOST_ROUNDS):
        if number >= LEAST_ROUNDS and time.monotonic() > deadline:
            break
        for rival, own in zip(rivals, costs):
            if rival:
                own.append(rival())
    return [summarise(own) if own else None for own in costs]


def summarise(costs):
    walls, cpus, peaks = zip(*costs)
    return Cost(statistics.median(walls), statistics.median(cpus), max(peaks))


def time_text(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def size_text(size):
    for unit, scale in ("GB", 1e9), ("MB", 1e6):
        if size >= scale:
            return f"{size / scale:.3g} {unit}"
    return f"{size / 1e3:.3g} kB"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")
