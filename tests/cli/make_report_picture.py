"""Makes docs/report.png from simulated players. Needs the built program, Stockfish and Chromium."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from support import ROOT, run, simulated_pgn

SUBJECT = "Simulated Sam"
PLAYERS = [SUBJECT, "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak", "Pine", "Rowan", "Yew"]


def maniera(*arguments):
    if (result := run(*arguments)).returncode != 0:
        sys.exit(result.stderr)


def write_page(folder, base):
    (folder / "players").mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(PLAYERS):
        # Players share four habits, so each has lookalikes and is not trivial to identify.
        games = 60 if number else 400
        text = simulated_pgn(name, games, plies=60, habit=PLAYERS[number % 4], devotion=0.6 - number / 60)
        (folder / f"players/{name}.pgn").write_text(text)
    common = [folder / f"players/{SUBJECT}.pgn", "--player", SUBJECT, "--base", base]
    maniera("finetune", *common, "--out", folder / "sam.safetensors")
    sections = ["--candidates", folder / "players", "--engine", "stockfish"]
    maniera("report", *common, *sections, "--model", folder / "sam.safetensors", "--out", folder / "sam.html")
    return folder / "sam.html"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", type=Path, help="a Maia network, such as maia-1100.pb.gz")
    parser.add_argument("--out", type=Path, default=ROOT / "docs/report.png")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the games, model and page")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        page = write_page(options.keep or Path(scratch), options.base)
        # Chromium's sandbox cannot start in most containers, and the page has no scripts.
        browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={scratch}/browser"]
        picture = [
            "--hide-scrollbars",
            "--force-device-scale-factor=0.8",
            "--window-size=1200,2040",
            f"--screenshot={options.out.resolve()}",
        ]
        subprocess.run([*browser, *picture, page.resolve().as_uri()], check=True, capture_output=True)


if __name__ == "__main__":
    main()
