"""A comparison gives no ratio if a peer fails."""

import argparse
import importlib
from functools import partial

import pytest
from support import ROOT

SENTENCE = "Benchmark batch size 256 with inference average time 100ms - throughput 2560 nps."
TABLE = "size, mean nps, mean ms,   sdev\n 256,     2560,     100, 0.1000"


@pytest.mark.parametrize(
    ("output", "status", "works"),
    [(SENTENCE, 0, True), (TABLE, 0, True), ("Unknown backend", 0, False), (TABLE, 1, False)],
)
def test_lc0_is_understood_or_fails_its_row(tmp_path, monkeypatch, capsys, output, status, works):
    monkeypatch.syspath_prepend(ROOT / "bench")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    compare = importlib.import_module("compare")
    (tmp_path / "lc0").write_text(f"#!/bin/sh\necho '{output}'\nexit {status}\n")
    (tmp_path / "lc0").chmod(0o755)
    monkeypatch.setattr(compare, "LC0", tmp_path / "lc0")
    comparison = compare.Comparison(argparse.Namespace(rounds=1), tmp_path)
    comparison.row(
        "work", lambda: 0.05, {"slow": lambda: 1.0, "lc0": partial(compare.lc0, "net", "blas", 1, 256)}
    )
    comparison.row("endless", lambda: 0.05, {"slow": lambda: 1.0, "broken": lambda: float("inf")})
    assert comparison.failures == ["work", "endless"][works:]
    assert capsys.readouterr().out.startswith(
        "| work | 50 | lc0 100; slow 1,000 | 2.00" if works else "| work | | | failed: lc0"
    )
