"""Gets a sandbox running, whatever that takes, and finds and stops the running ones."""

import time
from collections.abc import Callable
from contextlib import closing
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


def running(dirs: Dirs, project: Path | None = None) -> dict[str, dict[str, Any]]:
    """Each sandbox's status, by its control socket."""
    tag = f"/{rendezvous.folder_tag(str(project))}-" if project else ""
    sockets = [path for path in rendezvous.control_sockets(str(dirs.runtime)) if tag in path]
    found = {path: answer[1] for path in sockets if (answer := _ask(path, _ANSWER_SECONDS, "status"))[0] == "status"}
    ours = {path: status for path, status in found.items() if status["owner"] == dirs.owner}
    return {path: status for path, status in ours.items() if project is None or status["project"] == str(project)}


def ask_service(socket: str, service: str, *question: Any) -> Any:
    """The answer of one of a running sandbox's services; None if it has no such service."""
    kind, *details = _ask(socket, _STOP_SECONDS, "ask", service, question)
    if kind == "failed":
        raise FumehoodError(*details)
    return details[0] if kind == "answer" else None


def stop_one(socket: str) -> None:
    _ask(socket, _STOP_SECONDS, "stop")


def stop(dirs: Dirs, project: Path | None = None) -> list[dict[str, Any]]:
    """Returns when their containers have gone."""
    from concurrent.futures import ThreadPoolExecutor

    found = running(dirs, project)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(stop_one, found))
    return list(found.values())
