"""The settings that keep things apart."""

from fumehood.settings import values
from fumehood.settings.declare import Declarations, Origin, several, single, switch, turned_off


def _glob(text: str, origin: Origin) -> str:
    parts = text.strip("/").split("/")
    if ".." in parts or text.startswith(("~", "!")) or set(parts) <= {"", "."} or len(text) > 1024 or "\0" in text:
        raise ValueError("expected a pattern within the project, such as .env, '*.pem' or /config/keys")
    return text.removeprefix(".") if text.startswith("./") else text


class GuardSettings(Declarations):
    hide = several(
        _glob, "GLOB", "Make matching folders and untracked files unreadable", widens=False, tightens=lambda *_: True
    )
    copy = single(values.name, "", "NAME", "Work on a private copy of the project; see `fumehood copy`")
    no_guard = switch("Let the sandbox change git's and Claude Code's hooks and settings freely", tightens=turned_off)
