"""One measured figure and its target."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Figure:
    work: str
    measured: str
    result: str
    target: str
    is_met: bool
    speed_up: float | None = None


def faster(work: str, ours: float, theirs: float, baseline: str, target: float) -> Figure:
    ratio = theirs / ours
    measured = f"{ours:.3g} s; {baseline} {theirs:.3g} s"
    return Figure(work, measured, f"{ratio:.1f}x faster", f"{target:g}x", ratio >= target, ratio)


def growth(work: str, large: float, small: float, target: float) -> Figure:
    ratio = large / small
    return Figure(
        work, f"{large:.3g} s; {small:.3g} s", f"{ratio:.1f}x the time", f"at most {target:g}x", ratio <= target
    )


def under(work: str, value: float, unit: str, target: float) -> Figure:
    return Figure(work, "", f"{value:.3g} {unit}", f"under {target:g} {unit}", value < target)


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    """The median time of some runs."""
    times = []
    for _ in range(runs):
        began = time.monotonic()
        work()
        times.append(time.monotonic() - began)
    return statistics.median(times)


def table(figures: list[Figure]) -> str:
    rows = [(it.work, it.measured, it.result, it.target + ("" if it.is_met else " (missed)")) for it in figures]
    lines = ["| " + " | ".join(row) + " |" for row in [("Work", "Times", "Result", "Target"), *rows]]
    return "\n".join([lines[0], "|---|---|---|---|", *lines[1:]])
