"""The ES module in Node, and the page in Chromium, both copied out of the checkout."""

import base64
import gzip
import json
import os
import random
import re
import shutil
import zipfile

import chess
import lc0_oracle
import pytest
from bindings_support import BASE, example, with_variables, without_checkout
from embedding_support import exported, output
from maia3_support import MAIA3, expected_lines
from playwright.sync_api import expect, sync_playwright
from support import ROOT, answer, policy, refusal, settings, simulated_pgn

BUILT = ROOT / "build/web"
NODE = shutil.which("node", path=f"{ROOT}/build/web-tools/bin:{os.environ['PATH']}")
IS_READY = (BUILT / "index.html").exists() and shutil.which("chromium") and NODE
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not IS_READY and "MANIERA_WEB" not in os.environ, reason="needs tests/run.sh --web"),
]
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = shutil.copytree(BUILT, tmp_path_factory.mktemp("web") / "site")
    shutil.copy(ROOT / "tests/bindings/in_node.mjs", folder)
    return folder


def in_node(site, *arguments, **variables):
    return json.loads(output(NODE, "in_node.mjs", *arguments, cwd=site, env=with_variables(**variables)))


def test_the_module_is_small_and_has_simd(site):
    assert sum((site / name).stat().st_size for name in ("maniera.mjs", "maniera.wasm")) < 1_000_000
    multiply, add = b"\xfd\xe6\x01", b"\xfd\xe4\x01"
    assert (site / "maniera.wasm").read_bytes().count(multiply + add) > 100


def test_the_example_runs(site, tmp_path):
    (site / "example.mjs").write_text(example("web.md", "js"))
    shutil.copy(BASE, site)
    probability, move = output(NODE, "example.mjs", cwd=site).split()
    assert float(probability) == pytest.approx(policy(BASE, "e4 e5")["g1f3"], abs=1e-4)
    assert move in policy(BASE, "d4")


def test_predictions_match_the_oracles(site, network, model, tmp_path):
    board, positions = chess.Board(), tmp_path / "positions.json"
    moves = [str(board.push_san(san)) for san in "e4 e5 Nf3 Nc6 Bc4 Nf6".split()]
    positions.write_text(json.dumps([{"moves": moves}]))
    (found,), (expected, wdl) = in_node(site, "predict", model, positions), lc0_oracle.predict(network, board)
    assert found == {"policy": pytest.approx(expected, abs=1e-4), "wdl": pytest.approx(list(wdl), abs=1e-4)}
    lines = expected_lines(MAIA3)
    asked = [
        {key: line[key] for key in ("fen", "moves", "rating")} | {"opponentRating": line["opponent_rating"]}
        for line in lines
    ]
    positions.write_text(json.dumps(asked))
    found = in_node(site, "predict", exported(MAIA3, tmp_path), positions)
    assert [one["policy"] for one in found] == [pytest.approx(line["policy"], abs=1e-4) for line in lines]


def test_fine_tuning_is_the_programs_however_the_games_are_saved(site, model, tmp_path):
    text = simulated_pgn("Zoë", 40)
    forms = [
        text.encode(),
        text.encode("utf-16"),
        text.replace("\n", "\r\n").encode("cp1252"),
        gzip.compress(text.encode()),
    ]
    files = [tmp_path / f"{number}.pgn" for number in range(len(forms))]
    for file, content in zip(files, forms, strict=True):
        file.write_bytes(content)
    with zipfile.ZipFile(tmp_path / "games.zip", "w") as archive:
        archive.writestr("games.pgn", text)
    *results, zipped = in_node(site, "finetune", model, *files, tmp_path / "games.zip", PLAYER="ZOE\u0308")
    assert results == [results[0]] * len(forms) and "unpack it" in zipped
    theirs = tmp_path / "theirs.safetensors"
    options = "--steps", 20, "--batch-size", 32, "--precision", "fp32", "--out", theirs
    expected = answer("finetune", files[0], "--base", model, *options)
    for name in "base", "personal":
        assert results[0][name]["nll"] == pytest.approx(expected[name]["nll"], abs=1e-3)
    assert policy(site / "me.safetensors", "e4") == pytest.approx(policy(theirs, "e4"), abs=1e-3)
    for key in "test_games", "base_checksum", "persona.book.counts":
        assert settings(site / "me.safetensors")[key] == settings(theirs)[key]


def test_misuse_is_an_error_and_the_module_goes_on(site, games):
    *errors, moves = in_node(site, "misuse", BASE, games)
    causes = [
        "input: .*truncated",
        "misuse: give the model as bytes",
        "input: the model is n",
        "misuse: .*freed",
    ]
    causes += ["input: .*'e5'", "misuse: .*'move'", 'misuse: "1500" is not', "RangeError: enough"]
    assert moves == 20 and all(map(re.match, causes, errors)), errors


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a page from the disk. It must log no error and ask for nothing else."""
    contexts, problems = [], []

    def open_page(path, screen="desktop"):
        contexts.append(browser.new_context(**SCREENS[screen]))
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on(
            "request", lambda sent: sent.url.startswith(("blob:", path.as_uri())) or problems.append(sent.url)
        )
        # The page waits before it answers, and draws its seed.
        page.add_init_script(
            "const later = setTimeout; setTimeout = (f) => later(f); Math.random = () => 0.5"
        )
        page.goto(path.as_uri())
        expect(page.locator("#status")).to_have_text("Your move.", timeout=60_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def drop(page, files):
    page.evaluate(
        """files => {
          const dataTransfer = new DataTransfer();
          for (const [name, text] of Object.entries(files))
            dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
          document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
        }""",
        {name: base64.b64encode(content).decode() for name, content in files.items()},
    )


def board_on(page):
    """The game so far, whose pieces must be those that the page shows."""
    page.wait_for_function("() => document.getElementById('status').textContent !== 'Its move.'")
    line = page.locator("#moves").text_content()
    labels = page.locator("#board button").evaluate_all("all => all.map((one) => one.ariaLabel)")
    board = chess.Board()
    for word in line.split():
        if not word.endswith("."):
            board.push_san(word)
    assert {label for label in labels if "," in label} == {
        f"{chess.square_name(square)}, {chess.COLOR_NAMES[piece.color]} {chess.piece_name(piece.piece_type)}"
        for square, piece in board.piece_map().items()
    }
    return board


def centres(page):
    page.locator("#board").scroll_into_view_if_needed()
    boxes = page.locator("#board button").evaluate_all(
        "all => all.map((one) => [one.dataset.square, one.getBoundingClientRect().toJSON()])"
    )
    return {
        chess.parse_square(name): (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        for name, box in boxes
    }


def play(page, move, how, places):
    start, end = places[move.from_square], places[move.to_square]
    if how == "drag":
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end)
        page.mouse.up()
    for place in () if how == "drag" else (start, end):
        (page.touchscreen.tap if how == "tap" else page.mouse.click)(*place)
    if move.promotion:
        before = page.locator("#moves").text_content()
        page.get_by_role("button", name=chess.piece_name(move.promotion).title(), exact=True).click()
        expect(page.locator("#moves")).not_to_have_text(before)


def odds_on(page, which):
    cells = page.locator(f"#{which} span").all_text_contents()
    return {san: float(share[:-1]) / 100 for san, share in zip(cells[::2], cells[1::2], strict=True)}


def likeliest(model_file, board, *flags):
    ranked = sorted(
        policy(model_file, " ".join(map(str, board.move_stack)), *flags).items(), key=lambda entry: -entry[1]
    )
    return pytest.approx(
        {board.san(chess.Move.from_uci(move)): share for move, share in ranked[:5]}, abs=1e-3
    )


@pytest.mark.parametrize("screen", SCREENS)
def test_a_whole_game_and_a_bad_file(visit, site, screen):
    page, dice = visit(site / "index.html", screen), random.Random(0)
    assert odds_on(page, "expected") == likeliest(BASE, chess.Board())
    if screen == "phone":
        page.get_by_role("button", name="as Black").tap()
    places = centres(page)
    assert (places[chess.A1][1] > places[chess.A8][1]) == (screen == "desktop")
    while (board := board_on(page)) and "Your move" in page.locator("#status").text_content():
        if board.fullmove_number == 3:
            drop(page, {"<b>bad</b>.safetensors": BASE.read_bytes()[:-9]})
            expect(page.get_by_role("alert")).to_contain_text(
                re.compile("<b>bad</b>.safetensors.* truncated")
            )
            expect(page.get_by_role("alert")).to_be_in_viewport()
            assert board_on(page) == board
            places = centres(page)
        move = dice.choice(list(board.legal_moves))
        play(page, move, "tap" if screen == "phone" else dice.choice(["click", "drag"]), places)
        assert board_on(page).move_stack[board.ply()] == move
    assert board.fullmove_number > 3 and board.is_game_over(claim_draw=True)
    assert page.locator("#status").text_content().startswith("Checkmate" if board.is_checkmate() else "Draw")
    assert page.evaluate("document.documentElement.scrollWidth") <= SCREENS[screen]["viewport"]["width"]
    page.get_by_role("button", name="Take back").click()
    assert 1 <= board.ply() - board_on(page).ply() <= 2


@pytest.mark.parametrize("screen", SCREENS)
def test_a_dropped_model_plays_and_a_pawn_promotes(visit, site, model, screen):
    page = visit(site / "index.html", screen)
    drop(page, {"tiny.pb.gz": model.read_bytes()})
    expect(page.locator("h1")).to_have_text("Play against tiny")
    page.get_by_label("always plays its likeliest").check()
    places = centres(page)
    while (board := board_on(page)).ply() < 2 or not board.move_stack[-2].promotion:
        assert "Your move" in page.locator("#status").text_content()
        move = max(
            board.legal_moves,
            key=lambda move: (
                move.promotion == chess.KNIGHT,
                board.piece_type_at(move.from_square) == chess.PAWN,
                move.to_square,
                str(move),
            ),
        )
        play(page, move, "tap" if screen == "phone" else "drag", places)
    assert board.move_stack[-2].promotion == chess.KNIGHT
    san = page.locator("#weighed .played span").first.text_content()
    board.pop()
    assert odds_on(page, "weighed") == likeliest(model, board) and san == next(iter(odds_on(page, "weighed")))


def test_dropped_games_are_learnt_in_a_worker(visit, site, model, games, tmp_path):
    page = visit(site / "index.html")
    drop(page, {"notes.pgn (1)": b"Dear diary"})
    expect(page.get_by_role("alert")).to_contain_text("no games that name their players in notes.pgn")
    drop(page, {"games.pgn": games.read_bytes()})
    expect(page.locator("#stage")).to_contain_text("training", timeout=60_000)
    play(page, chess.Move.from_uci("e2e4"), "click", centres(page))
    assert board_on(page).ply() == 2 and len(page.workers) == 1
    page.get_by_role("button", name="Stop").click()

    drop(page, {"tiny.pb.gz": model.read_bytes(), "games.pgn": simulated_pgn("<i>Ann</i>", 40).encode()})
    expect(page.locator("h1")).to_have_text("Play against <i>Ann</i>", timeout=120_000)
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the model").click()
    download.value.save_as(saved := tmp_path / "saved.safetensors")
    assert settings(saved)["base"] == "tiny.pb.gz" and int(settings(saved)["steps"]) > 0
    assert odds_on(page, "expected") == likeliest(saved, board_on(page)) and board_on(page).ply() == 2


def test_a_maia3_takes_a_rating_and_is_not_tuned(visit, site, games, tmp_path):
    page, file = visit(site / "index.html"), exported(MAIA3, tmp_path)
    drop(page, {file.name: file.read_bytes()})
    page.get_by_label("Its rating").fill("15000")
    page.get_by_role("button", name="New game").click()
    assert odds_on(page, "expected") == likeliest(file, chess.Board(), "--rating", 5000)
    drop(page, {"games.pgn": games.read_bytes()})
    expect(page.get_by_role("alert")).to_contain_text("can play but not fine-tune")


def test_the_installed_program_writes_a_page_with_a_bot_inside(visit, installed, games, model, tmp_path):
    adapter, name = tmp_path / "pupil.safetensors", '</script><b a="&amp;">Zoë'
    answer("finetune", games, "--base", model, "--adapter", 1, "--steps", 5, "--out", adapter)
    words = "play", adapter, "--base", model, "--name", name
    assert "pupil.html" in output(
        *without_checkout(tmp_path), installed / "bin/maniera", *words, cwd=tmp_path
    )
    answer("export", adapter, "--base", model, "--out", whole := tmp_path / "whole.safetensors")
    page = visit(tmp_path / "pupil.html", "phone")
    expect(page.locator("#name")).to_have_text(name)
    assert odds_on(page, "expected") == likeliest(whole, chess.Board())
    assert "not a 'maia'" in refusal(
        "play", BASE.with_name("go-small.safetensors"), "--out", tmp_path / "go.html"
    )
    assert (
        "must end in .html" in refusal("play", BASE, "--out", whole) and not (tmp_path / "go.html").exists()
    )
