"""The tiny Maia-3s of tests/fixtures, and a reader of their files that needs no PyTorch."""

import collections
import io
import json
import pickle
import zipfile

import numpy as np
from support import ROOT

MAIA3 = ROOT / "tests/fixtures/maia3/mean.pt"


def expected_lines(path):
    return [json.loads(line) for line in path.with_suffix(".jsonl").read_text().splitlines()]


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}


def write_members(path, content, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in content.items():
            archive.writestr(f"any name/{name}", data)
    return path


def state_dict(path):
    content = members(path)

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            if name == "OrderedDict":
                return collections.OrderedDict
            return lambda storage, offset, shape, *_: storage[offset:].reshape(shape)

        def persistent_load(self, key):
            return np.frombuffer(content[f"data/{key[2]}"], "<f4")

    return dict(Reader(io.BytesIO(content["data.pkl"])).load())


def pickled_tensor(name, key, count, offset, shape, strides, storage="FloatStorage"):
    """One entry of a dictionary, as PyTorch pickles it."""

    def value(item):
        return pickle.dumps(item, 2)[2:-1]

    reference = b"(" + value("storage") + f"ctorch\n{storage}\n".encode() + value(key) + value("cpu")
    arguments = reference + value(count) + b"tQ" + value(offset) + value(shape) + value(strides) + b"\x89}"
    return value(name) + b"ctorch._utils\n_rebuild_tensor_v2\n(" + arguments + b"tRs"


def write_state_dict(path, tensors, storage="FloatStorage", order="C"):
    content, entries = {}, b""
    for key, (name, tensor) in enumerate(tensors.items()):
        tensor = tensor.copy(order)
        strides = tuple(stride // tensor.itemsize for stride in tensor.strides)
        content[f"data/{key}"] = bytes(tensor.itemsize) + tensor.tobytes(order)
        entries += pickled_tensor(name, str(key), tensor.size + 1, 1, tensor.shape, strides, storage)
    return write_members(path, content | {"data.pkl": b"\x80\x02}" + entries + b"."})
