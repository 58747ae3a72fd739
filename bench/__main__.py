"""`make bench`: prints each figure beside its target, and draws the chart."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import chart, installer, planner, plays
from bench.figure import Figure, table


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("--peer-role", type=Path, help="a checkout of lablabs.rke2")
    parser.add_argument("--install-sh", type=Path, help="upstream's install.sh")
    parser.add_argument("--chart", type=Path, help="where to write the chart, as SVG")
    parser.add_argument("only", nargs="*", help="some of: role, installer, fleet, planner")
    options = parser.parse_args()

    parts: dict[str, Callable[[], Iterator[Figure]]] = {
        "role": lambda: plays.against_the_peer(options.peer_role, options.install_sh),
        "installer": lambda: installer.measure(options.install_sh),
        "fleet": plays.on_a_large_fleet,
        "planner": planner.measure,
    }
    if options.peer_role and not options.install_sh:
        parser.error("the peer role needs install.sh too")
    if unknown := set(options.only) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    figures = [figure for name in options.only or parts for figure in parts[name]()]
    print(table(figures))
    if options.chart:
        options.chart.write_text(chart.draw([figure for figure in figures if figure.speed_up]))


main()
