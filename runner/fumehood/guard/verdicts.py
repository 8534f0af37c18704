"""What a guarded file may hold, judged by its content alone."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from fumehood.guard import gitconfig
from fumehood.guard.places import Kind
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.references import References, skill_commands
from fumehood.guard.site import FIFO, Content, parent
from fumehood.project import within

_LFS_HOOK = re.compile(
    rb'#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| \{ (echo|printf) >&2( "([^"$`\\]|\\n)*")+; exit [02]; \}\n'
    rb'git lfs [a-z-]+ "\$@"\n*'
)
_PLAIN_STEP = re.compile(
    r"\s*(#.*|(p|pick|r|reword|e|edit|s|squash|f|fixup|d|drop|l|label|t|reset|m|merge|u|update-ref)\s.*|b|break|noop)?\s*"
)
_STRATEGY = r"(ort|recursive|resolve|octopus|ours|subtree)"
_PLAIN_OPTION = re.compile(
    rf"\[options\]|\s*((?!strategy\b)[a-z-]+|strategy-option) = [\w=-]*|\s*strategy = {_STRATEGY}|"
)
_DIRECT_PATH = re.compile(r"(\.\./|\./)*(\.\.|(?!(.*/)?\.\.(/|$)).*)")  # Past a link, `..` could lead anywhere.


def added_permissions(old: Content | None, new: Content) -> list[str]:
    """The rules that "always allow" answers added to a settings file, if nothing else in it changed."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        before, after = json.loads(old.data if old else "{}"), json.loads(new.data)
        rules = [document.setdefault("permissions", {}).pop("allow", []) for document in (before, after)]
        for document in (before, after):
            document["permissions"] = {key: value for key, value in document["permissions"].items() if value}
        if before == after and isinstance(rules[1], list):
            return [rule for rule in rules[1] if isinstance(rule, str) and rule not in rules[0]]
    return []


class Verdicts:
    def __init__(self, root: Path, git: PlainGit, references: References, ours: Path, shared: Path | None) -> None:
        self._root, self._git, self._references = root, git, references
        self._ours = ours  # Sandboxes write parts of it, unguarded.
        self._shared = shared  # The repository of a linked worktree, which has a guard of its own.

    def _stays_inside(self, folder: str, path: str) -> bool:
        return bool(_DIRECT_PATH.fullmatch(path)) and self._references.place(folder, path) is not None

    def _config(self, path: str, old: Content | None, new: Content) -> Content | None:
        def may_name(key: str, place: str) -> bool:
            if key == "core.worktree":
                return "/modules/" in f"/{path}" and self._stays_inside(parent(path), place)
            full = os.path.normpath(self._root / place)
            forbidden = (self._ours, "/proc", "/dev")
            leads_astray = any(within(Path(form), top) for form in (full, os.path.realpath(full)) for top in forbidden)
            return bool(_DIRECT_PATH.fullmatch(place)) and not leads_astray

        data = old.data if old and old.is_plain else b""
        before, after = gitconfig.parse(self._git, data) or (), gitconfig.parse(self._git, new.data)
        if after is None:
            return old
        wanted = gitconfig.tamed(before, after, lambda entry: gitconfig.is_harmless(entry, may_name))
        if wanted is None:
            return new
        return (old if old and old.is_plain else new)._replace(data=gitconfig.rewritten(data, before, wanted))

    def _pointer_is_safe(self, path: str, text: str) -> bool:
        target = text.removeprefix("gitdir: ").rstrip("\r\n")
        if path.lower() == ".git" or not text.startswith("gitdir: ") or re.search(r"[\0\n]|^~", target):
            return False
        if self._shared and Path(target).parent == self._shared / "worktrees" and ".." not in target:
            return not os.path.islink(target)
        return self._stays_inside(parent(path), target)

    @staticmethod
    def _sequence(path: str, old: Content | None, new: Content) -> Content | None:
        if path.lower().endswith("strategy"):
            return new if re.fullmatch(rf"{_STRATEGY}\n?", new.text) else old
        plain = _PLAIN_OPTION if path.lower().endswith("opts") else _PLAIN_STEP
        known = old.text.split("\n") if old else []
        lines = [line if plain.fullmatch(line) or line in known else f"# {line}" for line in new.text.split("\n")]
        return new._replace(data=os.fsencode("\n".join(lines)))

    def allowed(self, path: str, kind: Kind, old: Content | None, new: Content) -> Content | None:
        """What the path may hold, now that `new` has replaced `old`. If that is not `new`, the change is held."""
        if kind is Kind.WAY and new.kind != "link" and new != FIFO:
            return new
        if not new.is_plain:
            return old
        if kind is Kind.CONFIG:
            return self._config(path, old, new)
        if kind is Kind.SEQUENCE:
            return self._sequence(path, old, new)
        safe = (
            (kind is Kind.POINTER and self._pointer_is_safe(path, new.text))
            or (kind is Kind.COMMON and new.text in ("../..\n", "../..") and path.split("/")[-3:-2] == ["worktrees"])
            or (kind is Kind.HOOK and _LFS_HOOK.fullmatch(new.data))
            or (kind is Kind.SKILL and not skill_commands(new.text))
        )
        return new if safe else old
