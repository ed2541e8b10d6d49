import json
import os
import shutil
from collections import Counter

import chess
import pytest
from habits_support import drawn_from, game_text, mates
from quality_oracle import MOCK, annotated, grade, own_moves, parse_games, swings
from support import ROOT, answer, refusal, run, simulated_pgn
from test_report import Page

SHIPPED = ROOT / "examples/models/base-small.safetensors"
GROUPS = ("by_phase", "by_time_left", "by_piece", "by_kind")
TAILS = [f"{white} {black}" for white in "a3 a4 b3 h3 h4 g3".split() for black in "a6 a5 b6 h6 h5".split()]


def habits(text, *options, base=SHIPPED, player="sim"):
    return answer("habits", "-", "--player", player, "--base", base, *options, stdin=text)


def claims(result):
    rows = {"overall": result["overall"]} | {
        name: row for group in GROUPS for name, row in result[group].items()
    }
    return {
        name: (row["verdict"], row["beside_own_level"])
        for name, row in rows.items()
        if {row["verdict"], row["beside_own_level"]} != {"same"}
    }


def with_evaluations(line, pawns):
    return " ".join(f"{move} {{[%eval {value}]}}" for move, value in zip(line.split(), pawns, strict=False))


@pytest.fixture(scope="module")
def pupil():
    """3. Nxe5 in 12 of 14 games, a costlier 2... f6 in 3 of 3, and a worse mistake only once."""
    texts = [with_evaluations(f"e4 e5 Nf3 Nc6 Nxe5 Nxe5 {tail}", [0.2] * 4 + [-1] * 4) for tail in TAILS[:12]]
    texts += [with_evaluations(f"e4 e5 Nf3 Nc6 Bc4 Bc5 {tail}", [0.2] * 8) for tail in TAILS[:2]]
    texts = [game_text(text, Result="0-1" if n < 9 else "1/2-1/2") for n, text in enumerate(texts)]
    for tail in TAILS[:3]:
        texts.append(
            game_text(with_evaluations(f"d4 e5 dxe5 f6 {tail}", [0.2] * 3 + [3] * 3), "Black", Result="0-1")
        )
    return "".join([*texts, game_text(with_evaluations("e4 d5 Qg4 Bxg4", [0.2, 0.2, -9, -9]))])


def test_recurring_mistakes_are_ranked_by_their_cost_in_all(pupil):
    result = habits(pupil)
    first, second = result["recurring_mistakes"]
    board = parse_games(pupil)[0].board()
    for move in "e4 e5 Nf3 Nc6".split():
        board.push_san(move)
    assert (first["fen"], first["move"], first["times"], first["of"]) == (board.fen(), "f3e5", 12, 14)
    assert (first["better"], first["games"]) == ("f1c4", list(range(1, 13)))
    assert (first["score"], second["score"]) == (1.5 / 12, 1)
    assert first["total_loss"] == pytest.approx(12 * (0.558 - 0.45))
    assert (second["san"], second["times"], second["better"], second["evaluations"]) == (
        "f6",
        3,
        None,
        pytest.approx([-0.2, -3]),
    )
    assert second["loss"] > first["loss"] and "no engine" in result["missing"][0]
    text = run("habits", "-", "--base", SHIPPED, stdin=pupil).stdout
    assert (
        "After 1. e4 e5 2. Nf3 Nc6 you played 3. Nxe5 in 12 of 14 games" in text
        and "Better is 3. Bc4" in text
    )


def test_the_same_short_game_on_other_days_recurs_and_one_odd_evaluation_does_not():
    mate = with_evaluations("f3 e5 g4 Qh4#", [0, 0, "#-1"]) + " Qh4#"
    text = "".join(game_text(mate, Date=f"2024.01.0{day}") for day in (1, 2, 3, 3))
    for n, tail in enumerate(TAILS[:5]):
        text += game_text(
            with_evaluations(f"e4 e5 Nf3 Nc6 Bb5 Nf6 {tail}", [0.3] * 4 + [-9 if n == 0 else 0.3] * 4)
        )
    assert [(mistake["san"], mistake["times"]) for mistake in habits(text)["recurring_mistakes"]] == [
        ("g4", 3)
    ]


def test_the_first_move_from_a_fen_is_judged_and_a_mate_missed_twice_is_one_drill():
    text = "".join(
        game_text(f"30. h3 {reply}", FEN="6k1/5ppp/8/8/8/8/5PPP/3R2K1 w - - 0 30") for reply in ("h6", "g6")
    )
    assert [drill["better"] for drill in habits(text)["drills"]] == ["d1d8"]
    assert habits(text, "--engine", MOCK)["overall"]["judged"] == 2


def test_preparation_is_ranked_by_probability_times_cost(pupil):
    traps = habits(pupil)["preparation"]
    assert {trap["san"] for trap in traps} == {"Nxe5", "f6"}
    assert [trap["worth"] for trap in traps] == sorted(
        (t["reach"] * t["chance"] * t["loss"] for t in traps), reverse=True
    )
    trap = next(trap for trap in traps if trap["san"] == "Nxe5")
    base = answer("predict", SHIPPED, "--moves", " ".join(trap["line"]))["policy"]["f3e5"]
    assert trap["base_chance"] == pytest.approx(base, rel=1e-3) and 0.6 < trap["chance"] < 12 / 14


def test_an_engine_is_found_names_better_moves_and_is_asked_only_once(tmp_path, monkeypatch, pupil):
    log, engine = tmp_path / "log", tmp_path / "stockfish"
    engine.write_text(f"#!/bin/sh\ntee -a {log} | {MOCK}\n")
    engine.chmod(0o755)
    monkeypatch.delenv("MANIERA_ENGINE")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("MANIERA_CACHE", str(tmp_path / "cache"))
    text = simulated_pgn("sim", 4)
    first, asked = habits(text), log.read_text().count("go depth")
    assert first["engine"] == "Mock <i>1</i> at depth 8" and asked >= 120
    assert (
        first["overall"]["blunders"] == Counter(map(grade, swings(annotated(text), "sim", 0)))["blunder"] > 0
    )
    assert habits(text, "--threads", 1) == first and log.read_text().count("go depth") == asked
    (cache,) = (tmp_path / "cache/engines").iterdir()
    cache.write_bytes(cache.read_bytes().replace(b".", b"7")[:-3])
    assert habits(text, "--threads", 3) == first and log.read_text().count("go depth") > asked
    # The file's evaluations stand, though this engine thinks that Nxe5 wins a pawn.
    assert [(m["san"], m["better"]) for m in habits(pupil)["recurring_mistakes"]] == [
        ("Nxe5", "a2a3"),
        ("f6", "a7a5"),
    ]
    assert habits(text, "--engine", "none")["engine"] is None
    for fault, cause in (("dies", "out of cheese"), ("illegal", "no legal move")):
        result = run("habits", "-", "--base", SHIPPED, "--engine", f"{MOCK} {fault}", stdin=text)
        assert result.returncode == 1 and cause in result.stderr


@pytest.mark.skipif(
    not shutil.which("stockfish", path=os.environ["PATH"] + ":/usr/games"), reason="needs Stockfish"
)
def test_stockfish_finds_a_lost_knight_and_no_fault_in_a_main_line():
    lines = [
        f"e4 e5 Nf3 Nc6 {third} {tail}"
        for third in ("Nxe5 Nxe5", "Bb5 Nf6")
        for tail in ("d3 a6", "d3 h6", "Nc3 a6")
    ]
    result = habits("".join(map(game_text, lines)), "--engine", "stockfish")
    assert [mistake["san"] for mistake in result["recurring_mistakes"] if len(mistake["line"]) <= 4] == [
        "Nxe5"
    ]
    assert result["recurring_mistakes"][0]["better"] in ("f1b5", "f1c4", "d2d4", "b1c3")
    assert result["preparation"][0]["reply"] == "c6e5"


def test_without_evaluations_it_gives_the_rest(games):
    result = habits(games.read_text())
    assert (
        result["recurring_mistakes"] == result["preparation"] == []
        and result["overall"]["blunder_rate"] is None
    )
    assert "no evaluations" in result["missing"][0] and "no clocks" in result["missing"][1]
    assert result["overall"]["verdict"] == "more" and result["repertoire"]["white"]["games"] == 75


def test_slips_are_of_the_kind_that_a_player_would_name():
    for line, kind, piece in (
        ("e4 d5 Qg4", "hanging_piece", "queen"),
        ("e4 e5 Nf3 Qh4 a3", "missed_capture", "pawn"),
        ("e4 f6 d4 g5 Nc3", "missed_mate", "knight"),
        ("f3 e5 g4", "allowed_mate", "pawn"),
        ("e4 e5 Nf3 Nc6 Bb5 a6 Bxc6 dxc6 O-O", None, None),
    ):
        result = habits(game_text(line))
        found = [
            next((name for name, row in result[group].items() if row["slips"]), None) for group in GROUPS[2:]
        ]
        assert found == [piece, kind] and result["overall"]["slips"] == bool(kind), line


def test_what_the_base_expects_is_its_chance_of_such_a_move():
    text = simulated_pgn("sim", 60, plies=60, seed=3)
    nodes = [node for node in own_moves(text, "sim", 0) if mates(node.parent.board())]
    lines = [json.dumps({"moves": [move.uci() for move in node.parent.board().move_stack]}) for node in nodes]
    answers = run("predict", SHIPPED, "--positions", "-", stdin="\n".join(lines)).stdout.splitlines()
    found = [mates(node.parent.board()) for node in nodes]
    chances = [
        1 - sum(json.loads(line)["policy"][move] for move in moves)
        for line, moves in zip(answers, found, strict=True)
    ]
    row = habits(text)["by_kind"]["missed_mate"]
    assert row["slips"] == sum(node.uci() not in moves for node, moves in zip(nodes, found, strict=True)) > 3
    assert row["expected"] == pytest.approx(sum(chances), rel=1e-3)


@pytest.mark.slow
def test_a_player_drawn_from_the_base_shows_nothing_and_a_planted_weakness_shows():
    result = habits(drawn_from(SHIPPED, 120, 60))
    assert claims(result) == {} and result["changes"] == {"repertoire": [], "play": []}
    assert result["overall"]["slips"] > 200 and "weak spot:" not in str(result["headlines"])

    def wanders(board, dice):
        moves = [move for move in board.legal_moves if board.piece_type_at(move.from_square) == chess.ROOK]
        return dice.choice(moves) if moves and board.ply() > 10 and dice.random() < 0.12 else None

    result = habits(drawn_from(SHIPPED, 120, 60, wanders))
    assert claims(result)["rook"] == ("more", "more") and "with a rook move" in result["headlines"][0]
    assert [name for name in result["by_piece"] if "more" in claims(result).get(name, ())] == ["rook"]


def test_time_left_is_that_before_the_move():
    clocks = ["0:01:40", "0:01:40", "0:00:40", "0:01:40", "0:00:10", "0:01:40", "0:00:05"]
    line = " ".join(
        f"{move} {{[%clk {clock}]}}"
        for move, clock in zip("e4 e5 Nf3 Nc6 Bc4 Bc5 Ba6".split(), clocks, strict=True)
    )
    rows = habits(game_text(line, TimeControl="100+0"))["by_time_left"]
    assert [(row["moves"], row["slips"]) for row in rows.values()] == [(2, 0), (1, 0), (1, 1)]


def test_the_repertoire_has_counts_scores_and_names(tmp_path, pupil):
    def follow(branch, line):
        for move in line.split():
            branch = next(twig for twig in branch["next"] if twig["san"] == move)
        return branch["games"], branch["score"], branch["name"]

    (tmp_path / "c.tsv").write_text("eco\tname\tpgn\r\nC44\tIrish Gambit\t1. Nf3 Nc6 2. e4 e5 3. Nxe5\r\n")
    trees = habits(pupil, "--openings", tmp_path)["repertoire"]
    assert follow(trees["white"], "e4") == (15, pytest.approx(2.5 / 14), "King's Pawn Game")
    assert follow(trees["white"], "e4 e5 Nf3 Nc6 Nxe5") == (12, 1.5 / 12, "Irish Gambit")
    assert follow(trees["white"], "e4 e5 Nf3 Nc6 Bc4 Bc5") == (2, 0.5, "Giuoco Piano")
    assert follow(trees["black"], "d4 e5") == (3, 1, "Englund Gambit")
    (tmp_path / "c.tsv").write_text("C44\tNo such\t1. e5\n")
    error = run("habits", "-", "--base", SHIPPED, "--openings", tmp_path, stdin=pupil).stderr
    assert "c.tsv: 'No such'" in error and "illegal" in error


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_switch_is_dated(newest_first):
    seconds = ["f4"] * 17 + ["d3"] * 13
    texts = [
        game_text(f"e4 e5 {move} Nc6 {TAILS[7 * n % 30]}", Date=f"2024.03.{n + 1:02}")
        for n, move in enumerate(seconds)
    ]
    (switch,) = habits("".join(texts[::-1] if newest_first else texts))["changes"]["repertoire"]
    assert (switch["from"], switch["to"], switch["date"]) == ("f2f4", "d2d3", "2024.03.18")
    assert switch["game"] == (13 if newest_first else 18) and switch["share_of_to"] == pytest.approx(
        {"before": 0, "after": 1}
    )


def test_a_change_in_the_rate_of_blunders_is_found():
    steady = annotated(simulated_pgn("sim", 30), lambda board: 0)
    wild = annotated(simulated_pgn("sim", 40, seed=1))
    (change,) = (
        change for change in habits(steady + wild)["changes"]["play"] if change["measure"] == "blunders"
    )
    assert abs(change["game"] - 31) <= 2 and change["before"] < 0.01 < change["after"]


def test_drills_are_legal_chapters_that_spare_other_games(tmp_path, pupil):
    out, text = tmp_path / "drills.pgn", pupil + game_text("e4 f6 d4 g5 Nc3", Black='} [Evil "x"] {')
    for _ in range(2):
        drills = habits(text, "--drills", out)["drills"]
    chapters = parse_games(out.read_text())
    assert len(chapters) == len(drills) and {"f1c4", "d1h5"} <= {drill["better"] for drill in drills}
    for chapter, drill in zip(chapters, drills, strict=True):
        assert not chapter.errors and chapter.board().fen() == drill["fen"] and "Evil" not in chapter.headers
        assert [node.uci() for node in chapter.variations] == [drill["better"], drill["move"]]
    out.write_text(text)
    assert "would replace a file of games" in refusal("habits", "-", "--drills", out, stdin=text)
    assert "also an input" in refusal("habits", out, "--drills", out)
    assert "same file" in refusal("report", out, "--drills", tmp_path / "x", "--out", tmp_path / "x")


def test_the_page_starts_with_the_habits_and_keeps_text_as_text(tmp_path, pupil):
    name = "<script>x</script>"
    tags = (
        f'[Black "{name}"] [Site "https://lichess.org/a\\"><img src=x>"] [Link "javascript:x"] [White "sim"]'
    )
    out = tmp_path / "page.html"
    result = answer(
        "report",
        "-",
        "--player",
        "sim",
        "--base",
        SHIPPED,
        "--out",
        out,
        stdin=pupil.replace('[White "sim"]', tags),
    )
    page = Page(out)
    assert result["habits"]["recurring_mistakes"][0]["times"] == 12 and name in page.text
    assert [attributes["id"] for tag, attributes in page.elements if tag == "section"][:2] == [
        "summary",
        "recurring",
    ]
    assert not {"script", "img"} & {tag for tag, _ in page.elements}
    assert {attributes["href"] for tag, attributes in page.elements if tag == "a"} == {
        'https://lichess.org/a"><img src=x>'
    }


def test_a_personal_model_finds_its_base_or_says_so(tmp_path, games, maias):
    out, options = tmp_path / "out.safetensors", ["--player", "sim", "--steps", 1]
    base = answer("finetune", games, *options, "--base", maias, "--out", out)["base_model"].split("/")[-1]
    text = simulated_pgn("sim", 3)
    assert answer("habits", "-", "--model", out, stdin=text)["base"] == base
    assert answer("habits", "-", "--model", SHIPPED, stdin=text)["base"] == SHIPPED.name
    answer("finetune", games, *options, "--base", maias / base, "--out", out)
    assert "is not at hand" in run("habits", "-", "--model", out, stdin=text).stderr
    assert habits(text, "--model", out, base=maias)["base"] == base
