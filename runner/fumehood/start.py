"""Starts a sandbox: the engine first, as it takes longest, and then the keeper that inherits it."""

import _socket
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from fumehood import container, store
from fumehood.context import Call, Context
from fumehood.dirs import project_key
from fumehood.errors import SandboxError
from fumehood.plan import Plan
from fumehood.rendezvous import Channel

_WAITING_LAUNCHES = 512
_PATIENCE_SECONDS = 90


class Handover(NamedTuple):
    """What a keeper starts with. The numbers are file descriptors."""

    call: Call
    plan: Plan
    name: str
    opening_rules: list[str]
    idle_timeout: float
    lock: int
    control: int
    stream: int


class LockNote(NamedTuple):
    """What a keeper's lock holds, so that the keeper can be found when it does not answer."""

    keeper: int
    owner: str
    project: str

    def encode(self) -> bytes:
        return json.dumps(self).encode()


def _prepare_state(context: Context, plan: Plan) -> None:
    for folder in (plan.brief, Path(plan.mount("config").source), Path(plan.mount("login").source)):
        store.make_private(folder)
    record = plan.dirs.project(plan.project) / "project.json"
    if not record.exists():
        store.save(record, {"path": str(plan.project)})
    for mount in plan.mounts:
        if mount.kind == "volume":
            context.engine.ensure_volume(mount.source, container.labels(plan, mount))
        elif mount.writable and mount.role in ("project", "git", "granted"):
            context.programs.exposure.record(Path(mount.source))


def _start(context: Context, plan: Plan, lock: int) -> None:
    context.programs.require("ssh")
    rules: list[str] = []
    options: list[str] = []
    if plan.allowed or plan.needed or plan.network == "lan":
        from fumehood.destinations import resolve

        rules, options = resolve(plan)
    _prepare_state(context, plan)
    unfinished = [finish for part in plan.parts if (finish := part.prepare(context, plan))]
    name = f"fumehood-{project_key(plan.project)[:-21]}-{os.urandom(4).hex()}"
    with ExitStack() as opened:
        for stale in ("ctl", "ssh", "in"):
            plan.runtime_file(stale).unlink(missing_ok=True)
        plan.runtime_file("log").write_bytes(b"")
        log = opened.enter_context(open(plan.runtime_file("log"), "ab"))
        ours, theirs = (opened.enter_context(closing(end)) for end in _socket.socketpair())
        argv = container.run_arguments(plan, name, options)
        context.programs.start(argv, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=log, start_new_session=True)
        for finish in unfinished:
            finish()

        control = opened.enter_context(closing(_socket.socket(_socket.AF_UNIX)))
        control.bind(str(plan.runtime_file("ctl")))
        control.listen(_WAITING_LAUNCHES)
        inherited = (lock, control.fileno(), ours.fileno())
        keeper = context.programs.start(
            [sys.executable, "-E", "-P", "-m", "fumehood.keeper"],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=inherited,
            start_new_session=True,
        )
        os.write(lock, LockNote(keeper.pid, plan.dirs.owner, str(plan.project)).encode())
        import pickle  # Only now, as the engine had no need to wait for it.

        assert keeper.stdin
        with keeper.stdin:
            pickle.dump(
                Handover(context.call, plan, name, rules, context.settings.idle_timeout, *inherited), keeper.stdin
            )


def keeper_for(context: Context, plan: Plan) -> Channel:
    """Connect to the plan's keeper, starting one if there is none. Its lock says that there is."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if keeper := Channel.to(str(plan.runtime_file("ctl"))):
            return keeper
        if lock := store.try_lock(plan.runtime_file("lock")):
            with lock:
                try:
                    lock.truncate(0)  # A keeper that was killed left its note.
                    _start(context, plan, lock.fileno())
                except BaseException:
                    plan.runtime_file("lock").unlink()
                    raise
                if keeper := Channel.to(str(plan.runtime_file("ctl"))):
                    return keeper
        time.sleep(0.01)
    raise SandboxError("this project's sandbox neither answers nor goes away", "run `fumehood stop`")
