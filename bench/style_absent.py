"""How often `maniera identify` names someone when the player is absent from a lopsided gallery.

The gallery is a folder of players and one more of another kind, such as amateurs and a master. Those who ask
are of that other kind, so the lone one is the nearest to all of them.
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
    parser.add_argument("folder")
    parser.add_argument("lone", help="the games of the one more player")
    parser.add_argument("absent", nargs="+", help="a file for each player who asks")
    parser.add_argument("--program", default=MANIERA)
    options, passed_on = parser.parse_known_args()

    def maniera(*words: object) -> dict[str, Any]:
        command = [options.program, *words, *passed_on, "--json"]
        return dict(
            json.loads(subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout)
        )

    with tempfile.TemporaryDirectory() as folder:
        gallery = Path(folder, "gallery")
        for games in (options.folder, options.lone):
            maniera("style", "enroll", games, "--gallery", gallery)
        answers = [maniera("identify", games, "--candidates", gallery) for games in options.absent]
    sure = sum(answer["ranking"][0]["probability"] > 0.99 for answer in answers)
    named = sum(answer["answer"] is not None for answer in answers)
    print(f"{named} of {len(answers)} absent players named, {sure} with a probability over 0.99")


if __name__ == "__main__":
    main()
