import gzip
import json
import os
import re
import shutil
import struct
import subprocess

import chess
import lc0_oracle
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file
from support import ROOT, answer, refusal

SHUFFLE = "g1f3 g8f6 f3g1 f6g8 "
LINES = [
    "",
    "e2e4",
    "e2e4 e7e5 g1f3 b8c6 f1c4 f8c5",
    "a2a4 h7h5 a4a5 h5h4 a5a6 h4h3 a6b7 h3g2",
    SHUFFLE + "b1c3",
]


def fields(message):
    """Reads protobuf on its own, so that our reader cannot hide our writer's mistakes."""
    place = 0

    def varint():
        nonlocal place
        place += 1
        byte = message[place - 1]
        return byte if byte < 128 else byte - 128 + (varint() << 7)

    while place < len(message):
        number, wire = divmod(varint(), 8)
        if wire == 0:
            yield number, varint()
        else:
            size = {5: lambda: 4, 2: varint}[wire]()
            place += size
            yield number, message[place - size : place]


def decoded(message, like):
    """With the nesting and shapes of `like`. Vectors that it lacks are kept too."""
    parts = dict(fields(message))
    if isinstance(like, np.ndarray):
        least, most = struct.unpack("<2f", parts[1] + parts[2])
        values = np.frombuffer(parts[3], "<u2") / 65535 * (most - least) + least
        return values.reshape(like.shape) if like.ndim > 1 else values

    def part(number):
        shape = like.get(number, np.empty(0))
        if not isinstance(shape, list):
            return decoded(parts[number], shape)
        repeats = [value for key, value in fields(message) if key == number]
        return [decoded(*pair) for pair in zip(repeats, shape, strict=True)]

    return {number: part(number) for number in parts}


def network_in(path, like):
    return decoded(dict(fields(gzip.decompress(path.read_bytes())))[10], like)


def board_after(line):
    board = chess.Board()
    for move in line.split():
        board.push_uci(move)
    return board


def exported(source, out):
    answer("export", source, "--out", out, "--threads", 1)
    return out


@pytest.fixture(scope="module")
def personal(model, games, tmp_path_factory):
    """Its weights have left LINEAR16's grid."""
    path = tmp_path_factory.mktemp("personal") / "sim.safetensors"
    answer("finetune", games, "--player", "sim", "--base", model, "--out", path, "--steps", 20)
    return path


def test_a_round_trip_keeps_a_networks_outputs(model, network, tmp_path):
    ours = exported(model, tmp_path / "ours.safetensors")
    assert answer("predict", ours, "--moves", "e4") == answer("predict", model, "--moves", "e4")
    back = network_in(exported(ours, tmp_path / "back.pb.gz"), network)
    for board in map(board_after, LINES):
        policy, wdl = lc0_oracle.predict(network, board)
        assert lc0_oracle.predict(back, board)[0] == pytest.approx(policy, abs=1e-4)
        assert lc0_oracle.predict(back, board)[1] == pytest.approx(wdl, abs=1e-4)
    plain = exported(ours, tmp_path / "back.PB")
    assert plain.read_bytes() == gzip.decompress((tmp_path / "back.pb.gz").read_bytes())


def test_the_header_is_what_lc0_expects(model, tmp_path):
    stream = exported(model, tmp_path / "net.pb").read_bytes()
    net = dict(fields(stream))
    assert stream.startswith(b"\x0d\xc0\x01\0\0") and dict(fields(net[3])) == {1: 0, 2: 21, 3: 0}
    kind = dict(fields(net[4]))
    assert kind[1] == 1 and dict(fields(kind[2])) == lc0_oracle.MAIA_FORMAT


def test_a_personal_model_gives_our_outputs_in_the_oracle(personal, network, tmp_path):
    drift = answer("export", personal, "--out", tmp_path / "sim.pb.gz")["drift"]
    assert 0 < drift["median"] <= drift["largest"] < 1e-2
    written = network_in(tmp_path / "sim.pb.gz", network)
    for line in LINES:
        policy, wdl = lc0_oracle.predict(written, board_after(line))
        for path, tolerance in ((tmp_path / "sim.pb.gz", 1e-4), (personal, 1e-3)):
            ours = answer("predict", path, "--moves", line, "--without", "book")
            assert ours["policy"] == pytest.approx(policy, abs=tolerance)
            assert ours["wdl"] == pytest.approx(wdl, abs=tolerance)


def test_the_fifty_move_weights_are_within_half_a_step_on_every_square(personal, network, tmp_path):
    stem = network_in(exported(personal, tmp_path / "sim.pb.gz"), network)[1][1]
    error = stem[:, 109] - load_file(personal)["stem.conv.weight"][:, :, 109].transpose(2, 0, 1) / 99
    on_squares = lc0_oracle.conv_block({1: error[:, None]}, np.ones((1, 8, 8)))
    assert 0.25 < np.abs(on_squares).max() / (np.ptp(stem) / 65535) < 0.52


def test_the_licence_is_kept_and_a_dropped_head_is_named(network, tmp_path):
    source, ours = tmp_path / "source.pb", tmp_path / "ours.safetensors"
    stream = gzip.decompress(lc0_oracle.serialise(network | {12: network[6]}))
    source.write_bytes(stream + lc0_oracle.field(2, b"Some terms"))
    command = [ROOT / "build/bin/maniera", "export", source, "--out", ours]
    assert "moves-left head" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    with safe_open(ours, "numpy") as file:
        assert "ignored" not in file.metadata()
    assert dict(fields(exported(ours, tmp_path / "back.pb").read_bytes()))[2] == b"Some terms"


def test_bad_requests_write_nothing(model, tmp_path):
    copy = shutil.copy(model, tmp_path / "net.pb.gz")
    encoder = ROOT / "examples/models/style-small.safetensors"
    assert "also an input" in refusal("export", copy, "--out", tmp_path / "." / "net.pb.gz")
    assert ".safetensors, .pb.gz, .pb or .onnx" in refusal("export", copy, "--out", tmp_path / "net.bin")
    assert "cannot write" in refusal("export", copy, "--out", tmp_path / "absent/net.pb")
    assert "cannot open" in refusal("export", tmp_path / "absent", "--out", tmp_path / "net.pb")
    assert "style encoder" in refusal("export", encoder, "--out", tmp_path / "net.pb")
    assert "--out is required" in refusal("export", copy, status=2)
    assert list(tmp_path.iterdir()) == [copy] and copy.read_bytes() == model.read_bytes()


def test_an_official_network_survives_a_round_trip(data, tmp_path):
    ours = exported(data / "maia/maia-1900.pb.gz", tmp_path / "ours.safetensors")
    back = exported(ours, tmp_path / "back.pb.gz")
    rows = map(json.loads, (data / "maia/lc0-outputs.jsonl").read_text().splitlines())
    expected = [row for row in rows if row["net"] == "maia-1900"]
    command = [ROOT / "build/bin/maniera", "predict", back, "--positions", "-"]
    replies = subprocess.check_output(command, input="\n".join(map(json.dumps, expected)), text=True)
    assert expected
    for row, reply in zip(expected, map(json.loads, replies.splitlines()), strict=True):
        assert reply["policy"] == pytest.approx(row["policy"], abs=1e-4)
        assert reply["wdl"] == pytest.approx(row["wdl"], abs=1e-4)


def lc0_outputs(path, line):
    """The priors and win minus loss, as lc0 prints them."""
    board, policy, value = board_after(line), {}, None
    command = [os.environ["LC0"], f"--weights={path}", "--policy-softmax-temp=1", "--verbose-move-stats"]
    command += ["--backend=eigen", "--threads=1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as lc0:
        print(f"position startpos moves {line}\ngo nodes 1", file=lc0.stdin, flush=True)
        for reply in lc0.stdout:
            if reply.startswith(("bestmove", "error")):
                break
            if found := re.match(r"info string node .*\(V: *([-\d.]+)\)", reply):
                value = float(found[1])
            elif found := re.match(r"info string (\w+) .*\(P: *([\d.]+)%", reply):
                policy[board.parse_uci(found[1]).uci()] = float(found[2]) / 100
        lc0.communicate("quit\n")
    return policy, value


@pytest.mark.skipif(not os.environ.get("LC0"), reason="needs lc0; name its executable in LC0")
def test_lc0_itself_gives_our_outputs(personal, tmp_path):
    path = exported(personal, tmp_path / "sim.pb.gz")
    for line in LINES:
        policy, value = lc0_outputs(path, line)
        ours = answer("predict", path, "--moves", line, "--without", "book")
        # lc0 keeps 11 bits of a prior, and prints hundredths of a percent.
        assert policy == pytest.approx(ours["policy"], abs=1e-3)
        assert value == pytest.approx(ours["wdl"][0] - ours["wdl"][2], abs=2e-4)
