"""Asks the host's git for its configuration. Listing it runs nothing that it names."""

from pathlib import Path
from typing import NamedTuple

from fumehood.programs import Programs
from fumehood.repository import GIT_SECONDS


class GitSetting(NamedTuple):
    key: str
    value: str
    users_own: bool  # Otherwise the repository's, which a sandbox can write.


def git_settings(folder: Path, programs: Programs) -> list[GitSetting]:
    """As the host's git sees them from the folder, lowest precedence first."""
    if not programs.find("git"):
        return []
    listing = programs.run(["git", "config", "--list", "--show-scope", "-z"], cwd=folder, timeout=GIT_SECONDS)
    fields, found = listing.stdout.split("\0"), []
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        users_own = scope in ("system", "global", "unknown")  # Apple's git calls its own defaults unknown.
        found.append(GitSetting(key, value if has_value else "true", users_own))
    return found
