"""Reads settings from flags, variables and files, and merges them."""

import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fumehood.errors import UsageError
from fumehood.settings.all import Settings
from fumehood.settings.declare import Origin, Setting, suggestion

LARGEST_FILE = 64 << 10
DECLARED = Settings.declared()


class Entry(NamedTuple):
    """One value that someone gave."""

    setting: Setting[Any]
    value: Any  # A tuple, for a list.
    source: str


def _entry(setting: Setting[Any], texts: Iterable[str], origin: Origin, where: str) -> Entry:
    if setting.commas:
        texts = [item.strip() for text in texts for item in text.split(",") if item.strip()]
    parsed = []
    for text in texts:
        try:
            if "\0" in text:
                raise ValueError("expected text without a NUL character")
            parsed.append(setting.parse(text, origin))
        except ValueError as error:
            shown = text.partition("=")[0] if setting.key == "env" else text
            raise UsageError(f"{where} cannot be {shown[:200]!r}", str(error)) from None
    return Entry(setting, tuple(parsed) if setting.many else parsed[0], origin.label)


def from_flags(options: Iterable[tuple[str, str]], cwd: Path, home: Path) -> list[Entry]:
    origin = Origin("flag", cwd, home)
    return [_entry(DECLARED[key], [text], origin, DECLARED[key].flag) for key, text in options]


def from_variables(env: Mapping[str, str], cwd: Path, home: Path) -> list[Entry]:
    """A list's variable holds words, quoted as for a shell."""
    import shlex

    entries = []
    for setting in DECLARED.values():
        if text := env.get(setting.variable):
            try:
                texts = shlex.split(text) if setting.many else [text]
            except ValueError as error:
                raise UsageError(f"{setting.variable} cannot be read: {error}", "quote it as for a shell") from None
            entries.append(_entry(setting, texts, Origin(setting.variable, cwd, home), setting.variable))
    return entries


def read_file(path: Path, *, follow_link: bool) -> bytes:
    """The file's content; empty if there is none. A sandbox may have put anything in a project's."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | (0 if follow_link else os.O_NOFOLLOW))
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        reason = "it is a link" if path.is_symlink() and not follow_link else error.strerror
        raise UsageError(f"{path} cannot be read: {reason}", "make it a plain file that you can read") from None
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise UsageError(f"{path} is not a plain file", "remove it")
        content = os.read(descriptor, LARGEST_FILE + 1)
    finally:
        os.close(descriptor)
    if len(content) > LARGEST_FILE:
        raise UsageError(f"{path} is larger than {LARGEST_FILE >> 10} KiB", "shorten it")
    return content


def _table(content: bytes, path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text", "save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}", 'each line reads `key = "value"`') from None


def from_file(content: bytes, path: Path, home: Path) -> list[Entry]:
    if not content:
        return []
    entries: dict[str, Entry] = {}
    for key, value in _table(content, path).items():
        setting = DECLARED.get(key.lower().replace("_", "-"))
        if isinstance(value, dict):
            raise UsageError(f"{path}: `{key}` is a table", "settings take a value or a list, and have no [sections]")
        if setting is None:
            guess = suggestion(key, list(DECLARED))
            raise UsageError(f"{path}: there is no setting `{key}`", guess or "`fumehood config` lists them")
        if setting.key in entries:
            raise UsageError(f"{path}: `{setting.key}` is set twice", "keep one")
        items = value if isinstance(value, list) and setting.many else [value]
        if not all(isinstance(item, str | int | float) for item in items):
            expected = "a list of strings" if setting.many else f"one value: {setting.metavar or 'true or false'}"
            raise UsageError(f"{path}: `{key}` has the wrong kind of value", f"expected {expected}")
        texts = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
        entries[setting.key] = _entry(setting, texts, Origin(str(path), path.parent, home), f"{path}: `{key}`")
    return list(entries.values())


def merge(entries: Iterable[Entry]) -> Settings:
    """Entries come lowest precedence first."""
    values: dict[str, Any] = {}
    sources: dict[str, tuple[str, ...]] = {}
    for setting, value, source in entries:
        if setting.many:
            values[setting.key] = values.get(setting.key, ()) + value
            sources[setting.key] = tuple(dict.fromkeys((*sources.get(setting.key, ()), source)))
        else:
            values[setting.key], sources[setting.key] = value, (source,)
    return Settings(values, sources)


def shown(setting: Setting[Any], value: Any) -> str:
    """The value as users read it, with no secret in it."""
    if setting.many:
        return ", ".join(setting.show(item) for item in value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else setting.show(value)
