"""A library for a result that is saved to another folder than the one it was found in, if any."""

from contextlib import closing
from pathlib import Path

from coversets.core import layout
from coversets.library.outcome import Outcome
from coversets.library.saving import save_copy
from coversets.library.settings import Settings
from coversets.library.store import Store
from coversets.runtime.progress import log


def wants_library(folder: Path, outcome: Outcome) -> bool:
    """Whether a folder should get this outcome's library: it has none with anything to lose."""
    if not (folder / layout.LIBRARY).exists():
        return True
    with closing(Store.open(folder)) as existing:
        settings = existing.settings if existing.is_current() else Settings()
    if settings.run and settings.run.token == outcome.run.token:
        return False
    if settings.is_copy and settings.run and settings.run.kind in ("distance", "similarity"):
        return True
    log.warning(f"The library in {folder} is left as it is, and still answers for its own last run.")
    return False


def copy_library(source: Store, outcome: Outcome, top: int, folder: Path) -> None:
    """Copy a library to an empty folder, with this outcome as its result."""
    source.copy_to(folder / layout.LIBRARY)
    with closing(Store.open(folder)) as copy:
        copy.upgrade()
        if (run := copy.settings.run) is None or run.token != outcome.run.token:
            save_copy(copy, outcome, top)
        copy.update(is_copy=True)
