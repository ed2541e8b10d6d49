"""The peers other than PyTorch's training steps. Like torch_steps.py, it answers each line of standard input,
a number of seconds to spend, with the seconds that one piece of work took."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

Work = Callable[[], object]


def quantise(path: str, planes: object) -> None:
    """Static int8, which is the runtime's fastest for convolutions."""
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self.left = iter([{"planes": planes}])

        def get_next(self) -> dict[str, object] | None:
            return next(self.left, None)

    quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    quantization.quantize_static(
        path, path, Samples(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )


def open_session(path: str, threads: int) -> Callable[..., object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return partial(onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"]).run, None)


def onnx_runtime(threads: int, batch: int, int8: bool) -> Work:
    """The network alone, on planes that are ready in memory."""
    os.environ.pop("OMP_PROC_BIND", None)  # Or PyTorch pins this thread, and the runtime's inherit its core.
    import torch
    from torch_models import Maia

    planes = (torch.rand(batch, 112, 8, 8) < 0.05).float()
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "maia.onnx"))
        torch.onnx.export(Maia().eval(), (planes,), path, input_names=["planes"], dynamo=False)
        if int8:
            quantise(path, planes.numpy())
        return partial(open_session(path, threads), {"planes": planes.numpy()})


def maia3(runtime: str, threads: int, batch: int) -> Work:
    """The network alone, on inputs that are ready in memory."""
    if runtime.startswith("onnx"):
        os.environ.pop("OMP_PROC_BIND", None)
    os.environ["TORCHINDUCTOR_FREEZING"] = "1"  # Lets the compiler pack the weights beforehand.
    import torch
    from torch_maia3 import Maia3, random_inputs

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.set_grad_enabled(False)
    model, inputs = Maia3().eval(), random_inputs(batch)
    if not runtime.startswith("onnx"):
        return partial(torch.compile(model) if runtime == "compiled" else model, *inputs)
    named = {"pieces": inputs[0].numpy(), "ratings": inputs[1].numpy()}
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "maia3.onnx"))
        torch.onnx.export(model, inputs, path, input_names=list(named), dynamo=False)
        if runtime == "onnx-int8":  # Dynamic, which is what the runtime advises for transformers.
            from onnxruntime import quantization

            quantization.quantize_dynamic(path, path)
        return partial(open_session(path, threads), named)


def linear_layer(library: str, threads: int, rows: int, inputs: int, outputs: int) -> Work:
    """PyTorch's wheels multiply with MKL on x86, and NumPy's with OpenBLAS."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    import numpy

    shapes = [(rows, inputs), (inputs, outputs), (rows, outputs), (rows, inputs), (inputs, outputs)]
    matrices = [numpy.random.default_rng(0).random(shape, numpy.float32) - 0.5 for shape in shapes]
    module = __import__("torch" if library == "mkl" else "numpy")
    x, weight, y, dx, dweight = map(module.asarray, matrices)
    product = module.matmul
    return lambda: (product(x, weight, out=y), product(y, weight.T, out=dx), product(x.T, y, out=dweight))


def torch_operation(name: str, threads: int) -> Work:
    """The list of benchmarks.cpp. Each writes into an existing tensor, which spares it page faults."""
    import torch

    torch.set_num_threads(threads)
    large = (2048, 2048)
    operations: dict[str, tuple[list[tuple[int, ...]], Callable[..., torch.Tensor]]] = {
        "add": ([large, large], torch.add),
        "multiply_row": ([large, (2048,)], torch.mul),
        "divide_column": ([large, (2048, 1)], torch.div),
        "add_short_rows": ([(1400000, 3), (3,)], torch.add),
        "exp": ([large], torch.exp),
        "log": ([large], torch.log),
        "sqrt": ([large], torch.sqrt),
        "log_sigmoid": ([large], torch.nn.functional.logsigmoid),
        "sum_rows": ([large], partial(torch.sum, dim=1)),
        "sum_columns": ([large], partial(torch.sum, dim=0)),
        "softmax": ([large], partial(torch.softmax, dim=1)),
        "transpose": ([large], torch.t_copy),
        "matmul": ([(1024, 1024)] * 2, torch.matmul),
        "matmul_vector": ([(1, 4096), (4096, 4096)], torch.matmul),
        "matmul_batched": ([(64, 128, 64), (64, 64, 128)], torch.matmul),
    }
    shapes, apply = operations[name]
    inputs = [torch.rand(shape) + 0.5 for shape in shapes]
    return partial(apply, *inputs, out=apply(*inputs).contiguous())


def python_chess(path: str) -> Work:
    import chess.pgn

    def read() -> None:
        with open(path) as file:
            while chess.pgn.read_game(file, Visitor=chess.pgn.BoardBuilder) is not None:
                pass

    return read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "peer", choices=["onnx", "onnx-int8", "maia3", "mkl", "openblas", "torch", "python-chess"]
    )
    parser.add_argument("arguments", nargs="+")
    options = parser.parse_args()
    if options.peer == "python-chess":
        work = python_chess(*options.arguments)
    elif options.peer == "torch":
        work = torch_operation(options.arguments[0], int(options.arguments[1]))
    elif options.peer == "maia3":
        (work := maia3(options.arguments[0], *map(int, options.arguments[1:])))()
    elif options.peer.startswith("onnx"):
        threads, batch = map(int, options.arguments)
        (work := onnx_runtime(threads, batch, options.peer == "onnx-int8"))()
    else:
        (work := linear_layer(options.peer, *map(int, options.arguments)))()
    for line in sys.stdin:
        started, count = time.perf_counter(), 0
        while count == 0 or time.perf_counter() - started < float(line):
            work()
            count += 1
        print((time.perf_counter() - started) / count, flush=True)


if __name__ == "__main__":
    main()
