"""Whose games a file holds, and a query that is among its own candidates."""

import json
import shutil

import pytest
from support import ROOT, answer, run, simulated_pgn


def ranked(*arguments):
    result = run("identify", *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return [entry["player"] for entry in json.loads(result.stdout)["ranking"]], result.stderr


@pytest.fixture
def folder(tmp_path, few_players):
    return shutil.copytree(few_players, tmp_path / "players")


@pytest.fixture(params=["folder", "store", "gallery"])
def candidates_of(request, tmp_path):
    def prepared(folder):
        command = {"store": ["prepare", "--by-file"], "gallery": ["style", "enroll"]}.get(request.param)
        return answer(*command, folder, "--out", tmp_path / "all") and tmp_path / "all" if command else folder

    return prepared


def test_an_opponent_with_the_files_name_is_not_its_owner(tmp_path, model):
    (folder := tmp_path / "players").mkdir()
    (folder / "anna.pgn").write_text(
        simulated_pgn("Berg, Anna", 23).replace('[Black "?"]', '[Black "Anna"]', 3)
    )
    result = run("style", "embed", folder, "--out", tmp_path / "v.csv", "--json")
    assert (
        json.loads(result.stdout)["rows"] == [{"player": "anna", "games": 23}]
        and "'Berg, Anna'" in result.stderr
    )
    asked = run("evaluate", model, folder / "anna.pgn", "--player", "anna")
    assert "3 of the 23 games" in asked.stderr and "Berg, Anna (23)" in asked.stderr
    assert (
        "the other 4 are left out"
        in run("evaluate", model, "-", stdin=simulated_pgn("a", 20) + simulated_pgn("b", 4)).stderr
    )


def test_others_leaves_out_the_player_under_any_name(tmp_path, folder, candidates_of):
    (folder / "sim-3.pgn").rename(folder / "Tal.pgn")
    half = (folder / "Tal.pgn").read_text().split("[Event")[1:13]
    (query := tmp_path / "query.pgn").write_text(
        "".join("[Event" + game for game in half).replace("sim-3", "Tal, Mihail")
    )
    candidates = candidates_of(folder)
    names, notes = ranked(query, "--candidates", candidates)
    assert names[0] == "Tal" and " 12 " in notes
    names, notes = ranked(query, "--candidates", candidates, "--others")
    assert len(names) == 7 and "Tal" not in names and "'Tal'" in notes
    (newer := tmp_path / "Tal.pgn").write_text(simulated_pgn("Tal, Mihail", 9))
    assert "Tal" not in ranked(newer, "--candidates", candidates, "--others")[0]
    stranger = simulated_pgn("Botvinnik, M", 9)
    (other := tmp_path / "other.pgn").write_text(stranger)
    assert "none is left out" in ranked(other, "--candidates", candidates, "--others")[1]


def test_others_knows_the_player_without_a_shared_game(tmp_path, folder, candidates_of):
    (folder / "Tal.pgn").write_text(simulated_pgn("Tal, Mihail", 9))
    (query := tmp_path / "query.pgn").write_text(simulated_pgn("Tal, Mihail", 9, seed=1))
    names, notes = ranked(query, "--candidates", candidates_of(folder), "--others")
    assert len(names) == 8 and "Tal" not in names and "'Tal'" in notes


def test_a_query_among_the_candidates_does_not_name_itself(folder, candidates_of):
    (folder / "unknown.pgn").write_text(simulated_pgn("X", 24, plies=24, habit="sim-5"))
    candidates = candidates_of(folder)
    names, notes = ranked(folder / "unknown.pgn", "--candidates", candidates)
    assert names[0] == "sim-5" and "unknown" not in names and "'unknown'" in notes
    assert "scores too high" in ranked(folder / "sim-1.pgn", "--candidates", candidates)[1]


def test_the_map_of_many_players_holds_the_most_alike(tmp_path, model):
    answer("simulate", "--out", tmp_path, "--players", 260, "--games", 4)
    page = ["--model", model, "--base", model, "--all-games", "--out", tmp_path / "page.html"]
    # The default encoder would take half a minute to read so many.
    others = [
        "--candidates",
        tmp_path / "players",
        "--encoder",
        ROOT / "examples/models/style-small.safetensors",
    ]
    found = answer("report", tmp_path / "unknown.pgn", *page, *others)
    assert (len(found["map"]), found["left_off_map"]) == (250, 11)
    assert (
        found["identifiability"][0]["candidates"] == 261
        and "leaves off 11" in (tmp_path / "page.html").read_text()
    )
    nearest = ranked(tmp_path / "unknown.pgn", *others)[0][0]
    assert nearest in found["map"][-1]["neighbours"]
