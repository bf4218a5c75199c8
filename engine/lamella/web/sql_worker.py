"""Runs the page's SQL and filters in a process of their own.

DuckDB cannot interrupt a Python function or one long call of its own, and its memory limit misses large
values. A process can always be ended, which also frees its lock on the archive.
"""

import multiprocessing
import signal
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection as Pipe
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa

from lamella.archive import Archive, connect
from lamella.errors import InputError, LamellaError

_POLL_SECONDS = 0.02
# The worker gets this long to report DuckDB's own time-out, which saves starting another.
_GRACE_SECONDS = 0.5


@dataclass(frozen=True)
class Limits:
    seconds: float = 10
    memory_bytes: int = 2 * 10**9

    def too_slow(self) -> InputError:
        return InputError(
            f"Stopped at the page's time limit of {self.seconds:g} s. Ask for less, or use `lamella sql`."
        )


class SqlWorker:
    """Serves one request at a time."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self._path, self._limits = path, limits
        self._turn = threading.Lock()
        self._start()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, self._path, self._limits), daemon=True)
        self._process.start()
        self._ready = False
        far_end.close()

    def select(self, sql: str, **options: Any) -> pa.Table:
        """The options are those of `Archive.sandboxed_sql`."""
        with self._turn:
            try:
                answer = self._exchange((sql, options))
            except (InputError, EOFError, OSError, psutil.Error) as error:
                self.close()
                self._start()
                crashed = InputError("The query ended its DuckDB process. Simplify it, and try again.")
                raise error if isinstance(error, InputError) else crashed from None
        if isinstance(answer, LamellaError):
            raise answer
        return answer

    def _exchange(self, request: tuple[str, dict[str, Any]]) -> Any:
        self._ready = self._ready or self._pipe.recv()  # Starting up does not count against the limit.
        watched = psutil.Process(self._process.pid)
        most_memory = watched.memory_info().rss + self._limits.memory_bytes
        deadline = time.monotonic() + self._limits.seconds + _GRACE_SECONDS
        self._pipe.send(request)
        while not self._pipe.poll(_POLL_SECONDS):
            if time.monotonic() > deadline:
                raise self._limits.too_slow()
            if watched.memory_info().rss > most_memory:
                raise InputError(
                    f"Stopped at the page's memory limit of {self._limits.memory_bytes / 1e9:g} GB. "
                    "Ask for less, or use `lamella sql`."
                )
        return self._pipe.recv()


def _serve(pipe: Pipe, path: Path, limits: Limits) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this process.
    # A long wait for a writer should be reported as that, not as a slow query.
    with connect(path, timeout=limits.seconds / 2) as archive, suppress(EOFError, BrokenPipeError):
        pipe.send(True)
        while True:
            pipe.send(_answer(archive, limits, *pipe.recv()))


def _answer(archive: Archive, limits: Limits, sql: str, options: dict[str, Any]) -> pa.Table | LamellaError:
    started, memory = time.monotonic(), limits.memory_bytes // 2
    try:
        return archive.sandboxed_sql(sql, seconds=limits.seconds, memory_bytes=memory, **options).to_arrow()
    except LamellaError as error:
        return limits.too_slow() if time.monotonic() - started >= limits.seconds else error
