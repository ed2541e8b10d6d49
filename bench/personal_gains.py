"""Makes the tables of docs/finetuning.md from the JSON lines of build/bin/personal_gains."""

import argparse
import fileinput
import json
import math
import statistics
from typing import Any

Row = dict[str, Any]


def points(gain: list[float]) -> str:
    return f"{100 * gain[0]:+.1f} ({100 * gain[1]:+.1f}, {100 * gain[2]:+.1f})"


def mean_points(rows: list[Row], key: str) -> str:
    """Its interval joins the players' own, so it is over games and not over the choice of players."""
    mean = statistics.mean(row[key][0] for row in rows)
    half = math.hypot(*(row[key][2] - row[key][1] for row in rows)) / 2 / len(rows)
    return f"{100 * mean:+.2f} ± {100 * half:.2f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--apart", nargs="*", default=[], help="players to list but leave out of the means")
    options = parser.parse_args()
    rows = sorted(
        map(json.loads, fileinput.input(options.files)), key=lambda row: (row["games"], row["player"])
    )
    random = [row for row in rows if row["split"] == "random"]

    print_head("Training games", "Players", "Default", "One pass", "NLL, default", "NLL, one pass")
    for size in sorted({row["games"] for row in random}):
        group = [row for row in random if row["games"] == size and row["player"] not in options.apart]
        losses = (f"{statistics.mean(row[key][3] for row in group):+.4f}" for key in ("default", "one_pass"))
        print_row(size, len(group), mean_points(group, "default"), mean_points(group, "one_pass"), *losses)

    print_head(
        "Player", "Games", "Base", "Gain", "One pass", "With openings", "Unseen positions", "NLL", "Blend"
    )
    for row in random + [row for row in rows if row["split"] == "future"]:
        loss = "{:+.3f} ({:+.3f}, {:+.3f})".format(*row["default"][3:])
        print_row(
            row["player"] + (", future" if row["split"] == "future" else ""),
            row["games"],
            f"{row['base'].removeprefix('maia-')}: {100 * row['base_accuracy']:.1f}",
            points(row["default"]),
            f"{100 * row['one_pass'][0]:+.1f}" if "one_pass" in row else "",
            *(points(row[key]) for key in ("with_openings", "unseen")),
            loss,
            row["blend"],
        )


if __name__ == "__main__":
    main()
