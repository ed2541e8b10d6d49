"""Every form of the same games gives the same store, which holds all that the reader keeps."""

import bz2
import gzip
import io
import json
import lzma
import random
import resource
import subprocess
import unicodedata
import zipfile
from unittest import mock

import chess.pgn
import pytest
from support import PROGRAM, answer, refusal, run, simulated_pgn

MOVES = "e4 Nf6 e5 d5 exd6 Nc6 dxc7 Bg4 cxd8=Q+ Rxd8 Nf3 e6 Be2 Bd6 O-O O-O"
TAGS = '[Event "Cup"]\n[Date "2023.11.14"]\n[White "Šahovic, Zoë"]\n[Black "Bo"]\n[Result "1-0"]\n'
TAGS += '[WhiteElo "1500"]\n[BlackElo "1600"]\n[TimeControl "300+3"]\n\n'


def numbered(moves):
    return " ".join(f"{i // 2 + 1}. {move}" if i % 2 == 0 else move for i, move in enumerate(moves.split()))


GAME = f"{TAGS}{numbered(MOVES)} 1-0\n\n"
CLEAN = 2 * GAME
LICHESS = {
    "id": "x",
    "variant": "standard",
    "createdAt": 1_700_000_000_000,
    "players": {
        "white": {"user": {"name": "Šahovic, Zoë"}, "rating": 1500},
        "black": {"user": {"name": "Bo", "id": "bo"}, "rating": 1600},
    },
    "winner": "white",
    "moves": MOVES,
    "clock": {"initial": 300, "increment": 3},
}
CHESS_COM = {"url": "x", "pgn": GAME, "rules": "chess", "white": {"username": "other"}}


def zstd(data, *options):
    return subprocess.run(["zstd", "-c", *options], input=data, capture_output=True, check=True).stdout


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def zip64(files):
    """With the sizes in the extra field, as in any archive over 4 GB."""
    with mock.patch("zipfile.ZIP64_LIMIT", 1):
        return zipped(files)


def with_moves(text):
    return 2 * f"{TAGS}{text}\n\n"


def replaced(*pairs):
    text = numbered(MOVES) + " 1-0"
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return with_moves(text)


FORMS = {
    "gzip members": 2 * gzip.compress(GAME.encode()),
    "zstd frames": zstd(GAME.encode()) + b"\x50\x2a\x4d\x18\1\0\0\0x" + zstd(GAME.encode(), "--long=30"),
    "bzip2 streams": 2 * bz2.compress(GAME.encode()),
    "zip": zipped({"README": "notes\n", "a/1.pgn": GAME, "__MACOSX/a/._1.pgn": "\0", "2.txt": GAME}),
    "gzip in zip": zipped({"games.gz": gzip.compress(CLEAN.encode())}, zipfile.ZIP_STORED),
    "ndjson": 2 * (json.dumps(LICHESS) + "\n"),
    "json array": "\ufeff" + json.dumps([LICHESS, LICHESS], indent=2, ensure_ascii=False),
    "json in utf-16": json.dumps([LICHESS, LICHESS]).encode("utf-16"),
    "chess.com months": 2 * json.dumps({"games": [CHESS_COM]}),
    "byte order marks": 2 * ("\ufeff" + GAME.strip()),
    "utf-16": 2 * GAME.encode("utf-16"),
    "utf-16 big-endian without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "cr": CLEAN.replace("\n", "\r"),
    "crlf and ctrl-z": CLEAN.replace("\n", "\r\n") + "\x1a",
    "titles": "My games (2023) [draft]\n" + GAME + "e4 openings\n" + GAME + "1. Round\n",
    "no blank lines": CLEAN.replace("\n\n", "\n"),
    "extra blank lines": CLEAN.replace("\n", "\n\n\n"),
    "one line": CLEAN.replace("\n", " "),
    "loose tags": CLEAN.replace('[Black "Bo"]', "[Black Bo]")
    .replace('"1500"]', '"1500"')
    .replace('"1600"', "“1600”"),
    "stray quotes": CLEAN.replace('"Cup"', '"The "Big" Cup\\"'),
    "no results": with_moves(numbered(MOVES)),
    "no numbers": with_moves(MOVES),
    "annotations": replaced(
        "Nf6", "Nf6?! $5 {a (b} (1... e5 (1... c5 {)}) 2. f4 0-1) ; Nc3\n% x\n", "e6", "e6 +/- ±"
    ),
    "signs": replaced("Nf6", "Nf6 N D ~ =/~ TN", "Be2", "Be2 RR +~ ->"),
    "braces in comments": replaced("Nf6", "Nf6 {as in {Tal} 1-0, 2. e5} {a { b} {0.5 {x}"),
    "tags in any case": CLEAN.replace("[White ", "[WHITE ").replace("[Date", "[date"),
    "escaped quotes": CLEAN.replace('"Cup"', '"x [\\"y\\"] z"'),
    "wrapped tags": CLEAN.replace(", Zoë", ",\r\nZoë"),
    "zeros": replaced("O-O", "0-0"),
    "bare promotion": replaced("=Q", "Q"),
    "e.p.": replaced("exd6", "exd6 e.p."),
    "attached e.p.": replaced("exd6", "exd6e.p."),
    "over-specified": replaced("Nf6", "Ngf6", "Nc6", "Nb8c6", "e4", "Pe4"),
    "long algebraic": replaced("e4", "e2-e4", "Rxd8", "Ra8xd8", "Nf3", "g1f3"),
    "figurines": replaced("Nf6", "♞f6", "Nf3", "♘f3", "=Q", "=♕", "Bg4", "4…♝g4"),
    "word processor": replaced("O-O", "O–O", "1-0", "1–0", " e5 ", "\u00a0e5\u00a0", "Rx", "R×"),
    "zip64": zip64({"a.pgn": CLEAN}),
    "padded gzip": gzip.compress(CLEAN.encode()) + bytes(100_000),
    "padded zstd and bzip2": zstd(bz2.compress(CLEAN.encode()) + bytes(9)) + bytes(9),
    "gzip and a line break": gzip.compress(CLEAN.encode()) + b"\n",
    "titles like errors": "Forbidden sacrifices\n" + GAME + "Not found in other databases:\n" + GAME,
    "comments like json": replaced("Nf6", 'Nf6\n{"id":3}', "1-0", '1-0 {"Best game": said Tal}'),
    "commas between tags": CLEAN.replace("]\n[", "], ["),
    "a brace in a line comment": replaced("Nf6", "Nf6 {a { b}", "e6", "e6 ; smile :}\n"),
    "padded zip": zipped({"a.pgn": CLEAN}) + bytes(512),
    "stray zeros": 2 * (GAME.replace("e5 ", "e5\0 {a\0b}").strip() + "\0\0\n") + "\0" * 999,
    "an inner brace": replaced("Nf6", "Nf6 {Instead 1... e5 {sharp: 2. f4 {and more.}"),
    "a quoted game": replaced("Nf6", 'Nf6 {as in\n[Event "Old"]\n[White "Tal"]\n1. e4 1-0}'),
    "json in a tag": CLEAN.replace("[Date", '[Engine "{"a":["1","2"],"b":[["' + "x" * 5000 + '"]]}"]\n[Date'),
    "deep variations": replaced("Nf6", "Nf6 " + "(1... e5 " * 2000 + ")" * 2000),
    "king takes rook": replaced("O-O O-O", "e1h1 Kxh8"),
    "glued results": replaced(" 1-0", "1-0"),
    "a glued star": replaced(" 1-0", "*"),
    "a forfeit": CLEAN.replace("1-0", "+:-"),
    "a european date": CLEAN.replace("2023.11.14", "14.11.2023"),
    "minutes": CLEAN.replace("300+3", "5 | 3"),
    "null move": replaced("1-0", "9. -- Kh8 1-0"),
}


def store_of(folder, content, name="games.dat"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert answer("prepare", folder / name, "--out", folder / "out", "--strict")["games"] > 0
    return (folder / "out").read_bytes()


def report_of(folder, text):
    (folder / "games.pgn").write_text(text)
    return answer("games", folder / "games.pgn")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_games(tmp_path, form):
    assert store_of(tmp_path, FORMS[form]) == store_of(tmp_path, CLEAN)


def test_the_clean_form_is_read_as_python_chess_reads_it(tmp_path):
    plies = len(list(chess.pgn.read_game(io.StringIO(CLEAN)).mainline_moves()))
    report = report_of(tmp_path, CLEAN)
    assert (report["plies"], report["players"]) == (2 * plies, {"Bo": 2, "Šahovic, Zoë": 2})


def test_lichess_json_keeps_clocks_evaluations_and_a_start(tmp_path):
    fen = "k7/8/8/8/8/8/7P/K7 b - - 3 40"
    game = LICHESS | {
        "variant": "fromPosition",
        "initialFen": fen,
        "moves": "Kb8 h4",
        "clocks": [6150, 300, 7],
    }
    game["analysis"] = [{"eval": -25}, {"mate": 3}]
    pgn = f'[FEN "{fen}"]\n{TAGS}Kb8 {{[%clk 1:01.5] [%eval -0.25]}} h4 {{[%clk 0:03] [%eval #3]}}'
    assert store_of(tmp_path, json.dumps(game)) == store_of(tmp_path, pgn)


def test_games_without_tags_or_results_stay_apart(tmp_path):
    report = report_of(tmp_path, "Title\n1. e4 e5 2. Nf3 Nc6\n\n1. d4 d5\n1. c4 1... c5 *\n1.b3")
    assert (report["games"], report["plies"], report["skipped"]) == (4, 9, 0)


@pytest.mark.parametrize("form", ["zip", "bzip2 streams", "ndjson"])
def test_standard_input_takes_any_form(form):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    result = subprocess.run([PROGRAM, "games", "-", "--json"], input=content, capture_output=True)
    assert json.loads(result.stdout)["games"] == 2


def test_a_folder_is_sifted_by_content(tmp_path):
    files = {
        "a.pgn": GAME,
        "b": GAME,
        "c.json": FORMS["ndjson"],
        "notes.txt": "e4 e5\n",
        "settings.json": '{"a": 1}',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "d.zip").write_bytes(FORMS["zip"])
    (tmp_path / "weights.gz").write_bytes(gzip.compress(bytes(100)))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert {key: answer("games", tmp_path)[key] for key in ("games", "skipped")} == {"games": 6, "skipped": 0}
    (tmp_path / "e.2024.zip").write_bytes(FORMS["zip"][:-30])
    assert "e.2024.zip is truncated" in refusal("games", tmp_path)
    (tmp_path / "a.pgn.xz").write_bytes(lzma.compress(GAME.encode()))
    assert "a.pgn.xz is an xz file" in refusal("games", tmp_path)


@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        ("1. e4 e5 2. Sf3 Sc6", "piece letters of another language"),
        ("1. Pf3 Pf6", "piece letters of another language"),
        ("1. e4 e5 2. Re2 Cf6", "piece letters of another language"),
        ("1. e4 e5 2. Кf3", "piece letters of another language"),
        ("1. Nf3 a6 2. d3 a5 3. Nd2", "ambiguous move"),
        ("1. e4 e5 2. Ke3", "illegal move"),
        ("1. e4 e5 2. what", "unreadable move"),
        ("1. N f3", "ambiguous move"),
        ('[variant "Atomic"] 1. e4', "variant"),
        ("1. e4 e5 {a 2. Nf3 Nc6 {ok} 3. Nc3 a6 1-0", "unclosed comment or variation"),
        ("1-0", "no moves"),
        ("1. e4 " + "a" * 5000, "unreadable move"),
        ("1. e4 e5 2. \0f3", "binary data"),
        ("1. e4 e5 {a" + "\0" * 512 + "b} 2. Nf3 1-0", "binary data"),
        ('[Variant "Atomic"] 1. e4', "variant"),
        ("Nf3 Nf6 Ng1 Ng8\n" * 5001, "longer than the limit of 20,000 plies"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_game_is_skipped_by_reason_or_stops_a_strict_run(tmp_path, moves, reason):
    report = report_of(tmp_path, f"{GAME}{TAGS}{moves}\n\n{GAME}")
    assert (report["games"], report["reasons"]) == (2, {reason: 1})
    line = 21 + max(0, moves.count("\n") - 1) - (9 if reason.startswith(("no moves", "unclosed")) else 0)
    assert f"games.pgn:{line}: {reason}" in refusal("games", tmp_path / "games.pgn", "--strict")


def test_a_double_forfeit_is_not_castling(tmp_path):
    game = '[Event "?"] [Result "0-0"] 1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 0-0\n'
    assert report_of(tmp_path, game + game.replace("5 0-0", "5 4. 0-0 0-0"))["plies"] == 6 + 7


def test_moves_after_a_result_are_not_taken_for_a_game(tmp_path):
    report = report_of(tmp_path, f"{TAGS}1. e4 e5 1-0 2. Nf3 Nc6")
    assert (report["games"], report["reasons"]) == (1, {"moves without their beginning": 1})


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, zstd, lambda data: zipped({"a.pgn": data})])
def test_a_cut_or_changed_archive_is_never_a_shorter_file(tmp_path, pack):
    whole = pack(CLEAN.encode())
    for size in (1, 3, 12, len(whole) // 2, len(whole) - 1):
        (tmp_path / "cut").write_bytes(whole[:size])
        assert "is truncated" in refusal("games", tmp_path / "cut"), size
    (tmp_path / "changed").write_bytes(whole[:90] + bytes([whole[90] ^ 1]) + whole[91:])
    assert run("games", tmp_path / "changed").returncode == 1


def under_a_gigabyte(*arguments):
    cap = lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))  # noqa: E731
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, preexec_fn=cap)


def bomb(start, filler):
    """Four gigabytes when unpacked."""
    return zstd(start) + 1024 * zstd(filler * ((4 << 20) // len(filler)))


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else GAME.encode()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bomb(b"1. e4 ", b"a"), "a game's text is longer than the limit"),
        (lambda: bomb(b"1. e4 {", b"a"), "a game's text is longer than the limit"),
        (lambda: bomb(b"1. e4 ", b"("), "a game's text is longer than the limit"),
        (lambda: bomb(b'{"a":', b"["), "nested beyond the limit"),
        (lambda: bomb(b'{"pgn":"', b"a"), "a game's text is longer than the limit"),
        (lambda: bomb(b'{"a":[', b"1,"), "more than the limit"),
        (lambda: nested(9), "archives within archives"),
        (lambda: FORMS["json array"].encode()[:-9], "is truncated"),
        (lambda: (FORMS["ndjson"] + GAME).encode(), ":1: JSON is joined to PGN"),
        (lambda: (GAME + FORMS["ndjson"]).encode(), "JSON is joined to PGN"),
        (lambda: (GAME + json.dumps([CHESS_COM], indent=2)).encode(), "JSON is joined to PGN"),
        (lambda: GAME.encode() * 999 + GAME.encode("utf-16"), "another encoding joined to it"),
        (lambda: GAME.encode("utf-16")[:-1], "is truncated"),
        (lambda: zipped({"a.pgn": GAME}, zipfile.ZIP_LZMA), "not deflate"),
        (lambda: 2 * FORMS["zip64"], "several zip archives joined"),
        (lambda: 2 * FORMS["zip"], "several zip archives joined"),
        (lambda: b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, make, cause):
    (tmp_path / "games").write_bytes(make())
    result = under_a_gigabyte("games", tmp_path / "games")
    assert result.returncode == 1 and cause in result.stderr


def test_a_network_that_unpacks_beyond_the_limit_is_refused(tmp_path):
    (tmp_path / "net.pb.gz").write_bytes(bomb(b"\x0d\xc0\x01\0\0", b"\0"))
    assert "more than the limit of 256 MB" in under_a_gigabyte("predict", tmp_path / "net.pb.gz").stderr


def test_a_line_beyond_the_limit_is_refused(model):
    line = "x" * 2_000_000 + "\n"
    assert ":1: a line is longer than the limit" in refusal("predict", model, "--positions", "-", stdin=line)
    assert run("uci", model, stdin=line + "isready").stdout.endswith("limit of 1 MB\nreadyok\n")


def test_players_match_by_alias_or_need_no_name(tmp_path, model):
    first, second = simulated_pgn("Zoë Müller", games=9), simulated_pgn("zm", games=2)
    (tmp_path / "games.pgn").write_text(first + second + first)
    command = ["evaluate", model, tmp_path / "games.pgn", "--min-ply", 0]
    own = answer(*command, "--player", unicodedata.normalize("NFD", " ZOË  MÜLLER"))
    assert own["positions"] == 9 * 15 and answer(*command) == own
    assert answer("evaluate", model, "-", "--min-ply", 0, stdin=first) == own
    assert answer("evaluate", "--player", "zm", "--player", "zoëmüller", *command[1:])["positions"] == 11 * 15
    assert "no games by 'zn'" in run(*command, "--player", "zm", "--player", "zn").stderr
    for slip in ("Zoë Miller", "müller", "Müller, Zoë"):
        assert "did you mean Zoë Müller (18)" in refusal(*command, "--player", slip)
    assert "did you mean" not in refusal(*command, "--player", "somebody")
    assert "no name is in nearly every game" in refusal("evaluate", model, "-", stdin=first + 4 * second)
    assert "two names are in nearly every game" in refusal("evaluate", model, "-", stdin=CLEAN)


PAGE = "<!DOCTYPE html><html><head><style>p{margin:0}</style></head><body>[429] (slow down</body></html>"
LINE = json.dumps(LICHESS) + "\n"


@pytest.mark.parametrize("good", [GAME, LINE], ids=["pgn", "json"])
@pytest.mark.parametrize(
    ("gap", "reason"),
    [
        (PAGE, "a web page"),
        ('{"code":0,"message":"No"}', "an error message"),
        ("429 Too Many Requests", "an error message"),
        ("HTTP/1.1 503\nRetry-After: 60", "an error message"),
        ("curl: (22) The requested URL returned error: 429", "an error message"),
        ("<!-- a --><HTML>Wait</HTML>", "a web page"),
    ],
)
def test_a_servers_error_among_games_is_reported(tmp_path, model, good, gap, reason):
    for text in (f"{good}{gap}\n{good}", f"{good}{good}{gap}", f"{gap}\n{good}{good}"):
        report = report_of(tmp_path, text)
        assert (report["games"], report["reasons"]) == (2, {f"{reason} in place of games": 1})
        assert reason in refusal("evaluate", model, tmp_path / "games.pgn", "--player", "Bo", "--strict")
    for command in (["games"], ["evaluate", model], ["evaluate", "--player", "Bo", model]):
        assert reason in refusal(*command, "-", stdin=gap)


@pytest.mark.parametrize("form", ["pgn", "lines", "array", "month"])
def test_one_damaged_spot_costs_one_game(tmp_path, form):
    whole = {
        "pgn": 9 * GAME,
        "lines": 9 * LINE,
        "array": json.dumps(9 * [LICHESS], indent=1),
        "month": json.dumps({"games": 9 * [CHESS_COM]}),
    }[form].encode()
    dice = random.Random(form)
    for _ in range(60):
        place = dice.randrange(len(whole) // 5, len(whole) * 4 // 5)
        spot = dice.choice([b"", bytes(20), dice.randbytes(12), b"{", b'"', b"(", b"\xff", b"\n"])
        (tmp_path / "games").write_bytes(whole[:place] + spot + whole[place + dice.choice([1, 12]) :])
        report = answer("games", tmp_path / "games")
        # A spot where two games meet may touch both.
        assert report["games"] >= 7 and (report["games"] >= 9 or report["skipped"] > 0), (place, spot)


def test_a_cut_last_line_of_json_is_one_game(tmp_path):
    for text in (LINE + LINE[:-9], LINE[:40] + "\n" + LINE, LINE[:40] + LINE):
        report = report_of(tmp_path, text)
        assert (report["games"], report["reasons"]) == (1, {"invalid JSON": 1})


def test_damage_at_the_start_of_json_is_counted_by_lines(tmp_path):
    for start, lost in ((LINE[9:], 1), ("Downloading...\n", 1), ("\0" * 99, 0), (3 * (LINE[:40] + "\n"), 3)):
        report = report_of(tmp_path, start + 2 * LINE)
        assert (report["games"], report["skipped"]) == (2, lost), start


def test_noise_between_games_is_reported(tmp_path):
    assert report_of(tmp_path, f"{GAME}k\x03é\x11{GAME}")["reasons"] == {"binary data": 1}


def test_copies_of_a_game_take_no_memory(tmp_path, model):
    games = "".join(f'[White "Ann"] [Black "{number}"] 1. e4 e5 *\n' for number in range(50_000))
    (tmp_path / "games").write_bytes(100 * zstd(games.encode()))
    result = under_a_gigabyte("evaluate", model, tmp_path / "games", "--min-ply", "0", "--threads", "1")
    assert result.returncode == 0 and "dropped 4999999 duplicate games" in result.stderr
