import json

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import answer, refusal, run, settings, simulated_pgn


@pytest.fixture(scope="module")
def base(tmp_path_factory, model):
    path = tmp_path_factory.mktemp("base") / "base.safetensors"
    answer("export", model, "--out", path)
    return path


@pytest.fixture
def tune(tmp_path, base, games):
    def arguments(*options, source=games, start=base):
        return ["finetune", source, "--player", "sim", "--base", start, "--out", tmp_path / "out", *options]

    return arguments


def changed_layers(a, b):
    a, b = load_file(a), load_file(b)
    return {name for name in a if not np.array_equal(a[name], b[name])}


def tagged(texts, tags):
    return "\n\n".join(
        tags(number) + text.replace('[Date "????.??.??"]\n', "") for number, text in enumerate(texts)
    )


@pytest.fixture(scope="module")
def texts():
    return [
        "[Site" + text for text in simulated_pgn("sim", 60).replace('[Event "?"]\n', "").split("[Site")[1:]
    ]


@pytest.mark.parametrize("recipe", ["default", "blended"])
def test_what_was_trained_is_blended_with_the_base(tmp_path, tune, base, recipe):
    options = ["--rate", 0.003, "--steps", 30, "--learn-from", "train"]
    answer(*tune(*options, "--recipe", "one-pass"))
    trained = load_file(tmp_path / "out")
    result = answer(*tune(*options, "--recipe", recipe))
    blend = 0.6 if recipe == "blended" else 0.1 + 0.2 * np.log10(result["games"]["train"])
    assert result["blend"] == pytest.approx(blend) and not result["kept_base"]
    for name, start in load_file(base).items():
        assert load_file(tmp_path / "out")[name] == pytest.approx(
            start + blend * (trained[name] - start), abs=1e-6
        )
    low, high = result["gain_interval"]
    assert low < result["gain"] == pytest.approx(result["personal"]["accuracy"] - result["base"]["accuracy"])
    assert result["gain"] < high
    counts = [
        part["base"]["positions"] for part in (result["unseen_positions"], result, result["with_openings"])
    ]
    assert counts[0] <= counts[1] == counts[2] - 5 * result["games"]["test"]


def test_harmful_training_leaves_the_base_and_says_so(tmp_path, tune, base):
    result = run(*tune("--rate", 1, "--steps", 2))
    assert "the saved network is the base's" in result.stdout and "   0.00 points" in result.stdout
    assert changed_layers(base, tmp_path / "out") == set()


def test_all_games_are_learnt_from_after_the_test_on_request(tmp_path, tune):
    held_out = answer(*tune("--rate", 0.003))
    (tmp_path / "out").rename(tmp_path / "train")
    result = answer(*tune("--rate", 0.003, "--learn-from", "all"))
    assert result["personal"] == held_out["personal"]
    assert (settings(tmp_path / "train")["trained_on"], settings(tmp_path / "out")["trained_on"]) == (
        "train",
        "all",
    )
    assert changed_layers(tmp_path / "train", tmp_path / "out")


def test_ablations(tmp_path, tune, base):
    answer(*tune("--recipe", "paper", "--steps", 2, "--rate", 0.1, "--freeze", 2))
    layers = {".".join(name.split(".")[:2]) for name in changed_layers(base, tmp_path / "out")}
    assert {"blocks.1", "policy.logits"} <= layers and not [
        name for name in layers if name.startswith(("stem", "blocks.0"))
    ]
    assert "a stem and 2 blocks" in run(*tune("--freeze", 4)).stderr
    answer(*tune("--random-start", "--steps", 1))
    a, b = (load_file(path)["stem.conv.weight"].ravel() for path in (base, tmp_path / "out"))
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.05
    assert answer(*tune("--train-games", 20, "--steps", 1))["games"]["train"] == 20


@pytest.mark.parametrize("order", [1, -1])
def test_the_future_split_tests_on_the_latest_games(tune, base, texts, order):
    dated = tagged(texts, lambda number: f'[Date "{1950 + number // 4}.01.01"]\n').split("\n\n[Date")
    dated = [dated[0]] + ["[Date" + text for text in dated[1:]]
    result = answer(*tune("--split", "future", "--steps", 1, source="-"), stdin="\n\n".join(dated[::order]))
    assert result["games"] == {"train": 48, "validation": 6, "test": 6}
    assert result["base"] == pytest.approx(
        answer("evaluate", base, "-", "--player", "sim", stdin="\n\n".join(dated[54:]))
    )
    assert "no Date tag" in refusal(*tune("--split", "future"))


def test_filters(tmp_path, tune, base, texts):
    controls = ["120+1", "120+2", "600", "40/7200:3600", "1/86400", "?"]
    pgn = tagged(
        texts,
        lambda number: f'[Date "2020.{1 + number // 6:02}.15"]\n[TimeControl "{controls[number % 6]}"]\n',
    )
    evaluate = ["evaluate", base, "-", "--player", "sim"]

    def games(*filters):
        return answer(*evaluate, *filters, stdin=pgn)["positions"] / 10

    for speed in ("bullet", "blitz", "rapid", "classical", "correspondence"):
        assert games("--speed", speed) == pytest.approx(10, abs=0.9)
    assert games("--speed", "blitz,rapid", "--since", "2020-03-15", "--until", "2020-05") == pytest.approx(
        6, abs=0.9
    )
    assert "leave none of the 60 games" in refusal(*evaluate, "--since", 2021, stdin=pgn)
    assert "not a date" in refusal(*evaluate, "--since", "2020-13", status=2)
    assert "not a list" in refusal(*evaluate, "--speed", "fast", status=2)

    clocked = '[White "sim"]\n1. e4 {[%clk 0:01:00]} e5 {[%clk 0:00:01]} '
    clocked += "2. d4 {[%clk 0:00:30]} d5 3. c4 {[%clk 0:00:29]} c5 *"
    assert answer(*evaluate, "--min-ply", 0, "--min-clock", 30, stdin=clocked)["positions"] == 2
    assert "60 games without clock times" in run(*evaluate, "--min-clock", 30, stdin=pgn).stderr

    result = answer(*tune("--since", "2020-03", "--steps", 1, "--learn-from", "train", source="-"), stdin=pgn)
    page = ["--player", "sim", "--model", tmp_path / "out", "--base", base, "--out", tmp_path / "page.html"]
    assert answer("report", "-", *page, stdin=pgn)["base"]["positions"] == result["base"]["positions"]


def test_metrics_are_json_lines_and_the_models_curve(tmp_path, tune, games):
    answer(*tune("--steps", 100, "--batch-size", 16, "--rate", 0.003, "--metrics", tmp_path / "log"))
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert [line["step"] for line in lines] == list(range(0, 101, 2))
    validated = [line for line in lines if "validation_nll" in line]
    assert len(validated) == 6 and validated[-1]["validation_nll"] < validated[0]["validation_nll"]
    assert settings(tmp_path / "out")["curve"].endswith(
        f" 100:{lines[-1]['loss']:.4f}:{lines[-1]['validation_nll']:.4f}"
    )
    assert "also an input" in refusal(*tune("--metrics", games))
    assert "the same file" in refusal(*tune("--metrics", tmp_path / "out"))


def test_a_model_that_has_seen_the_test_games_is_not_passed_off_as_fair(tmp_path, tune, base, games):
    page = ["--player", "sim", "--model", tmp_path / "out", "--base", base, "--out", tmp_path / "page.html"]
    gain = answer(*tune("--rate", 0.003, "--learn-from", "all"))["gain"]
    assert f"it gained {100 * gain:+.1f} points" in run("report", games, *page).stderr
    (tmp_path / "out").rename(tmp_path / "personal")
    again = run(*tune("--steps", 1, "--learn-from", "train", start=tmp_path / "personal"))
    assert "is a personal model" in again.stderr and settings(tmp_path / "out")["trained_on"] == "all"


def test_the_latest_of_fewer_games_are_not_taken_for_the_future(tmp_path, tune, base, texts):
    early, whole = (
        tagged(some, lambda number: f'[Date "{1950 + number}.01.01"]\n') for some in (texts[:30], texts)
    )
    result = answer(
        *tune("--split", "future", "--steps", 1, "--learn-from", "train", source="-"), stdin=whole
    )
    assert result["gain_interval"] == [None, None]
    page = ["--player", "sim", "--model", tmp_path / "out", "--base", base, "--out", tmp_path / "page.html"]
    assert "none of the 30" in refusal("report", "-", *page, stdin=early)
