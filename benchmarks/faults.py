"""Kills or interrupts ingest, index, learn and remove at random moments, and inspects what is left.

A third of the moments fall anywhere in the operation, a third inside its write, and a third inside the commit
and checkpoint, which are short.
"""

import argparse
import multiprocessing
import os
import shutil
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

import lamella
from lamella.store import settings
from lamella.store.file import ArchiveFile

ATTEMPTS = 12


def rows(first: int, count: int) -> pa.Table:
    numbers = np.arange(first, first + count)
    points = np.random.default_rng(first).normal(size=(3, count)) + 4 * (numbers % 3)
    return pa.table(
        {"id": numbers, **dict(zip("xyz", points, strict=True)), "label": list("abc" * count)[:count]}
    )


OPERATIONS = {
    "ingest": lambda archive: archive.ingest(rows(300, 200)),
    "index": lambda archive: archive.index(seed=1),
    "learn": lambda archive: archive.learn(labels="label"),
    "remove": lambda archive: archive.remove(where="x > 3"),
}


def state(path: Path) -> object:
    """Raises unless the file opens and passes its check."""
    with lamella.connect(path) as archive:
        archive.check()
        ids = archive.ids
        answers = {name: archive.nearest_many(ids[:20], metric=name).ids for name in archive.metrics}
        return archive.sql("FROM items").fetchall(), archive.default_metric, answers


def _operate(path: Path, operation: str, pipe) -> None:
    def tell(event: str) -> None:
        pipe.send((event, time.monotonic()))

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    writing = ArchiveFile.writing
    ArchiveFile.writing = lambda *arguments, **options: tell("write") or writing(*arguments, **options)
    put = settings.put

    def put_and_tell(connection, key: str, value: object) -> None:
        put(connection, key, value)
        if key == "sealed_at" and value:  # The last thing that a write does before it commits.
            tell("commit")

    settings.put = put_and_tell
    try:
        tell("start")
        OPERATIONS[operation](lamella.connect(path))
        tell("end")
    except (KeyboardInterrupt, RuntimeError):  # DuckDB reports Ctrl-C as the latter.
        tell("stopped")
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(path: Path, operation: str, blow: tuple[str, float, int] | None = None) -> dict[str, float]:
    """Run in a child, and send the signal so many seconds after the event. Returns the events' times.

    The event "stopped" means that the signal ended the operation before it was finished.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["lamella.archive", "lamella.metrics.build", "pandas", "lamella.metrics.geodesic.fit"]
    )
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_operate, args=(path, operation, sender))
    child.start()
    sender.close()
    times: dict[str, float] = {}
    with suppress(EOFError):
        while True:
            event, moment = receiver.recv()
            if blow and event == blow[0] and event not in times:
                child.join(blow[1])
                if child.is_alive():
                    os.kill(child.pid, blow[2])
            times[event] = moment
    child.join()
    if blow and child.exitcode == -blow[2] and "end" not in times:
        times["stopped"] = time.monotonic()
    return times


def trial_outcomes(folder: Path, count: int, signal_number: int, seed: int = 0) -> Counter[tuple[str, str]]:
    """For each operation, how often the archive was left in the "old" state, the "new" one, or "neither".

    A trial counts only if the signal stopped the operation. If it came too late, it is sent again, sooner.
    """
    random, base, path = np.random.default_rng(seed), folder / "base.duckdb", folder / "trial.duckdb"
    with lamella.connect(base) as archive:
        archive.ingest(rows(0, 300))
        archive.index()
    old, outcomes = state(base), Counter()

    def fresh_copy() -> Path:
        Path(f"{path}.wal").unlink(missing_ok=True)
        return Path(shutil.copy2(base, path))

    for operation in OPERATIONS:
        times = _run(fresh_copy(), operation)
        new = state(path)
        assert new != old
        for trial in range(count // len(OPERATIONS)):
            event = ("commit", "write", "start")[trial % 3]
            delay = random.uniform(0, times["end"] - times[event])
            blows = ((event, delay / 2**attempt, signal_number) for attempt in range(ATTEMPTS))
            if not any("stopped" in _run(fresh_copy(), operation, blow) for blow in blows):
                raise RuntimeError(
                    f"In {ATTEMPTS} attempts, no signal stopped {operation} after its {event}."
                )
            left = state(path)
            outcomes[operation, "old" if left == old else "new" if left == new else "neither"] += 1
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--signal", choices=["KILL", "INT"], default="KILL")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = trial_outcomes(Path(scratch), options.count, getattr(signal, f"SIG{options.signal}"))
    for name in OPERATIONS:
        print(
            name, *(f"{outcome}: {results[name, outcome]}" for outcome in ("old", "new", "neither")), sep="\t"
        )
