"""Gets a sandbox running, whatever that takes, and finds and stops the running ones."""

import json
import os
import signal
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from fumehood import host, rendezvous, start
from fumehood.bridges import plan as bridges
from fumehood.context import Context
from fumehood.dirs import Dirs
from fumehood.egress import plan as egress
from fumehood.engine import forget_engine
from fumehood.errors import BuildError, FumehoodError, NotStartedError, SandboxError
from fumehood.guard import plan as guard
from fumehood.plan import Plan, make_plan
from fumehood.rendezvous import Channel

T = TypeVar("T")
_ATTEMPTS = 5
_ANSWER_SECONDS = 5
_HUNG_SECONDS = 10
_STOP_SECONDS = 60


def plan_for(context: Context) -> Plan:
    plan = make_plan(context.settings, host.gather(context))
    for feature in (guard, egress, bridges):
        plan = feature.amend(plan, context)
    return plan


def _mend(context: Context, plan: Plan, failure: NotStartedError) -> None:
    """A launch assumes that all is well, since checking first would double its time. This checks afterwards."""
    forget_engine(context.settings.engine, context.programs, context.dirs)
    fresh = Context(context.call)
    if fresh.engine.facts != plan.engine:
        return
    if context.settings.image:
        from fumehood.foreign_image import make_usable

        make_usable(fresh.engine, plan.image, failure)
    elif not fresh.engine.has_image(plan.image):
        if context.settings.no_autobuild:
            raise BuildError("the image is missing or out of date", "run `fumehood build`") from None
        from fumehood.image.build import ensure_image
        from fumehood.image.spec import image_spec

        ensure_image(fresh, image_spec(fresh))


def with_keeper(context: Context, plan: Plan, use: Callable[[Channel], T | None]) -> T:
    """Call `use` with the plan's keeper until it gives an answer. None means that the sandbox was just ending."""
    failures = 0
    for attempt in range(_ATTEMPTS):
        time.sleep(0.05 * attempt)
        try:
            if (answer := use(start.keeper_for(context, plan))) is not None:
                return answer
        except NotStartedError as failure:
            if (failures := failures + 1) > 2:
                raise
            _mend(context, plan, failure)
        context = Context(context.call)
        plan = plan_for(context)
    raise SandboxError("the sandbox keeps ending before it takes the launch", "run `fumehood doctor`")


def start_ready(context: Context) -> str:
    """Have the sandbox running, and return its control socket."""

    def ready(keeper: Channel) -> str | None:
        with closing(keeper):
            keeper.send("ready")
            kind, *details = keeper.receive()
        if kind == "unstarted":
            raise NotStartedError(*details)
        return details[0] if kind == "ready" else None

    return with_keeper(context, plan_for(context), ready)


def _ask(path: str, seconds: float, *question: Any) -> tuple[Any, ...]:
    if (keeper := Channel.to(path)) is None:
        return ("gone",)
    try:
        keeper.connection.settimeout(seconds)
        keeper.send(*question)
        return keeper.receive()
    finally:
        keeper.close()


def _keepers(dirs: Dirs, project: Path | None) -> dict[str, start.LockNote]:
    """By control socket. A note's process is the keeper for as long as that socket is open."""
    found = {}
    for socket in rendezvous.control_sockets(str(dirs.runtime)):
        with suppress(OSError, ValueError, TypeError):
            note = start.LockNote(*json.loads(Path(socket).with_suffix(".lock").read_bytes()))
            if note.owner == dirs.owner and (project is None or note.project == str(project)):
                found[socket] = note
    return found


def running(dirs: Dirs, project: Path | None = None) -> dict[str, dict[str, Any]]:
    """Each sandbox's status, by its control socket."""
    answers = {socket: _ask(socket, _ANSWER_SECONDS, "status") for socket in _keepers(dirs, project)}
    return {socket: answer[1] for socket, answer in answers.items() if answer[0] == "status"}


def ask_service(socket: str, service: str, *question: Any) -> Any:
    """The answer of one of a running sandbox's services; None if it has no such service."""
    kind, *details = _ask(socket, _STOP_SECONDS, "ask", service, question)
    if kind == "failed":
        raise FumehoodError(*details)
    return details[0] if kind == "answer" else None


def stop_one(socket: str) -> None:
    _ask(socket, _STOP_SECONDS, "stop")


def _stop_or_kill(socket: str, note: start.LockNote) -> bool:
    """False if it had gone already. A sandbox whose keeper is killed ends by itself."""
    if _ask(socket, _HUNG_SECONDS, "status")[0] == "status":
        stop_one(socket)
        return True
    if (hung := Channel.to(socket)) is None:
        return False
    with closing(hung), suppress(OSError):
        if Path(socket).with_suffix(".lock").read_bytes() == note.encode():  # And not a successor's.
            os.kill(note.keeper, signal.SIGKILL)
    return True


def stop(dirs: Dirs, project: Path | None = None) -> list[str]:
    """Returns their projects, once their containers have gone."""
    from concurrent.futures import ThreadPoolExecutor

    found = _keepers(dirs, project)
    with ThreadPoolExecutor(8) as pool:
        stopped = pool.map(_stop_or_kill, found, found.values())
        return [note.project for note, was_running in zip(found.values(), stopped, strict=True) if was_running]
