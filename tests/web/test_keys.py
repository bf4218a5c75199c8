"""Only whoever has the printed address, or a browser that once had it, gets at an archive."""

import stat
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from lamella.web.app import make_app
from lamella.web.keys import Keys, lasting_keys, secret_file
from tests.web.conftest import serving


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


@pytest.fixture
def stranger(images):
    with httpx.Client(base_url=images.origin, trust_env=False) as client:
        yield client


def test_every_route_needs_a_key(images, stranger):
    paths = {route.path for route in make_app(images.archive, Keys()).routes} - {"/", "/static"}
    assert {"/api/picture", "/api/upload", "/api/assign", "/api/key"} <= paths
    wrong = [{}, {"params": {"token": ""}}, {"params": {"token": "é"}}, {"params": {"token": Keys().token}}]
    wrong += [{"headers": {"Authorization": text}} for text in ("Bearer", f"Bearer {images.keys.token[:-1]}")]
    for path in paths:
        for options in wrong:
            for method in ("GET", "POST"):
                assert stranger.request(method, path, **options).status_code == 403, (path, options)
    assert stranger.get("/static/%2e%2e/api/archive").status_code == 404


def test_what_needs_no_key_holds_no_key(images, stranger):
    for path in ("/", "/static/js/keys.js", f"/?token={images.keys.token}"):
        response = stranger.get(path)
        assert response.status_code == 200
        assert "set-cookie" not in response.headers
        assert not any(key in response.text for key in vars(images.keys).values())


def test_a_copied_picture_opens_nothing_else(images, stranger):
    given = {"token": images.json("archive")["pictureKey"], "id": "00.png"}
    assert stranger.get("api/picture", params=given).headers["content-type"] == "image/jpeg"
    for name in ("archive", "item", "key", "assign"):
        assert stranger.post(f"api/{name}", params=given).status_code == 403


def test_only_the_browsers_key_lasts_and_only_for_one_archive_and_port(tmp_path):
    first, again = (lasting_keys(tmp_path / "a.duckdb", 8750) for _ in range(2))
    assert first.browser == again.browser
    assert {first.token, first.pictures}.isdisjoint({again.token, again.pictures})
    assert lasting_keys(tmp_path / "b.duckdb", 8750).browser != first.browser
    assert lasting_keys(tmp_path / "a.duckdb", 8751).browser != first.browser


@pytest.mark.parametrize(
    "spoil", [lambda file: file.chmod(0o644), lambda file: file.write_bytes(b""), lambda file: file.unlink()]
)
def test_a_secret_that_is_not_private_is_made_again(tmp_path, spoil):
    before = lasting_keys(tmp_path, 1)
    spoil(secret_file())
    assert lasting_keys(tmp_path, 1).browser != before.browser
    assert stat.S_IMODE(secret_file().stat().st_mode) == 0o600
    assert list(secret_file().parent.iterdir()) == [secret_file()]


class Recorder(BaseHTTPRequestHandler):
    """Stands for another user's server."""

    def do_GET(self):
        self.server.heard.append(f"{self.path} {self.headers}")
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_bookmarks_outlast_a_restart_and_no_key_reaches_another_port(page, image_path, curves):
    def shows_pictures():
        page.wait_for_function("() => document.querySelector('#view img')?.naturalWidth > 0")

    with serving(image_path) as served:
        page.goto(f"{served.origin}/#/neighbours?id=03.png")
        expect(page.get_by_role("alert")).to_contain_text("Open the whole address")
        page.goto(f"{served.url}#/neighbours?id=03.png")
        shows_pictures()
        bookmark, printed = page.url, served.url
        assert bookmark.startswith(f"{served.origin}/#/neighbours?id=03.png")
        page.goto(curves.url)
        shows_pictures()
    with serving(image_path, port=httpx.URL(bookmark).port) as served:
        for address in (bookmark, f"{curves.origin}/", printed):
            page.goto(address)
            shows_pictures()
        with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as other:
            other.heard, address = [], f"http://127.0.0.1:{other.server_port}/"
            threading.Thread(target=other.serve_forever).start()
            try:
                page.evaluate("(address) => { location.href = address; }", address)
                page.wait_for_url(address)
                other.heard.append(page.evaluate("JSON.stringify([localStorage, document.cookie])"))
                page.close()
            finally:
                other.shutdown()
        assert len(other.heard) > 1
        assert not any(key in text for key in vars(served.keys).values() for text in other.heard)
