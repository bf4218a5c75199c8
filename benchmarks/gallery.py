"""How long the gallery takes to show things, on 100,000 images. Needs Chromium."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from playwright.sync_api import sync_playwright

import lamella
from benchmarks import DATA, snapshot_of
from lamella.changes.transaction import editing
from lamella.store import item_writes

SHOWN = """() => document.querySelector("#view:not([data-working])")
    && !document.querySelector("[aria-busy], .waiting, .blank")
    && [...document.images].every((img) => img.complete || img.getBoundingClientRect().top > innerHeight)"""
FRAMES = """async (step) => {
    const times = [];
    for (let frame = 0; frame < 100; frame++) {
        times.push(await new Promise(requestAnimationFrame));
        if (step === "scroll") document.querySelector(".scroller").scrollTop += 40;
        else document.querySelector("canvas").dispatchEvent(new WheelEvent("wheel", { deltaY: -4 }));
    }
    return times.slice(1).map((time, at) => time - times[at]);
}"""


def build(path: Path, count: int) -> None:
    """The steel micrographs many times over. Each copy's features get noise and some of another's."""
    random = np.random.default_rng(0)
    with lamella.connect(path, progress=None) as archive:
        archive.ingest(DATA / "uhcs" / "images", sheet=DATA / "uhcs" / "sheet.csv", pretrained=False)
        real = snapshot_of(archive)
        features, names = real.features, real.ids
        own, other = random.integers(real.count, size=(2, count - real.count))
        blended = features[own] + random.uniform(0, 0.3, (len(own), 1)) * (features[other] - features[own])
        blended += 0.05 * features.std(axis=0) * random.normal(size=blended.shape)
        copies = pa.table({"copy": [f"{at}/{name}" for at, name in enumerate(names[own])], "id": names[own]})
        with editing(real.file) as connection:
            connection.register("copies", copies)
            for table in ("archive.items", "archive.item_sources"):
                copied = f"SELECT t.* REPLACE (copy AS id) FROM {table} AS t JOIN copies USING (id)"
                connection.execute(f"INSERT INTO {table} {copied}")
            item_writes.put_features(connection, real.collection.name, copies["copy"], blended)
        archive.index()
        archive.learn("label", where="hash(id) % 100 = 0")
        archive.default_metric = "adaptive"


def measure(path: Path) -> None:
    command = [sys.executable, "-m", "lamella", "serve", str(path), "--port", "0"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(300_000)
        server = psutil.Popen(command, stdout=subprocess.PIPE, text=True)

        def cpu() -> float:
            return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children()))

        def timed(name: str, *actions) -> None:
            costs = []
            for action in actions:
                start = np.array([time.perf_counter(), cpu()])
                action()
                page.evaluate(
                    "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
                )
                page.wait_for_function(SHOWN)
                costs.append([time.perf_counter(), cpu()] - start)
            print("{}: {:.2f} s, the server's CPU {:.2f} s".format(name, *np.median(costs, axis=0)))

        def visits(*addresses: str) -> list:
            return [lambda address=address: page.goto(f"{url}#/{address}") for address in addresses]

        def frames(step: str) -> None:
            print(
                "Frames, {}: median {:.0f} ms, 95% {:.0f} ms".format(
                    step, *np.quantile(page.evaluate(FRAMES, step), [0.5, 0.95])
                )
            )

        def save_group() -> None:
            with page.expect_response("**/api/assign"):
                page.get_by_role("button", name="Create").click()

        try:
            timed("Start and open the page", lambda: page.goto(server.stdout.readline().strip()))
            url = page.url.partition("#")[0]
            timed("Jump", *visits(*(f"browse?at={at}" for at in (20_000, 50_000, 80_000))))
            frames("scroll")
            timed(
                "Filter",
                *visits(*(f"browse?is.detector=SE&min.um_per_px={low}" for low in (0.02, 0.05, 0.1))),
            )
            first, *later = (f"neighbours?id=micrograph{number}.jpg" for number in (2, 4, 1003, 1015))
            for metric in ("adaptive", "learned"):
                timed(f"First neighbours, {metric}", *visits(f"{first}&metric={metric}"))
                timed("Later ones", *visits(*(f"{each}&metric={metric}" for each in later)))
            timed(
                "Thumbs",
                *visits(*(f"{each}&like=micrograph1019.jpg&unlike=micrograph1005.jpg" for each in later)),
            )
            timed("First map", *visits("map?dots=1"))
            frames("zoom")
            timed("Teach", *visits("teach?group=a"))
            page.locator(".sheet .tile").first.click()
            timed("Save a group", save_group)
            timed("The map again", *visits("map?dots=1"))
            print(f"The server holds {server.memory_info().rss / 1e9:.1f} GB")
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="an archive to make once and use again")
    with tempfile.TemporaryDirectory() as folder:
        if not (kept := parser.parse_args().keep or Path(folder, "made.duckdb")).exists():
            build(kept, 100_000)
        measure(Path(shutil.copy2(kept, Path(folder, "steel.duckdb"))))
