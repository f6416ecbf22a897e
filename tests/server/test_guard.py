import json
import re
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from click.testing import CliRunner

from kglink.cli import main
from kglink.server import run
from kglink.server.settings import Limits

PARIS = {"text": "Paris"}
OPENREFINE = "http://127.0.0.1:3333"


def status(url, body=PARIS, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return requests.post(f"{url}/link", json=body, headers=named).status_code


def announce(url, length):
    """Sends a request's headers, and none of its body."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request("POST", "/link", headers={"Content-Length": length})
    return connection


def test_a_token_is_needed_everywhere_but_at_health(serve, linker):
    url = serve(linker, token="s3cret")
    assert requests.get(f"{url}/health").json() == {"status": "ok"}
    for path in ("", "openapi.json", "reconcile", "reconcile/entity?id=Q90", "rest/annotate?text="):
        assert requests.get(f"{url}/{path}").status_code == 401
        assert requests.get(f"{url}/token/s3cret/{path}").status_code == 200
    assert status(url, Authorization="Bearer s3cret", Host="any.example") == 200
    assert status(url, Authorization="Bearer s3crét") == status(f"{url}/token/s3cre") == 401
    manifest = requests.get(f"{url}/token/s3cret/reconcile").json()
    assert manifest["suggest"]["type"]["service_url"] == f"{url}/token/s3cret/reconcile"


def test_only_the_server_s_own_page_and_openrefine_s_may_ask(url):
    assert status(url, Origin=url) == status(url, Origin=OPENREFINE) == 200
    for origin in ("https://other.example", "null", "http://127.0.0.1:3334"):
        assert status(url, Origin=origin) == 403
    assert status(url, Sec_Fetch_Site="cross-site", Sec_Fetch_Mode="no-cors") == 403
    reply = requests.get(f"{url}/reconcile?callback=f", headers={"Origin": OPENREFINE})
    assert reply.headers["Access-Control-Allow-Origin"] == OPENREFINE
    assert reply.text.startswith("{")  # JSONP would be open to every site


def test_a_foreign_name_for_this_machine_is_refused(url, serve, linker):
    rebound = {"Host": "other.example:8000", "Origin": "http://other.example:8000"}
    assert status(url, **rebound) == status(url, Host="localhost.other.example") == 403
    assert status(url, Host="localhost:8000") == status(url, Host="[::1]:8000") == 200
    assert status(serve(linker, hosts=("other.example",)), **rebound) == 200


def test_too_much_is_refused_with_413(serve, linker):
    url = serve(linker, limits=Limits(body_bytes=2000, batch=3, text_length=100, queue=4))
    assert announce(url, 2001).getresponse().status == 413
    chunks = (b" " * 500 for _ in range(5))
    assert requests.post(f"{url}/link", data=chunks).status_code == 413
    assert status(url, ["a"] * 3) == status(url, {"text": "a" * 100}) == 200
    assert status(url, ["a"] * 4) == status(url, {"text": "a" * 101}) == 413
    assert status(url, {"text": "Paris", "mentions": [[0, 5]] * 60}) == 413
    assert status(url, [{"text": "Paris", "mentions": [[0, 5]] * 3}] * 2) == 413
    queries = json.dumps({n: {"properties": [{"pid": "p", "v": 1}]} for n in "abcd"})
    assert requests.post(f"{url}/reconcile", {"queries": queries}).status_code == 413


def test_too_many_at_once_are_refused_with_429(serve, linker):
    url = serve(linker, limits=Limits(requests=1))
    slow = announce(url, 17)
    assert requests.get(f"{url}/health").ok
    assert status(url) == 429
    slow.send(json.dumps(PARIS).encode())
    assert slow.getresponse().status == 200
    assert status(url) == 200


def test_a_body_that_never_comes_gives_up_its_place(serve, linker):
    url = serve(linker, limits=Limits(body_seconds=0.05))
    assert announce(url, 17).getresponse().status == 408


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--host", "0.0.0.0"], "KGLINK_TOKEN"),
        (["--host", "0.0.0.0", "--token", ""], "token"),
        (["--host", "0.0.0.0", "--token", "s3cret"], "listening"),
        (["--host", "0.0.0.0", "--no-token"], "listening"),
        (["--token", "a/b"], "token"),
        (["--allow-origin", "*"], "origin"),
    ],
)
def test_other_addresses_need_a_token_or_a_choice(monkeypatch, arguments, cause):
    def listen(host, port):
        raise OSError("listening")

    monkeypatch.setattr(run, "listen", listen)
    result = CliRunner().invoke(main, ["serve", "--kg", "demo", "--ranker", "fast", *arguments])
    assert result.exit_code
    assert cause in result.stderr


def test_a_port_in_use_is_one_line(url):
    port = str(urlsplit(url).port)
    result = CliRunner().invoke(main, ["serve", "--kg", "demo", "--ranker", "fast", "--port", port])
    assert re.fullmatch(r"Error: Cannot listen .*--port.*\n", result.stderr)


def refuses_within_caps(url, server):
    """With 5 s of CPU and 600 MB more, the server outlives what would take far more."""
    server.rlimit(psutil.RLIMIT_AS, [server.memory_info().vms + (600 << 20)] * 2)
    server.rlimit(psutil.RLIMIT_CPU, [int(sum(server.cpu_times()[:2])) + 6] * 2)
    assert announce(url, 10**12).getresponse().status == 413
    endless = HTTPConnection(urlsplit(url).netloc, timeout=60)
    endless.request("POST", "/link", headers={"Transfer-Encoding": "chunked"})
    endless.send(b"FFFFFFFF\r\n" + b" " * 1_000_001)
    assert endless.getresponse().status == 413
    assert status(url, [{"text": "Paris", "mentions": [[0, 5]] * 1000}] * 100) == 413
    assert status(url, [{"text": "Paris " * 15_000, "context": "Texas " * 800}] * 10) == 413
    assert status(url) == 200


def test_the_command_serves_on_loopback_within_its_limits_until_it_is_interrupted():
    command = [sys.executable, "-m", "kglink", "serve", "--kg=demo", "--ranker=fast", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            assert status(url) == 200
            if sys.platform == "linux":
                refuses_within_caps(url, psutil.Process(process.pid))
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
