"""Where fumehood keeps things on the host."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from fumehood.rendezvous import runtime_dir

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the roles inside the package; a checkout has them at its top.
ROLES = _PACKAGE / "roles" if (_PACKAGE / "roles").is_dir() else _PACKAGE.parent.parent / "roles"


def digest(*parts: object, length: int = 12) -> str:
    """A short name for values whose repr is stable."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:length]


def project_key(project: Path) -> str:
    """Names a project in folders, volumes and containers."""
    readable = re.sub(r"[^a-z0-9]+", "-", project.name.lower()).strip("-")[:24]
    return f"{readable or 'project'}-{digest(str(project), length=20)}"


class Dirs(NamedTuple):
    home: Path
    config: Path
    data: Path
    cache: Path
    runtime: Path

    @classmethod
    def of(cls, env: Mapping[str, str]) -> "Dirs":
        home = Path(os.path.abspath(env.get("HOME") or Path.home()))

        def ours(variable: str, default: str) -> Path:
            base = env.get(variable, "")
            return Path(os.path.realpath(Path(base if os.path.isabs(base) else home / default, "fumehood")))

        return cls(
            home=home,
            config=ours("XDG_CONFIG_HOME", ".config"),
            data=ours("XDG_DATA_HOME", ".local/share"),
            cache=ours("XDG_CACHE_HOME", ".cache"),
            runtime=Path(os.path.realpath(runtime_dir(env))),
        )

    @property
    def own(self) -> tuple[Path, ...]:
        return (self.config, self.data, self.cache, self.runtime)

    @property
    def owner(self) -> str:
        """Tells our containers and volumes from those of other users of the same engine."""
        return digest(os.getuid(), str(self.data), length=8)

    @property
    def projects(self) -> Path:
        return self.data / "projects"

    def project(self, project: Path) -> Path:
        """The project's private state. No sandbox sees this folder itself."""
        return self.projects / project_key(project)

    def login(self, name: str) -> Path:
        """Written and read by Claude Code alone."""
        return self.data / "logins" / name
