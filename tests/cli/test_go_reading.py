"""SGF as its producers write it, and as people damage it."""

import bz2
import csv
import gzip
import zipfile

import pytest
from go_oracle import as_sgf, random_moves, tool
from support import answer, refusal, run

HEAD = "GM[1]FF[4]SZ[9]KM[6.5]PB[Ann]PW[Bo]DT[2001-02-03]RE[W+R]"
MOVES = ";B[cc];W[];B[gg];W[dc]"
CLEAN = f"(;{HEAD}AB[aa][ba][ab][bb]{MOVES})"


def test_a_clean_game():
    ((stones, *rest),) = tool("games", CLEAN)
    assert [cell for cell in range(81) if stones[cell] != "2"] == [0, 1, 9, 10, 20, 21, 60]
    assert rest == ["4", "0", "6.5", "Ann", "Bo", "20010203", "2", ""]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("W[]", "W[tt]"),
        (";", "\r\n ; "),
        ("[cc]", " [ cc ]"),
        ("(;", "\ufeffFrom: a (friend)\n\n(;"),
        ("(;", "("),
        ("[aa][ba][ab][bb]", "[aa:bb]"),
        ("AB[aa][ba]", ";AW[ee]AB[aa];AE[ee]AB[ba]"),
        (f"{HEAD}AB[aa][ba][ab][bb]", f"AB[aa][ba][ab][bb]{HEAD}"),
        ("SZ[9]", "SiZe[9:9]"),
        (";B[gg]", ";Black[gg]C[(; a \\] and a \\\\]"),
        ("B[gg]", "C[" + "long " * 9000 + "]B[gg]"),
        ("B[gg]", "C[It starts (;GM[1\\]SZ[9\\]]B[gg]"),
        (
            CLEAN,
            CLEAN.replace("PB[Ann]", "").replace(";B[gg];W[dc])", "(;PB[Ann]B[gg];W[dc])(;PB[Cy]B[ee]))"),
        ),
        ("PB[Ann]", "PB[A\\\nnn ]"),
        ("PB[Ann]", "PB[A\\\r\nnn]"),
        ("KM[6.5]", "KM[650]"),
        ("KM[6.5]", "KM[6,50]"),
        ("KM[6.5]", "KM[325]"),
        ("KM[6.5]", "KM[6½ points]"),
        ("KM[6.5]", "KM[6.5]CA[ANSI]"),
        ("(;GM[1]", "(GaMe[1]"),
        ("B[gg]", "B[gg]C[oops :\\]"),
        ("W[dc])", "W[dc]));"),
        (";W[dc])", "(;W[dc])(;W[ee]C[see [1] here]))"),
        ("2001-02-03", "2001-02-03,04"),
        ("W+R", "W+2.5"),
        (";B[gg];W[dc])", "(;B[gg](;W[dc])(;W[cc]))(;B[ee]))"),
        ("W[dc])", "W[dc]" + "(;C[]" * 50_000 + ")" * 50_001),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_other_spellings_give_the_same_game(old, new):
    assert tool("games", CLEAN.replace(old, new)) == tool("games", CLEAN)


@pytest.mark.parametrize(
    ("charset", "name"),
    [
        ("Shift_JIS", "能 十ゾ"),
        ("GBK", "古力誠"),
        ("Big5", "許功也"),
        ("EUC-KR", "이세돌"),
        ("ISO-8859-1", "Zoë"),
        ("UTF-8", "柯洁"),
    ],
)
def test_names_are_read_in_their_character_set(charset, name):
    """In the first three, a letter's second byte is a backslash or a bracket."""
    text = CLEAN.replace("Ann", name).replace("DT[", f"CA[{charset}]DT[").replace("[cc]", f"[cc]C[{name}]")
    expected = tool("games", CLEAN.replace("Ann", name))
    assert expected[0][4] == name
    assert tool("games", text.encode(charset) + CLEAN.replace("Ann", name).encode()) == expected * 2
    assert tool("games", text.encode("utf-8-sig")) == expected


@pytest.mark.parametrize(
    ("game", "turn"),
    [("(;)", "0"), ("(;HA[2]AB[dp][pd])", "1"), ("(;PL[white])", "1"), ("(;PL[W];W[aa])", "0")],
)
def test_who_is_to_move_at_the_end(game, turn):
    assert tool("games", game)[0][2] == turn


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        ("(;B[aa];W[aa])", "move on a stone"),
        ("(;AB[ab][ba];W[aa])", "suicide"),
        ("(;AB[ab][ba]AW[bb][ca];W[aa];B[ba])", "ko taken back at once"),
        ("(;SZ[9];B[jj])", "unreadable move"),
        ("(;B[D4])", "unreadable move"),
        ("(;SZ[9]AB[jj])", "stone off the board"),
        ("(;AB[ab][ba]AW[aa])", "stones set up without a liberty"),
        ("(;SZ[21])", "board other than 9x9 to 19x19"),
        ("(;SZ[9:13])", "board other than 9x9 to 19x19"),
        ("(;B[aa];SZ[9])", "board's size after its stones"),
        ("(;GM[2];B[aa])", "not a game of Go"),
        ("(;HA[4];W[aa])", "handicap without its stones"),
        ("(;HA[4])", "handicap without its stones"),
        ("(;HA[3];B[pd];W[aa])", "handicap without its stones"),
        ("(;B[aa])) W[bb])", "moves after the closing bracket"),
        ("(;KM[5 1/2])", "unreadable komi"),
        ("(;KM[much])", "unreadable komi"),
        ("(;CA[Klingon]PB[é])", "unknown character set"),
        ("(;B[aa];Wbb];B[cc])", "text outside a property"),
        ("(;B[aa]);W[bb])", "moves after the closing bracket"),
        ("(;B[aa];W[bb]", "game cut short"),
        ("(;PB[Cy]SZ[9]", "game cut short"),
        ("(;PB[Cy]PW[D", "game cut short"),
        ("(;B[aa];W[b", "game cut short"),
        ("(;B[aa]C[a long", "game cut short"),
        ("(" + ";B[]" * 10_001 + ")", "too many moves"),
        ("(" + ";AB[aa:ii]AE[aa:ii]" * 10 + ")", "too many stones set up"),
        ("(;" + "C[]" * 300 + ")", "too many properties"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_game_is_counted_with_its_place_and_costs_no_other(game, reason):
    text = f"{CLEAN}\n{game}\n{CLEAN}\n"
    result = run("go", "games", "-", stdin=text)
    assert result.stdout.startswith("2 games, 8 moves, 1 skipped") and f"input:2: {reason}" in result.stderr
    assert f"input:2: {reason}" in refusal("go", "games", "-", "--strict", stdin=text)


@pytest.mark.parametrize(
    ("label", "charset", "name"), [("gb2312", "gbk", "李昌鎬誠"), ("Shift_JIS", "cp932", "山﨑")]
)
def test_windows_writes_more_letters_than_it_names(label, charset, name):
    text = CLEAN.replace("Ann]", f"{name}]CA[{label}]")
    assert tool("games", text.encode(charset)) == tool("games", CLEAN.replace("Ann", name))


def test_komi_of_fifty_is_half_a_point_only_at_fox():
    assert [game[3] for game in tool("games", "(;KM[50]AP[foxwq])(;KM[50])")] == ["0.5", "50"]


def test_a_game_that_is_cut_anywhere_is_never_taken():
    cuts = [CLEAN[:length] for length in range(3, len(CLEAN))]
    assert all(answer("go", "games", "-", stdin=cut)["games"] == 0 for cut in cuts[::7])
    read = tool("games", "".join(f"{cut}\n{CLEAN}\n" for cut in cuts))
    assert [game[-1] != "" for game in read] == [True, False] * len(cuts)


def test_archives_and_folders(tmp_path):
    text = "".join(as_sgf(13, random_moves(13, 30, seed), PB="Zoë") for seed in range(3))
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/a.SGF").write_text(text, "utf-16")
    (tmp_path / "b.sgf.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "c.bz2").write_bytes(bz2.compress(text.encode()))
    (tmp_path / "notes.txt").write_text("Games (mine).")
    (tmp_path / "chess.pgn").write_text('[Event "a"]\n1. e4 *\n')
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr("games/d.sgf", text)
        archive.writestr("README", "Games (mine).")
    found = answer("go", "games", tmp_path)
    assert (found["games"], found["moves"], found["skipped"], found["players"]) == (12, 360, 0, {"Zoë": 12})
    assert answer("games", tmp_path)["games"] == 1
    assert answer("go", "games", tmp_path / "chess.pgn")["reasons"] == {"not SGF": 1}


def test_real_files_match_sgfmill(data):
    folder = data / "go/formats"
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    for row in rows:
        games = tool("games", (folder / row["file"]).read_bytes())
        stones = "".join(game[0] for game in games)
        found = [len(games), sum(int(game[1]) for game in games), stones.count("0"), stones.count("1")]
        assert found == list(map(int, list(row.values())[1:])), row["file"]
    assert answer("go", "games", folder)["moves"] == sum(int(row["moves"]) for row in rows) > 0
