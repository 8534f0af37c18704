"""`forward` and `publish`: change the ports of a sandbox while it runs."""

from collections.abc import Callable

from fumehood import lifecycle, messages
from fumehood.bridges import settings
from fumehood.bridges.plan import describe_forward, describe_publish
from fumehood.bridges.settings import Ports
from fumehood.commands.parsing import reporting_parser, show
from fumehood.context import Context
from fumehood.errors import UsageError


def _chosen_sandbox(context: Context, kind: str, name: str | None) -> tuple[str, list[Ports]]:
    """Its control socket, and its ports. A grant goes to one sandbox, never to all that happen to run."""
    found = {}
    for socket, status in lifecycle.running(context.dirs, context.project).items():
        pairs = lifecycle.ask_service(socket, "ports", kind, "list", [])
        if pairs is not None and name in (None, status["container"]):
            found[status["container"]] = socket, [Ports(*pair) for pair in pairs]
    if not found:
        where = name or context.project
        raise UsageError(f"no session is running in {where}", f"start one with `fumehood --{kind} PORT`")
    if len(found) > 1:
        raise UsageError("this project has several sandboxes at work", f"add --sandbox {' or '.join(sorted(found))}")
    return found.popitem()[1]


def _change(
    context: Context, words: list[str], kind: str, parse: Callable[[str], Ports], describe: Callable[[Ports], str]
) -> int:
    setting = settings.BridgeSettings.declared()[kind]
    options = reporting_parser(kind, f"{setting.help}, until the last session ends. With no port, list them.")
    options.add_argument("ports", nargs="*", metavar=setting.metavar)
    options.add_argument("--remove", action="store_true", help="close these ports")
    options.add_argument("--sandbox", metavar="NAME", help="which one, if several run; see `fumehood status`")
    given = options.parse_intermixed_args(words)
    try:
        wanted = [parse(item) for text in given.ports for item in text.split(",")]
    except ValueError as error:
        raise UsageError(f"cannot {kind} {' '.join(given.ports)[:200]!r}", str(error)) from None
    if given.remove and not wanted:
        raise UsageError("--remove needs a port", f"`fumehood {kind}` lists them")
    socket, active = _chosen_sandbox(context, kind, given.sandbox)
    if given.remove and (unknown := [ports for ports in wanted if ports not in active]):
        now = ", ".join(map(setting.show, active)) or "none"
        raise UsageError(f"{setting.show(unknown[0])} is not {kind}ed", f"{kind}ed now: {now}")
    if wanted and context.user_settings.dry_run:
        messages.say(f"would {'close' if given.remove else 'open'} {'; '.join(map(describe, wanted))}")
    elif wanted:
        action = "remove" if given.remove else "add"
        if (pairs := lifecycle.ask_service(socket, "ports", kind, action, list(map(tuple, wanted)))) is None:
            raise UsageError("the last session has just ended", f"start one with `fumehood --{kind} PORT`")
        active = [Ports(*pair) for pair in pairs]
    text = "\n".join(map(describe, active)) or f"no port is {kind}ed"
    show([ports._asdict() for ports in active], text, as_json=given.json)
    return 0


def forward(context: Context, words: list[str]) -> int:
    return _change(context, words, "forward", settings.forwarded, describe_forward)


def publish(context: Context, words: list[str]) -> int:
    return _change(context, words, "publish", settings.published, describe_publish)
