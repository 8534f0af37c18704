"""Which images we made and which are still needed, so that pruning touches nothing else."""

import threading
from collections.abc import Iterable
from pathlib import Path

from fumehood import store
from fumehood.context import Context
from fumehood.dirs import Dirs


def ledger_file(dirs: Dirs, engine: str) -> Path:
    return dirs.data / f"images-{engine}.json"


class Ledger:
    """Use it under the build lock."""

    def __init__(self, context: Context) -> None:
        self._engine = context.engine
        self._path = ledger_file(context.dirs, self._engine.name)
        self._lock = threading.Lock()
        record = store.load(self._path)
        self._made: list[str] = record.get("made", [])
        self._needed: dict[str, list[str]] = record.get("needed", {})

    def _save(self) -> None:
        store.save(self._path, {"made": self._made, "needed": self._needed})

    def made(self, ref: str) -> None:
        with self._lock:
            self._made = [*(other for other in self._made if other != ref), ref]
            self._save()

    def supersede(self, variant: str, refs: Iterable[str]) -> None:
        """From now on these settings need these images. Remove those of ours that no settings need."""
        self._needed[variant] = list(refs)
        needed = {ref for refs in self._needed.values() for ref in refs}
        for ref in reversed([ref for ref in self._made if ref not in needed]):
            # The engine refuses while a container uses it; the next build tries again.
            if self._engine.run("rmi", ref, check=False).returncode == 0 or not self._engine.has_image(ref):
                self._made.remove(ref)
        self._save()
