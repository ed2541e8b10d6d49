import re

import pytest
from support import ROOT, answer, refusal, simulated_pgn
from training_support import TINY_MAIA

SHIPPED = ROOT / "examples/models/base-small.safetensors"


def test_pretraining_learns_what_the_population_does(tmp_path, games):
    (tmp_path / "new.pgn").write_text(simulated_pgn("sim", games=20, seed=1))
    scores = []
    for steps in (1, 300):
        answer(
            "pretrain", games, *TINY_MAIA, "--steps", steps, "--batch-size", 64, "--out", tmp_path / "base"
        )
        scores.append(answer("evaluate", tmp_path / "base", tmp_path / "new.pgn")["accuracy"])
    assert scores[0] < 0.2 and scores[1] > 0.4


def test_the_papers_filters(tmp_path):
    def game(white, black, control, seconds):
        moves = (
            f"1. e4 {{[%clk 0:05:00]}} e5 {{[%clk 0:05:00]}} 2. Nf3 {{[%clk 0:00:{seconds}]}} Nc6 3. Bb5 a6"
        )
        return f'[Event "?"] [WhiteElo "{white}"] [BlackElo "{black}"] [TimeControl "{control}"]\n{moves}\n'

    text = game(1500, 1599, "300+0", 30) + game(1500, 1600, "300+0", 29) + game(1500, 1500, "60+0", 59)
    (tmp_path / "games.pgn").write_text(text)
    answer("prepare", tmp_path / "games.pgn", "--out", tmp_path / "store")
    for source in ("games.pgn", "store"):
        command = ["pretrain", tmp_path / source, *TINY_MAIA, "--steps", 1, "--out", tmp_path / "base"]
        filters = ([], ["--rating", 1500], ["--min-clock", 0], ["--speed", "bullet"], ["--recipe", "paper"])
        assert [answer(*command, *options)["positions"] for options in filters] == [8, 6, 12, 6, 8]
        assert "leave no moves" in refusal(*command, "--min-rating", 1501)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["base", "games.pgn", "store"]


def test_the_shipped_base_is_small_and_plays_chess():
    assert SHIPPED.stat().st_size < 2_000_000
    assert list(answer("predict", SHIPPED)["policy"])[:2] == ["e2e4", "d2d4"]
    assert next(iter(answer("predict", SHIPPED, "--moves", "e4 e5 Qh5 Nc6 Qxf7+")["policy"])) == "e8f7"
    assert next(iter(answer("predict", SHIPPED, "--moves", "e4 d5 Qg4")["policy"])) == "c8g4"


@pytest.mark.slow
def test_each_simulated_player_shows_their_weakness(tmp_path):
    weaknesses = answer("simulate", "--out", tmp_path, "--players", 3, "--games", 200)["weaknesses"]
    assert len(set(weaknesses.values())) == 3
    for player, weakness in weaknesses.items():
        found = answer("habits", tmp_path / f"players/{player}.pgn", "--base", "shipped")
        assert (found["by_phase"] | found["by_piece"] | found["by_kind"])[weakness][
            "beside_own_level"
        ] == "more"


def test_simulated_players_are_labelled_and_can_be_told_apart(tmp_path):
    truth = answer("simulate", "--out", tmp_path, "--players", 4, "--games", 30)["unknown"]
    text = (tmp_path / "unknown.pgn").read_text()
    assert (
        len(re.findall("Simulated by maniera", text))
        == answer("games", tmp_path / "unknown.pgn")["games"]
        == 30
    )
    assert (
        answer("identify", tmp_path / "unknown.pgn", "--candidates", tmp_path / "players")["answer"] == truth
    )
    (tmp_path / "unknown.pgn").write_text("1. e4 *")
    assert "is not simulated" in refusal("simulate", "--out", tmp_path, "--players", 1, "--games", 1)
