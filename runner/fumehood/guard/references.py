"""What approved files point at: a redirected hooks folder, included config, a hook's script, a link's target."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fumehood.guard import gitconfig
from fumehood.guard.places import HOOK_MANAGERS, INSTALLED, Kind
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.site import Content, join, parent

_TOP = re.compile(r"\$\{?(CLAUDE_PROJECT_DIR|PWD)(:-[^}]*)?\}?|\$\(git rev-parse --show-toplevel\)|\$\(pwd\)")
_BESIDE = re.compile(r"\$\{?CLAUDE_(PLUGIN_ROOT|SKILL_DIR)\}?|\$\(dirname (-- )?\"?\$0\"?\)")
_SCRIPT = re.compile(r".*\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua|ps1)|.*/\.?[^./]+")
_WORD = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s"';&|<>()=`,\[\]])+|[;&|()=`,\[\n>]""")
# What comes before a file that is run, as opposed to one that is read or written.
_RUNS_NEXT = re.compile(
    r"[;&|()=`,\[\n!{.]|.*:|if|then|else|elif|do|while|exec|source|command|time|run|--script"
    r"|(.*/)?((ba|z|da)?sh|env|python[\d.]*|node|deno|bunx?|tsx|ts-node|npx|uvx|ruby|perl|php|lua|pwsh)"
)
_COMMAND_KEYS = re.compile(r"command|args|.*Helper|aws(AuthRefresh|CredentialExport)|gcpAuthRefresh")
_RISKY_HEADER = re.compile(r"hooks|mcpServers|allowed-tools|permissionMode|\\[xuU\r\n]", re.I)
_INLINE_COMMAND = re.compile(r"(?:^|\s)!`([^`]+)`|```!(.*?)(?:```|\Z)", re.S)


def skill_commands(text: str) -> list[str]:
    """The parts of a skill, agent or command that run something, or that let something run unasked."""
    start = text.lstrip("\ufeff \t\r\n")
    header = re.split(r"\n---[ \t]*\r?\n", start, maxsplit=1)[0] if start.startswith("---") else ""
    keys = re.sub(r"(?m)^description: [\w ,.;()/-]*$", "", header)
    return [header] * bool(_RISKY_HEADER.search(keys)) + ["".join(found) for found in _INLINE_COMMAND.findall(text)]


def _run_by(command: str) -> Iterator[str]:
    """The words of a shell command that may name a program."""
    runs_next = True
    for quoted in _WORD.findall(command):
        word = quoted.replace('"', "").replace("'", "")
        if runs_next:
            yield word
            if " " in word:  # As after `sh -c`.
                yield from _run_by(word)
        runs_next = bool(_RUNS_NEXT.fullmatch(word)) or (runs_next and word.startswith("-"))


def _json_commands(value: object, wanted: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _json_commands(inner, bool(_COMMAND_KEYS.fullmatch(key)))
    elif isinstance(value, list):
        for inner in value:
            yield from _json_commands(inner, wanted)
    elif wanted and isinstance(value, str):
        yield value


class References:
    def __init__(self, root: Path, home: Path, git: PlainGit) -> None:
        self._root, self._home, self._git = str(root), str(home), git

    def place(self, folder: str, text: str) -> str | None:
        """Where a path that is written in this folder leads; None if that is outside."""
        text = self._home + text[1:] if text.startswith("~/") else text
        full = os.path.normpath(os.path.join(self._root, folder, text))
        return full[len(self._root) + 1 :] if f"{full}/".startswith(f"{self._root}/") and "\0" not in full else None

    def _scripts(self, command: str, top: str, beside: str) -> Iterator[tuple[str | None, Kind]]:
        for word in _run_by(_BESIDE.sub("\x02", _TOP.sub("\x01", re.sub(r"(?m)^\s*#.*", "", command)))):
            name = word.lstrip("!").replace("\x01", ".").replace("\x02", os.path.join(self._root, beside))
            if len(name) < 1024 and _SCRIPT.fullmatch(name) and (place := self.place(top, name)):
                elsewhere = not {".git", *INSTALLED}.isdisjoint(place.split("/"))
                if not (elsewhere or os.path.isdir(os.path.join(self._root, place))):
                    yield place, Kind.SCRIPT

    def in_config(
        self, entries: tuple[gitconfig.Entry, ...], folder: str, checkouts: set[str]
    ) -> Iterator[tuple[str | None, Kind]]:
        for key, value in entries:
            if not value:
                continue
            if re.fullmatch(r"include(if\..*)?\.path", key):
                yield self.place(folder, value), Kind.CONFIG
            elif (path := gitconfig.local_path((key, value))) is not None:
                yield from ((self.place(top, path), Kind.WAY) for top in (folder, *checkouts))
            elif key == "core.hookspath":
                for place in (self.place(top, value) for top in checkouts):
                    if place == "":  # The top of the project itself: only the hooks' own names matter.
                        yield from ((name, Kind.HOOK) for name in _HOOK_NAMES)
                    else:  # Husky's own folder only passes each call on to the one above.
                        yield place and place.removesuffix("/_"), Kind.HOOK
            elif not gitconfig.is_harmless((key, value), lambda *_: True):
                for top in checkouts:
                    yield from self._scripts(value, top, top)

    def of(
        self, path: str, kind: Kind, content: Content, checkout: str, checkouts: set[str]
    ) -> Iterator[tuple[str | None, Kind | str]]:
        folder = parent(path)
        if content.kind == "link":
            yield self.place(folder, content.text), path
        elif kind is Kind.CONFIG:
            yield from self.in_config(gitconfig.parse(self._git, content.data) or (), folder, checkouts)
        elif kind is Kind.POINTER:
            yield self.place(folder, content.text.removeprefix("gitdir: ").rstrip("\r\n")), Kind.WAY
        elif kind is Kind.HOOK and b"\0" not in content.data:
            yield from self._scripts(content.text, checkout, folder)
            for sign, names in HOOK_MANAGERS.items():
                if sign in content.text:
                    yield from ((join(checkout, name), Kind.SCRIPT) for name in names)
        elif kind in (Kind.SETTINGS, Kind.SKILL):
            commands = skill_commands(content.text) if kind is Kind.SKILL else []
            with suppress(ValueError, RecursionError):
                commands += _json_commands(json.loads(content.data))
            top = f"/{path}".rpartition("/.claude/")[0][1:] if "/.claude/" in f"/{path}" else folder
            for command in commands:
                yield from self._scripts(command, top, folder.removesuffix("/hooks"))


_HOOK_NAMES = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg"),
    *("commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "reference-transaction"),
    *("pre-auto-gc", "post-rewrite", "post-index-change"),
)
