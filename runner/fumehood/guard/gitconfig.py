"""Tells the harmless entries of a git config file from the rest. A key that is not known to be harmless is not."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from fumehood.errors import FumehoodError
from fumehood.guard.plain_git import PlainGit
from fumehood.repository import GIT_SECONDS

Entry = tuple[str, str | None]  # A key as git prints it, and its value.

_ANY_VALUE = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol"
    r"|safecrlf|sparsecheckout(cone)?|quotepath|whitespace|abbrev|longpaths|untrackedcache|commitgraph|compression"
    r"|preloadindex|multipackindex|commentchar|trustctime|checkstat)"
    r"|extensions\.(worktreeconfig|objectformat|refstorage|relativeworktrees)|index\.(sparse|version)"
    r"|(user|author|committer)\.(name|email)|init\.defaultbranch|(advice|color|column|rerere|status|pack|feature)\..+"
    r"|remote\..+\.(fetch|push|tagopt|prune|prunetags|mirror|promisor|partialclonefilter|gh-resolved|followremotehead)"
    r"|branch\..+\.(merge|rebase|description|vscode-merge-base|gh-merge-base|github-pr-[a-z-]+)"
    r"|branch\.(sort|autosetupmerge|autosetuprebase)|submodule\.(.+\.)?(active|branch|ignore|shallow|recurse)"
    r"|pull\.(rebase|ff)|push\.(default|autosetupremote|followtags)|fetch\.(prune|prunetags|writecommitgraph)"
    r"|rebase\.(autosquash|autostash|updaterefs)|merge\.(ff|conflictstyle|autostash|log|renamelimit)|log\.(date|decorate)"
    r"|diff\.(algorithm|renames|renamelimit|colormoved)|(commit|tag)\.(gpgsign|verbose|sort)|gc\.(auto|autodetach)"
    r"|maintenance\.(auto|strategy)|http\.(postbuffer|version)"
    r"|lfs\.(repositoryformatversion|fetchinclude|fetchexclude|(.+\.)?(access|locksverify))"
)
_THESE_VALUES = {
    re.compile(r"submodule\..+\.update"): ("checkout", "rebase", "merge", "none"),
    re.compile(r"core\.fsmonitor"): ("false",),
    re.compile(r"filter\.lfs\.(clean|smudge|process|required)"): (
        *("git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process", "true"),
        *("git-lfs smudge --skip -- %f", "git-lfs filter-process --skip"),
    ),
}
_ADDRESS = re.compile(r"remote\.(.+\.(url|pushurl)|pushdefault)|branch\..+\.(remote|pushremote)|submodule\..+\.url")
_NETWORK = re.compile(r"(https?|ssh|git)://\w[\w.@:%+~\[\]-]*(/[^\n]*)?|\w[\w.@-]*:(?!:|//)[^\n]*")
_REMOVABLE = ("remote.", "branch.", "submodule.")


@lru_cache(maxsize=256)
def parse(git: PlainGit, data: bytes) -> tuple[Entry, ...] | None:
    """By git itself, which follows no include here. None if it cannot be read."""
    with suppress(FumehoodError):
        listing = git.run("config", "--file=-", "--no-includes", "--list", "-z", input=data, timeout=GIT_SECONDS)
        fields = (field.partition("\n") for field in os.fsdecode(listing).split("\0")[:-1])
        return tuple((key, value if has_value else None) for key, has_value, value in fields)
    return None


def local_path(entry: Entry) -> str | None:
    """The folder that an entry sends git to, if it names one. A push runs the hooks there."""
    key, value = entry
    if key == "core.worktree" or (_ADDRESS.fullmatch(key) and not _NETWORK.fullmatch(value or "")):
        return (value or "").removeprefix("file://")
    return None


def is_harmless(entry: Entry, may_name: Callable[[str, str], bool]) -> bool:
    """`may_name(key, path)` judges a local folder."""
    key, value = entry
    if (path := local_path(entry)) is not None:
        return bool(path) and not re.search(r"[:%\n]|^[-~]", path) and may_name(key, path)
    if _ANY_VALUE.fullmatch(key) or _ADDRESS.fullmatch(key):
        return True
    return any(pattern.fullmatch(key) and value in values for pattern, values in _THESE_VALUES.items())


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _written(entries: list[Entry]) -> bytes:
    lines, last = [], ""
    for key, value in entries:
        section, _, rest = key.partition(".")
        subsection, dot, name = rest.rpartition(".")
        if (header := f"[{section} {_quoted(subsection)}]" if dot else f"[{section}]") != last:
            lines.append(last := header)
        lines.append(f"\t{name}" if value is None else f"\t{name} = {_quoted(value)}")
    return os.fsencode("".join(f"{line}\n" for line in lines))


def rewritten(data: bytes, entries: tuple[Entry, ...], wanted: list[Entry]) -> bytes:
    """A file with the wanted entries. The old text, with its comments, stays if nothing is taken from it."""
    if set(entries) <= set(wanted):
        added = _written([entry for entry in wanted if entry not in entries])
        return data + b"\n" * bool(added and data and not data.endswith(b"\n")) + added
    return _written(wanted)


def tamed(old: tuple[Entry, ...], new: tuple[Entry, ...], harmless: Callable[[Entry], bool]) -> list[Entry] | None:
    """The new entries with only the old risky ones. None if that is what they are already."""
    risky = [entry for entry in old if not harmless(entry) and (entry in new or not entry[0].startswith(_REMOVABLE))]
    if risky == [entry for entry in new if not harmless(entry)]:
        return None
    overruled = {key for key, _ in risky if not key.startswith(_REMOVABLE)}
    kept = [entry for entry in new if harmless(entry) and (entry in old or entry[0] not in overruled)]
    spoiled = {entry[0] for entry in new if not harmless(entry)}
    return [*kept, *risky, *(entry for entry in old if entry[0] in spoiled and entry not in (*kept, *risky))]
