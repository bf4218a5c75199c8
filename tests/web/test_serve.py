"""The `serve` command."""

import signal
import subprocess
import sys

import httpx
from click.testing import CliRunner

from lamella.cli.serve import serve
from lamella.web.server import listen


def test_it_prints_a_loopback_address_and_stops_cleanly(curve_path):
    command = [sys.executable, "-m", "lamella", "serve", curve_path, "--port", "0"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        url = process.stdout.readline().strip()
        assert url.startswith("http://127.0.0.1:")
        answer = httpx.get(f"{url}api/sql", params={"sql": "SELECT 42"}, timeout=120, trust_env=False)
        assert answer.json()["rows"] == [["42"]]
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=120)[1]
        assert process.returncode == 0
    finally:
        process.kill()


def test_mistakes_name_their_remedy(curve_path, tmp_path, monkeypatch):
    def error(*arguments):
        return str(CliRunner().invoke(serve, list(map(str, arguments))).exception)

    with listen(0) as taken:
        assert "is in use. Choose another with --port" in error(curve_path, "--port", taken.getsockname()[1])
    assert "There is no archive" in error(tmp_path / "absent.duckdb")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "lamella.web.server")
    assert 'pip install ".[web]"' in error(curve_path)
