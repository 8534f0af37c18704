"""What the user chose with `pkg`, `update` and `build --no-cache`. It is stored outside every project."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fumehood import store
from fumehood.dirs import Dirs

PACKAGE_KINDS = ("apt", "npm", "pip", "cargo")

Packages = Mapping[str, list[str]]  # Names by kind.


class Choices(NamedTuple):
    packages: Packages
    project_packages: Packages
    claude_pin: Mapping[str, Any]  # What replaces the shipped pin's version and hashes.
    refreshed: str  # Changes whenever the user asks for Debian's updates.

    @classmethod
    def load(cls, dirs: Dirs, project: Path) -> "Choices":
        shared, own = map(store.load, _files(dirs, project))
        return cls(
            packages=shared.get("packages", {}),
            project_packages=own.get("packages", {}),
            claude_pin=shared.get("claude_pin", {}),
            refreshed=shared.get("refreshed", ""),
        )

    def save(self, dirs: Dirs, project: Path) -> None:
        shared, own = _files(dirs, project)
        store.save(shared, {"packages": self.packages, "claude_pin": self.claude_pin, "refreshed": self.refreshed})
        if self.project_packages:
            store.save(own, {"packages": self.project_packages})
        else:
            own.unlink(missing_ok=True)


def _files(dirs: Dirs, project: Path) -> tuple[Path, Path]:
    return dirs.data / "image.json", dirs.project(project) / "packages.json"
