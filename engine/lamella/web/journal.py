"""What the page has written, so that each write can be undone and redone while the server runs."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from lamella.errors import InputError

KEPT_STEPS = 200
_NUMBERS = count(1)


@dataclass
class Step:
    """`undo` and `redo` leave alone what others have changed since, and return a remark on that, or ""."""

    description: str
    view: str
    """The page's view in which it was made. Only there does Ctrl+Z take it back."""
    undo: Callable[[], str]
    redo: Callable[[], str]
    number: int = field(default_factory=lambda: next(_NUMBERS))

    @property
    def offer(self) -> dict[str, Any]:
        return {"step": self.number, "description": self.description, "view": self.view}


class Journal:
    def __init__(self) -> None:
        self.writing = threading.RLock()
        """Held around a write and its checks, so that they see the same archive."""
        self._steps: dict[str, list[Step]] = {"undo": [], "redo": []}

    def record(self, step: Step) -> None:
        with self.writing:
            self._steps = {"undo": [*self._steps["undo"], step][-KEPT_STEPS:], "redo": []}

    def offers(self) -> dict[str, Any]:
        """The step that `undo` would take back, and the one that `redo` would repeat."""
        return {way: steps[-1].offer if steps else None for way, steps in self._steps.items()}

    def take(self, way: str, number: int) -> str:
        """Undoes or redoes step `number`. It is refused if another window has written since."""
        with self.writing:
            if not self._steps[way] or self._steps[way][-1].number != number:
                raise InputError(
                    f"Another window has changed the archive. See what {way.title()} offers now."
                )
            step, undoing = self._steps[way][-1], way == "undo"
            remark = step.undo() if undoing else step.redo()
            self._steps["redo" if undoing else "undo"].append(self._steps[way].pop())
            return f"{'Undone' if undoing else 'Redone'}: {step.description}. {remark}".strip()
