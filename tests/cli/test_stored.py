"""Files that version 1 of each format wrote. Never make them again: later releases must open them."""

import shutil
import struct

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import ROOT, answer, policy, refusal

STORED = ROOT / "tests/fixtures/stored"
STORE, ENCODER = STORED / "games-1.store", ["--encoder", STORED / "encoder-1.safetensors"]
ONE_OF_EACH = "--channels 1 --blocks 1 --se-channels 1 --value-channels 1 --value-hidden 1".split()


def test_a_store():
    report = answer("games", STORE)
    assert (report["games"], report["plies"], report["players"]) == (
        49,
        577,
        {"sim-0": 13, "sim-1": 12, "sim-2": 12, "sim-3": 12},
    )


def test_a_maia():
    prediction = answer("predict", STORED / "maia-1.safetensors", "--moves", "e4")
    assert [prediction["policy"]["e7e5"], *prediction["wdl"]] == pytest.approx(
        [0.039856, 0.333601, 0.332579, 0.333820], abs=1e-5
    )


def test_an_encoder_and_its_gallery():
    command = ["identify", STORE, "--player", "sim-2", *ENCODER, "--candidates"]
    stored, fresh = answer(*command, STORED / "gallery-1.safetensors"), answer(*command, STORE)
    assert stored["ranking"][0]["score"] == pytest.approx(fresh["ranking"][0]["score"], rel=0.01)
    assert stored["ranking"][0]["player"] == "sim-2"


def test_an_embedding_cache(tmp_path):
    shutil.copy(STORED / "vectors-1.csv.done", tmp_path / "v.csv.done")
    assert answer("style", "embed", STORE, *ENCODER, "--out", tmp_path / "v.csv")["already_done"] == 4


@pytest.mark.parametrize("precision", [[], ["--precision", "fp32"]])
def test_a_checkpoint(tmp_path, precision):
    shutil.copy(STORED / "maia-1.checkpoint", tmp_path / "out.checkpoint")
    command = ["pretrain", STORE, *ONE_OF_EACH, "--steps", 200, "--batch-size", 4, "--rate", 0.0001]
    assert answer(*command, *precision, "--out", tmp_path / "out", "--resume")["resumed_from_step"] == 150
    expected = load_file(STORED / "maia-1.safetensors")
    for name, tensor in load_file(tmp_path / "out").items():
        assert tensor == pytest.approx(expected[name], abs=2e-4, rel=1e-2), name


def test_a_newer_version_is_refused_by_name(tmp_path):
    content = STORE.read_bytes()
    (tmp_path / "store").write_bytes(content[:16] + struct.pack("<I", 2) + content[20:])
    assert "has format version 2" in refusal("games", tmp_path / "store")
    with safe_open(STORED / "gallery-1.safetensors", "numpy") as file:
        metadata = file.metadata() | {"format_version": "2"}
    save_file(load_file(STORED / "gallery-1.safetensors"), tmp_path / "gallery", metadata)
    assert "has format version 2" in refusal(
        "style", "enroll", STORE, *ENCODER, "--gallery", tmp_path / "gallery"
    )


def test_an_adapter_with_its_book():
    adapter = STORED / "adapter-1.safetensors"
    found = policy(adapter, "e4 e5")["d2d3"], policy(adapter, "d4 d5")["h2h4"]
    assert found == pytest.approx([0.466524, 0.042924], abs=1e-5)
