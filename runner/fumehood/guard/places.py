"""Which places in a project the host's programs take commands from. Pure: paths are relative to the guarded folder."""

import re
from collections.abc import Collection, Iterator
from enum import Enum

from fumehood.guard.site import lineage, parent


class Kind(Enum):
    """In the order in which they are judged. The value is what the user is told."""

    CONFIG = "git takes commands from it"
    POINTER = "it sends git to another folder"
    ALTERNATES = "it sends git to other objects"
    COMMON = "it sends git to another repository's config"
    HOOK = "git runs it"
    WAY = "the link or FIFO stands in for a guarded path"
    SCRIPT = "a hook or a setting runs it"
    SETTINGS = "Claude Code takes commands from it"
    SKILL = "Claude Code runs its hooks or commands"
    OURS = "it sets up the sandbox"
    SEQUENCE = "a rebase that you continue runs it"
    OPENED = "a tool runs it when you open the project"


# A rule maps a place to a kind, or, for the target of a link, to the link's own path.
Rules = dict[str, set[Kind | str]]

GIT_SIGNS = frozenset(("head", "objects", "refs", "commondir", "worktrees"))
HOOK_MANAGERS = {
    "pre-commit.com": (".pre-commit-config.yaml", ".pre-commit-config.yml"),
    "prek": (".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"),
    "lefthook": (
        *(
            f"{start}lefthook{local}.{ending}"
            for start in ("", ".", ".config/")
            for local in ("", "-local")
            for ending in ("yml", "yaml", "toml", "json", "jsonc")
        ),
        *(".lefthook", ".lefthook-local"),
    ),
    "overcommit": (".overcommit.yml", ".git-hooks"),
    "husky": (".huskyrc", ".huskyrc.json", ".huskyrc.js", "husky.config.js"),
    "lint-staged": (".lintstagedrc", ".lintstagedrc.json", ".lintstagedrc.js", "lint-staged.config.js"),
}
_IN_GIT_FOLDER = {
    **dict.fromkeys(("config", "config.worktree"), Kind.CONFIG),
    "commondir": Kind.COMMON,
    "objects/info/alternates": Kind.ALTERNATES,
    **dict.fromkeys(("rebase-merge/git-rebase-todo", "rebase-merge/strategy", "sequencer/opts"), Kind.SEQUENCE),
}
# Git writes through a link in its folder, or in one of these: a reflog could be appended to ~/.bashrc.
_GITS_FOLDERS = (
    *("info", "lfs", "logs", "modules", "objects", "rebase-apply", "rebase-merge"),
    *("refs", "reftable", "rr-cache", "sequencer", "worktrees"),
)
_TIPS = re.compile(r"(logs/)?head|index|sharedindex\..*|packed-refs|(refs|reftable)(/.*)?", re.S)
_OBJECTS = re.compile(r"objects(/.*)?", re.S)
_BY_NAME = {".git": Kind.POINTER, ".mcp.json": Kind.SETTINGS, ".fumehood.toml": Kind.OURS}
_OPENED = (
    *(".vscode", ".idea", ".devcontainer", ".devcontainer.json", ".envrc", ".zed", ".cursor", ".run", ".husky"),
    *(".exrc", ".nvim.lua", ".nvimrc", ".lazy.lua", ".dir-locals.el", ".mise.toml", "mise.toml", ".codex", ".gemini"),
    *(".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", ".gdbinit", ".lldbinit"),
)
_NAMES = frozenset((*_BY_NAME, *_OPENED, ".claude"))
_IN_CLAUDE = [
    (re.compile(r"settings[^/]*\.json|launch\.json"), Kind.SETTINGS),
    (re.compile(r"hooks(/.*)?", re.S), Kind.SCRIPT),
    (re.compile(r"skills/(.*/)?(plugin|hooks|settings|monitors|\.lsp)\.json", re.S), Kind.SETTINGS),
    (re.compile(r"(skills|agents|commands)/.*\.md", re.S), Kind.SKILL),
    (re.compile(r"(skills|agents|commands)(/.*)?", re.S), Kind.WAY),
]
# Packages ship their authors' settings, and nobody opens one as a project.
INSTALLED = frozenset(("node_modules", "site-packages", ".venv"))
_MOST_LINKS = 8


def is_git_folder(names: Collection[str]) -> bool:
    """Git knows one by what is in it, whatever it is called. The names are in lower case."""
    shared = "objects" in names and "refs" in names and ("head" in names or "worktrees" in names)
    return shared or ("head" in names and "commondir" in names)


def _in_checkout(parts: list[str]) -> Kind | None:
    if parts[-1] == ".git":
        return Kind.POINTER
    if not INSTALLED.isdisjoint(parts):
        return None
    if parts[-1] in _BY_NAME:
        return _BY_NAME[parts[-1]]
    if parts[-1] == ".claude":
        return Kind.WAY
    for index, part in enumerate(parts):
        if part == ".claude":
            rest = "/".join(parts[index + 1 :])
            if kind := next((kind for pattern, kind in _IN_CLAUDE if pattern.fullmatch(rest)), None):
                return kind
    return Kind.OPENED if parts[-1].endswith(".code-workspace") or any(part in _OPENED for part in parts) else None


class Places:
    """Names are compared in lower case, since the file system may do so."""

    def __init__(self) -> None:
        self.git_folders: set[str] = set()
        self.rules: Rules = {}
        self._ways: set[str] = set()

    def follow(self, rules: Rules) -> set[str]:
        """Take these rules, and return the places that have new ones."""
        before, self.rules = self.rules, {}
        for place, meanings in rules.items():
            self.rules.setdefault(place.lower(), set()).update(meanings)
        self._ways = {way for place in self.rules for way in lineage(place)}
        return {place for place in rules if before.get(place.lower()) != self.rules[place.lower()]}

    def _from_git_folders(self, path: str) -> Iterator[str]:
        """The rest of the path, from each git folder that it lies in."""
        for folder in (*lineage(parent(path)), ""):
            if folder in self.git_folders:
                yield path[len(folder) :].lstrip("/").lower()

    def in_git_folder(self, path: str) -> Kind | None:
        only_links = None
        for rest in self._from_git_folders(path):
            if rest == "hooks" or (rest.startswith("hooks/") and not rest.endswith(".sample")):
                return Kind.HOOK
            if kind := _IN_GIT_FOLDER.get(rest):
                return kind
            if "/" not in rest or rest.partition("/")[0] in _GITS_FOLDERS:
                only_links = Kind.WAY  # Unless a git folder above has more to say.
        return only_links

    def names_content(self, path: str) -> bool:
        """Whether it is, or holds, a ref, an index or the log that `git checkout -` goes by."""
        return any(map(_TIPS.fullmatch, self._from_git_folders(path)))

    def holds_objects(self, path: str) -> bool:
        return any(map(_OBJECTS.fullmatch, self._from_git_folders(path)))

    def kind(self, path: str, links: int = _MOST_LINKS) -> Kind | None:
        """The strictest that applies."""
        lower = path.lower()
        found = {self.in_git_folder(path), _in_checkout(lower.split("/")), Kind.WAY if lower in self._ways else None}
        for place in (*lineage(lower), "") if self.rules else ():
            for meaning in self.rules.get(place, ()):
                if isinstance(meaning, str):
                    below = path[len(place) :].lstrip("/")
                    found.add(self.kind(f"{meaning}/{below}".rstrip("/"), links - 1) if links else None)
                elif meaning is not Kind.WAY:
                    found.add(meaning)
        found.discard(None)
        if len(found) > 1:
            found.discard(Kind.WAY)  # Every other kind takes in links.
        if Kind.HOOK in found:
            return Kind.HOOK
        return next((kind for kind in Kind if kind in found), None) if found else None

    def is_plain(self, folder: str) -> bool:
        """Whether nothing in this folder can be guarded but a link, or by its own name. It speeds up a scan."""
        lower = folder.lower()
        if not _NAMES.isdisjoint(lower.replace(".git", "", 1).split("/")) or lower in self._ways or not folder:
            return False
        if any(meanings != {Kind.WAY} for place in (*lineage(lower), "") if (meanings := self.rules.get(place))):
            return False
        special = ("hooks", "rebase-merge", "sequencer", "objects/info")
        return folder not in self.git_folders and not any(word in lower for word in special)


def stands_out(name: str) -> bool:
    return (lower := name.lower()) in _NAMES or lower.endswith(".code-workspace")
