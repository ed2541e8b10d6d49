"""The libraries for C, installed and then used from outside the checkout."""

import ctypes
import json
import re
import shutil
import sys

import chess
import lc0_oracle
import numpy as np
import pytest
from bindings_support import BASE, example, with_variables, without_checkout
from embedding_support import call, exported, output
from maia3_support import MAIA3, expected_lines
from support import ROOT, answer, policy

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files")]
INPUT, MISUSE, FILE = 1, 2, 3
HEADER = re.sub(
    r"/\*(?! ---- Games).*?\*/", "", (ROOT / "examples/bindings/c/maniera.h").read_text(), flags=re.S
)
FUNCTIONS = dict(re.findall(r"\b(maniera_\w+)\(([^()]*)\);", HEADER))
OF_INFERENCE = set(re.findall(r"\b(maniera_\w+)\([^()]*\);", HEADER.split("/* ---- Games")[0]))


class Move(ctypes.Structure):
    _fields_ = [("uci", ctypes.c_char * 8), ("probability", ctypes.c_double)]


class Prediction(ctypes.Structure):
    _fields_ = [("wdl", ctypes.c_double * 3), ("count", ctypes.c_size_t), ("moves", Move * 432)]


class Position(ctypes.Structure):
    _fields_ = [("fen", ctypes.c_char_p), ("moves", ctypes.c_char_p), ("ratings", ctypes.c_int * 2)]


class Library:
    def __init__(self, path):
        self.dll = ctypes.CDLL(path)
        self.dll.maniera_error_message.restype = ctypes.c_char_p

    def __call__(self, name, *arguments):
        """The status, and the message if it failed."""
        values = [ctypes.c_size_t(value) if isinstance(value, int) else value for value in arguments]
        status = getattr(self.dll, f"maniera_{name}")(*values)
        return status, self.dll.maniera_error_message().decode(errors="replace") if status else ""

    def make(self, name, *arguments):
        handle = ctypes.c_void_p()
        assert self(name, *arguments, ctypes.byref(handle)) == (0, "")
        return handle

    def predict(self, model, *positions):
        answers = (Prediction * len(positions))()
        status, message = self(
            "predict", model, (Position * len(positions))(*positions), len(positions), None, answers
        )
        policies = [
            {move.uci.decode(): move.probability for move in one.moves[: one.count]} for one in answers
        ]
        return (status, message) if status else policies


@pytest.fixture(scope="module")
def full(installed):
    return Library(installed / "lib/libmaniera.so")


@pytest.fixture(scope="module")
def inference(installed):
    return Library(installed / "lib/libmaniera_inference.so")


def build(source, installed, package, *, is_static=False, more=()):
    environment = with_variables(PKG_CONFIG_PATH=installed / "lib/pkgconfig")
    flags = output(
        "pkg-config", "--cflags", "--libs", *["--static"] * is_static, package, env=environment
    ).split()
    flags = [f"-l:lib{package}.a" if is_static and flag == f"-l{package}" else flag for flag in flags]
    strict = "-std=c99 -Wall -Wextra -Wpedantic -Werror".split()
    output("cc", *strict, source, *flags, *more, f"-Wl,-rpath,{installed}/lib", "-o", source.with_suffix(""))
    return source.with_suffix("")


def test_the_main_job_gives_what_the_program_gives(installed, games, model, few_players, tmp_path):
    shutil.copy(ROOT / "tests/bindings/main_job.c", tmp_path)
    program = build(tmp_path / "main_job.c", installed, "maniera")
    result = call(*without_checkout(tmp_path), program, games, model, few_players, cwd=tmp_path)
    assert result.returncode == 0 and "resuming after 10 steps" in result.stderr, result.stderr
    found = json.loads(result.stdout)

    theirs = tmp_path / "theirs.safetensors"
    expected = answer("finetune", games, "--base", model, "--steps", 40, "--threads", 1, "--out", theirs)
    assert found["nll"] == pytest.approx([expected["base"]["nll"], expected["personal"]["nll"]], abs=1e-5)
    assert found["nll"][1] < found["nll"][0]
    assert found["policy"] == pytest.approx(policy(theirs, "e4 e5"), abs=1e-5)

    board = chess.Board()
    for san in found["game"].split():
        assert board.san(board.parse_san(san)) == san
        board.push_san(san)
    assert chess.Board(found["fen"]) == board and board.is_game_over(claim_draw=True)
    assert (found["ending"] == "checkmate") == board.is_checkmate()

    answer("style", "embed", games, "--player", "sim", "--per", "player", "--out", tmp_path / "style.npy")
    assert found["style"] == pytest.approx(np.load(tmp_path / "style.npy")[0], abs=1e-5)
    first = answer("identify", games, "--candidates", few_players)["ranking"][0]
    assert (found["first"], found["score"]) == (first["player"], pytest.approx(first["score"], abs=1e-3))


def test_the_example_links_in_every_way(installed, tmp_path):
    source = tmp_path / "example.c"
    source.write_text(example("c.md", "c"))
    options = f"-DSOURCE={source}", f"-DCMAKE_PREFIX_PATH={installed}"
    output("cmake", "-S", ROOT / "tests/bindings", "-B", tmp_path / "build", "-G", "Ninja", *options)
    output("cmake", "--build", tmp_path / "build")
    move, probability = max(policy(BASE, "e4 e5").items(), key=lambda entry: entry[1])
    printed = [output(program, BASE) for program in (tmp_path / "build").glob("with_*")]
    for package in "maniera", "maniera_inference":
        printed += [
            output(build(source, installed, package, is_static=is_so), BASE) for is_so in (False, True)
        ]
    assert printed == [f"{move} {probability:.3f}\n"] * 8
    for program in (tmp_path / "build").glob("with_*"):
        result = call(program, source)
        assert result.returncode == 1 and "safetensors" in result.stderr
    assert "maniera" not in output("readelf", "--dynamic", source.with_suffix("")).replace(str(installed), "")
    assert source.with_suffix("").stat().st_size < 1_000_000


def test_only_the_headers_functions_are_exported(installed):
    assert len(OF_INFERENCE) > 10 and len(FUNCTIONS) > len(OF_INFERENCE) + 10
    for name, expected in ("maniera", FUNCTIONS.keys()), ("maniera_inference", OF_INFERENCE):
        for suffix, kind in ("so", "--dynamic"), ("a", "--extern-only"):
            listing = output("nm", "--defined-only", kind, installed / f"lib/lib{name}.{suffix}")
            assert set(re.findall(r"^\w+ \w (\S+)", listing, re.M)) == expected


def test_inference_is_small_and_needs_only_the_languages_own_libraries(installed):
    library = installed / "lib/libmaniera_inference.so"
    needed = set(re.findall(r"NEEDED.*\[(\w[\w+]*)", output("readelf", "--dynamic", library)))
    assert "libc" in needed and needed <= {"libc", "libm", "libstdc++", "libgcc_s", "libpthread", "ld"}
    assert library.stat().st_size < 1_000_000


def test_predictions_match_the_oracles(full, inference, network, model, tmp_path):
    lines = ["", "e4", "e4 e5 Nf3 Nc6 Bc4 Nf6 O-O"] * 40 + ["f3 e5 g4 Qh4"]
    boards = {line: chess.Board() for line in lines[:3]}
    for line, board in boards.items():
        list(map(board.push_san, line.split()))
    expected = [pytest.approx(lc0_oracle.predict(network, board)[0], abs=1e-4) for board in boards.values()]
    for library, path in (full, model), (inference, exported(model, tmp_path)):
        handle = library.make("model_load", bytes(path), None)
        assert library.predict(handle, *(Position(None, line.encode()) for line in lines)) == [
            *expected * 40,
            {},
        ]
    for library, path in (full, MAIA3), (inference, exported(MAIA3, tmp_path)):
        handle = library.make("model_load", bytes(path), None)
        for line in expected_lines(MAIA3):
            ratings = line["rating"], line["opponent_rating"]
            position = Position(line["fen"].encode(), " ".join(line["moves"]).encode(), ratings)
            assert library.predict(handle, position) == [pytest.approx(line["policy"], abs=1e-4)]


def test_bad_input_is_named_and_the_model_goes_on(full, inference, model, tmp_path):
    handle, out = full.make("model_load", bytes(BASE), None), ctypes.c_void_p(1)
    before = full.predict(handle, Position())
    for position, cause in [
        (Position(b"8/8 w"), "bad FEN"),
        (Position(b""), "FEN is empty"),
        (Position(None, b"e4 e4"), "'e4' in rnbqkbnr"),
        (Position(None, b"e2e4 0000"), "'0000'"),
        (Position(None, b"5254 5755"), "'5254'"),
        (Position(None, None, (1500, 0)), "takes no ratings"),
    ]:
        status, message = full.predict(handle, Position(None, b"d4"), position)
        assert status == INPUT and message.startswith("position 1: ") and cause in message
        assert full.predict(handle, Position()) == before
    for library, path, status, cause in [
        (full, tmp_path / "absent", FILE, "No such file"),
        (full, BASE.with_name("style-small.safetensors"), INPUT, "not a 'maia'"),
        (inference, model, INPUT, "`maniera export`"),
    ]:
        found = library("model_load", bytes(path), None, ctypes.byref(out))
        assert found[0] == status and cause in found[1] and out.value is None


def test_each_null_and_each_wrong_handle_is_an_error(full, games, model, few_players, tmp_path):
    def content(path):
        data = path.read_bytes()
        kept.append(data)
        return (ctypes.c_size_t * 3)(ctypes.cast(data, ctypes.c_void_p).value, len(data), 0)

    kept, room = [], ctypes.create_string_buffer(1 << 16)
    small = few_players / "sim-0.pgn"
    paths, recipe = (ctypes.c_char_p * 1)(bytes(small)), (ctypes.c_int * 8)(1)
    own = {
        "model": full.make("model_load", bytes(model), None),
        "encoder": full.make("encoder_load", None, None),
    }
    own["session"] = full.make("session_start", own["model"], None, ctypes.c_double(1), 0)
    own["games"] = full.make("games_read", paths, 1, None, None)
    own["buffer"] = full.make("finetune_memory", own["games"], content(model), recipe, None, room)
    own["ranking"] = full.make("identify", own["games"], bytes(few_players), None, 0, None)
    freed = full.make("model_load", bytes(model), None)
    assert full("free", freed)[0] == full("free", None)[0] == 0 and full("free", freed)[0] == MISUSE
    good = {
        "path": bytes(model),
        "key": b"kind",
        "move": b"e4",
        "out": bytes(tmp_path / "out"),
        "paths": paths,
    }
    good |= {"candidates": bytes(few_players), "positions": ctypes.byref(Position()), "files": content(small)}
    good |= {"file": content(model), "base": content(model), "count": 1, "k": 0, "width": 256, "seed": 0}
    good |= {"temperature": ctypes.c_double(1), "folder": bytes(BASE.parent), "recipe": recipe}
    optional = r"(maniera_(options|listeners|recipe)\* \w+|\* start|char\* (player|base|encoder))$"
    tried = 0
    for name, declared in FUNCTIONS.items():
        if name in ("maniera_version", "maniera_error_message", "maniera_free"):
            continue
        parameters = [" ".join(text.split()) for text in declared.split(",")]
        arguments, wrong = [], []
        for place, parameter in enumerate(parameters):
            word = parameter.split()[-1]
            is_result = "**" in parameter or (
                "*" in parameter and "const" not in parameter and word not in own
            )
            if re.search(optional, parameter) or (name, word) == ("maniera_encoder_load", "path"):
                arguments.append(recipe if word == "recipe" else None)
                continue
            arguments.append(room if is_result else own.get(word) or good[word])
            wrong += [(place, None)] if "*" in parameter else [(place, -1)] if word == "count" else []
            if word in own and not is_result:
                wrong += [(place, value) for value in (freed, room, *own.values()) if value is not own[word]]
        if name == "maniera_encoder_load_memory":
            arguments[0] = content(BASE.with_name("style-small.safetensors"))
        for place, value in wrong:
            status, message = full(
                name.removeprefix("maniera_"), *arguments[:place], value, *arguments[place + 1 :]
            )
            assert status == MISUSE and message, (name, parameters[place], message)
        tried += len(wrong)
    assert tried > 150


HOSTILE_HOST = r"""
#define _GNU_SOURCE
#include <fenv.h>
#include <maniera.h>
#include <stdio.h>
#include <sys/resource.h>
int main(int argc, char** argv) {
  const struct rlimit limit = {4096, 4096};
  const maniera_recipe recipe = {2, 0, 0, 0, 0, 0};
  maniera_games* games;
  maniera_report report;
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
  const int traps = fegetexcept();
  setrlimit(RLIMIT_FSIZE, &limit);
  if (argc != 3 || maniera_games_read((const char**)argv + 1, 1, NULL, NULL, &games)) return 1;
  printf("%d", maniera_finetune(games, argv[2], "out.safetensors", &recipe, NULL, &report));
  printf(" %d %s", fegetexcept() == traps, maniera_error_message());
}
"""


def test_no_signal_comes_from_a_hosts_traps_or_limits(installed, games, model, tmp_path):
    (tmp_path / "host.c").write_text(HOSTILE_HOST)
    printed = output(
        build(tmp_path / "host.c", installed, "maniera", more=["-lm"]), games, model, cwd=tmp_path
    )
    assert printed.startswith(f"{FILE} 1 cannot write") and "too large" in printed
