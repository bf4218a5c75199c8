"""How long work reports on itself."""

import sys
import time
from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all."""

_BAR_WIDTH = 30
_drawn_at = 0.0


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


def on_terminal(stage: str, done: int, total: int) -> None:
    """Draw a bar on standard error, if that is a terminal or a notebook. A finished stage leaves no trace."""
    global _drawn_at
    if sys.stderr is None or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        return
    if done < total and time.monotonic() - _drawn_at < 0.1:
        return
    _drawn_at, filled = time.monotonic(), _BAR_WIDTH * done // max(total, 1)
    line = f"{stage} {'#' * filled}{'.' * (_BAR_WIDTH - filled)} {done:,}/{total:,}" if done < total else ""
    sys.stderr.write(f"\r{line:<79.79}\r")
    sys.stderr.flush()
