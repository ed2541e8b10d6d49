"""Downloads, from a server of our own on the loopback address."""

import hashlib
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from maia3_support import MAIA3, members, write_members
from safetensors import safe_open
from support import ROOT, policy, run

pytestmark = pytest.mark.slow
BODY = bytes(range(256)) * 500


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        _, kind, *_, name = self.path.split("/")
        target = {"moved": "whole", "loop": "loop"}.get(kind)
        body = self.server.files.get(name, BODY)
        self.send_response(302 if target else int(kind) if kind.isdigit() else 200)
        self.send_header("Location", f"/{target}/{name}")
        self.send_header("Content-Length", 0 if target else len(body))
        self.end_headers()
        self.wfile.write(b"" if target else {"cut": body[:999], "changed": body[::-1]}.get(kind, body))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.files, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("whole", ""),
        ("moved", ""),
        ("404", "404"),
        ("500", "500"),
        ("loop", "redirects"),
        ("cut", "remaining|missing"),
        ("changed", "wrong SHA-256"),
    ],
)
def test_only_the_whole_and_right_file_is_kept(tmp_path, server, kind, cause):
    (tmp_path / "file").write_bytes(b"old")
    arguments = [f"{server.url}/{kind}/file", hashlib.sha256(BODY).hexdigest(), tmp_path / "file"]
    result = subprocess.run([ROOT / "build/bin/download_tool", *arguments], capture_output=True, text=True)
    assert result.returncode == bool(cause) and any(word in result.stderr for word in cause.split("|"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old" if cause else BODY]


@pytest.fixture
def finetune(tmp_path, monkeypatch, games):
    monkeypatch.setenv("MANIERA_CACHE", str(tmp_path / "cache"))
    (tmp_path / "games.pgn").write_text(
        games.read_text().replace("[Result", '[WhiteElo "1270"] [BlackElo "1270"] [Result')
    )

    def finetune(url, *options):
        monkeypatch.setenv("MANIERA_MAIA_URL", url)
        command = [
            "finetune",
            tmp_path / "games.pgn",
            "--out",
            tmp_path / "out",
            "--steps",
            1,
            "--recipe",
            "one-pass",
        ]
        result = run(*command, *options, "--json")
        assert result.returncode == 0, result.stderr
        with safe_open(tmp_path / "out", "numpy") as file:
            return json.loads(result.stdout)["base_model"], file.metadata().get("license"), result.stderr

    return finetune


def test_without_the_official_network_ours_is_used(tmp_path, server, finetune):
    for kind, options in (("404", []), ("whole", ["--base", 2500])):
        base, licence, messages = finetune(f"{server.url}/{kind}", *options)
        assert base.endswith("base-small.safetensors") and licence is None and "offline" in messages
    assert server.requests == ["/404/maia-1300.pb.gz", "/whole/maia-1900.pb.gz"]
    assert not list((tmp_path / "cache").iterdir())
    assert "offline" not in finetune(server.url, "--base", "shipped")[2] and len(server.requests) == 2


def test_the_official_network_is_fetched_once_and_again_if_damaged(tmp_path, data, server, finetune):
    server.files["maia-1300.pb.gz"] = (data / "maia/maia-1300.pb.gz").read_bytes()
    cached = tmp_path / "cache/maia-1300.pb.gz"
    for requests in (2, 2, 4):
        if requests == 4:
            cached.write_bytes(b"damaged")
        base, licence, messages = finetune(f"{server.url}/moved")
        assert (base, licence, len(server.requests)) == (
            str(cached),
            "GPL-3.0",
            requests,
        ) and "GPL-3.0" in messages
    assert (
        run(
            "report", tmp_path / "games.pgn", "--model", tmp_path / "out", "--out", tmp_path / "page"
        ).returncode
        == 0
    )


def test_the_teacher_is_made_of_the_official_networks_that_can_be_had(tmp_path, data, server, monkeypatch):
    for rating in 1100, 1200, 1300:
        server.files[f"maia-{rating}.pb.gz"] = (data / f"maia/maia-{rating}.pb.gz").read_bytes()
    monkeypatch.setenv("MANIERA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MANIERA_MAIA_URL", f"{server.url}/whole")
    text = subprocess.run(
        ["zstdcat", data / "amateurs/amateur-15.pgn.zst"], capture_output=True, text=True
    ).stdout
    options = ["--base", 1200, "--steps", 1, "--adapter", 0, "--out", tmp_path / "out", "--json"]
    result = run("finetune", "-", *options, stdin="[Event ".join(text.split("[Event ")[:25]))
    assert json.loads(result.stdout)["teachers"] == 3 and "among only 3" in result.stderr
    assert len(server.requests) == 4 and run("predict", tmp_path / "out").returncode == 0


def test_maia3_is_asked_for_at_its_pinned_revision_and_kept_only_with_its_sum(tmp_path, server, monkeypatch):
    monkeypatch.setenv("MANIERA_CACHE", str(tmp_path))
    monkeypatch.setenv("MANIERA_MAIA3_URL", f"{server.url}/whole")
    server.files["maia3-5m.pt"] = bytes(20_968_049)
    for name, cause in (("maia3-5m", "wrong SHA-256"), ("maia3-3m", "wrong size")):
        result = run("predict", name)
        assert (
            result.returncode == 1 and "AGPL-3.0" in result.stderr and cause in result.stderr.splitlines()[-1]
        )
    assert (
        server.requests[0] == "/whole/Maia3-5M/resolve/b6559de2398d7140b985f28fd2c19fb5e47ddabe/maia3-5m.pt"
    )
    assert not list(tmp_path.iterdir())
    (tmp_path / "maia3-5m.pt").write_bytes(server.files["maia3-5m.pt"])
    assert "wrong SHA-256" in run("predict", "maia3-5m").stderr


def test_a_maia3_is_fetched_once_and_its_adapters_find_it(tmp_path, server, monkeypatch, games):
    """The smallest has no published sum, so a file of its size can stand in."""
    monkeypatch.setenv("MANIERA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MANIERA_MAIA3_URL", f"{server.url}/whole")
    size = write_members(tmp_path / "file", members(MAIA3) | {"padding": b""}).stat().st_size
    padded = members(MAIA3) | {"padding": bytes(12_659_441 - size)}
    server.files["maia3-3m.pt"] = write_members(tmp_path / "file", padded).read_bytes()
    result = run("finetune", games, "--base", "maia3-3m", "--adapter", "rating", "--out", tmp_path / "out")
    assert result.returncode == 0 and "only its size can be checked" in result.stderr
    assert (
        policy("Maia3-3M", "e4") == policy(MAIA3, "e4") and run("predict", tmp_path / "out").returncode == 0
    )
    assert len(server.requests) == 1
