"""Makes the tables and the plot of the docs from the JSON lines of build/bin/personal_gains."""

import argparse
import fileinput
import json
import math
import statistics
from pathlib import Path
from typing import Any

Row = dict[str, Any]
# With the room that a player's trained numbers take, for an official Maia.
SIZES = {
    "vector": "vector, 32 B",
    "rank0": "rank 0, 5 KB",
    "rank8": "rank 8, 21 KB",
    "whole": "whole, 3.4 MB",
}


def points(gain: list[float]) -> str:
    return f"{100 * gain[0]:+.1f} ({100 * gain[1]:+.1f}, {100 * gain[2]:+.1f})"


def mean_of(rows: list[Row], key: str, place: int = 0) -> float:
    return float(statistics.mean(row[key][place] for row in rows))


def mean_points(rows: list[Row], key: str) -> str:
    """Its interval joins the players' own, so it is over games and not over the choice of players."""
    half = math.hypot(*(row[key][2] - row[key][1] for row in rows)) / 2 / len(rows)
    return f"{100 * mean_of(rows, key):+.2f} ± {100 * half:.2f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def games_of(run: str) -> int:
    return int(run.split("+")[0])


def print_means(runs: dict[str, list[Row]]) -> None:
    print_head(
        "Run", "Players", "Gain", "NLL", "Base", "Network alone", "With openings", "Those without the book"
    )
    for run, group in runs.items():
        others = ("base", "network", "model_with_openings", "without_book_with_openings")
        means = (f"{100 * mean_of(group, key):+.2f}" for key in others)
        print_row(run, len(group), mean_points(group, "model"), f"{mean_of(group, 'model', 3):+.3f}", *means)


def print_players(rows: list[Row]) -> None:
    print_head(
        "Player",
        "Run",
        "Best Maia",
        "Gain",
        "NLL",
        "Network alone",
        "With openings",
        "Those without the book",
        "Pace",
    )
    for row in rows:
        others = ("network", "model_with_openings", "without_book_with_openings")
        print_row(
            row["player"] + (", future" if row["split"] == "future" else ""),
            row["run"],
            f"{row['best'].removeprefix('maia-')}: {100 * row['best_accuracy']:.1f}",
            points(row["model"]),
            "{:+.3f} ({:+.3f}, {:+.3f})".format(*row["model"][3:]),
            *(f"{100 * row[key][0]:+.1f}" for key in others),
            "{:.2f} ({:.2f})".format(*row["pace"]) if "pace" in row else "",
        )


def plot(runs: dict[str, list[Row]]) -> str:
    """The network's gain against the adapter's size, with a line for each number of games."""
    parts = ['<rect width="760" height="290" fill="white"/>']

    def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "black") -> None:
        parts.append(f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>')

    for left, title, place, factor in (55, "Top-1 gain, points", 0, 100), (435, "Fall in NLL, nats", 3, -1):
        lines: dict[int, list[tuple[int, float]]] = {}
        for run, group in runs.items():
            gain = factor * mean_of(group, "network", place)
            lines.setdefault(games_of(run), []).append((list(SIZES).index(run.split("+")[1]), gain))
        step = 0.5 if place == 0 else 0.02
        values = [0, *(gain for line in lines.values() for _, gain in line)]
        low, high = math.floor(min(values) / step), math.ceil(max(values) / step)
        heights = [240 - 200 * (gain / step - low) / (high - low) for gain in (0, 1)]
        text(left + 120, 22, title)
        for tick in range(low, high + 1):
            y = heights[0] + tick * step * (heights[1] - heights[0])
            parts.append(f'<path d="M{left} {y:.0f}h240" stroke="#ddd"/>')
            text(left - 8, y + 4, f"{tick * step:g}", "end")
        for column, name in enumerate(SIZES.values()):
            for level, words in enumerate(name.split(", ")):
                text(left + 80 * column, 260 + 15 * level, words)
        for colour, (games, line) in zip(
            ("#0072b2", "#d55e00", "#009e73", "#cc79a7"), lines.items(), strict=False
        ):
            dots = [
                (left + 80 * column, heights[0] + gain * (heights[1] - heights[0]))
                for column, gain in sorted(line)
            ]
            path = " ".join(f"{x},{y:.0f}" for x, y in dots)
            parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
            text(dots[-1][0] + 8, dots[-1][1] + 4, f"{games} games", "start", colour)
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 290" style="font:12px sans-serif">'
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--plot", type=Path, help="an SVG file, from runs such as 100+rank8")
    options = parser.parse_args()
    rows = sorted(map(json.loads, fileinput.input(options.files)), key=lambda row: games_of(row["run"]))
    runs: dict[str, list[Row]] = {}
    for row in rows:
        if row["split"] == "random":
            runs.setdefault(row["run"], []).append(row)
    print_means(runs)
    print_players(sorted(rows, key=lambda row: row["player"]))
    if options.plot:
        options.plot.write_text(plot(runs))


if __name__ == "__main__":
    main()
