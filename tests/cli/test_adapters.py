"""Shared bases, and a player's small file against a base."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import answer, policy, refusal, run, save_with_checksum, settings

QUICK = ["--player", "sim", "--steps", 20, "--rate", 0.001, "--batch-size", 32]


@pytest.fixture(scope="module")
def shared(tmp_path_factory, few_players, maias):
    path = tmp_path_factory.mktemp("shared") / "shared.safetensors"
    result = answer("pool", few_players, "--base", maias, "--out", path, "--rate", 0.002, "--directions", 4)
    assert (result["players"], result["games"]) == (8, 192)
    return path


@pytest.fixture(scope="module")
def adapter(tmp_path_factory, games, maias):
    path = tmp_path_factory.mktemp("adapter") / "sim.safetensors"
    return path, answer("finetune", games, *QUICK, "--base", maias, "--adapter", 2, "--out", path)


def test_an_adapter_is_a_change_of_its_rank_and_merges_into_a_whole_model(tmp_path, adapter, maias, games):
    path, result = adapter
    whole = tmp_path / "whole.safetensors"
    answer("export", path, "--base", maias, "--out", whole)
    assert result["adapter"] == "2" and result["personal"]["nll"] < result["base"]["nll"]
    assert (
        policy(whole, "e4")
        == policy(path, "e4", "--base", maias)
        == policy(path, "e4", "--base", result["base_model"])
    )
    base, merged = load_file(result["base_model"]), load_file(whole)
    change = (merged["stem.conv.weight"] - base["stem.conv.weight"]).reshape(-1, 16)
    assert np.linalg.matrix_rank(change, tol=1e-5) == 2
    assert np.array_equal(merged["value.hidden.weight"], base["value.hidden.weight"])
    assert "persona.teacher.2.stem.conv.weight" in merged
    # Its list of games came back whole, and so did the model that was tested.
    report = answer(
        "report", games, "--model", path, "--player", "sim", "--base", maias, "--out", tmp_path / "page.html"
    )
    assert report["personal"] == pytest.approx(result["personal"], rel=1e-5)


def test_the_base_is_found_beside_it_and_any_other_is_refused_by_name(tmp_path, adapter, maias, model):
    path, result = adapter
    name = result["base_model"].split("/")[-1]
    assert f"is an adapter, and needs {name}" in refusal("predict", path)
    assert f"is an adapter for {name}, and {model} has other weights" in refusal(
        "predict", path, "--base", model
    )
    shutil.copytree(maias, tmp_path / "here")
    copy = shutil.copy(path, tmp_path / "here")
    (tmp_path / "here" / name).rename(tmp_path / "here/renamed.safetensors")
    assert policy(copy, "") == policy(path, "", "--base", maias)
    teacher = settings(path)["persona.teacher.1.base"]
    (tmp_path / "here" / teacher).unlink()
    assert f"needs {teacher} for its teacher" in refusal("predict", copy)
    assert policy(copy, "", "--without", "teacher") == policy(
        path, "", "--base", maias, "--without", "teacher"
    )
    shutil.copy(model, tmp_path / "here" / teacher)
    assert "but other weights" in refusal("predict", copy)


def test_no_output_replaces_what_an_adapter_needs(tmp_path, adapter, maias, games):
    shutil.copytree(maias, tmp_path, dirs_exist_ok=True)
    copy = shutil.copy(adapter[0], tmp_path)
    for file in maias.iterdir():
        refusal("export", copy, "--out", tmp_path / file.name)
        refusal("report", games, "--model", copy, "--out", tmp_path / file.name)
        assert (tmp_path / file.name).read_bytes() == file.read_bytes()
    assert "first export it" in refusal("finetune", games, "--base", copy, "--out", tmp_path / "out")


def test_a_model_that_has_seen_held_out_games_does_not_teach(tmp_path, few_players, maias):
    shutil.copytree(maias, tmp_path / "maias")
    games, quick = few_players / "sim-0.pgn", ["--steps", 1, "--rate", 1e-6]
    command = ["finetune", games, *quick, "--base", tmp_path / "maias", "--out", tmp_path / "out"]
    assert answer(*command)["teachers"] == 3
    made = settings(tmp_path / "out")
    other = tmp_path / "maias" / made["persona.teacher.2.base"]
    save_with_checksum(load_file(other), settings(other) | {"trained_games": made["test_games"][:12]}, other)
    assert answer(*command)["teachers"] == 2


def test_harmful_training_leaves_a_shared_base_as_it_is(tmp_path, shared, games):
    result = answer(
        "finetune",
        games,
        "--base",
        shared,
        "--adapter",
        0,
        "--steps",
        2,
        "--rate",
        1,
        "--out",
        tmp_path / "out",
    )
    assert result["kept_base"] and policy(
        tmp_path / "out", "", "--base", shared, "--without", "book"
    ) == policy(shared, "")


def test_a_shared_base_holds_no_names_and_gives_newcomers_adapters(tmp_path, shared, games):
    assert b"sim-" not in shared.read_bytes() and load_file(shared)["pool.players"].shape == (8, 4)
    command = ["finetune", games, *QUICK, "--train-games", 99, "--base", shared, "--out", tmp_path / "out"]
    for flags, names in (
        ([], {"own", "vector"}),
        (["--adapter", "vector"], {"vector"}),
        (["--adapter", "none"], set()),
    ):
        result = answer(*command, *flags)
        tensors = load_file(tmp_path / "out")
        assert {name.split(".")[1] for name in tensors if name.startswith("adapter.")} == names
        assert ("stem.conv.weight" in tensors) == (not names) and "pool.players" not in tensors
        report = answer(
            "report",
            games,
            "--model",
            tmp_path / "out",
            "--player",
            "sim",
            "--base",
            shared,
            "--out",
            tmp_path / "page.html",
        )
        assert report["personal"] == pytest.approx(result["personal"], rel=1e-5)
        assert result["teachers"] == 3


def test_many_players_get_an_adapter_each_and_are_identified_by_them(tmp_path, few_players, maias):
    base = maias / "0.safetensors"
    result = answer(
        "finetune", few_players, *QUICK[2:], "--base", base, "--adapter", "auto", "--out", tmp_path
    )
    assert [player["adapter"] for player in result["players"]] == ["8"] * 8
    command = ["identify", few_players / "sim-3.pgn", "--models", tmp_path]
    ranking = answer(*command, "--base", base)["ranking"]
    shutil.copy(base, tmp_path)
    assert ranking[0]["player"] == "sim-3" and answer(*command)["ranking"] == ranking


def test_contradictions_are_refused(tmp_path, games, maias):
    command = [
        "finetune",
        games,
        *QUICK,
        "--base",
        maias / "0.safetensors",
        "--out",
        tmp_path / "out",
        "--adapter",
    ]
    assert "rank from 0 to 16" in refusal(*command, 17, status=2)
    assert "excludes --freeze" in refusal(*command, 1, "--freeze", 1, status=2)
    assert "is not a shared base" in run(*command, "vector").stderr
    assert "not one player's games" in refusal("pool", games, "--out", tmp_path / "out")


def test_an_adapter_of_an_official_maia_is_under_50_kb(tmp_path, data):
    games = data / "amateurs/amateur-15.pgn.zst"
    options = ["--base", data / "maia/maia-1500.pb.gz", "--adapter", "auto", "--steps", 1, "--min-ply", 60]
    answer("finetune", games, *options, "--out", tmp_path / "out")
    assert (tmp_path / "out").stat().st_size < 50_000
