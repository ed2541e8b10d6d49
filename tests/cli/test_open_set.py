"""Scores that do not depend on the gallery, the two-file question, and evaluation by time."""

import shutil

import pytest
from safetensors import safe_open
from support import ROOT, answer, refusal, run, simulated_pgn

SMALL = ["--encoder", ROOT / "examples/models/style-small.safetensors"]
TINY = "--channels 8 --blocks 1 --width 16 --mlp-width 16 --head-width 4 --embedding 16 --games 4 --window 4"


def write(folder, name, **options):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.pgn").write_text(simulated_pgn(name, **{"games": 24, "plies": 36} | options))
    return folder / f"{name}.pgn"


@pytest.fixture(scope="module")
def players(tmp_path_factory):
    folder = tmp_path_factory.mktemp("players")
    for number in range(16):
        write(folder, f"sim-{number}")
    return folder


@pytest.fixture(scope="module")
def unknown(tmp_path_factory):
    return write(tmp_path_factory.mktemp("unknown"), "X", habit="sim-3", seed=1)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory, players):
    folder = tmp_path_factory.mktemp("encoder")
    base, out = folder / "base.safetensors", folder / "encoder.safetensors"
    answer("pretrain", players / "sim-0.pgn", "--channels", 8, "--blocks", 1, "--steps", 2, "--out", base)
    for name in "ab":
        write(folder / "crowd", name, games=6)
    options = [
        "--base",
        base,
        "--base-steps",
        2,
        "--crowd",
        folder / "crowd",
        "--validation",
        0.35,
        "--players",
        6,
    ]
    result = run(
        "style",
        "train",
        players,
        "--preset",
        "compact",
        *TINY.split(),
        *options,
        "--steps",
        100,
        "--out",
        out,
    )
    assert "training on 9 players" in result.stderr and "will be too sure" in result.stderr
    return ["--encoder", out]


def scores_in(report):
    return {entry["player"]: entry["score"] for entry in report["ranking"]}


@pytest.mark.parametrize("k", [0, 15])
def test_a_score_does_not_depend_on_who_else_is_enrolled(tmp_path, players, unknown, encoder, k):
    options = [*encoder, "--k", k]
    among_all = answer("identify", unknown, "--candidates", players, *options)
    assert among_all["open_set"] and among_all["ranking"][0]["player"] == "sim-3"
    gallery = tmp_path / "gallery"
    for name in ("sim-3", "sim-4"):
        answer("style", "enroll", players / f"{name}.pgn", "--gallery", gallery, *options)
        few = scores_in(answer("identify", unknown, "--candidates", gallery, *options))
        assert name in few and few.items() <= scores_in(among_all).items()
    assert answer("style", "compare", players / "sim-4.pgn", unknown, *options)["score"] == few["sim-4"]


def test_a_trained_encoder_names_the_present_and_not_the_absent(players, encoder):
    report = answer(
        "style", "evaluate", players, *encoder, "--query-games", 10, "--reference-games", 10, "--draws", 3
    )
    unseen = report["groups"]["unseen"]
    assert (report["players"], set(report["groups"])) == (16, {"unseen", "validation"})
    for key in ("named_when_present", "none_when_absent", "named_among_few", "none_among_few"):
        assert unseen[key] > 0.75, key
    assert unseen["equal_error_rate"] < 0.1


def test_an_encoder_holds_no_names_games_or_vectors_of_players(encoder):
    assert b"sim-" not in encoder[1].read_bytes()
    with safe_open(encoder[1], "numpy") as file:
        assert not [key for key in [*file.keys(), *file.metadata()] if "loss" in key or "games" in key]
        assert file.get_tensor("open.opening.play.traits").shape[0] == 1


def test_compare_tells_one_player_from_two(tmp_path, players, unknown, encoder):
    def compare(first, second, *options):
        return answer("style", "compare", first, second, *encoder, *options)

    same, other = compare(players / "sim-3.pgn", unknown), compare(players / "sim-4.pgn", unknown)
    assert same["same"] and same["probability"] > 0.9 and not other["same"] and other["probability"] < 0.1
    assert compare(unknown, players / "sim-3.pgn")["same"]
    both = tmp_path / "both.pgn"
    both.write_text(unknown.read_text() + "\n" + (players / "sim-4.pgn").read_text().replace("sim-4", "X"))
    assert compare(both, unknown) == other
    named = ["style", "compare", "--player", "X", unknown]
    assert "share 24 games" in refusal(*named, unknown, "--second-player", "X", *encoder)
    both.write_text(unknown.read_text() + "\n" + (players / "sim-4.pgn").read_text())
    assert "--second-player" in refusal(*named, both, *encoder)
    assert compare(unknown, both, "--second-player", "sim-4")["games"] == [24, 24]
    assert "only rank candidates" in refusal(
        *named, players / "sim-3.pgn", "--second-player", "sim-3", *SMALL
    )


def test_an_answer_says_when_its_scores_are_not_calibrated(tmp_path, players, unknown, encoder):
    def caveats(games, *options):
        commands = [["identify", games, "--candidates", players], ["style", "compare", unknown, games]]
        return [answer(*command, *encoder, *options)["caveat"] for command in commands]

    assert caveats(players / "sim-4.pgn") == [None, None]
    assert all("at k = 10 strangers" in text for text in caveats(players / "sim-4.pgn", "--k", 10))
    short = write(tmp_path, "Y", plies=20)
    assert all("end by move 15" in text for text in caveats(short))
    assert "end by move 15" in run("style", "compare", short, unknown, *encoder).stderr


def test_a_future_split_asks_with_the_latest_games_whatever_the_files_order(tmp_path):
    """Each player ends with the next one's habit, and the files have the years in no order."""
    for number in range(4):
        years = {2001: number, 2003: (number + 1) % 4, 2002: number}
        (tmp_path / f"p{number}.pgn").write_text(
            "\n".join(
                simulated_pgn(f"p{number}", 8, 24, f"h{habit}", year).replace("????.??.??", f"{year}.01.01")
                for year, habit in years.items()
            )
        )
    sizes = [*SMALL, "--reference-games", 8, "--query-games", 8]
    future = answer("style", "evaluate", tmp_path, *sizes, "--split", "future")
    assert (future["split"], future["draws"], future["accuracy"]["default"]) == ("future", 1, 0)
    assert answer("style", "evaluate", tmp_path, *sizes, "--draws", 3)["accuracy"]["default"] > 0.5
    with (tmp_path / "p0.pgn").open("a") as file:
        file.write("\n" + simulated_pgn("p0", 8, 24, "h1", 7))
    assert answer("style", "evaluate", tmp_path, *sizes, "--split", "future") == future
    assert (
        "without a date of 1 player" in run("style", "evaluate", tmp_path, *sizes, "--split", "future").stderr
    )
    assert "only one" in refusal("style", "evaluate", tmp_path, "--split", "future", "--draws", 2, status=2)


def test_white_against_black_fails_for_players_with_a_habit_for_each_colour(tmp_path):
    for number in range(4):
        whites, blacks = (
            simulated_pgn(f"p{number}", 20, 24, f"h{(number + side) % 4}", side).split("\n\n[Event")[side::2]
            for side in (0, 1)
        )
        (tmp_path / f"p{number}.pgn").write_text("\n\n[Event".join(whites + blacks))
    sizes = ["--reference-games", 10, "--query-games", 10, "--draws", 2]
    group = answer("style", "evaluate", tmp_path, *SMALL, *sizes)["groups"]["unseen"]
    assert group["white_against_white"] > 0.8 and group["white_against_black"] < 0.3
    for number in range(4):
        games = simulated_pgn(f"p{number}", 20, 24).split("\n\n[Event")
        (tmp_path / f"p{number}.pgn").write_text("\n\n[Event".join(games[::2]))
    group = answer("style", "evaluate", tmp_path, *SMALL, *sizes)["groups"]["unseen"]
    assert group["white_against_white"] > 0.8 and group["white_against_black"] is None


def test_what_the_small_encoder_made_goes_on_with_it_unasked(tmp_path, players, unknown):
    gallery, vectors, few = tmp_path / "gallery", tmp_path / "v.npy", tmp_path / "few"
    shutil.copytree(players, few, ignore=shutil.ignore_patterns("sim-1*", "sim-[5-9]*"))
    answer("style", "enroll", few, "--gallery", gallery, *SMALL)
    assert answer("style", "enroll", players / "sim-5.pgn", "--gallery", gallery)["players"] == 5
    report = answer("identify", unknown, "--candidates", gallery)
    assert report == answer("identify", unknown, "--candidates", gallery, *SMALL) and not report["open_set"]
    assert "depend on who else" in run("identify", unknown, "--candidates", gallery).stderr
    answer("style", "embed", few, "--out", vectors, *SMALL)
    assert answer("style", "embed", few, "--out", vectors)["already_done"] == 4


def test_a_base_that_does_not_fit_is_refused_before_the_work(tmp_path, players):
    train = ["style", "train", players, "--out", tmp_path / "e"]
    result = run(*train, "--preset", "compact", "--channels", 8)
    assert result.returncode == 1 and "cannot start from" in result.stderr
    assert "requires --base" in refusal(*train, "--base-steps", 5, status=2)
