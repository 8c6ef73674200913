"""Keeping `sets.csv` in step with the decisions, which are safe in the library whatever becomes of it."""

import threading
import time
from collections.abc import Callable

from coversets.core.errors import BusyError, CoversetsError
from coversets.runtime.progress import log

_SECONDS_TO_WAIT, _SECONDS_BETWEEN_TRIES = 0.3, 1


class SetsFile:
    """A large file, or one that a run is about to replace, is written while the page goes on."""

    def __init__(self, write: Callable[[], None]) -> None:
        self._write, self._changed = write, threading.Condition()
        self._asked = self._written = 0
        threading.Thread(target=self._follow, daemon=True).start()

    def update(self, patience: float = _SECONDS_TO_WAIT) -> None:
        with self._changed:
            wanted = self._asked = self._asked + 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._written >= wanted, patience)

    def _follow(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._asked > self._written)
                asked = self._asked
            try:
                self._write()
            except BusyError:
                time.sleep(_SECONDS_BETWEEN_TRIES)
                continue
            except CoversetsError as error:
                log.warning(f"sets.csv is behind the decisions, which are safe: {error}")
            with self._changed:
                self._written = asked
                self._changed.notify_all()
