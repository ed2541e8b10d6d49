import csv
import shutil

import numpy as np
import pytest
from safetensors import safe_open
from support import ROOT, answer, refusal, run, simulated_pgn

SHIPPED = ROOT / "examples/models/style-compact.safetensors"
NAMES = [f"sim-{number}" for number in range(10)]
TINY = "--width 32 --mlp-width 32 --head-width 8 --embedding 16 --games 4 --window 8".split()


@pytest.fixture(scope="module")
def players(tmp_path_factory):
    folder = tmp_path_factory.mktemp("players")
    for name in NAMES:
        (folder / f"{name}.pgn").write_text(simulated_pgn(name, games=60, plies=44))
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory, players):
    path = tmp_path_factory.mktemp("encoder") / "encoder.safetensors"
    return path, answer("style", "train", players, "--out", path, "--steps", 150, "--validation", 0.3, *TINY)


@pytest.fixture(scope="module")
def encoder(trained):
    return ["--encoder", trained[0]]


@pytest.fixture(scope="module")
def unknown(tmp_path_factory):
    path = tmp_path_factory.mktemp("unknown") / "unknown.pgn"
    path.write_text(simulated_pgn("X", games=30, plies=44, habit="sim-3", seed=1))
    return [path, "--player", "X"]


def names_in(report):
    return [entry["player"] for entry in report["ranking"]]


def test_training_validates_on_other_players_and_saves_nothing_personal(trained):
    path, report = trained
    assert {group: len(names) for group, names in report["players"].items()} == {
        "unseen": 2,
        "validation": 3,
        "seen": 5,
    }
    assert report["validation"]["accuracy"] > 0.6
    with safe_open(path, "numpy") as file:
        assert not [name for name in file.keys() if name.startswith("loss")]
    assert b"sim-" not in path.read_bytes()


def test_a_scaled_down_paper_network_learns_with_ge2e(tmp_path, players):
    sizes = "--channels 8 --blocks 1 --move-channels 16 --layers 1 --heads 2 --keep-squares 1".split()
    command = [
        "style",
        "train",
        players,
        "--preset",
        "paper",
        "--out",
        tmp_path / "e.safetensors",
        *sizes,
        *TINY,
    ]
    assert answer(*command, "--steps", 150)["loss"] < 0.8 * np.log(6)


@pytest.mark.parametrize("k", [0, 15])
def test_evaluate_reports_groups_apart_with_intervals(players, encoder, k):
    report = answer(
        "style",
        "evaluate",
        players,
        *encoder,
        "--k",
        k,
        "--query-games",
        10,
        "--reference-games",
        15,
        "--draws",
        3,
    )
    assert (report["players"], report["accuracy_of"]) == (10, "unseen")
    assert {name: group["players"] for name, group in report["groups"].items()} == {
        "unseen": 2,
        "validation": 3,
        "seen": 5,
    }
    assert report["accuracy"]["default"] > 0.8
    seen = report["groups"]["seen"]
    assert set(seen["accuracy"]) >= {"five_moves", "counts", "mean_board", "transformer", "default"}
    for method, top1 in seen["accuracy"].items():
        assert (
            top1 > 0.25 and seen["interval"][method][0] <= top1 + 1e-9 <= seen["interval"][method][1] + 2e-9
        )


def test_players_without_a_style_are_named_by_chance_alone(tmp_path, encoder):
    for name in "abcdefgh":
        (tmp_path / f"{name}.pgn").write_text(simulated_pgn(name, games=20, plies=12, devotion=0))
    report = answer("style", "evaluate", tmp_path, *encoder, "--query-games", 10, "--reference-games", 10)
    assert max(report["accuracy"].values()) < 0.4


def test_identify_names_the_player_or_nobody(tmp_path, players, encoder, unknown):
    report = answer("identify", *unknown, "--candidates", players, *encoder)
    assert report["answer"] == names_in(report)[0] == "sim-3"
    scores = [entry["score"] for entry in report["ranking"]]
    assert len(scores) == 10 and scores == sorted(scores, reverse=True)
    assert sum(entry["probability"] for entry in report["ranking"]) + report[
        "probability_of_none"
    ] == pytest.approx(1)
    absent = answer(
        "identify", players / "sim-3.pgn", "--player", "sim-3", "--candidates", players, "--others", *encoder
    )
    assert absent["answer"] is None and "sim-3" not in names_in(absent)


def test_the_shipped_encoder_is_small_and_needs_no_training(players, unknown):
    assert SHIPPED.stat().st_size < 5_000_000
    for k in (0, 15):
        assert names_in(answer("identify", *unknown, "--candidates", players, "--k", k))[0] == "sim-3"


def test_a_gallery_grows_and_answers_as_its_folder_does(tmp_path, players, encoder, unknown):
    gallery, most = tmp_path / "gallery.safetensors", tmp_path / "most"
    shutil.copytree(players, most, ignore=shutil.ignore_patterns("sim-9*"))
    assert answer("style", "enroll", most, "--gallery", gallery, "--k", 6, *encoder)["players"] == 9
    answer("style", "enroll", *unknown, "--name", "sim-9", "--gallery", gallery, *encoder)
    again = answer(
        "style", "enroll", players / "sim-9.pgn", "--player", "sim-9", "--gallery", gallery, *encoder
    )
    assert again == {"players": 10, "enrolled": 1, "replaced": 1, "k": 6}
    from_folder = answer("identify", *unknown, "--candidates", players, "--k", 6, *encoder)
    assert answer("identify", *unknown, "--candidates", gallery, *encoder) == from_folder

    saved = gallery.read_bytes()
    assert "made by another encoder" in refusal("identify", *unknown, "--candidates", gallery)
    assert "made by another encoder" in refusal("style", "enroll", most, "--gallery", gallery)
    assert "enrolled with k = 6, not 0" in refusal(
        "identify", *unknown, "--candidates", gallery, "--k", 0, *encoder
    )
    assert gallery.read_bytes() == saved


def test_a_file_is_its_owners_whatever_its_tags_call_them(tmp_path, players, encoder, unknown):
    (tmp_path / "sub").mkdir()
    shutil.copy(players / "sim-3.pgn", tmp_path / "sub")
    shutil.copy(players / "sim-4.pgn", tmp_path / "<b>.pgn")
    (tmp_path / "few.pgn").write_text(simulated_pgn("few", games=2))
    result = run("identify", *unknown, "--candidates", tmp_path, *encoder)
    assert "left out, too few games: 'few' has 2" in result.stderr
    assert names_in(answer("identify", *unknown, "--candidates", tmp_path, *encoder)) == ["sub", "<b>"]


def test_embeddings_open_in_numpy_and_csv(tmp_path, players, encoder):
    answer("style", "embed", players, "--out", tmp_path / "players.npy", *encoder)
    (tmp_path / "games.pgn").write_text((players / "sim-0.pgn").read_text().replace("sim-0", '=1,\\"2'))
    answer(
        "style",
        "embed",
        tmp_path / "games.pgn",
        "--player",
        '=1,"2',
        "--out",
        tmp_path / "games.csv",
        *encoder,
    )
    header, *rows = csv.reader((tmp_path / "games.csv").read_text().splitlines())
    assert header[:3] == ["player", "game", "v0"] and rows[1][:2] == ["'=1,\"2", "2"]
    games, means = np.array([row[2:] for row in rows], float), np.load(tmp_path / "players.npy")
    assert (games.shape, means.shape) == ((60, 16), (10, 16))
    assert np.linalg.norm(games, axis=1) == pytest.approx(1, abs=1e-5)
    assert means[0] == pytest.approx(games.sum(0) / np.linalg.norm(games.sum(0)), abs=1e-5)


def test_personal_models_identify_their_player(tmp_path, players, model, unknown):
    for name in NAMES[2:5]:
        options = ["--base", model, "--out", tmp_path / f"{name}.safetensors", "--rate", 0.01, "--steps", 60]
        answer("finetune", players / f"{name}.pgn", "--player", name, *options)
    expected = answer("evaluate", tmp_path / "sim-3.safetensors", *unknown, "--min-ply", 30)
    for by, score in (("likelihood", -expected["nll"]), ("matches", expected["accuracy"])):
        report = answer("identify", *unknown, "--models", tmp_path, "--by", by, "--min-ply", 30)
        assert names_in(report)[0] == "sim-3"
        assert (report["ranking"][0]["score"], report["positions"]) == (score, expected["positions"])


def test_too_little_gets_a_clear_message(tmp_path, players, model, encoder, unknown):
    among = ["--candidates", players, *encoder]
    assert "too few games" in refusal(
        "identify", "-", "--player", "X", *among, stdin=simulated_pgn("X", games=2)
    )
    assert "games too short: 0 of the 30" in refusal("identify", *unknown, *among, "--k", 22)
    assert "games too short" in refusal("identify", *unknown, "--models", model, "--min-ply", 50)
    assert (
        "at least 2 candidates"
        in run("identify", *unknown, "--candidates", unknown[0].parent, *encoder).stderr
    )
    assert "too few players" in refusal("style", "train", unknown[0].parent, "--out", tmp_path / "e")
    assert "too few games" in refusal("style", "train", players, "--games", 50, "--out", tmp_path / "e")
    assert "not a 'gallery'" in refusal("identify", *unknown, "--candidates", encoder[1])
    assert "--candidates or --models" in refusal("identify", *unknown, status=2)
