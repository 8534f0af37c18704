"""Public keys. Whatever is read from the host's ~/.ssh must have this form, so that no private key can enter."""

import base64
import hashlib
import re
from pathlib import Path

from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.furnish.files import UserFiles

PUBLIC_KEY = r"(?:ssh|ecdsa|sk)-[\w@.-]+[ \t]+AAAA(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_LARGEST_FILE = 16 << 20


def fingerprint(blob: bytes) -> str:
    return "SHA256:" + base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")


def read_text(path: str | Path, context: Context) -> str:
    path = f"{context.dirs.home}{str(path)[1:]}" if str(path).startswith("~/") else path
    source = UserFiles(context.programs.exposure).file(path)
    return source.read().decode(errors="replace") if source and source.size <= _LARGEST_FILE else ""


def public_key(path: str, context: Context) -> str:
    """From the file, or from the .pub beside it. Empty if neither holds one."""
    found = (re.match(PUBLIC_KEY, read_text(name, context)) for name in (f"{path}.pub", path))
    return next((match[0] for match in found if match), "")


def lines_with_keys(text: str) -> str:
    """Of a list of known hosts or allowed signers."""
    return "".join(f"{line}\n" for line in text.splitlines() if " " in line and re.search(PUBLIC_KEY, line))


def chosen_fingerprint(name: str, context: Context) -> str:
    """For the setting `ssh-key`."""
    if name.startswith("SHA256:"):
        return name
    hint = "name a .pub file outside the project, or a fingerprint from `ssh-add -l`"
    if any(context.programs.exposure.reaches(path) for path in (name, f"{name}.pub")):
        raise UsageError(f"--ssh-key names {name}, which a sandbox could have changed", hint)
    if not (key := public_key(name, context)):
        raise UsageError(f"--ssh-key finds no public key at {name}", hint)
    return fingerprint(base64.b64decode(key.split()[1]))
