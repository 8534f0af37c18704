"""Which key git signs with, and whether the user chose it."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fumehood import consent, messages, store
from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.git_settings import GitSetting, git_settings

SWITCHES = ("commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated")
GRANTS = {"openpgp": "gpg", "ssh": "ssh"}  # By git's `gpg.format`.


class Key(NamedTuple):
    format: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({GRANTS[self.format].upper()})"


def values(settings: Iterable[GitSetting]) -> dict[str, str]:
    return {key: value for key, value, _ in settings}


def is_on(value: str) -> bool:
    return value.lower() not in ("", "false", "no", "off", "0")


def signs(context: Context) -> bool:
    found = values(context.git_settings)
    return any(is_on(found.get(key, "")) for key in SWITCHES)


def _resolved(settings: Iterable[GitSetting], chosen: str) -> Key:
    """With no key named, git gives gpg the committer's name and address."""
    found = values(settings)
    kind = found.get("gpg.format", "openpgp")
    name, email = (found.get(f"committer.{part}") or found.get(f"user.{part}") for part in ("name", "email"))
    committer = f"{name} <{email}>" if kind == "openpgp" and name and email else ""
    return Key(kind, chosen or found.get("user.signingkey") or committer)


def git_key(context: Context) -> Key:
    return _resolved(context.git_settings, context.settings.signing_key)


def granted_key(context: Context) -> Key | None:
    settings = context.settings
    if not (settings.gpg or settings.ssh):
        return None
    key = git_key(context)
    if key.format == "openpgp" and settings.gpg and not key.name:
        raise UsageError("--gpg finds no key that git would sign with", "run `git config --global user.signingKey KEY`")
    return key if key.name and {"openpgp": settings.gpg, "ssh": settings.ssh}.get(key.format) else None


def require_trust(key: Key, context: Context) -> None:
    """A sandbox can write the repository's config, and through its remotes and branch can steer an `includeIf`."""
    record = context.dirs.project(context.project) / "signing-key.json"
    if context.settings.signing_key or store.load(record) == {"key": list(key)}:
        return
    if key == _resolved(git_settings(Path("/"), context.programs), ""):
        return
    problem = f"this repository chooses its own signing key, {key}, and a sandbox could have made that choice"
    if consent.can_ask(context):
        messages.say(problem)
        if messages.confirm("Trust it to sign with that key?"):
            store.save(record, {"key": key})
            return
    raise UsageError(problem, "start once in a terminal to trust it, or name a key with --signing-key")
