"""Games that a model has seen never pass for held-out ones."""

import json
import shutil

import numpy as np
import pytest
from lc0_oracle import random_network, serialise
from support import answer, refusal, run, simulated_pgn
from training_support import TINY_MAIA

QUICK = ["--steps", 8, "--rate", 0.003]


@pytest.fixture(scope="module")
def texts(games):
    return ["[Event" + text for text in games.read_text().split("[Event")[1:]]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, games, model):
    path = tmp_path_factory.mktemp("tuned") / "me.safetensors"
    result = answer("finetune", games, "--base", model, "--out", path, *QUICK)
    answer("export", path, "--out", path.with_name("me.pb.gz"))
    return path, result


def report(folder, games, personal, base, *options):
    return ["report", games, "--model", personal, "--base", base, "--out", folder / "page.html", *options]


@pytest.mark.parametrize("name", ["me.safetensors", "me.pb.gz"])
def test_the_default_report_is_of_the_games_that_finetune_held_out(tmp_path, games, model, tuned, name):
    personal, result = tuned[0].with_name(name), tuned[1]
    page = answer(*report(tmp_path, games, personal, model))
    assert (page["held_out"], page["games"]) == (True, result["games"]["test"])
    assert page["personal"]["nll"] == pytest.approx(result["personal"]["nll"], rel=1e-3)
    assert answer(*report(tmp_path, games, personal, model, "--all-games"))["held_out"] is False
    seen = result["games"]["train"]
    scored = run("evaluate", personal, games, "--json", "--min-clock", 5)
    assert (
        f"trained on {seen} of these 150 games" in scored.stderr
        and json.loads(scored.stdout)["seen_games"] == seen
    )
    assert "was trained on" in run("analyse", personal, games, "--max-ply", 0, "--nodes", 1).stderr
    newer = simulated_pgn("sim", 5, seed=1)
    assert "warning" not in run("evaluate", personal, "-", stdin=newer).stderr
    assert answer(*report(tmp_path, "-", personal, model, "--all-games"), stdin=newer)["held_out"] is True


def test_a_future_split_is_found_again_in_any_order(tmp_path, model, texts):
    one_day = [text.replace("????.??.??", "2024.03.15") for text in texts]
    out = tmp_path / "me.safetensors"
    result = answer(
        "finetune", "-", "--base", model, "--out", out, "--split", "future", *QUICK, stdin="".join(one_day)
    )
    page = answer(*report(tmp_path, "-", out, model), stdin="".join(one_day[::-1]))
    assert page["games"] == 15 and page["personal"] == pytest.approx(result["personal"], rel=1e-4)


def test_games_that_the_clock_cut_short_are_known_whole(tmp_path, model, texts):
    clocked = "".join(text.replace(" 12. ", " {[%clk 0:00:01]} 12. ").replace(" 13. ", " ") for text in texts)
    out = tmp_path / "me.safetensors"
    result = answer("finetune", "-", "--base", model, "--out", out, "--min-clock", 30, *QUICK, stdin=clocked)
    assert answer("evaluate", out, "-", stdin=clocked)["seen_games"] == result["games"]["train"]


def test_a_base_is_known_by_its_weights(tmp_path, games, model, tuned):
    (tmp_path / model.name).write_bytes(serialise(random_network(np.random.default_rng(1))))
    for base in (tmp_path, tmp_path / model.name):
        assert "but other weights" in refusal(*report(tmp_path, games, tuned[0], base))
    other = shutil.copy(tmp_path / model.name, tmp_path / "other.pb.gz")
    assert "started from tiny.pb.gz, not" in run(*report(tmp_path, games, tuned[0], other)).stderr
    assert "not its base" in (tmp_path / "page.html").read_text()
    answer("export", model, "--out", tmp_path / "renamed.safetensors")
    assert answer(*report(tmp_path, games, tuned[0], tmp_path))["base"] == pytest.approx(
        tuned[1]["base"], rel=1e-4
    )


def test_a_population_model_that_has_seen_the_games_is_no_base(tmp_path, games, model):
    answer("pretrain", games, *TINY_MAIA, "--steps", 30, "--out", tmp_path / "all.safetensors")
    assert answer("evaluate", tmp_path / "all.safetensors", games)["seen_games"] > 140
    shutil.copy(model, tmp_path)
    assert answer("finetune", games, "--base", tmp_path, "--out", tmp_path / "out", *QUICK)[
        "base_model"
    ].endswith(model.name)


def test_models_are_ranked_on_games_that_none_has_seen(tmp_path, games, model, tuned):
    shutil.copy(tuned[0], tmp_path / "a%2fb.safetensors")
    shutil.copy(model, tmp_path / "100%25x%zz.pb.gz")
    ranking = answer("identify", games, "--models", tmp_path)
    assert ranking["games"] == 150 - tuned[1]["games"]["train"]
    assert {entry["player"] for entry in ranking["ranking"]} == {"a/b", "100%25x%zz"}
    assert len(answer("identify", games, "--models", tmp_path, "--others")["ranking"]) == 1


def test_twenty_games_are_enough_with_any_seed(tmp_path, model, texts):
    (games := tmp_path / "games.pgn").write_text("".join(texts[:20]))
    for seed in range(25):
        result = answer(
            "finetune", games, "--base", model, "--out", tmp_path / "out", "--steps", 1, "--seed", seed
        )
        assert sum(result["games"].values()) == 20
        if result["games"]["test"] == 1:
            assert answer(*report(tmp_path, games, tmp_path / "out", model))["base"] == pytest.approx(
                result["base"], rel=1e-4
            )
