"""What `--hide` matches. As in .gitignore, a pattern with a slash starts at the top, and any other at any depth."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from fumehood.errors import UsageError
from fumehood.project import within

MOST_HIDDEN = 200
_NOT_SEARCHED = (".git", "node_modules", "site-packages", ".venv")

Pattern = tuple[str, ...]


def _patterns(globs: Sequence[str]) -> set[Pattern]:
    split = ((glob.rstrip("/"), tuple(filter(None, glob.split("/")))) for glob in globs)
    return {parts if "/" in glob else ("**", *parts) for glob, parts in split}


def _after(patterns: set[Pattern], name: str) -> set[Pattern]:
    """What is left of the patterns below this name. An empty one has matched."""
    left = set()
    for pattern in patterns:
        while len(pattern) > 1 and pattern[0] == "**":
            if name not in _NOT_SEARCHED:
                left.add(pattern)
            pattern = pattern[1:]
        if name != ".git" and (name == pattern[0] or fnmatchcase(name, pattern[0])):
            left.add(pattern[1:])
    return left


def matches(globs: Sequence[str], path: str) -> bool:
    patterns = _patterns(globs)
    return any(() in (patterns := _after(patterns, name)) for name in path.split("/"))


def _search(project: Path, globs: Sequence[str]) -> Iterator[str]:
    ahead = [(str(project), _patterns(globs))]
    while ahead:
        folder, patterns = ahead.pop()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if () in (left := _after(patterns, entry.name)):
                    yield entry.path
                elif left and entry.is_dir(follow_symlinks=False):
                    ahead.append((entry.path, left))


def hidden_places(project: Path, globs: Sequence[str]) -> list[Path]:
    """A link stands for its target, if the sandbox could see that."""
    found: set[Path] = set()
    for path in _search(project, globs) if globs else ():
        real = Path(os.path.realpath(path))
        if within(real.parent, project) and os.path.exists(real) and ".git" not in real.relative_to(project).parts:
            found.add(real)
        if len(found) > MOST_HIDDEN:
            raise UsageError(f"--hide matches more than {MOST_HIDDEN} places", "hide the folders that hold them")
    return sorted(place for place in found if found.isdisjoint(place.parents))
