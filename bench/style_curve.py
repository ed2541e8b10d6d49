"""How identification grows with the number of players that an encoder is trained on.

Each row trains the compact preset, and asks with the latest games of players whom every row holds out.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

MANIERA = Path(__file__).resolve().parents[1] / "build/bin/maniera"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="with a file for each player")
    parser.add_argument("--crowd", help="adds a row with these players too")
    parser.add_argument("--hold-out", type=float, nargs="+", default=[0.2, 0.64, 0.8], help="a row for each")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--program", default=MANIERA)
    parser.add_argument("--threads", type=int, default=0)
    options = parser.parse_args()

    def style(*words: object) -> dict[str, Any]:
        command = [options.program, "style", *words, "--threads", options.threads, "--json"]
        return dict(
            json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)
        )

    shares = sorted(options.hold_out)
    rows = [["--hold-out", share] for share in shares]
    if options.crowd:
        rows.append([*rows[0], "--crowd", options.crowd])
    recipe = ["--preset", "compact", "--steps", options.steps, "--base-steps", 0]
    print("| Players | Transformer | Whitened | Default | Equal-error rate |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        encoder, tested = Path(folder, "encoder"), Path(folder, "tested")
        for row in rows:
            trained = style("train", *options.folders, *recipe, *row, "--out", encoder)
            # A larger share holds out the same players and more.
            if not tested.exists():
                tested.mkdir()
                for file in (file for players in options.folders for file in players.iterdir()):
                    if file.name.split(".")[0] in trained["players"]["unseen"]:
                        (tested / file.name).symlink_to(file.resolve())
            group = style("evaluate", tested, "--encoder", encoder, "--split", "future", "--k", 15)["groups"][
                "unseen"
            ]
            figures = [
                group["accuracy"][method] for method in ("transformer", "transformer_whitened", "default")
            ]
            cells = " | ".join(f"{figure:.3f}" for figure in [*figures, group["equal_error_rate"]])
            print(f"| {trained['trained_players']:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
