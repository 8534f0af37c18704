"""The grants that a project plainly calls for."""

import re

from fumehood.bridges import signing
from fumehood.context import Context

_SSH_REMOTE = re.compile(r"(git\+)?ssh(\+git)?://|[^/:]+:(?!//|:)")


def signing_need(context: Context) -> str | None:
    """The setting that would let git sign, if it is set to and cannot."""
    grant = signing.GRANTS.get(signing.git_key(context).format)
    return grant if grant and signing.signs(context) and not getattr(context.settings, grant) else None


def evident_needs(context: Context) -> list[tuple[str, str]]:
    """Each setting that is off, with the reason to turn it on. The repository's words are never quoted."""
    needs = {grant: "git signs commits here"} if (grant := signing_need(context)) else {}
    found = signing.values(context.git_settings)
    origin = found.get("remote.origin.pushurl") or found.get("remote.origin.url", "")
    if _SSH_REMOTE.match(origin) and not context.settings.ssh:
        needs["ssh"] = "origin is an SSH remote"
    return list(needs.items())
