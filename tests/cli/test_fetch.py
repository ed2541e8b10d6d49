"""maniera fetch, against both sites as a server of our own on the loopback address plays them."""

import json
import signal
import subprocess
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlparse

import pytest
from support import PROGRAM, answer, refusal, run, simulated_pgn

TEXTS = ["[Event " + text.strip() for text in simulated_pgn("Ann", 12, plies=8).split("[Event")[1:]]
STARTS = [datetime(2024, 1 + number // 3, 9, 12, 0, number // 2, tzinfo=UTC) for number in range(12)]
PAGE = "<html><body>Please wait</body></html>"


def game(number, ongoing=False):
    tags = f'[Site "https://x/{number}"]\n{STARTS[number]:[UTCDate "%Y.%m.%d"]%n[UTCTime "%H:%M:%S"]}'
    return TEXTS[number].replace('[Site "?"]', tags + ongoing * '\n[Termination "Unterminated"]') + "\n\n\n"


class Handler(BaseHTTPRequestHandler):
    def body(self, url):
        played = range(self.server.played)
        if url.path == "/api/games/user/ann":
            query = parse_qs(url.query)
            assert query["sort"] == ["dateAsc"] and self.headers["Accept"] == "application/x-chess-pgn"
            since = int(query.get("since", [0])[0]) / 1000
            return "".join(
                game(n, n in self.server.ongoing) for n in played if STARTS[n].timestamp() >= since
            )
        folder, _, month = url.path.partition("/games/")
        if folder != "/pub/player/ann":
            return None
        if month == "archives":
            return json.dumps(
                {"archives": sorted({f"https://elsewhere.invalid/games/{STARTS[n]:%Y/%m}" for n in played})}
            )
        games = [{"pgn": game(n), "rules": "chess"} for n in played if f"{STARTS[n]:%Y/%m}" == month]
        return json.dumps({"games": [*games, {"rules": "bughouse"}, *self.server.extra]})

    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.agents.add(self.headers["User-Agent"])
        fault = self.server.faults.pop(len(self.server.requests), None)
        body = PAGE if fault == "page" else self.body(urlparse(self.path))
        status = 404 if body is None else fault if isinstance(fault, int) else 429 if fault == "busy" else 200
        data = (body if status == 200 else PAGE).encode()
        self.send_response(status)
        if fault == "busy":
            self.send_header("Retry-After", 1)
        if fault != "cut in silence":
            self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2 + 30] if str(fault).startswith("cut") else data)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.agents, server.faults, server.played, server.ongoing = [], set(), {}, 12, []
        server.extra = []
        monkeypatch.setenv("MANIERA_FETCH_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetch(name, *options):
    return ["fetch", name, "Ann", "--out", "games.pgn", *options]


def assert_whole(folder):
    expected = answer("games", "-", stdin="".join(map(game, range(12))))
    assert answer("games", "games.pgn", "--strict") == expected
    assert [path.name for path in folder.iterdir()] == ["games.pgn"]


@pytest.mark.parametrize(("name", "last"), [("lichess", "&since=17099856"), ("chesscom", "/2024/04")])
def test_a_second_fetch_brings_only_what_is_new(tmp_path, site, name, last):
    site.played = 8
    assert answer(*fetch(name, "--contact", "me@example.org"))["added"] == 8
    assert site.agents == {"maniera/0.1 (fetches one player's games; contact: me@example.org)"}
    site.played, site.requests = 12, []
    assert answer(*fetch(name)) == {"out": "games.pgn", "games": 12, "added": 4}
    assert last in site.requests[-1] and len(site.requests) <= 3 and answer(*fetch(name))["added"] == 0
    assert_whole(tmp_path)


@pytest.mark.parametrize(("name", "number"), [("lichess", 1), ("chesscom", 3)])
@pytest.mark.parametrize("fault", ["cut", "cut in silence", "page", 503, 403])
def test_a_failure_is_loud_and_the_next_fetch_goes_on(tmp_path, site, name, number, fault):
    site.faults = {number: fault}
    message = refusal(*fetch(name, "--retries", 0))
    assert ("2024/02" in message) == (name == "chesscom") and ("--contact" in message) == (fault == 403)
    kept = answer("games", "games.pgn", "--strict")["games"] if (tmp_path / "games.pgn").exists() else 0
    assert kept == (9 if name == "chesscom" else 6 if str(fault).startswith("cut") else 0)
    assert ("is incomplete" in message) == (kept > 0) and answer(*fetch(name))["added"] == 12 - kept
    assert_whole(tmp_path)


@pytest.mark.parametrize(
    ("name", "faults"), [("lichess", {1: "busy", 2: "cut"}), ("chesscom", {1: 500, 4: "busy"})]
)
def test_what_may_pass_is_tried_again(tmp_path, site, name, faults):
    site.faults = dict(faults)
    assert run(*fetch(name)).stderr.count("trying again in 1 s") == 2
    assert_whole(tmp_path)


def test_a_limit_means_a_minutes_wait_and_an_interruption_loses_nothing(tmp_path, site):
    site.faults = {4: 429}
    with subprocess.Popen([PROGRAM, *fetch("chesscom")], stderr=subprocess.PIPE, text=True) as process:
        assert "trying again in 60 s" in process.stderr.readline()
        assert "another run is writing" in refusal(*fetch("chesscom"))
        process.send_signal(signal.SIGINT)
        assert (process.wait(), len(site.requests)) == (130, 4)
    assert answer(*fetch("chesscom"))["added"] == 6
    assert_whole(tmp_path)


def test_a_game_that_goes_on_is_fetched_once_it_has_ended(tmp_path, site):
    site.ongoing = [4]
    assert answer(*fetch("lichess"))["added"] == 11
    site.ongoing = []
    assert answer(*fetch("lichess"))["added"] == 1
    assert_whole(tmp_path)


@pytest.mark.parametrize("name", ["lichess", "chesscom"])
def test_mistakes_are_named_and_cost_no_file(tmp_path, site, name):
    assert "knows no player 'bo'" in refusal("fetch", name, "Bo")
    assert "no user name" in refusal("fetch", name, "ann?x=1")
    site.played = 0
    assert "has no games" in refusal(*fetch(name)) and not list(tmp_path.iterdir())
    for text in (game(0), "% maniera fetch lichess bo from 0\n" + game(0), "notes"):
        (tmp_path / "games.pgn").write_text(text)
        assert "choose another name" in refusal(*fetch(name)) and (tmp_path / "games.pgn").read_text() == text


def test_what_brings_no_moves_is_said(site):
    site.faults, site.extra = {1: 302}, [{"rules": "chess"}]
    assert "answers 302" in refusal(*fetch("lichess", "--retries", 0))
    assert "2024/01 lists 1 game without moves" in run(*fetch("chesscom")).stderr
