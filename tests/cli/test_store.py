"""A store stands in for the files that it was made from."""

import pytest
from support import answer, refusal, simulated_pgn


@pytest.fixture(scope="module")
def store(tmp_path_factory, few_players):
    path = tmp_path_factory.mktemp("store") / "players.store"
    assert answer("prepare", few_players, "--out", path)["players"] == 8
    return path


def test_as_games(tmp_path, few_players, store, model):
    assert answer("games", store) == answer("games", few_players)
    assert answer("evaluate", model, store, "--player", "SIM-3") == answer(
        "evaluate", model, few_players / "sim-3.pgn"
    )
    assert "did you mean sim-" in refusal("evaluate", model, store, "--player", "sim3")
    for name, source in (("a", few_players), ("b", store)):
        options = ["--player", "sim-1", "--base", model, "--recipe", "one-pass", "--out", tmp_path / name]
        answer("finetune", source, *options)
        answer(
            "pretrain",
            source,
            "--channels",
            8,
            "--blocks",
            1,
            "--steps",
            3,
            "--out",
            tmp_path / f"{name}.base",
        )
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert (tmp_path / "a.base").read_bytes() == (tmp_path / "b.base").read_bytes()


def test_as_a_folder_of_players(tmp_path, few_players, store, training):
    identify = ["identify", few_players / "sim-2.pgn", "--candidates"]
    assert answer(*identify, store) == answer(*identify, few_players)
    for name, source in (("a.csv", few_players), ("b.csv", store)):
        answer("style", "embed", source, "--per", "game", "--out", tmp_path / name)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    command = [
        "style",
        "train",
        store,
        *training["style small"][3:-1],
        0.01,
        "--steps",
        100,
        "--out",
        tmp_path / "e",
    ]
    report = answer(*command)
    assert [len(report["players"][group]) for group in ("unseen", "validation", "seen")] == [2, 2, 4]
    assert (
        answer("identify", few_players / "sim-2.pgn", "--candidates", store, "--encoder", tmp_path / "e")[
            "answer"
        ]
        == "sim-2"
    )


def test_reserved_games_are_not_trained_on_however_a_name_is_spaced(tmp_path, few_players):
    for path in few_players.iterdir():
        (tmp_path / path.name).write_text(path.read_text().replace('Black "sim-', 'Black "SIM- '))
    answer("prepare", tmp_path, "--out", tmp_path / ".store")
    command = ["style", "train", tmp_path / ".store", "--games", 13, "--steps", 1, "--out", tmp_path / "e"]
    assert "too few games" in refusal(*command)


def test_who_counts_as_a_player(tmp_path):
    (tmp_path / "in").mkdir()
    text = simulated_pgn("Tal, Mihail", games=9).replace('[White "?"]', '[White "Rival"]', 1)
    (tmp_path / "in/Tal.pgn").write_text(text)
    counts = [
        answer("prepare", tmp_path / "in", "--out", tmp_path / "s", *options)["players"]
        for options in ([], ["--min-games", 2], ["--by-file"])
    ]
    assert counts == [2, 1, 1] and answer("games", tmp_path / "s")["players"] == {"Tal": 9, "Rival": 1}
    assert "is also an input" in refusal("prepare", tmp_path / "s", "--out", tmp_path / "s")
    assert "no games to store" in refusal(
        "prepare", tmp_path / "in", "--since", 2020, "--out", tmp_path / "s"
    )
    assert answer("games", tmp_path / "s")["games"] == 9
