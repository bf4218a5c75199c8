"""The `serve` command."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil
import pytest
from click.testing import CliRunner

from lamella.cli.serve import serve
from lamella.web.server import listen


@pytest.mark.parametrize(("stop", "config"), [(signal.SIGINT, "new"), (signal.SIGHUP, "file/unwritable")])
def test_it_prints_the_only_way_in_and_leaves_nothing_behind(curve_path, tmp_path, stop, config):
    (tmp_path / "file").touch(), (temporary := tmp_path / "temporary").mkdir()
    process = psutil.Popen(
        [sys.executable, "-m", "lamella", "serve", curve_path, "--port", "0"],
        env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path / config), "TMPDIR": str(temporary)},
        preexec_fn=lambda: (os.umask(0), signal.signal(stop, signal.SIG_DFL)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        origin, token = process.stdout.readline().strip().split("/?token=")
        assert origin.startswith("http://127.0.0.1:")
        with httpx.Client(base_url=origin, timeout=120, trust_env=False) as client:
            assert client.get("api/sql", params={"sql": "SELECT 42"}).status_code == 403
            client.params = {"token": token}
            assert client.post("api/sql", json={"sql": "SELECT 42"}).json()["rows"] == [["42"]]
            client.post("api/upload", params={"drop": "abcdef12", "name": "a.csv"}, content=b"1")
        assert list(temporary.glob("*/*/a.csv"))
        assert not any(made.stat().st_mode & 0o077 for made in temporary.iterdir())
        assert token not in str([(each.cmdline(), each.environ()) for each in (process, *process.children())])
        process.send_signal(stop)
        notes = process.communicate(timeout=120)[1]
        assert "Traceback" not in notes
        assert token not in notes
        assert ("Bookmarks work only until" in notes) == (config != "new")
        assert process.returncode == (0 if stop == signal.SIGINT else -signal.SIGTERM)
        assert not list(temporary.iterdir())
    finally:
        with suppress(psutil.NoSuchProcess):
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
