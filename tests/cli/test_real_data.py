import csv
import json
import subprocess
import sys

import pytest
from support import ROOT, answer, run


@pytest.mark.parametrize("isa", ["", "portable"])
def test_all_of_lc0s_outputs_match(data, tmp_path, monkeypatch, isa):
    monkeypatch.setenv("MANIERA_ISA", isa)
    rows = [json.loads(line) for line in (data / "maia/lc0-outputs.jsonl").read_text().splitlines()]
    assert len(rows) == 450
    for net in {row["net"] for row in rows}:
        expected = [row for row in rows if row["net"] == net]
        (tmp_path / "positions").write_text("\n".join(map(json.dumps, expected)))
        replies = run("predict", data / f"maia/{net}.pb.gz", "--positions", tmp_path / "positions").stdout
        for row, reply in zip(expected, map(json.loads, replies.splitlines()), strict=True):
            assert reply["policy"] == pytest.approx(row["policy"], abs=1e-4)
            assert reply["wdl"] == pytest.approx(row["wdl"], abs=1e-4)


def test_evaluate_gives_the_known_figures(data):
    games = data / "amateurs/amateur-15.pgn.zst"
    score = answer("evaluate", data / "maia/maia-1100.pb.gz", games, "--player", "amateur-15")
    assert score == pytest.approx({"positions": 10329, "accuracy": 0.5286, "nll": 1.5183}, abs=1e-4)


def test_files_from_other_producers_are_counted_as_python_chess_counts_them(data):
    rows = list(csv.DictReader((data / "formats/expected.tsv").read_text().splitlines(), delimiter="\t"))
    expected = {row.pop("file"): row for row in rows}
    assert expected
    for name, counts in expected.items():
        report = answer("games", data / "formats" / name)
        assert {key: str(report[key]) for key in counts} == counts, name


def test_real_games_give_the_moves_that_python_chess_reads(data):
    files = [data / "amateurs/amateur-15.pgn.zst", data / "masters/Anderssen.pgn.zst"]
    command = [sys.executable, ROOT / "tests/compare_reader.py", *files]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and result.stdout.endswith("2 files agree\n"), result.stdout + result.stderr
