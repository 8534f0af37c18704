"""Points out files in a project that probably hold secrets. It goes by names, and reads none of them."""

import os
import re
from collections import deque
from contextlib import suppress

from fumehood.context import Context
from fumehood.guard.places import INSTALLED
from fumehood.plan import Plan

_LIKELY = re.compile(
    r"\.env(\.(?!.*(example|sample|template|dist|defaults)$).+)?|.+\.(pem|key|p12|pfx|jks|keystore|tfstate|tfvars)"
    r"|id_(rsa|ecdsa|ed25519)|\.(netrc|pypirc|pgpass|git-credentials)|(credentials|secrets?)\.(json|ya?ml|toml)"
    r"|service[-_]?account.*\.json|kubeconfig",
    re.I,
)
_MOST_ENTRIES, _MOST_SHOWN = 20_000, 10


def likely_secrets(context: Context, plan: Plan) -> list[str]:
    """Paths from the project's top that the sandbox would see, the shallowest first."""
    from fumehood.guard.hiding import matches

    found, ahead, looked = [], deque([""]), 0
    while ahead and looked < _MOST_ENTRIES:
        folder = ahead.popleft()
        with suppress(OSError), os.scandir(plan.project / folder) as entries:
            for entry in entries:
                looked += 1
                path = folder + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in (".git", *INSTALLED) and not matches(context.settings.hide, path):
                        ahead.append(f"{path}/")
                elif _LIKELY.fullmatch(entry.name) and not matches(context.settings.hide, path):
                    found.append(path)
    return sorted(found, key=lambda path: (path.count("/"), path))[:_MOST_SHOWN]
