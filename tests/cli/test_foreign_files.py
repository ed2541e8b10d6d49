"""Models that PyTorch or safetensors wrote."""

import pickle
import zipfile

import numpy as np
import pytest
from maia3_support import MAIA3, members, pickled_tensor, state_dict, write_members, write_state_dict
from safetensors.numpy import load_file, save_file
from support import answer, policy, refusal, run, settings

LAYER = "transformer.layers.1."


@pytest.fixture(scope="module")
def expected():
    return policy(MAIA3, "e4 d5")


def test_every_way_of_saving_a_state_dict_gives_the_same_model(tmp_path, expected):
    tensors = state_dict(MAIA3)
    renamed = {"module." + name.replace("smolgen", "gab"): tensor for name, tensor in tensors.items()}
    save_file(tensors, tmp_path / "plain.safetensors")
    save_file(
        {name: tensor.astype("f8") for name, tensor in renamed.items()}, tmp_path / "double.safetensors"
    )
    write_members(tmp_path / "packed.bin", members(MAIA3), zipfile.ZIP_DEFLATED)
    write_state_dict(tmp_path / "strided.pth", renamed, order="F")
    answer("export", MAIA3, "--out", tmp_path / "ours.safetensors")
    assert [policy(path, "e4 d5") for path in tmp_path.iterdir()] == [expected] * 5


def test_short_floats_are_widened_exactly(tmp_path):
    tensors = state_dict(MAIA3)
    halves = {name: tensor.astype("f2") for name, tensor in tensors.items()}
    brains = {name: (tensor.view("u4") >> 16).astype("u2") for name, tensor in tensors.items()}
    for storage, short, widen in (
        ("HalfStorage", halves, lambda tensor: tensor.astype("f4")),
        ("BFloat16Storage", brains, lambda tensor: (tensor.astype("u4") << 16).view("f4")),
    ):
        wide = write_state_dict(tmp_path / "wide.pt", {name: widen(tensor) for name, tensor in short.items()})
        assert policy(write_state_dict(tmp_path / "short.pt", short, storage), "e4") == policy(wide, "e4")


def test_a_network_of_one_frame_ignores_the_history(tmp_path):
    tensors = state_dict(MAIA3)
    tensors["token_projection.weight"] = tensors["token_projection.weight"][:, 84:]
    path = write_state_dict(tmp_path / "one.pt", tensors)
    assert policy(path, "e4 d5 d4") == policy(path, "d4 d5 e4") != policy(path, "d4 d5 e3")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({LAYER + "norm2.weight": None}, f"lacks the tensor '{LAYER}norm2.weight'"),
        ({LAYER + "linear1.bias": np.zeros(3, "f4")}, f"'{LAYER}linear1.bias'"),
        ({"extra.weight": np.zeros(3, "f4")}, "'extra.weight', which Maia-3 has not"),
        ({"abs_pe": np.zeros(3, "f4")}, "position codes"),
        ({"token_projection.weight": np.zeros((32, 107), "f4")}, "takes the clocks"),
        ({"token_projection.weight": np.zeros((32, 392), "f4")}, "up to 8 positions"),
        ({LAYER + "self_attn.smolgen_weight": np.ones((4096, 2), "f4")}, "should be tied"),
        ({"last_ln.bias": np.full(32, np.nan, "f4")}, "'last_ln.bias' holds a value that is not finite"),
    ],
)
def test_a_wrong_tensor_is_refused_by_name(tmp_path, change, cause):
    tensors = {name: tensor for name, tensor in (state_dict(MAIA3) | change).items() if tensor is not None}
    assert cause in refusal("predict", write_state_dict(tmp_path / "wrong.pt", tensors))


def test_parameters_tied_tensors_and_checkpoints(tmp_path):
    tensors = state_dict(MAIA3)
    tensors["proj_sq_to.weight"] = tensors["proj_sq_from.weight"]
    path = write_state_dict(tmp_path / "model.pt", tensors)
    expected, content = policy(path, "e4"), members(path)
    entries = content["data.pkl"][3:-1]
    start, end = (
        pickle.dumps(str(list(tensors).index(f"proj_sq_{side}.weight")), 2)[2:-1] for side in ("from", "to")
    )
    tied = entries.replace(end, start)
    wrapped = tied.replace(b"ctorch._utils\n", b"ctorch._utils\n_rebuild_parameter\n(ctorch._utils\n")
    wrapped = wrapped.replace(b"\x89}tRs", b"\x89}tR\x88}tRs")
    assert len({entries, tied, wrapped}) == 3
    checkpoint = b"\x80\x02}X\x05\0\0\0model}" + wrapped + b"s."
    assert policy(write_members(path, content | {"data.pkl": checkpoint}), "e4") == expected
    other = checkpoint.replace(b"model}", b"other}")
    assert "under 'model_state_dict'" in refusal(
        "predict", write_members(path, content | {"data.pkl": other})
    )
    path.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal("predict", path)


def test_a_pickle_is_never_run(tmp_path):
    class Opens:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    path = write_members(tmp_path / "model.pt", {"data.pkl": pickle.dumps({"x": Opens()}, 2)})
    assert "io.open', which is not allowed" in refusal("predict", path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (pickled_tensor("x", "0", 4, 0, (4,), (1,)), "Maia-3; its first is 'x'"),
        (pickled_tensor("x", "0", 4, 1, (4,), (1,)), "reaches beyond its data"),
        (pickled_tensor("x", "0", 4, 0, (2, 2), (2**62, 2**62)), "reaches beyond its data"),
        (pickled_tensor("x", "0", 4, 0, (2**40, 2**40), (0, 0)), "reaches beyond its data"),
        (pickled_tensor("x", "0", 4, 3, (2,), (-1,)), "malformed"),
        (pickled_tensor("x", "0", 2**40, 0, (4,), (1,)), "the wrong size"),
        (pickled_tensor("x", "1", 4, 0, (4,), (1,)), "no data in the file"),
        (pickled_tensor("x", "0", 4, 0, (4,), (1,), "LongStorage"), "'torch.LongStorage'"),
        (b"".join(pickled_tensor(f"x{n}", "0", 4, 0, (n,), (1,)) for n in (3, 4)), "larger than its data"),
        (b"X\xff\xff\xff\xff", "malformed"),
        (b"h\x07", "malformed"),
        (b"\x81", "opcode 0x81"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_size_is_checked(tmp_path, entries, cause):
    content = {"data.pkl": b"\x80\x02}" + entries + b".", "data/0": bytes(16)}
    assert cause in refusal("predict", write_members(tmp_path / "model.pt", content))


def test_a_damaged_archive_is_refused(tmp_path):
    path, whole = tmp_path / "model.pt", MAIA3.read_bytes()
    for damaged in (whole[:-999], whole[:30000] + bytes([whole[30000] ^ 1]) + whole[30001:]):
        path.write_bytes(damaged)
        assert str(path) in refusal("predict", path)
    assert "byte order 'big'" in refusal(
        "predict", write_members(path, members(MAIA3) | {"byteorder": "big"})
    )
    assert "without data.pkl" in refusal("predict", write_members(path, {"notes.txt": ""}))


@pytest.mark.parametrize("keeps_metadata", [True, False])
@pytest.mark.parametrize("kind", ["maia", "maia3"])
def test_one_of_ours_that_was_edited_in_python_opens_and_says_so(tmp_path, model, kind, keeps_metadata):
    ours, edited = tmp_path / "ours.safetensors", tmp_path / "edited.safetensors"
    answer("export", model if kind == "maia" else MAIA3, "--out", ours)
    tensors = load_file(ours)
    tensors["value.logits.bias"] += np.array([0, 30, 0], "f4")
    save_file(tensors, edited, settings(ours) if keeps_metadata else None)
    assert policy(edited, "e4") == policy(ours, "e4") and answer("predict", edited)["wdl"][1] > 0.999
    assert "saved by another program" in run("predict", edited).stderr
    answer("export", edited, "--out", tmp_path / "sealed.safetensors")
    assert run("predict", tmp_path / "sealed.safetensors").stderr == ""

    more = {name.replace("blocks.0.", "blocks.7."): tensor for name, tensor in tensors.items()}
    save_file(more | tensors, edited, settings(ours) if keeps_metadata else None)
    assert "has the tensor 'blocks.7." in run("export", edited, "--out", tmp_path / "not.safetensors").stderr

    whole = ours.read_bytes()
    ours.write_bytes(whole[:-2] + bytes([whole[-2] ^ 1]) + whole[-1:])
    assert "damaged" in refusal("predict", ours)
