"""An engine in a virtual machine mounts the machine's folder, which is the host's only if it is shared."""

import os
from contextlib import ExitStack
from pathlib import Path

from fumehood import inside, request
from fumehood.errors import SandboxError
from fumehood.keeper.service import Running, Service
from fumehood.mounts import Mount

_CHECKED = ("project", "git", "granted", "config", "login")
_HINT = (
    "share it: in Docker Desktop's File sharing, with `podman machine init --volume`, or with `colima start --mount`"
)


def _witness(mount: Mount, cleanup: ExitStack) -> Path:
    """What the sandbox must find. A new file also tells the folder from an empty one, or from an old copy."""
    source = Path(mount.source)
    if not source.is_dir():
        return mount.target
    if not (mount.writable and os.access(source, os.W_OK)):
        with os.scandir(source) as entries:
            return mount.target / next((entry.name for entry in entries if not entry.is_symlink()), "")
    marker = source / f".fumehood-{os.urandom(8).hex()}"
    marker.touch(exist_ok=False)
    cleanup.callback(marker.unlink, missing_ok=True)
    return mount.target / marker.name


class SharesCheck(Service):
    def __init__(self, running: Running) -> None:
        self._running = running
        self._passed = False

    def open(self) -> None:
        if self._passed:
            return
        plan = self._running.plan
        mounts = [mount for mount in plan.mounts if mount.role in _CHECKED and mount.kind == "bind"]
        mounts.append(Mount("bind", str(plan.brief), inside.BRIEF, True, "brief"))
        with ExitStack() as cleanup:
            witnesses = [str(_witness(mount, cleanup)) for mount in mounts]
            script = 'for place; do [ -e "$place" ] && echo shared || echo missing; done'
            seen = self._running.link.output(request.script(plan, ["sh", "-c", script, "sh", *witnesses], {})).split()
        for index, mount in enumerate(mounts):
            if seen[index : index + 1] != ["shared"]:
                error = SandboxError(f"{plan.engine.name} runs in a machine that does not share {mount.source}", _HINT)
                self._running.stop(error)
                raise error
        self._passed = True
